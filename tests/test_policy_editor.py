"""Admins draft rules with a form, test them, review them and publish them, without JavaScript."""

import pytest

from approvals.models import Event
from approvals.policy.files import dumps
from approvals.queries.gate import current_gate, policy_of

SMALL = {"name": "Small", "then": "allow", "up_to": "20.00 USD"}
LARGE = {"name": "Large", "then": "review", "over": "500.00 USD"}


@pytest.fixture
def admin(gate, client):
    client.force_login(gate.user("alex", "admin"))
    return client


def url(page="", tool="refund_order"):
    return f"/tools/edit/{page}?tool={tool}"


def add_rule(admin, tool="refund_order", **fields):
    return admin.post(url("rule/", tool), {"currency": "USD", "then": "review"} | fields)


def publish(admin, address=None, *, seen=None, reason="Because"):
    address = address or url("review/")
    return admin.post(address, {"seen": seen or admin.get(address).context["seen"], "reason": reason})


def in_force(tool="refund_order"):
    return policy_of(current_gate()).tools[tool].model_dump(mode="json", exclude_defaults=True)


def test_a_draft_changes_nothing_until_it_is_published_with_a_reason(gate, admin):
    add_rule(admin, then="allow", up_to="$20", cap="1,250.5", cap_period="a week", group="hidden", approvals="99")
    assert gate.submit(100).status == "pending"
    assert publish(admin, reason=" ").status_code == 422
    assert current_gate().policy_version == 0

    publish(admin)
    cap = {"total": "1250.50 USD", "hours": 168}
    assert in_force()["rules"] == [SMALL | {"name": "Automatic", "cap": cap}]
    assert "unpublished" not in admin.get("/tools/").text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"over": "1,20"}, "more than one way"),
        ({"over": "20.001"}, "at most 2 decimal places"),
        ({"over": "€20"}, "an amount in USD"),
        ({"over": "30", "up_to": "20"}, "both over"),
        ({"expires_minutes": "4"}, "a unit"),
        ({"escalate_after": "4h", "group": "finance"}, "Name the group"),
        ({"when": "args.amuont > 3"}, "amuont"),
        ({"when": "args.reason =="}, "field-error"),
        ({"name": "blocked"}, "has that name"),
    ],
)
def test_a_bad_rule_is_refused_and_nothing_is_lost(admin, fields, message):
    add_rule(admin, then="block", over="900")
    response = add_rule(admin, **fields)

    assert response.status_code == 422
    assert message in response.text
    assert {name: response.context["form"][name].value() for name in fields} == fields
    assert [rule.name for rule in admin.get(url()).context["draft"].tool.rules] == ["Blocked"]


@pytest.mark.parametrize("language", ["en-US", "de-DE", "fr-FR"])
def test_saving_a_rule_untouched_changes_nothing(gate, admin, language):
    escalate = {"after_minutes": 90, "group": "leads"}
    large = LARGE | {"over": "1200.50 USD", "group": "finance", "expires_minutes": 2880, "escalate": escalate}
    small = SMALL | {"enabled": False, "cap": {"total": "50.00 USD", "per": "everyone", "hours": 36}}
    gate.policy(refund_order={"rules": [small, large]})
    admin.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    for name in ("Small", "Large"):
        address = f"{url('rule/')}&rule={name}"
        shown = {field.name: field.value() or "" for field in admin.get(address).context["form"]}
        assert admin.post(address, shown).status_code == 302

    assert "Nothing to publish" in admin.get(url("review/")).text


def test_the_test_box_follows_rules_as_they_are_turned_off_and_removed(gate, admin):
    gate.policy(refund_order={"rules": [SMALL, LARGE]})

    def met(total, **fields):
        return list(admin.post(url(), {"total": total, "currency": "USD"} | fields).context["verdict"].rules)

    assert (met("20"), met("300", earlier="300")) == (["Small"], ["Large"])
    admin.post(url("change/"), {"turn_off": "Small"})
    admin.post(url("change/"), {"remove": "Large"})
    assert (met("20"), met("600")) == ([], [])
    admin.post(url("change/"), {"discard": "yes"})
    assert met("20") == ["Small"]


