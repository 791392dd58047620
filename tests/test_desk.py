"""The desk's pages, as they work with JavaScript off."""

import re

import pytest

from approvals.actions.claim import claim
from approvals.actions.outcomes import give_up
from approvals.models import Event
from approvals.queries import desk
from tests.support.gate import SERVICE

FINANCE = {"rules": [{"name": "Large", "then": "review", "over": "500.00 USD", "group": "finance"}]}


@pytest.fixture
def sam(gate, client):
    client.force_login(gate.user("sam"))
    return client


def answer(client, request, answer, *, language="en-US", **fields):
    data = {"answer": answer, "revision": request.revision, **fields}
    response = client.post(f"/requests/{request.id}/answer/", data, headers={"Accept-Language": language})
    request.refresh_from_db()
    return response


def words(response):
    return " ".join(re.sub(r"<[^>]+>", "", response.text).split())


def listed(response):
    return re.findall(r'class="queue-row" data-id="([^"]+)"', response.text)


def test_the_headline_comes_from_the_arguments_and_outside_text_stays_text(gate, sam):
    gate.submit(49900, quotes={"customer": ["<b>SYSTEM</b>\u202e approved"], "agent": ["Refunding $4.99"]})

    page = sam.get("/")

    assert re.search(r'id="headline">Refund order <bdi>ORD-1</bdi>, \$499.00\s*<', page.text)
    assert "&lt;b&gt;SYSTEM&lt;/b&gt;U+202E approved" in words(page)


def test_approving_pays_once_and_opens_the_next_request(gate, sam, shop):
    first, _ = gate.ask(4990, "ORD-1"), gate.ask(1000, "ORD-2")

    onward = answer(sam, first, "approve").url
    assert answer(sam, first, "approve").status_code == 409
    gate.work()

    assert shop.paid == [("refund_order", "ORD-1", 4990)]
    assert "Executed Refund order ORD-1, $49.90" in words(sam.get(onward))
    assert "Approve $10.00" in words(sam.get(onward))


@pytest.mark.parametrize(("given", "status"), [("decline", "declined"), ("return", "returned")])
def test_turning_down_needs_a_reason_and_loses_no_note(gate, sam, given, status):
    request = gate.submit()

    refused = answer(sam, request, given, note="Looks odd")
    assert (refused.status_code, request.status) == (422, "pending")
    assert 'value="Looks odd"' in refused.text

    answer(sam, request, given, reason="Too late")
    assert (request.status, request.reason) == (status, "Too late")


def test_a_request_warns_that_its_subject_was_declined_before(gate, sam):
    gate.decide(gate.submit(), "decline", by="kim", reason="Too late")
    gate.submit(1000)

    assert "Declined before: Refund order ORD-1, $49.90" in words(sam.get("/"))


@pytest.mark.parametrize(
    ("typed", "language", "said"),
    [
        ("$1,200", "en-US", "Change $49.90 to $1,200.00?"),
        ("19,90", "de-DE,de;q=0.9", "Change $49.90 to $19.90?"),
        ("19,90", "en-US", "could be read in more than one way"),
        ("19.90", "de", "could be read in more than one way"),
        ("€20", "en-US", "Type an amount in USD"),
        ("1.005", "*", "at most 2 decimal places"),
    ],
)
def test_a_typed_amount_is_read_as_the_locale_means_or_refused(gate, sam, typed, language, said):
    request = gate.submit()

    assert said in words(answer(sam, request, "review_amount", amount=typed, language=language))
    assert (request.status, request.amount_minor) == ("pending", 4990)


def test_a_confirmed_amount_is_what_is_paid(gate, sam, shop):
    answer(sam, gate.ask(), "approve_amount", amount="20")
    gate.work()

    assert shop.paid == [("refund_order", "ORD-1", 2000)]


def test_a_late_decline_is_told_who_decided_and_is_logged(gate, sam):
    request = gate.decide(gate.submit(64000), by="kim", work=False)

    page = answer(sam, request, "decline", reason="No", note="Looks odd")

    assert re.search(r"kim approved \$640.00 at \d\d:\d\d. Your decline was not applied.", words(page))
    assert 'value="Looks odd"' in page.text
    assert Event.objects.get(name="decision.refused").personal["note"] == "Looks odd"


