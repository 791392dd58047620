"""The README's example works as it is written."""

import re
from pathlib import Path

from tests.support.model_server import call, say

README = Path(__file__).parents[1] / "README.md"


def test_the_readmes_tool_runs_only_after_approval(embedded_stack, model):
    stack = embedded_stack
    (stack.folder / "shop.py").write_text(re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1])
    stack.agents = "shop.py"
    model.script(call("refund_order", order_id="A-1", cents=2000), say("Refunded."))
    stack.add_user("sam")
    website, sam = stack.api(stack.add_key("website", "agent")), stack.api(stack.add_key("sam", "review"))
    stack.start()

    path = "/runs/" + website.write("/runs", agent="support", customer="ada", message="Refund $20 of A-1.")["id"]
    [request] = website.wait_for(path, "waiting")["requests"]
    assert "Refunding" not in stack.logs()
    sam.decide(request, "approve")

    assert website.wait_for(path, "idle")["reply"] == "Refunded."
    assert stack.logs().count("Refunding 2000 cents of A-1 to ada") == 1
