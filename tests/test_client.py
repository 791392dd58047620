"""okayed-client against the real server, sync and async."""

import asyncio
import inspect
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import traceback
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps
from pathlib import Path

import anyio
import pytest
from pydantic import BaseModel, Field, SecretStr

from approvals.models import Gate
from okayed_client import AsyncOkayed, Denied, Okayed, OkayedError, Refused, ToolError, Unreachable, current_request
from tests.support.relay import Relay, answer, lose_answer
from tests.support.services import program
from tests.support.stack import Stack

ROOT = Path(__file__).parents[1]
POLICY = """
[tools.pay]
default = "review"
editable = ["amount", "to"]
[tools.small]
default = "allow"
[tools.banned]
default = "block"
"""


class Account(BaseModel):
    iban: str
    note: str | None = None


class Hiding(BaseModel):
    iban: str = Field("", exclude=True)


class Rows(BaseModel):
    rows: Iterable[int]


@dataclass
class Page:
    rows: Iterable[int]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("client")) as stack:
        stack.start()
        stack.add_user("sam")
        stack.key, stack.sam = stack.add_key("billing", "agent"), stack.api(stack.add_key("sam", "review"))
        (stack.folder / "policy.toml").write_text(POLICY)
        stack.run("policy", "import", "policy.toml")
        yield stack


@pytest.fixture
def relay(server):
    with Relay(server.url) as relay:
        yield relay


@pytest.fixture
def okayed(server, relay):
    return Okayed(relay.url, server.key)


@pytest.fixture
def latest(server, relay):
    return lambda: server.sam.read(f"/requests/{relay.request_id}")


@pytest.fixture
def review(server, relay, latest):
    """Sam decides once the client has begun to wait."""
    return lambda decision, **body: relay.before("wait", lambda: server.sam.decide(latest(), decision, **body))


@pytest.fixture
def switch(server):
    def flip(name, on):
        with closing(sqlite3.connect(server.home / "okayed.sqlite3")) as database, database:
            database.execute(f"UPDATE {Gate._meta.db_table} SET {name} = ?", [on])

    yield flip
    flip("halted", False)
    flip("review_everything", False)


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=["sync", "async"])
def gated(request, okayed, ran):
    """Gates a function, as it is or as an `async def`, and gives a plain callable."""

    def gate(name, function=None, client=okayed, **options):
        function = function or (lambda amount: ran.append(amount) or "Paid.")
        if request.param == "sync":
            return client.gate(name=name, **options)(function)

        @client.gate(name=name, **options)
        @wraps(function)
        async def awaited(*args, **kwargs):
            return function(*args, **kwargs)

        return lambda *args, **kwargs: asyncio.run(awaited(*args, **kwargs))

    return gate


def test_an_amendment_runs_once_in_the_declared_types_and_the_model_hears_of_it(gated, review, latest, ran):
    def pay(amount: "Decimal", /, to: Account, *tags: str, urgent=False, **more: int):
        ran.append((amount, to, tags, urgent, more, current_request().id))
        return "Paid."

    review("approve", arguments={"amount": "5.10", "to": {"iban": "DE2", "note": None}}, reason="Part only")
    result = gated("pay", pay)(Decimal("9.90"), Account(iban="DE1"), "a", batch=3)

    request = latest()
    assert ran == [(Decimal("5.10"), Account(iban="DE2"), ("a",), False, {"batch": 3}, request["id"])]
    assert result == f"Paid.\n\n{request['amendment']}"
    assert (request["status"], request["result"]) == ("succeeded", "Paid.")
    assert request["proposed_arguments"].keys() == {"amount", "to", "tags", "urgent", "batch"}


@pytest.mark.parametrize("tell", [True, False])
def test_a_dict_carries_the_amendment_unless_told_not_to(okayed, review, tell):
    review("approve", arguments={"amount": 1}, reason="Less")
    result = okayed.gate(name="pay", tell=tell)(lambda amount: {"paid": amount})(2)
    assert (result["paid"], "reviewer_amendment" in result) == (1, tell)


def test_an_amendment_of_the_wrong_type_runs_nothing(gated, review, latest, ran):
    review("approve", arguments={"amount": "five"}, reason="Less")
    with pytest.raises(ToolError, match="`amount` is not valid"):
        gated("pay")(Decimal(9))
    assert (ran, latest()["status"]) == ([], "failed")


def test_changing_an_argument_while_it_waits_changes_nothing(okayed, relay, ran):
    to = Account(iban="DE1")
    relay.before("claim", lambda: setattr(to, "iban", "XX"))
    okayed.gate(name="small")(lambda to: ran.append(to.model_dump(exclude_unset=True)))(to)
    assert ran == [{"iban": "DE1"}]


