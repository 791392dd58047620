"""A LangChain agent whose refunds wait for a person."""

import sys

from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallRequest, ToolErrorMiddleware
from langchain.tools import tool

from okayed_client import Denied, Okayed

okayed = Okayed()


@tool
@okayed.gate
def refund(order_id: str, cents: int) -> str:
    """Refund part or all of an order."""
    print(f"Paying {cents} cents back on {order_id}")
    return f"Refunded {cents} cents."


def explain(error: Exception, request: ToolCallRequest) -> str | None:
    """The model reads a denial. Any other error ends the run."""
    return str(error) if isinstance(error, Denied) else None


agent = create_agent("anthropic:claude-sonnet-5-6", tools=[refund], middleware=[ToolErrorMiddleware(explain)])

with okayed.conversation("ticket-2", customer="ada"):
    state = agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})

print(state["messages"][-1].text)
