"""Who gets into every address, by every method. A new route needs a row in TABLE, or these tests fail."""

import re
from typing import NamedTuple

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from approvals.actions.invitations import make_link
from approvals.actions.people import add_user
from approvals.models import ApiKey
from approvals.routing import websocket_urlpatterns
from okayed.api import api
from tests.support.gate import OPERATOR, PASSWORD

REVIEWER, AUDITOR, ADMIN = {"reviewer"}, {"auditor"}, {"admin"}
AGENT_KEY, REVIEW_KEY, AUDIT_KEY = {"agent key"}, {"review key"}, {"audit key"}
ANY_ROLE = REVIEWER | AUDITOR | ADMIN
SIGNED_IN = ANY_ROLE | {"no role"}
ANY_KEY = AGENT_KEY | REVIEW_KEY | AUDIT_KEY
EVERYONE = SIGNED_IN | ANY_KEY | {"metrics key", "revoked key", "nobody"}

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
FORM_VIEW = "GET POST PUT"  # Django's FormView takes a PUT as a POST.


class Row(NamedTuple):
    methods: str
    route: str
    """As the URLconf spells it, without converters. The `world` fixture has a real value for each <name>."""
    who: set[str]
    """Everyone else must be refused, as must everyone for a method that no row names."""
    data: dict | None = None
    """A valid body, where a bad one would be refused before the caller is. Strings may hold a <name>."""
    query: str = ""


