"""LangChain's agent with its human-in-the-loop middleware, saved to PostgreSQL before each step."""

import os

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.peers import workload


@tool
def lookup_order(order_id: str) -> str:
    """Look up an order."""
    return workload.lookup(order_id)


@tool
def refund_order(order_id: str, amount_cents: int, reason: str, runtime: ToolRuntime) -> str:
    """Refund an order."""
    return workload.refund(order_id, amount_cents, reason, runtime.tool_call_id)


options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
saver = PostgresSaver(ConnectionPool(os.environ["DATABASE_URL"], min_size=2, max_size=10, kwargs=options, open=True))
saver.setup()
support = create_agent(
    ChatAnthropic(model=workload.MODEL, max_tokens=workload.MAX_TOKENS),
    [lookup_order, refund_order],
    system_prompt=workload.SYSTEM,
    middleware=[HumanInTheLoopMiddleware(interrupt_on={"refund_order": {"allowed_decisions": ["approve", "reject"]}})],
    checkpointer=saver,
)


def invoke(order_id, value):
    return support.invoke(value, {"configurable": {"thread_id": order_id}}, durability="sync", version="v2")


def start(order_id, prompt):
    assert invoke(order_id, {"messages": [{"role": "user", "content": prompt}]}).interrupts
    return order_id


def approve(order_id):
    return invoke(order_id, Command(resume={"decisions": [{"type": "approve"}]})).value["messages"][-1].text
