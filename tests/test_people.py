"""Admins invite, change and deactivate people."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connections
from django.test import Client

from approvals.actions.people import change_person, set_active
from approvals.errors import Conflict, Forbidden
from approvals.models import Event, User
from tests.support.gate import OPERATOR, PASSWORD

NEW = "a wholly new phrase"


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def alex(gate):
    return signed_in(gate.user("alex", "admin"))


def edit(client, user, **changes):
    shown = {"revision": user.revision, "roles": user.roles, "groups": ", ".join(user.groups), "email": user.email}
    return client.post(f"/people/{user.pk}/", shown | changes)


def link_for(client, user):
    return client.post(f"/people/{user.pk}/link/").context["secret"]


def choose(link, password=NEW, again=None):
    return Client().post(link, {"password": password, "again": again or password})


def data_of(name):
    return json.loads(Event.objects.filter(name=name).latest("seq").body)["data"]


def test_an_invited_person_sets_a_password_once_and_signs_in(alex):
    form = {"username": "kim", "roles": "reviewer", "groups": " Finance ,,EU  team", "email": "kim@example.com"}
    response = alex.post("/people/invite/", form)
    link = response.context["secret"]
    assert "no-store" in response["Cache-Control"]
    assert "too short" in choose(link, "short").text
    assert "differ" in choose(link, again="something else").text
    assert choose(link).status_code == 302
    assert choose(link, "yet another phrase").status_code == 404
    assert Client().post("/accounts/login/", {"login": "kim", "password": NEW}).url == "/start/"
    assert User.objects.get(username="kim").groups == ["eu team", "finance"]
    stored = str([*Event.objects.values_list("body"), *User.objects.values_list("link_digest")])
    assert link.split("=")[1] not in stored
    assert "kim@example.com" not in stored


@pytest.mark.parametrize(
    ("typed", "error"),
    [({"username": "ALEX"}, "is taken"), ({"username": "a b"}, "valid username"), ({"groups": "a;b"}, "not a group")],
)
def test_a_bad_invitation_names_the_cause_and_keeps_what_was_typed(alex, typed, error):
    response = alex.post("/people/invite/", {"username": "kim", "email": "kim@example.com"} | typed)
    assert (response.status_code, User.objects.count()) == (422, 1)
    assert error in response.text
    assert "kim@example.com" in response.text


@pytest.mark.parametrize("end", ["time", "another link", "deactivation", "own change", "its author leaves"])
def test_a_link_ends(gate, alex, end):
    sam, bo = gate.user(), gate.user("bo", "admin")
    link = link_for(signed_in(bo), sam)
    assert Client().get(link).status_code == 200
    if end == "time":
        gate.clock.advance(days=3)
    elif end == "another link":
        link_for(alex, sam)
    elif end == "deactivation":
        alex.post(f"/people/{sam.pk}/deactivate/")
        alex.post(f"/people/{sam.pk}/reactivate/")
    elif end == "own change":
        change = {"oldpassword": PASSWORD, "password1": PASSWORD, "password2": PASSWORD}
        signed_in(sam).post("/accounts/password/change/", change)
    else:
        edit(alex, bo, roles=[])
    assert choose(link).status_code == 404
    assert User.objects.get(pk=sam.pk).check_password(PASSWORD)


def test_a_reset_names_its_author_signs_the_person_out_and_makes_their_authority_new(gate, alex):
    sam = gate.user()
    session, request = signed_in(sam), gate.submit()
    choose(link_for(alex, sam))
    assert session.get("/").status_code == 302
    assert data_of("person.link_used")["link_author"] == "alex"
    assert User.objects.get(pk=sam.pk).authority_since > request.created_at


def test_the_shell_recovers_the_only_admin_and_it_is_logged(gate, alex):
    printed = io.StringIO()
    call_command("changepassword", "Alex", stdout=printed)
    choose(printed.getvalue().strip())
    assert User.objects.get().check_password(NEW)
    assert gate.events(name__startswith="person.link") == ["person.link_made", "person.link_used"]


def test_a_change_is_logged_with_before_and_after_and_only_authority_moves_the_date(gate, alex):
    sam = gate.user()
    since = sam.authority_since
    edit(alex, sam, email="sam@example.com")
    sam.refresh_from_db()
    assert (sam.email, sam.authority_since) == ("sam@example.com", since)
    event = Event.objects.get(name="person.changed")
    assert sam.email in event.content
    assert sam.email not in event.body
    edit(alex, sam, groups="finance")
    data = data_of("person.changed")
    assert (data["before"]["groups"], data["after"]["groups"]) == ([], ["finance"])
    assert User.objects.get(pk=sam.pk).authority_since > since


def test_an_admin_cannot_change_their_own_authority(gate, alex):
    me, _ = gate.user("alex"), gate.user("bo", "admin")
    edit(alex, me, roles=["admin", "reviewer"], groups="finance")
    assert User.objects.get(pk=me.pk).revision == me.revision
    assert alex.post(f"/people/{me.pk}/deactivate/").status_code == 403
    assert alex.post(f"/people/{me.pk}/link/").status_code == 403
    with pytest.raises(Forbidden):
        change_person(actor=me.as_actor(), user_id=me.pk, revision=me.revision, roles=me.roles, groups=["x"], email="")


def test_the_last_admin_stays_even_when_two_remove_each_other_at_once(gate):
    admins = [gate.user(name, "admin") for name in ("alex", "bo")]

    def remove(by, other):
        try:
            return set_active(actor=by.as_actor(), user_id=other.pk, active=False)
        except Forbidden:
            return None
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(remove, admins, admins[::-1])).count(None) == 1
    last = User.objects.get(is_active=True)
    with pytest.raises(Conflict, match="last active admin"):
        set_active(actor=OPERATOR, user_id=last.pk, active=False)
    with pytest.raises(Conflict, match="last active admin"):
        change_person(actor=OPERATOR, user_id=last.pk, revision=last.revision, roles=[], groups=[], email="")


def test_a_stale_edit_shows_what_changed_and_keeps_what_was_typed(gate, alex):
    sam = gate.user()
    edit(signed_in(gate.user("bo", "admin")), sam, groups="finance")
    response = edit(alex, sam, groups="legal")
    assert (response.status_code, User.objects.get(pk=sam.pk).groups) == (409, ["finance"])
    assert "<dd>finance</dd>" in response.text
    assert 'value="legal"' in response.text
    assert edit(alex, sam, groups="legal", revision=response.context["form"]["revision"].value()).status_code == 302


def test_reactivating_brings_back_neither_sessions_nor_keys(gate, alex):
    sam = gate.user()
    session, key = signed_in(sam), gate.key("sam", "review")
    alex.post(f"/people/{sam.pk}/deactivate/")
    alex.post(f"/people/{sam.pk}/reactivate/")
    assert session.get("/").status_code == 302
    assert Client().get("/api/v1/requests", headers={"authorization": f"Bearer {key}"}).status_code == 401
    assert signed_in(User.objects.get(pk=sam.pk)).get("/").status_code == 200


def test_the_list_puts_those_with_no_role_first_and_says_when_a_rule_lacks_people(gate, alex):
    _, zoe = gate.user(groups=["finance"]), gate.user("zoe", groups=["finance"])
    gate.policy(refund_order={"rules": [{"name": "Large", "then": "review", "approvals": 2, "group": "finance"}]})
    assert "Large" not in alex.get("/people/").text
    response = alex.get(edit(alex, zoe, roles=[]).url)
    assert "needs 2 approvals, but finance has 1 active reviewer." in response.text
    assert [person.username for person in response.context["people"]] == ["zoe", "alex", "sam"]