TABLE = [
    Row(FORM_VIEW, "accounts/login/", EVERYONE),
    Row("GET POST", "accounts/logout/", SIGNED_IN),
    Row("GET", "accounts/inactive/", EVERYONE),
    Row(FORM_VIEW, "accounts/password/change/", SIGNED_IN),
    Row("GET", "accounts/password/set/", SIGNED_IN),
    Row(FORM_VIEW, "accounts/reauthenticate/", SIGNED_IN),
    Row("GET", "accounts/two-step/", SIGNED_IN),
    Row("GET POST", "accounts/two-step/code/", SIGNED_IN, {"code": "123456"}),  # Leads them on.
    Row(FORM_VIEW, "accounts/two-step/confirm/", SIGNED_IN),
    Row(FORM_VIEW, "accounts/two-step/on/", SIGNED_IN),
    Row(FORM_VIEW, "accounts/two-step/off/", SIGNED_IN),
    Row("GET", "accounts/two-step/recovery/", SIGNED_IN),
    Row(FORM_VIEW, "accounts/two-step/recovery/new/", SIGNED_IN),
    Row("GET", "accounts/two-step/recovery/download/", SIGNED_IN),
    Row("GET POST", "welcome/", EVERYONE, query="token=<token>"),
    Row("GET", "start/", SIGNED_IN),
    # The desk
    Row("GET", "", SIGNED_IN),  # Leads anyone but a reviewer to their own first page.
    Row("GET", "requests/<request_id>/", REVIEWER),
    Row("GET", "requests/<request_id>/card/", REVIEWER),
    Row("POST", "requests/<request_id>/answer/", REVIEWER),
    Row("POST", "desk/decline/", REVIEWER),
    Row("GET", "desk/queue/", REVIEWER),
    Row("SOCKET", "ws/desk/", REVIEWER),
    # History and runs
    Row("GET", "history/", AUDITOR),
    Row("GET", "history/totals/", AUDITOR),
    Row("GET", "history/check/", AUDITOR, query="row=<request_seq>"),
    Row("GET", "history/events/", AUDITOR),
    Row("POST", "history/requests.csv", AUDITOR),
    Row("POST", "history/log.jsonl", AUDITOR),
    Row("GET", "history/checkpoint.txt", AUDITOR),
    Row("GET", "history/<request_id>/", AUDITOR),
    Row("GET", "history/reports/", AUDITOR),
    Row("GET", "history/sample/", AUDITOR),
    Row("POST", "history/sample.csv", AUDITOR, query="size=5&seed=a&through=1&zone=UTC"),
    Row("GET", "runs/", REVIEWER | AUDITOR),
    Row("GET", "runs/<run_id>/", REVIEWER | AUDITOR),
    Row("GET", "runs/<run_id>/changes/", REVIEWER | AUDITOR),
    Row("GET POST", "runs/<run_id>/stop/", REVIEWER),
    Row("POST", "runs/<run_id>/resume/", REVIEWER),
    Row("GET", "runs/failed/", ADMIN),
    Row("POST", "runs/failed/<run_id>/resume/", ADMIN),
    # Policy
    Row("GET", "tools/", ADMIN),
    Row("POST", "tools/switch/", ADMIN),
    Row("GET POST", "tools/emergency/", ADMIN),
    Row("GET POST", "tools/add/", ADMIN),
    Row("GET POST", "tools/edit/", ADMIN, query="tool=refund_order"),
    Row("GET POST", "tools/edit/rule/", ADMIN, query="tool=refund_order"),
    Row("POST", "tools/edit/change/", ADMIN, query="tool=refund_order"),
    Row("GET POST", "tools/edit/describe/", ADMIN, query="tool=elsewhere"),
    Row("GET POST", "tools/edit/review/", ADMIN, query="tool=refund_order"),
    Row("GET", "tools/versions/", ADMIN),
    Row("GET", "tools/versions/compare/", ADMIN),
    Row("GET", "tools/versions/download/", ADMIN),
    Row("GET POST", "tools/versions/restore/", ADMIN),
    # People and keys
    Row("GET", "people/", ADMIN),
    Row("GET POST", "people/invite/", ADMIN),
    Row("GET POST", "people/<user_id>/", ADMIN),
    Row("POST", "people/<user_id>/link/", ADMIN),
    Row("POST", "people/<user_id>/deactivate/", ADMIN),
    Row("POST", "people/<user_id>/reactivate/", ADMIN),
    Row("GET POST", "notifications/", ANY_ROLE),
    Row("GET", "keys/", ANY_ROLE),
    Row("POST", "keys/new/", ANY_ROLE),
    Row("POST", "keys/<key_id>/revoke/", ADMIN | REVIEWER),  # The key is the reviewer's.
    # The API
    Row("GET", "api/v1/", set()),
    Row("GET", "api/v1/docs", EVERYONE),
    Row("GET", "api/v1/openapi.json", EVERYONE),
    Row("POST", "api/v1/runs", AGENT_KEY, {"agent": "support", "message": "Hello"}),
    Row("GET", "api/v1/runs/<run_id>", ANY_KEY),
    Row("POST", "api/v1/runs/<run_id>/messages", AGENT_KEY, {"message": "Hello"}),
    Row("POST", "api/v1/runs/<run_id>/stop", AGENT_KEY | REVIEW_KEY),
    Row("POST", "api/v1/runs/<run_id>/resume", AGENT_KEY | REVIEW_KEY),
    Row("GET", "api/v1/audit/events", AUDIT_KEY),
    Row("GET", "api/v1/metrics", AUDIT_KEY | {"metrics key"}),
    Row("GET", "api/v1/requests", ANY_KEY),
    Row("GET", "api/v1/requests/<request_id>", ANY_KEY),
    Row("POST", "api/v1/requests", AGENT_KEY, {"key": "1", "tool": "elsewhere", "arguments": {}}),
    Row("POST", "api/v1/requests/<request_id>/claim", AGENT_KEY),
    Row("POST", "api/v1/requests/<request_id>/outcome", AGENT_KEY, {"ok": True}),
    Row("POST", "api/v1/requests/<request_id>/withdraw", AGENT_KEY),
    Row("POST", "api/v1/requests/<request_id>/decision", REVIEW_KEY, {"decision": "approve", "revision": 1}),
    Row("POST", "api/v1/requests/<request_id>/resolution", REVIEW_KEY, {"happened": True, "note": "Paid"}),
    Row("POST", "api/v1/requests/<request_id>/lift-hold", REVIEW_KEY, {"reason": "Cleared up"}),
]


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