def test_a_decline_is_ready_for_the_model_and_holds_in_its_conversation(gated, okayed, review, latest, ran, request):
    review("decline", reason="Outside the window")
    with okayed.conversation(request.node.name, customer=request.node.name):
        with pytest.raises(Denied, match="Reason: Outside the window\nDo not retry"):
            gated("pay")(7)
        assert latest()["customer"] == request.node.name
        with pytest.raises(Denied, match="already declined"):
            gated("pay", timeout=5)(7)
    with pytest.raises(Denied, match="not permitted by policy"):
        gated("banned")(7)
    assert ran == []


@pytest.mark.parametrize("value", [object(), SecretStr("x"), Hiding(iban="DE1"), iter([1]), float("inf")])
def test_an_argument_that_cannot_be_shown_whole_must_be_omitted_by_name(okayed, relay, latest, value):
    with pytest.raises(TypeError, match=r"omit=\['db'\]"):
        okayed.gate(name="small")(lambda db, amount: db)(value, 1)
    assert relay.calls == []

    assert okayed.gate(name="small", omit=["db"])(lambda db, amount: db)(value, 1) is value
    assert (latest()["arguments"], latest()["facts"]) == ({"amount": 1}, {"Arguments not shown": "db"})


def test_the_decorator_keeps_what_frameworks_read_and_refuses_mistakes(okayed):
    async def pay(amount: Decimal, note: str = "") -> str:
        """Pay."""

    gate = okayed.gate(pay)
    assert (gate.__name__, gate.__doc__, inspect.signature(gate)) == ("pay", "Pay.", inspect.signature(pay))
    assert inspect.iscoroutinefunction(gate)
    with pytest.raises(TypeError, match="omit names ctx"):
        okayed.gate(omit=["ctx"])(pay)
    with pytest.raises(TypeError, match="generator"):
        okayed.gate(lambda: (yield))


@pytest.mark.parametrize(("error", "status"), [(ToolError("No funds."), "failed"), (OSError("hunter2"), "unknown")])
def test_only_a_tool_error_promises_that_nothing_happened(gated, latest, error, status):
    def small():
        raise error

    with pytest.raises(type(error)):
        gated("small", small)()
    assert latest()["status"] == status


@pytest.mark.parametrize(
    "wrap", [lambda rows: rows, lambda rows: {"pages": [(1, rows)]}, Page, lambda rows: Rows(rows=rows)]
)
def test_reporting_a_result_does_not_use_up_an_iterator_in_it(okayed, latest, wrap):
    rows = iter([1, 2])
    okayed.gate(name="small")(lambda: wrap(rows))()
    assert (list(rows), latest()["status"]) == ([1, 2], "succeeded")


def test_lost_answers_to_submit_and_report_make_one_request_and_one_run(gated, server, relay, latest, ran):
    before = len(server.sam.read("/requests", limit=500)["items"])
    relay.on("submit", lose_answer)
    relay.on("outcome", answer(502), lose_answer)
    assert gated("small")(1) == "Paid."
    assert (ran, latest()["status"]) == ([1], "succeeded")
    assert len(server.sam.read("/requests", limit=500)["items"]) == before + 1


def test_a_claim_whose_answer_was_lost_never_runs(gated, relay, latest, ran):
    relay.on("claim", lose_answer)
    with pytest.raises(Denied, match="already claimed"):
        gated("small")(1)
    assert (ran, latest()["status"]) == ([], "executing")


def test_a_report_that_keeps_failing_is_logged_and_hides_no_result(gated, server, relay, caplog):
    relay.on("outcome", *[answer(503)] * 20)
    assert gated("small", client=Okayed(relay.url, server.key, retry_for=0.1))(1) == "Paid."
    assert f"{relay.request_id} (ok=True) was not recorded" in caplog.text


def test_retry_after_is_honoured(okayed, relay):
    times = []
    relay.on("submit", lambda forward: times.append(time.monotonic()) or answer(429, retry_after="1")(forward))
    relay.before("submit", lambda: times.append(time.monotonic()))
    assert okayed.submit("small", {}).status == "approved"
    assert times[1] - times[0] >= 1


def test_a_wait_survives_a_crash_of_the_server(okayed, server, relay, review, ran):
    def crash(forward):
        server.kill_all()
        server.start()

    relay.on("wait", crash)
    review("approve")
    okayed.gate(name="pay")(lambda amount: ran.append(int(amount)))(11)
    assert (ran, relay.calls.count("submit")) == ([11], 1)


