"""Making, seeing and revoking API keys in the pages."""

import re

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from approvals.actions.keys import add_key
from approvals.errors import Forbidden
from approvals.models import ApiKey, Event, Scope, User
from tests.test_people import signed_in


def status_with(secret):
    return Client().get("/api/v1/requests", headers={"authorization": f"Bearer {secret}"}).status_code


def test_an_agent_key_is_shown_once_shows_its_last_use_and_stops_when_revoked(gate):
    alex = signed_in(gate.user("alex", "admin"))
    response = alex.post("/keys/new/", {"name": "website", "scope": "agent"})
    secret = response.context["secret"]
    assert secret in response.text
    assert "no-store" in response["Cache-Control"]
    assert "Never" in alex.get("/keys/").text
    assert status_with(secret) == 200
    listed = alex.get("/keys/").text
    assert "Never" not in listed
    kept = [listed, response.cookies, *Event.objects.values(), *ApiKey.objects.values()]
    assert secret not in str([*kept, *(session.get_decoded() for session in Session.objects.all())])
    for _ in range(2):
        alex.post(f"/keys/{ApiKey.objects.get().pk}/revoke/")
    assert status_with(secret) == 401
    assert gate.events(name__startswith="key.") == ["key.added", "key.revoked"]


def test_the_keys_page_leads_to_the_api_reference(gate):
    sam = signed_in(gate.user())
    [address] = re.findall(r'href="([^"]+)">API reference', sam.get("/keys/").text)
    assert "Start run" in sam.get(address).text


def test_a_reviewer_sees_and_revokes_only_their_own_keys(gate):
    sam, _ = signed_in(gate.user()), gate.user("kim")
    others = [gate.key(), gate.key("kim", "review")]
    own = sam.post("/keys/new/", {"name": "sam", "scope": "review"}).context["secret"]
    assert [key.name for key in sam.get("/keys/").context["keys"]] == ["sam"]
    assert [sam.post(f"/keys/{key.pk}/revoke/").status_code for key in ApiKey.objects.order_by("pk")] == [404, 404, 302]
    assert [status_with(secret) for secret in (*others, own)] == [200, 200, 401]


@pytest.mark.parametrize(
    ("who", "name", "scope", "status"),
    [("sam", "shop", "agent", 403), ("sam", "sam", "audit", 422), ("alex", "sam", "review", 403)],
)
def test_nobody_makes_a_key_beyond_their_own_authority(gate, who, name, scope, status):
    people = {"sam": gate.user(), "alex": gate.user("alex", "admin")}
    assert signed_in(people[who]).post("/keys/new/", {"name": name, "scope": scope}).status_code == status
    assert not ApiKey.objects.exists()


def test_an_admin_who_has_just_lost_the_role_makes_no_key(gate):
    actor = gate.user("alex", "admin").as_actor()
    User.objects.update(roles=[])
    with pytest.raises(Forbidden):
        add_key(actor=actor, name="shop", scope=Scope.AGENT)
