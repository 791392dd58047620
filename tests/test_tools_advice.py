"""`okayed check` warns of tools that a model will misuse, and of no others."""

import re
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command
from pydantic import BaseModel, Field

from okayed import Tool, tool

ROOT = Path(__file__).parents[1]


def warnings():
    output = StringIO()
    call_command("check", stdout=StringIO(), stderr=output, no_color=True)
    return re.findall(r"^.*\(agent\.W\d+\).*\n\tHINT: .+", output.getvalue(), re.MULTILINE)


def named(*names):
    schema = {"type": "object"}
    return [Tool(name=name, description="Does it.", input_schema=schema, handler=lambda ctx: None) for name in names]


def test_what_is_not_described_is_named_with_what_to_do(deploy):
    class Address(BaseModel):
        street: str = Field(description="With the number.")

    @tool
    def ship(order_id: str, to: Address | None, speed: int) -> None: ...

    deploy(ship)

    no_description, arguments = warnings()
    assert no_description.startswith("Tool ship: (agent.W001) It has no description")
    assert "Nothing describes order_id or speed.\n\tHINT: Give the meaning" in arguments


@pytest.mark.parametrize(
    "other", ["get_orders", "getOrder", "get-order", "GET_ORDER", "fetch_order", "get_order_v2", "getorder"]
)
def test_near_identical_names(deploy, other):
    deploy(*named("get_order", "cancel_order", other))

    [warning] = warnings()
    assert f"get_order and {other} have near-identical names" in warning


def test_an_ordinary_set_raises_no_alarm(deploy):
    names = """get_order cancel_order set_order list_orders search_orders get_order_status lock_card unlock_card
        enable_user disable_user usd_to_eur eur_to_usd get_ipv4 get_ipv6 get_rate get_date form_1099 form_1040"""
    deploy(*named(*names.split()))

    assert warnings() == []


@pytest.mark.parametrize(("count", "search", "warned"), [(30, False, 0), (31, False, 1), (200, True, 0)])
def test_too_many_tools_unless_they_are_searched(deploy, count, search, warned):
    deploy(*named(*(f"report_{number}" for number in range(count))), tool_search=search)

    assert ["Set tool_search=True" in warning for warning in warnings()] == [True] * warned


def test_the_demo_shop_raises_no_alarm(settings):
    settings.OKAYED_AGENTS = "okayed.demo.agents"

    assert warnings() == []


@pytest.mark.parametrize(("page", "blocks"), [("README.md", 1), ("docs/tools.md", None)])
def test_the_examples_raise_no_alarm(page, blocks, settings, tmp_path):
    file = tmp_path / f"advised_{Path(page).stem.lower()}.py"
    file.write_text("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[:blocks]))
    settings.OKAYED_AGENTS = str(file)

    assert warnings() == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt-5", "has no prefix"),
        ("opneai:gpt-5", "unknown prefix 'opneai'"),
        ("anthropic:claude-sonnet-5-6", "unknown prefix 'anthropic'"),
        ("claude-sonnet-5-6", None),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", None),
        ("openai:gpt-5", None),
        ("openai-chat:llama3:8b", None),
    ],
)
def test_a_model_id_that_would_go_to_the_wrong_provider(deploy, name, cause):
    deploy(*named("get_order"), model=name)

    assert [cause in warning for warning in warnings()] == ([True] if cause else [])