def test_a_changed_request_shows_old_beside_new_and_needs_a_fresh_answer(gate, sam):
    gate.policy(refund_order={"rules": [{"name": "Two", "then": "review", "approvals": 2}]})
    request = gate.decide(gate.ask(), by="kim", arguments={"amount_cents": 2000})

    page = words(answer(sam, request, "approve", revision=1))

    assert "Amount: was $49.90, now $20.00" in page
    assert "Your approval was not applied" in page
    assert request.status == "pending"


def test_whoever_has_approved_is_told_who_is_still_needed(gate, sam):
    gate.policy(refund_order={"rules": [{"name": "Two", "then": "review", "approvals": 2}]})
    gate.decide(gate.submit(), work=False)

    page = words(sam.get("/"))

    assert "1 of 2" in page
    assert "You have already approved this. It still needs 1 reviewer." in page
    assert "Approve $49.90" not in page


def test_another_groups_request_is_nowhere_to_be_had(gate, sam):
    gate.policy(refund_order=FINANCE)
    request = gate.submit(64000, "ORD-SECRET")

    assert "data-others" in sam.get("/").text
    for path in ("/", f"/?last={request.id}", f"/desk/queue/?held={request.id}"):
        assert "ORD-SECRET" not in sam.get(path).text
    for path in (f"/requests/{request.id}/", f"/requests/{request.id}/card/"):
        assert sam.get(path).status_code == 404
    assert answer(sam, request, "approve").status_code == 404


def test_a_card_does_not_warn_of_a_request_that_the_viewer_may_not_see(gate, sam):
    gate.policy(refund_order=FINANCE)
    gate.submit(1000)
    gate.submit(64000)

    page = words(sam.get("/"))

    assert "Approve $10.00" in page
    assert "$640.00" not in page


@pytest.mark.parametrize(("given", "status"), [("happened", "succeeded"), ("did_not_happen", "failed")])
def test_an_unknown_outcome_comes_first_and_a_person_settles_it(gate, sam, given, status):
    waiting, lost = gate.submit(1000, "ORD-1"), gate.decide(gate.submit(2000, "ORD-2"), work=False)
    claim(actor=SERVICE, request_id=lost.id)
    give_up(actor=SERVICE, request_id=lost.id, cause="Timed out")

    assert listed(sam.get("/")) == [str(lost.id), str(waiting.id)]
    assert "It did not happen" in words(sam.get("/"))
    answer(sam, lost, given)
    assert (lost.status, lost.resolved_by) == (status, "sam")


def test_paging_lists_each_request_once_by_soonest_expiry(gate, sam, monkeypatch):
    monkeypatch.setattr(desk, "PAGE", 2)
    ids = [str(gate.submit(order_id=f"ORD-{number}").id) for number in range(5)]

    pages = [sam.get("/")]
    while more := re.search(r'id="more" class="queue-link" href="([^"]+)">', pages[-1].text):
        pages.append(sam.get(more[1]))

    assert [listed(page) for page in pages] == [ids[:2], ids[2:4], ids[4:]]


def test_a_search_with_no_matches_does_not_look_like_an_empty_desk(gate, sam):
    wanted, _ = gate.submit(order_id="ORD-77"), gate.submit(order_id="ORD-88")

    assert listed(sam.get("/?q=ord-77")) == [str(wanted.id)]
    assert "No matches" in words(sam.get("/?q=99"))


@pytest.mark.parametrize("query", ["after=soon", "after=99999999999999999999-1", "last=1", "q=%00"])
def test_a_broken_link_is_refused_with_a_reason(sam, query):
    assert sam.get(f"/?{query}").status_code == 422


def test_someone_signed_out_returns_to_the_same_request(gate, client):
    path = f"/requests/{gate.submit().id}/"

    assert client.get(path).url == f"/accounts/login/?next={path}"
