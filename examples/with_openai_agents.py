"""An OpenAI Agents SDK agent whose refunds wait for a person."""

import sys

from agents import Agent, RunContextWrapper, Runner, function_tool

from okayed_client import AsyncOkayed, Denied

okayed = AsyncOkayed()


def explain(context: RunContextWrapper, error: Exception) -> str:
    """The model reads a denial, which the SDK would otherwise hide. Any other error ends the run."""
    if isinstance(error, Denied):
        return f"Error: {error}"
    raise error


@function_tool(failure_error_function=explain)
@okayed.gate
async def refund(order_id: str, cents: int) -> str:
    """Refund part or all of an order."""
    print(f"Paying {cents} cents back on {order_id}")
    return f"Refunded {cents} cents."


agent = Agent(name="Support", instructions="Help the shop's customers.", tools=[refund])

with okayed.conversation("ticket-3", customer="ada"):
    result = Runner.run_sync(agent, sys.argv[1])

print(result.final_output)
