"""The official MCP client, through a real `okayed-mcp`, to a real MCP server and a real Okayed."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp import Client, StdioServerParameters, types

from tests.support import mcp_server
from tests.support.services import free_port, wait_until
from tests.support.stack import Stack

GATEWAY = str(Path(sys.executable).with_name("okayed-mcp"))
PAY = '[tools.bank_pay]\ndefault = "review"\neditable = ["cents"]\n'
ALLOWED = ["environment", "fail", "get_missing", "grow"]


@pytest.fixture(scope="module")
def okayed(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("gateway")) as stack:
        policy = stack.folder / "policy.toml"
        policy.write_text(PAY + "".join(f'[tools.bank_{tool}]\ndefault = "allow"\n' for tool in ALLOWED))
        stack.add_user("sam")
        stack.run("policy", "import", policy)
        env = {"OKAYED_URL": stack.url, "OKAYED_KEY": stack.add_key("host", "agent")}
        sam = stack.api(stack.add_key("sam", "review"))
        stack.start()
        yield SimpleNamespace(env=env, sam=sam)


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "ledger"


def bank(ledger):
    return [sys.executable, mcp_server.__file__, str(ledger)]


def host(env, *arguments, **options):
    return Client(
        StdioServerParameters(command=GATEWAY, args=["--prefix=bank_", *arguments], env=env),
        read_timeout_seconds=30,
        **options,
    )


def find(okayed, tool, status, **arguments):
    def matching():
        for request in okayed.sam.read("/requests", status=status)["items"]:
            if request["tool"] == f"bank_{tool}" and arguments.items() <= request["arguments"].items():
                return request
        return None

    return wait_until(matching, what=f"{tool} to be {status}")


async def found(*arguments, **named):
    return await asyncio.to_thread(find, *arguments, **named)


async def paying(okayed, client, account, progress=None, **more):
    arguments = {"account": account, "cents": 500, **more}
    call = asyncio.create_task(client.call_tool("pay", arguments, progress_callback=progress))
    return call, await found(okayed, "pay", "pending", account=account)


def text(result):
    return "\n".join(part.text for part in result.content)


async def pages(client):
    listed = [await client.list_tools()]
    while listed[-1].next_cursor:
        listed.append(await client.list_tools(cursor=listed[-1].next_cursor))
    return [page.tools for page in listed]


async def passes_tools_through(client):
    async with Client(mcp_server.server) as direct:
        assert await pages(client) == await pages(direct)
    assert len(await pages(client)) == 3
    assert (client.server_info.name, client.instructions) == ("bank", "Amounts are in cents.")
    assert (client.server_capabilities.resources, client.server_capabilities.prompts) == (None, None)
    assert "no tool named 'steal'" in text(await client.call_tool("steal"))
    async with client.listen(tools_list_changed=True) as changes:
        await client.call_tool("grow")
        await asyncio.wait_for(anext(changes), 20)
    assert (await pages(client))[-1][-1].name == "grown"


async def an_allowed_read_passes(client, okayed):
    environment = (await client.call_tool("environment")).structured_content
    assert environment["BANK_TOKEN"] == "secret"
    assert okayed.env["OKAYED_KEY"] not in environment.values()


async def a_write_waits_and_runs_as_amended(client, okayed, ledger):
    heard = []

    async def hear(*notification):
        heard.append(notification)

    call, request = await paying(okayed, client, "ada", hear)
    await asyncio.to_thread(wait_until, lambda: heard, what="progress")
    assert (call.done(), ledger.read_text()) == (False, "")
    okayed.sam.decide(request, "approve", arguments={"account": "ada", "cents": 300}, reason="Less the fee.")
    result = await call
    assert (result.is_error, result.structured_content) == (False, {"result": "Paid 300."})
    assert result.content[0].text == (await found(okayed, "pay", "succeeded", account="ada"))["amendment"]
    assert "Waiting for approval" in heard[0][2]
    assert heard[-1][2] == "Paying"
    assert heard[-1][0] > heard[-2][0]


async def a_decline_holds(client, okayed):
    call, request = await paying(okayed, client, "bob")
    okayed.sam.decide(request, "decline", reason="Bob was paid on Monday.")
    first = await call
    again = await client.call_tool("pay", request["arguments"])
    assert (first.is_error, again.is_error) == (True, True)
    assert "Bob was paid on Monday." in text(first)
    assert "already declined" in text(again)


async def giving_up_withdraws(client, okayed):
    call, _ = await paying(okayed, client, "cy")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(call, 0.1)
    await found(okayed, "pay", "cancelled", account="cy")


async def a_claimed_call_is_seen_through(client, okayed):
    started = asyncio.Event()

    async def hear(progress, total, message):
        if message == "Paying":
            started.set()

    call, request = await paying(okayed, client, "dee", hear, seconds=0.5)
    okayed.sam.decide(request, "approve")
    await asyncio.wait_for(started.wait(), 20)
    call.cancel()
    await found(okayed, "pay", "succeeded", account="dee")


async def errors_promise_nothing(client, okayed):
    for tool, status in ("fail", "unknown"), ("get_missing", "failed"):
        assert (await client.call_tool(tool)).is_error
        await found(okayed, tool, status)


async def a_crash_leaves_only_its_own_call_in_doubt(client, okayed):
    payment, waiting = await paying(okayed, client, "eve")
    crash = asyncio.create_task(client.call_tool("crash"))
    okayed.sam.decide(await found(okayed, "crash", "pending"), "approve")
    assert "may have taken effect" in text(await crash)
    await found(okayed, "crash", "unknown")
    okayed.sam.decide(waiting, "approve")
    assert "did not run" in text(await payment)
    await found(okayed, "pay", "failed", account="eve")


def test_a_session_of_calls(okayed, ledger):
    """Starting a gateway is slow, so the steps above share one."""

    async def session():
        async with host(okayed.env | {"BANK_TOKEN": "secret"}, "--safe-errors=get_*", "--", *bank(ledger)) as client:
            await passes_tools_through(client)
            await an_allowed_read_passes(client, okayed)
            await errors_promise_nothing(client, okayed)
            await a_write_waits_and_runs_as_amended(client, okayed, ledger)
            await a_decline_holds(client, okayed)
            await giving_up_withdraws(client, okayed)
            await a_claimed_call_is_seen_through(client, okayed)
            await a_crash_leaves_only_its_own_call_in_doubt(client, okayed)

    asyncio.run(session())

    assert ledger.read_text() == "ada 300\ndee 500\n"


def test_an_older_host_reaches_a_server_over_http(okayed, ledger):
    port = free_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    async def session():
        changed = asyncio.Event()

        async def hear(message):
            if isinstance(message, types.ToolListChangedNotification):
                changed.set()

        arguments = "--resources-and-prompts", f"http://127.0.0.1:{port}/mcp"
        async with host(okayed.env, *arguments, mode="legacy", message_handler=hear) as client:
            assert (await client.read_resource("bank://terms")).contents[0].text == "No refunds."
            assert (await client.get_prompt("greet", {"name": "Ada"})).messages[0].content.text == "Hello, Ada."
            await pages(client)
            assert text(await client.call_tool("grow")) == "Grew."
            await asyncio.wait_for(changed.wait(), 20)

    with subprocess.Popen([*bank(ledger), str(port)]) as server:
        try:
            wait_until(listening, what="the MCP server")
            asyncio.run(session())
        finally:
            server.kill()


@pytest.mark.parametrize("leaving", ["disconnects", "terminates"])
def test_a_host_that_leaves_withdraws_what_waits(okayed, ledger, leaving):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "pay", "arguments": {"account": leaving, "cents": 1}}},
    ]
    command = [GATEWAY, "--prefix=bank_", "--", *bank(ledger)]
    with subprocess.Popen(command, env=os.environ | okayed.env, stdin=subprocess.PIPE, text=True) as gateway:
        print(*(json.dumps({"jsonrpc": "2.0"} | each) for each in messages), sep="\n", file=gateway.stdin, flush=True)
        request = find(okayed, "pay", "pending", account=leaving)
        if leaving == "disconnects":
            gateway.stdin.close()
        else:
            gateway.terminate()
        gateway.wait(20)

    assert okayed.sam.read(f"/requests/{request['id']}")["status"] == "cancelled"
    assert ledger.read_text() == ""


def test_nothing_runs_without_okayed(ledger):
    async def session():
        env = {"OKAYED_URL": f"http://127.0.0.1:{free_port()}", "OKAYED_KEY": "key"}
        async with host(env, "--", *bank(ledger)) as client:
            return await client.call_tool("pay", {"account": "ada", "cents": 1})

    result = asyncio.run(session())

    assert (result.is_error, ledger.read_text()) == (True, "")
    assert "did not run" in text(result)


WITHOUT_EXTRA = "import sys; sys.modules['mcp'] = None; from okayed_client.gateway import main; main()"


@pytest.mark.parametrize(
    ("command", "key", "complaint"),
    [
        ([GATEWAY], "key", "name the MCP server"),
        ([GATEWAY, "--prefix=a b", "true"], "key", "--prefix takes"),
        ([GATEWAY, "true", "-x"], "key", "put -- before"),
        ([GATEWAY, "true"], "", "OKAYED_KEY"),
        ([GATEWAY, "true"], "key", "could not start true as an MCP server"),
        ([sys.executable, "-c", WITHOUT_EXTRA, "true"], "key", "pip install './client[mcp]'"),
    ],
)
def test_a_bad_set_up_gets_one_line(command, key, complaint):
    env = os.environ | {"OKAYED_URL": f"http://127.0.0.1:{free_port()}", "OKAYED_KEY": key}

    done = subprocess.run(command, env=env, input="", capture_output=True, text=True, check=False)

    (line,) = done.stderr.splitlines()
    assert complaint in line
    assert (done.returncode > 0, done.stdout) == (True, "")
