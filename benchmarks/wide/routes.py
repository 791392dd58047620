"""A job for each route of the URL configuration, as someone whom the table of access lets in."""

from functools import partial
from typing import NamedTuple

from asgiref.sync import async_to_sync
from django.urls import get_resolver

from approvals.routing import websocket_urlpatterns
from benchmarks.filling import FREQUENT_CUSTOMER, REFUND
from benchmarks.wide.timing import Job
from tests.support.gate import PASSWORD
from tests.test_access import TABLE, routes

SAMPLE = "size=25&seed=a&through=<seq>&zone=UTC"
READ_ALL = {"history/requests.csv", "history/log.jsonl"}


class Use(NamedTuple):
    query: str = ""
    data: dict | None = None
    who: str = ""
    on: str = ""
    """Which of the world's values stands for the route's id."""
    proportional: bool = False


# A route that is not here is called once, as the table of access has it. A form is posted only if it is here.
USES = {
    "GET ": [Use(query, who="reviewer") for query in ("", "q=ORD", "q=absent", "least=50000", "tool=absent")],
    "GET desk/queue/": [Use(), Use("q=absent")],
    "POST requests/<request_id>/answer/": [Use(data={"answer": "approve", "revision": 1})],
    "POST desk/decline/": [Use(data={"ticked": "<request_id>:1", "why": "Duplicate"})],
    "GET history/": [Use(), Use(f"tool={REFUND}&over=200&outcome=by_people"), Use("decider=sam"), Use("rule=Recall")],
    "GET history/totals/": [Use(proportional=True), Use("since=<last_week>"), Use(f"customer={FREQUENT_CUSTOMER}")],
    "GET history/events/": [Use(), Use("kind=decisions&actor=sam")],
    "GET history/reports/": [Use(), Use("since=<last_year>", proportional=True)],
    "GET history/sample/": [Use(), Use(SAMPLE, proportional=True)],
    "POST history/sample.csv": [Use(SAMPLE, proportional=True)],
    "GET runs/": [Use(query, who=who) for query in ("", "status=idle") for who in ("auditor", "reviewer")],
    "GET runs/<run_id>/changes/": [Use("mark=old&final=0")],
    "POST runs/<run_id>/stop/": [Use()],
    "POST runs/<run_id>/resume/": [Use(on="failed")],
    "POST runs/failed/<run_id>/resume/": [Use(on="failed")],
    "POST tools/switch/": [Use(data={"tool": REFUND, "default": "block", "based_on": "<version>"})],
    "GET tools/emergency/": [Use("switch=halted&on=yes")],
    "POST tools/emergency/": [Use("switch=halted&on=yes")],
    "POST tools/add/": [Use(data={"tool": "another"})],
    "POST tools/edit/change/": [Use("tool=refund_order", {"default": "block"})],
    "GET tools/versions/compare/": [Use("old=0&new=1")],
    "GET tools/versions/download/": [Use("version=1")],
    "GET tools/versions/restore/": [Use("version=0"), Use("version=0&replay=1", proportional=True)],
    "POST people/invite/": [Use(data={"username": "newcomer", "roles": "reviewer"})],
    "POST keys/new/": [Use(data={"name": "another", "scope": "agent"})],
    "POST accounts/login/": [Use(data={"login": "admin", "password": PASSWORD}, who="nobody")],
    "GET accounts/login/": [Use(who="nobody")],
    "GET api/v1/requests": [
        Use(query, who=f"{scope} key")
        for query in ("", "cursor=<middle>", "status=pending", "status=expired", "run=<run_id>")
        for scope in ("agent", "review")
    ],
    "POST api/v1/runs/<run_id>/resume": [Use(on="failed")],
    "POST api/v1/requests/<request_id>/claim": [Use(on="approved")],
    "POST api/v1/requests/<request_id>/outcome": [Use(on="executing")],
    "POST api/v1/requests/<request_id>/withdraw": [Use(on="pending")],
    "POST api/v1/requests/<request_id>/resolution": [Use(on="unknown")],
    "POST api/v1/requests/<request_id>/lift-hold": [Use(on="declined")],
}


def jobs(world):
    served = {*routes(get_resolver().url_patterns), *routes(websocket_urlpatterns)}
    if missing := served - {row.route for row in TABLE}:
        raise SystemExit(f"Add a row to TABLE in tests/test_access.py for each of {sorted(missing)}.")
    for row in [row for row in TABLE if row.who]:
        usual = min(row.who & world.headers.keys())
        for method in row.methods.split():
            default = [Use(row.query)] if method == "GET" or row.methods == "POST" else []
            for use in USES.get(f"{method} {row.route}", default):
                yield _job(world, method, row, use, usual)
        if row.methods == "SOCKET":
            yield Job(f"SOCKET /{row.route}", partial(_connect, world, usual, row))


def _job(world, method, row, use, usual):
    address = f"/{row.route}?{use.query}".rstrip("?")
    target = address.replace("<request_id>", f"<{use.on}>").replace("<run_id>", f"<{use.on}>") if use.on else address
    data = use.data or row.data or {}
    data = {name: world.fill(value) if isinstance(value, str) else value for name, value in data.items()}
    call = partial(_call, world, method, world.fill(target), data, use.who or usual)
    name = f"{method} {address}" + (f" as {use.who}" if use.who else "")
    reads_all = row.route in READ_ALL
    return Job(name, call, undo=method == "POST" and not reads_all, proportional=use.proportional, reads_all=reads_all)


def _call(world, method, path, data, who):
    world.client.cookies.clear()
    if method == "POST":
        as_json = {"content_type": "application/json"} if path.startswith("/api/") else {}
        response = world.client.post(path, data, headers=world.headers[who], **as_json)
    else:
        response = world.client.get(path, headers=world.headers[who])
    turned_away = response.get("Location", "").startswith("/accounts/login/?")
    assert response.status_code < 400, f"{method} {path} answered {response.status_code}"
    assert not turned_away, f"{method} {path} asked {who} to sign in"
    if response.streaming:
        assert async_to_sync(_length)(response) if response.is_async else sum(map(len, response))


async def _length(response):
    return sum([len(part) async for part in response])


def _connect(world, who, row):
    assert async_to_sync(world.connects)(who, row)