def test_a_change_to_another_tool_is_kept(gate, admin):
    add_rule(admin, name="Large", over="500")
    seen = admin.get(url("review/")).context["seen"]
    gate.policy(issue_credit={"default": "block"})
    publish(admin, seen=seen)

    assert (in_force(), in_force("issue_credit")) == ({"rules": [LARGE]}, {"default": "block"})


def test_a_change_to_the_same_tool_is_shown_and_can_be_combined(gate, admin):
    add_rule(admin, name="Large", over="500")
    seen = admin.get(url("review/")).context["seen"]
    gate.policy(refund_order={"rules": [SMALL]})

    refused = publish(admin, seen=seen)
    assert refused.status_code == 409
    assert "Up to $20.00 runs automatically." in refused.text
    assert in_force() == {"rules": [SMALL]}

    assert "Because" in admin.post(url("review/"), {"merge": 1, "reason": "Because"}).text
    publish(admin)
    assert in_force() == {"rules": [SMALL, LARGE]}


def test_combining_keeps_two_new_rules_that_share_a_name(gate, admin):
    add_rule(admin, name="Small", over="500")
    gate.policy(refund_order={"rules": [SMALL]})
    admin.post(url("review/"), {"merge": 1})
    publish(admin)

    assert in_force() == {"rules": [SMALL, LARGE | {"name": "Small 2"}]}


def test_only_what_was_reviewed_is_published(admin):
    add_rule(admin, over="500")
    seen = admin.get(url("review/")).context["seen"]
    admin.post(url("change/"), {"default": "allow"})

    refused = publish(admin, seen=seen)
    assert (refused.status_code, current_gate().policy_version) == (409, 0)
    assert "nobody will see it first" in refused.text


def test_the_review_warns_of_a_small_group_and_replays_on_request(gate, admin):
    gate.submit(60000)
    add_rule(admin, over="500", approvals=2, group="Finance")
    context = admin.get(f"{url('review/')}&replay=1").context

    assert "finance" in context["warnings"][0]
    assert context["replay"].done == 1


def test_versions_are_compared_downloaded_and_restored(gate, admin):
    gate.policy(refund_order={"rules": [SMALL]})
    first = policy_of(current_gate())
    gate.policy(refund_order={"rules": [LARGE]}, issue_credit={"default": "block"})

    assert "Over $500.00 needs one person." in admin.get("/tools/versions/compare/?old=1&new=2").text
    assert admin.get("/tools/versions/compare/?old=1&new=3").status_code == 404
    assert admin.get("/tools/versions/download/?version=1").text == dumps(first)
    publish(admin, "/tools/versions/restore/?version=1")
    assert policy_of(current_gate()) == first
    assert [version.number for version in admin.get("/tools/versions/").context["page"].items] == [3, 2, 1]


def test_a_tool_of_an_agent_elsewhere_is_added_and_described(admin):
    describe = admin.post("/tools/add/", {"tool": " crm/pay "}).url
    fields = {"subject": "invoice", "field": "total", "currency": "eur", "editable": "total, note"}
    assert admin.post(describe, fields).status_code == 422
    admin.post(describe, fields | {"unit": "major"})
    add_rule(admin, "crm/pay", then="allow", up_to="€20", currency="EUR")
    publish(admin, url("review/", "crm/pay"))

    assert in_force("crm/pay") == {
        "subject": "invoice",
        "amount": {"field": "total", "minor_units": False, "currency": "EUR"},
        "editable": ["total", "note"],
        "rules": [{"name": "Automatic", "then": "allow", "up_to": "20.00 EUR"}],
    }


@pytest.mark.parametrize(("switch", "banner"), [("halted", "Halted."), ("review_everything", "Reviewing everything.")])
def test_a_switch_is_confirmed_logged_and_shown_to_everyone(gate, admin, switch, banner):
    address = f"/tools/emergency/?switch={switch}"
    admin.get(f"{address}&on=yes")
    assert not getattr(current_gate(), switch)

    admin.post(f"{address}&on=yes", {"reason": "Incident 12"})
    assert "Incident 12" in str(Event.objects.filter(name="switch.on").values().get())
    admin.force_login(gate.user("sam"))
    assert banner in admin.get("/").text

    admin.force_login(gate.user("alex"))
    assert banner not in admin.post(address, follow=True).text
