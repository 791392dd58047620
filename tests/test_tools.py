"""Defining tools and agents."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, SecretStr

from agent.tools import DefinitionError
from okayed import Agent, Context, Money, Tool, tool

CTX = Context(customer="c1", run_id="r1", idempotency_key="k1", amended=False, transcript=())
CENTS = Money("cents", currency="USD", minor_units=True)


def refund(ctx: Context, order_id: str, cents: Annotated[int, Field(gt=0, description="In cents.")], note: str = ""):
    """Refund an order.

    Look it up first.

    Args:
        order_id: As on the receipt.

    Returns:
        The receipt.
    """
    return ctx.customer, order_id, cents, note


def from_schema(schema, handler=lambda ctx, **arguments: arguments, **options):
    return Tool(name="cancel", description="Cancel.", input_schema=schema, handler=handler, **options)


def test_the_signature_and_docstring_become_a_closed_schema():
    made = tool(refund)
    assert (made.name, made.description) == ("refund", "Refund an order.\n\nLook it up first.\n\nReturns: The receipt.")
    assert made.input_schema == {
        "type": "object",
        "properties": {
            "order_id": {"type": "string", "description": "As on the receipt."},
            "cents": {"type": "integer", "exclusiveMinimum": 0, "description": "In cents."},
            "note": {"type": "string", "default": ""},
        },
        "required": ["order_id", "cents"],
        "additionalProperties": False,
    }


def test_a_tool_is_a_write_that_nobody_may_edit_unless_it_says_otherwise():
    made = tool(refund)
    assert (made.spec.read_only, made.spec.idempotent, made.spec.editable) == (False, False, ())
    assert (made.timeout, made.rate_limit, made.has_check) == (30, None, False)
    assert made.bind_check(CTX, made.validate({"order_id": "A", "cents": 1}))() == {}


def test_options_reach_the_spec():
    options = {"subject": "order_id", "amount": CENTS, "editable": ["cents"], "timeout": 2.5, "rate_limit": "5/minute"}
    made = tool(name="pay", description="Pay.", **options)(refund)
    assert (made.spec.name, made.description, made.timeout) == ("pay", "Pay.", 2.5)
    assert (made.spec.subject, made.spec.amount, made.spec.editable) == ("order_id", CENTS, ("cents",))
    assert (made.rate_limit.calls, made.rate_limit.window) == (5, timedelta(minutes=1))
    assert str(made.rate_limit) == "5 calls per minute"


def test_a_tool_is_still_its_function():
    assert tool(refund)(CTX, "A", cents=5) == ("c1", "A", 5, "")


def test_an_async_tool_needs_no_context_and_may_use_local_types_and_any_names():
    class Line(BaseModel):
        title: str

    @tool
    async def add(schema: Line, _id: int, self: int, copy: int = Field(default=2, ge=1)) -> Unimported:  # noqa: F821
        return schema.title, _id, self, copy

    arguments = add.validate({"schema": {"title": "Jug"}, "_id": 1, "self": 3})
    assert asyncio.run(add.bind(CTX, arguments)()) == ("Jug", 1, 3, 2)


def test_a_check_takes_only_the_arguments_that_it_names():
    made = tool(refund)

    @made.check
    def refundable(run: Context, cents):
        return {run.run_id: cents}

    assert made.has_check
    assert made.bind_check(CTX, made.validate({"order_id": "A", "cents": 5}))() == refundable(CTX, 5) == {"r1": 5}
    with pytest.raises(DefinitionError, match="already has a check"):
        made.check(refundable)


def test_a_check_that_does_not_match_is_refused():
    with pytest.raises(DefinitionError, match="'refund': the check takes 'amount'"):
        tool(refund).check(lambda ctx, amount: {})
    with pytest.raises(DefinitionError, match="needs a default for 'why'"):
        from_schema({"type": "object", "properties": {"why": {}}}).check(lambda why: {})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "refund order"}, "the name must be"),
        ({"name": "refund\n"}, "the name must be"),
        ({"readonly": True}, "readonly is not an option"),
        ({"read_only": "false"}, "True or False"),
        ({"subject": "order"}, "subject names 'order'"),
        ({"editable": "cents"}, "must be a list"),
        ({"editable": ["ctx"]}, "editable names 'ctx'"),
        ({"amount": "cents"}, "must be a Money"),
        ({"amount": Money("total", currency="USD", minor_units=True)}, "amount names 'total'"),
        ({"amount": Money("note", currency="USD", minor_units=True)}, "not a number"),
        ({"amount": Money("cents", currency_field="in", minor_units=True)}, "currency_field names 'in'"),
        *(({"timeout": value}, "timeout must") for value in (0, True, "30", None, float("nan"), float("inf"))),
        *(({"rate_limit": value}, "rate_limit must") for value in (5, "0/day", "5/week", "")),
    ],
)
def test_a_bad_option_names_the_tool_and_the_cause(options, cause):
    with pytest.raises(DefinitionError, match=f"^Tool 'refund.*{cause}"):
        tool(**options)(refund)


class Opaque:
    pass


def bare(x): ...
def starred(*x: int): ...
def keywords(**x: int): ...
def positional(x: int, /): ...
def opaque(x: Opaque): ...
def callback(x: Callable[[], int]): ...
def lazy(x: Iterable[int]): ...
def secret(x: SecretStr): ...
def unresolved(x: Missing): ...  # noqa: F821
def misfit(x: int = None): ...  # noqa: RUF013
def aliased(x: int = Field(alias="y")): ...
def generator(x: int):
    yield x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (bare, "needs a type annotation"),
        (starred, "passed by name"),
        (keywords, "has no schema"),
        (positional, "positional-only"),
        (opaque, "type of 'x' is not supported"),
        (callback, "type of 'x' is not supported"),
        (lazy, "use a list"),
        (secret, "is a secret"),
        (unresolved, "'Missing' is not defined"),
        (misfit, "default of 'x'"),
        (aliased, "is aliased"),
        (generator, "is a generator"),
    ],
)
def test_a_bad_signature_names_the_tool_and_the_cause(function, cause):
    with pytest.raises(DefinitionError, match=f"^Tool '{function.__name__}': .*{cause}"):
        tool(function)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "array"}, '"type": "object"'),
        ({"properties": {"x": {"type": "int"}}}, "not valid JSON Schema"),
        ({"properties": {"x": {"pattern": "("}}}, "not valid JSON Schema"),
        ({"properties": {"x": {"enum": {1}}}}, "not plain JSON"),
        ({"properties": {"x": {"$ref": "other.json"}}}, "nothing is fetched"),
        ({"properties": {"x": {"$ref": "#/$defs/gone"}}}, "does not define"),
        ({"properties": {"x": {"$ref": "#/properties/x"}}}, "back to itself"),
        ({"required": ["x"]}, "requires 'x'"),
    ],
)
def test_a_bad_schema_names_the_tool_and_the_cause(schema, cause):
    with pytest.raises(DefinitionError, match=f"^Tool 'cancel': .*{cause}"):
        from_schema({"type": "object"} | schema)


@pytest.mark.parametrize("handler", [lambda ctx: 0, lambda why: 0, lambda ctx, why: 0])
def test_a_handler_must_take_every_call_that_its_schema_allows(handler):
    with pytest.raises(DefinitionError, match="cannot be called as"):
        from_schema({"type": "object", "properties": {"why": {}}}, handler)


def test_an_agent_finds_its_tools_by_name():
    made = tool(refund)
    agent = Agent(name="support", tools=[made, made])
    assert (agent.tools, agent.tool("refund"), agent.tool("other")) == ((made,), made, None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": ""}, "the name must"),
        ({"system": None}, "system must"),
        ({"model": "openai:"}, "model must"),
        ({"max_turns": 0}, "max_turns must"),
        ({"max_tokens": "9"}, "max_tokens must"),
        ({"tools": tool(refund)}, "must be a list"),
        ({"tools": [refund]}, "Decorate it with @tool"),
        ({"tools": [tool(refund), tool(refund)]}, "two different tools"),
    ],
)
def test_a_bad_agent_says_why(options, cause):
    with pytest.raises(DefinitionError, match=f"^Agent .*{cause}"):
        Agent(**{"name": "support"} | options)


def test_the_package_imports_only_what_is_used():
    code = """
import sys, okayed
assert "pydantic" not in sys.modules
from okayed import *
assert not {"django", "anthropic"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
