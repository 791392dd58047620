"""A pause on each provider outlives the process, and the release, that began it."""

from tests.support.model_server import call, say

AGENTS = """
from okayed import Agent
from tests.support.shop import refund_order

claude, responses, chat = (
    Agent(name=name, model=model, tools=[refund_order], {settings})
    for name, model in [("claude", "claude-sonnet-5-6"), ("responses", "openai:a"), ("chat", "openai-chat:b")]
)
"""


def test_a_forced_call_is_approved_after_a_crash_and_a_new_release(embedded_stack, model, tmp_path):
    stack = embedded_stack
    stack.agents = tmp_path / "release.py"
    stack.agents.write_text(AGENTS.format(settings='system="Help.", tool_choice=refund_order'))
    stack.add_user("sam")
    shop, reviewer = stack.api(stack.add_key("shop", "agent")), stack.api(stack.add_key("sam", "review"))
    stack.start()
    runs = {}
    for name in ("claude", "responses", "chat"):
        model.script(call("refund_order", order_id=name, amount_cents=4990))
        runs[name] = f"/runs/{shop.write('/runs', agent=name, message='Refund me.')['id']}"
        shop.wait_for(runs[name], "waiting")

    stack.kill_all()
    stack.agents.write_text(AGENTS.format(settings='system="Be brief."'))
    stack.start()
    model.respond = say("Refunded.")
    for request in reviewer.read("/requests")["items"]:
        reviewer.write(f"/requests/{request['id']}/decision", decision="approve", revision=request["revision"])

    assert [shop.wait_for(run, "idle")["reply"] for run in runs.values()] == ["Refunded."] * 3
    assert all("Help." in str(request) and "From the system" in str(request) for request in model.requests)