def test_nothing_runs_without_the_server_and_no_error_shows_the_key(gated, server, relay, ran):
    away = Okayed(os.environ["ANTHROPIC_BASE_URL"], server.key, retry_for=0.1)  # The rig's closed port.
    with pytest.raises(Unreachable, match="was not executed") as unreachable:
        gated("small", client=away)(1)
    relay.on("submit", answer(307, location=f"{relay.url}/elsewhere"))
    with pytest.raises(Refused, match="redirects") as redirected:
        gated("small")(1)
    with pytest.raises(Refused, match="key is missing, unknown") as wrong:
        gated("small", client=Okayed(server.url, server.key + "x"))(1)
    with pytest.raises(OkayedError, match="character") as malformed:
        Okayed(server.url, server.key + "\nx")

    assert (ran, relay.calls) == ([], ["submit"])
    errors = [traceback.format_exception(error.value) for error in (unreachable, redirected, wrong, malformed)]
    assert server.key not in f"{errors} {away!r} {vars(away)}"


def test_a_timeout_withdraws_the_request(gated, latest, ran):
    with pytest.raises(Denied, match="in time"):
        gated("pay", timeout=0.1)(12)
    assert (ran, latest()["status"]) == ([], "cancelled")


@pytest.mark.parametrize("call", ["submit", "wait"])
@pytest.mark.parametrize("how", ["task", "scope"])
def test_cancellation_withdraws_the_request(okayed, relay, latest, ran, call, how):
    @okayed.gate
    async def pay(amount):
        ran.append(amount)

    async def main():
        loop = asyncio.get_running_loop()
        with anyio.CancelScope() as scope:
            cancel = scope.cancel if how == "scope" else asyncio.current_task().cancel
            relay.on(call, lambda forward: (call == "submit" and forward(), loop.call_soon_threadsafe(cancel), None)[2])
            await pay(13)
        raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert (ran, latest()["status"]) == ([], "cancelled")


def test_a_halt_holds_the_call_until_it_is_lifted(gated, relay, switch, latest, ran):
    switch("halted", True)
    with pytest.raises(Denied, match="in time"):
        gated("small", timeout=0.1)(1)
    assert (ran, latest()["status"]) == ([], "cancelled")

    relay.before("get", lambda: switch("halted", False))
    assert (gated("small", timeout=30)(2), ran) == ("Paid.", [2])


def test_a_claim_that_policy_turns_back_waits_for_a_person(gated, relay, switch, review, latest, ran):
    relay.before("claim", lambda: switch("review_everything", True))
    review("approve")
    gated("small")(3)
    assert (ran, latest()["decided_by"], relay.calls.count("claim")) == ([3], "sam", 2)


def test_of_two_callers_that_execute_one_request_one_runs_it(server, ran):
    okayed = AsyncOkayed(server.url, server.key)

    async def pay(amount):
        ran.append(amount)
        return "Paid."

    async def main():
        request = await okayed.submit("pay", {"amount": 14}, key="once")
        assert (await okayed.submit("pay", {"amount": 14}, key="once")).id == request.id
        assert (await okayed.wait(request, timeout=0.05)).status == "pending"
        server.sam.decide(request.model_dump(), "approve")
        return await asyncio.gather(*(okayed.execute(request.id, pay) for _ in "ab"), return_exceptions=True)

    assert {type(outcome) for outcome in asyncio.run(main())} == {str, Denied}
    assert ran == [14]


def test_the_manuals_code_runs_from_a_wheel_without_django_and_ctrl_c_withdraws(
    server, relay, review, latest, tmp_path
):
    uv, venv = program("uv", ROOT / ".tools/bin"), tmp_path / "venv"
    subprocess.run([uv, "build", "-q", "--wheel", "--out-dir", tmp_path, ROOT / "client"], check=True)
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], cwd=tmp_path, check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, *tmp_path.glob("*.whl")], cwd=tmp_path, check=True)
    assert not list(venv.glob("lib/*/site-packages/django"))
    assert list(venv.glob("lib/*/site-packages/okayed_client/py.typed"))

    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.DOTALL)
    # A test run in the background inherits an ignored SIGINT.
    code += ["import signal; signal.signal(signal.SIGINT, signal.default_int_handler); refund('A-3', 1)"]
    review("approve")
    review("approve")
    relay.on("wait", lambda forward: forward())  # `execute` looks at the request that it is given by id.
    relay.on("wait", lambda forward: agent.send_signal(signal.SIGINT))
    agent = subprocess.Popen(
        [venv / "bin/python", "-c", "\n".join(code)],
        env={"OKAYED_URL": relay.url, "OKAYED_KEY": server.key},
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    output, errors = agent.communicate()

    assert output == "Refunded 2000 cents of A-1.\nRefunded 500 cents. \n", errors
    assert "KeyboardInterrupt" in errors
    assert (latest()["arguments"]["order_id"], latest()["status"]) == ("A-3", "cancelled")