class World(NamedTuple):
    values: dict[str, object]
    headers: dict[str, dict[str, str]]
    """What each caller sends to say who they are."""
    client: Client

    def fill(self, text):
        return re.sub(r"<(\w+)>", lambda name: str(self.values[name[1]]), text)

    def admits(self, caller, method, row):
        """Undoes whatever the attempt changed, so that every caller meets the same world."""
        headers, path = self.headers[caller], self.fill(f"/{row.route}?{row.query}")
        data = {name: self.fill(value) if isinstance(value, str) else value for name, value in (row.data or {}).items()}
        self.client.cookies.clear()
        as_json = {"content_type": "application/json"} if row.route.startswith("api/") else {}
        with transaction.atomic():
            if method == "POST":
                response = self.client.post(path, data, headers=headers, **as_json)
            else:
                response = self.client.generic(method, path, headers=headers)
            transaction.set_rollback(True)
        assert response.status_code < 500, f"{method} {path} broke for {caller}"
        sent_to_sign_in = response.get("Location", "").startswith("/accounts/login/")
        signed_out = sent_to_sign_in and row.route == "accounts/logout/" and caller in SIGNED_IN
        return signed_out or not (sent_to_sign_in or response.status_code in (401, 403, 404, 405))

    async def connects(self, caller, row):
        from okayed.asgi import application  # It builds a handler from the settings of the moment.

        headers = {"host": "localhost", "origin": "http://localhost", **self.headers[caller]}
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        socket = WebsocketCommunicator(application, self.fill(f"/{row.route}"), encoded)
        connected, _ = await socket.connect(10)
        await socket.disconnect(timeout=10)
        return connected


@pytest.fixture
def world(gate):
    headers = {"nobody": {}}
    for caller in SIGNED_IN:
        roles = {caller} & ANY_ROLE
        client = Client()
        user = add_user(actor=OPERATOR, username=caller.replace(" ", "-"), password=PASSWORD, roles=roles)
        TOTP.activate(user, generate_totp_secret())
        RecoveryCodes.activate(user)
        client.force_login(user)
        headers[caller] = {"cookie": f"okayed_session={client.cookies['okayed_session'].value}"}
    headers["revoked key"] = {"authorization": f"Bearer {gate.key()}"}
    ApiKey.objects.update(revoked_at="2020-01-01T00:00Z")
    for name, scope in (("shop", "agent"), ("reviewer", "review"), ("auditor", "audit"), ("prometheus", "metrics")):
        headers[f"{scope} key"] = {"authorization": f"Bearer {gate.key(name, scope)}"}
    gate.policy(elsewhere={})
    request, other = gate.ask(), gate.user("other")
    values = {
        "request_id": request.id,
        "request_seq": request.seq,
        "run_id": request.run_id,
        "user_id": other.pk,
        "key_id": ApiKey.objects.get(scope="review").pk,
        "token": make_link(actor=OPERATOR, user_id=other.pk)[1],
    }
    return World(values, headers, Client(raise_request_exception=False))


def test_every_route_has_a_row_and_every_row_a_route():
    served = {*routes(get_resolver().url_patterns), *routes(websocket_urlpatterns)}
    listed = {row.route for row in TABLE}
    assert not served - listed, f"Add a row to TABLE for each of {sorted(served - listed)}."
    assert not listed - served, f"These rows have no route: {sorted(listed - served)}."


def test_every_operation_of_the_api_has_a_row():
    operations = {
        (method.upper(), path[1:].replace("{", "<").replace("}", ">"))
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }
    assert operations
    assert not operations - {(method, row.route) for row in TABLE for method in row.methods.split()}


def test_every_address_admits_those_in_its_row_and_nobody_else(world):
    rows = {(method, row.route): row for row in TABLE if row.methods != "SOCKET" for method in row.methods.split()}
    for row in list(rows.values()):
        for method in METHODS:
            rows.setdefault((method, row.route), row._replace(who=set()))
    listed = {row.route: row.who for row in TABLE}
    wrong = []
    for (method, route), row in rows.items():
        admitted = {caller for caller in EVERYONE if world.admits(caller, method, row)}
        if not row.who and route.startswith("accounts/"):
            admitted -= listed[route]  # allauth may redirect or throttle its own callers before it reads the method.
        if admitted != row.who:
            wrong.append(
                f"{method} /{route} lets in {sorted(admitted - row.who)}, refuses {sorted(row.who - admitted)}"
            )
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("row", [row for row in TABLE if row.methods == "SOCKET"], ids=lambda row: row.route)
def test_a_socket_admits_those_in_its_row_and_nobody_else(world, row):
    assert {caller for caller in EVERYONE if async_to_sync(world.connects)(caller, row)} == row.who


def test_djangos_admin_is_not_mounted(world):
    assert not apps.is_installed("django.contrib.admin")
    assert Client(headers=world.headers["admin"]).get("/admin/").status_code == 404
