"""Validating a call's arguments, and rebuilding their values."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from pydantic import AfterValidator, BaseModel, Field
from typing_extensions import TypedDict

from approvals.errors import Invalid, TooLarge
from okayed import Money, Tool, tool


class Speed(Enum):
    FAST = "fast"


class Address(TypedDict):
    city: str


@dataclass
class Line:
    sku: str
    count: int = 1
    tags: list[str] = field(default_factory=list)


class Parcel(BaseModel, extra="allow"):
    lines: list[Line]
    to: Address | None = None
    inside: "Parcel | None" = None


@tool(amount=Money("price", currency_field="currency", minor_units=False))
def ship(
    cents: int = 1,
    weight: float = 1,
    price: Decimal = Decimal("1.00"),
    currency: str = "USD",
    gift: bool = False,
    size: Literal[1, 2] = 1,
    day: date | None = None,
    speed: Speed = Speed.FAST,
    ref: UUID | None = None,
    parcel: Parcel | None = None,
    labels: set[str] = frozenset(),
    extra: dict[str, Any] | None = None,
):
    return locals()


def from_schema(**schema):
    return Tool(name="t", description="", input_schema={"type": "object"} | schema, handler=lambda ctx, **rest: rest)


def test_json_forms_are_stored_as_json_and_run_as_python_values():
    given = {"price": 49.9, "day": "2027-01-02", "ref": "A" * 32, "labels": list("dcba"), "extra": {"any": [1]}}
    stored = ship.validate(given | {"parcel": {"lines": [{"sku": "J"}]}})
    assert (stored["price"], stored["speed"], stored["labels"]) == ("49.9", "fast", list("abcd"))
    assert stored["parcel"] == {"lines": [{"sku": "J", "count": 1, "tags": []}], "to": None, "inside": None}
    assert ship.validate(stored) == stored
    values = ship.bind(None, stored)()
    assert (values["price"], values["day"], values["speed"]) == (Decimal("49.9"), date(2027, 1, 2), Speed.FAST)
    assert (values["ref"], values["parcel"].lines) == (UUID("a" * 32), [Line("J")])


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        *(({"cents": value}, "cents is .*: expected an integer") for value in (True, "49", 49.5, 49.0, None)),
        *(({"weight": value}, "weight is .*: expected a number") for value in ("NaN", "1.5", True)),
        ({"weight": float("nan")}, "finite"),
        ({"weight": 10**400}, "finite"),
        ({"gift": 1}, "expected true or false"),
        ({"size": True}, r"one of \[1,2\]"),
        ({"speed": "slow"}, r'one of \["fast"\]'),
        ({"day": "tomorrow"}, "day: .*YYYY-MM-DD"),
        ({"day": 86400}, "expected a string or null"),
        ({"price": "NaN"}, "price"),
        ({"price": "1.005"}, "price: .*at most 2 decimal places"),
        ({"currency": "dollars"}, "ISO 4217"),
        ({"currency": "\x00"}, "U\\+0000"),
        ({"\ud800": 1}, "U\\+D800"),
        ({"ctx": {}}, "ctx is not a known argument: expected only cents, weight"),
        ({"parcel": {}}, "parcel.lines is missing"),
        ({"parcel": {"lines": [], "x": 1}}, "parcel.x is not a known"),
        ({"parcel": {"lines": [{"sku": "J", "x": 1}]}}, r"parcel.lines\[0\].x is not a known"),
        ({"parcel": {"lines": [], "to": {"city": "Oslo", "x": 1}}}, "parcel.to.x is not a known"),
        ([], "must be a JSON object"),
    ],
)
def test_a_refusal_says_what_was_wrong_and_what_to_do(arguments, problem):
    with pytest.raises(Invalid, match=f"{problem}.*Correct them and try again"):
        ship.validate(arguments)


def test_huge_arguments_are_refused_and_never_echoed_whole():
    with pytest.raises(TooLarge, match="the limit is"):
        ship.validate({"currency": "x" * 100_000})
    with pytest.raises(Invalid) as refused:
        ship.validate({"cents": "x" * 30_000} | {f"k{n}": 1 for n in range(1000)})
    assert len(str(refused.value)) < 3000


def test_a_handler_cannot_change_the_stored_arguments():
    made = from_schema(properties={"items": {"type": "array", "default": []}})
    stored = made.validate({})
    made.bind(None, stored)()["items"].append(1)
    assert stored == made.validate({}) == {"items": []}


def test_a_validator_may_tidy_a_value_but_not_keep_changing_it():
    @tool
    def tidy(code: Annotated[str, AfterValidator(str.upper)]): ...

    @tool
    def grow(cents: Annotated[int, AfterValidator(lambda value: value * 100)]): ...

    assert tidy.validate({"code": "a"}) == {"code": "A"}
    with pytest.raises(Invalid, match="Do not retry"):
        grow.validate({"cents": 5})


def test_a_validator_that_crashes_refuses_the_call_without_showing_why(caplog):
    @tool
    def crash(code: Annotated[str, AfterValidator(lambda value: {}["private"])]): ...

    with pytest.raises(Invalid, match="Nothing was done") as refused:
        crash.validate({"code": "a"})
    assert "private" not in str(refused.value)
    assert "private" in caplog.text


def test_a_decimal_step_is_exact():
    @tool
    def pay(price: Annotated[float, Field(multiple_of=0.01)]): ...

    assert pay.validate({"price": 19.99}) == {"price": 19.99}
    with pytest.raises(Invalid, match=r"a multiple of 0\.01"):
        pay.validate({"price": 19.995})


def test_a_json_schema_is_closed_and_filled_in_at_every_level():
    line = {"type": "object", "properties": {"count": {"type": "integer", "default": 1}}}
    made = from_schema(
        properties={"lines": {"items": {"$ref": "#/$defs/line"}}, "day": {"format": "date"}},
        **{"$defs": {"line": line}},
    )
    given = {"lines": [{}]}
    assert made.validate(given) == {"lines": [{"count": 1}]}
    assert given == {"lines": [{}]}
    assert "additionalProperties" not in line
    for bad in ({"x": 1}, {"lines": [{"x": 1}]}, {"lines": [{"count": 1.0}]}, {"day": "soon"}):
        with pytest.raises(Invalid):
            made.validate(bad)


def test_closing_a_schema_keeps_the_meaning_of_its_parts_and_conditions():
    made = from_schema(
        properties={"kind": {}, "why": {}},
        allOf=[{"properties": {"cents": {"type": "integer"}}}],
        **{"if": {"properties": {"kind": {"const": "other"}}}, "then": {"required": ["why"]}},
    )
    assert made.validate({"kind": "late", "cents": 5}) == {"kind": "late", "cents": 5}
    with pytest.raises(Invalid, match="why is missing"):
        made.validate({"kind": "other", "cents": 5})
    with pytest.raises(Invalid, match="'x' was unexpected"):
        made.validate({"kind": "late", "x": 5})
