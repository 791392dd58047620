"""The shape of a policy, and what makes one valid."""

import re
from typing import Annotated, Literal, Self

from babel.numbers import get_currency_precision
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    StrictInt,
    StringConstraints,
    model_validator,
)

from approvals.calls import ToolSpec
from approvals.errors import Invalid
from approvals.money import Amount, Money, currency_code
from approvals.policy import conditions
from approvals.values import group_name

Outcome = Literal["allow", "review", "block"]
TOOL_NAME = r"^[A-Za-z0-9_.:/-]{1,128}$"
MAX_MINUTES = 90 * 24 * 60
_AMOUNT = re.compile(
    r"(?:(?P<before>[A-Za-z]{3})\s*)?(?P<number>(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)"
    r"(?(before)|\s*(?P<after>[A-Za-z]{3}))"
)


def _amount(value: object) -> Amount:
    if isinstance(value, Amount):
        return value
    if not isinstance(value, str) or not (match := _AMOUNT.fullmatch(value.strip())):
        raise ValueError(f'write an amount with its currency code, like "1200.00 USD", not {value!r}')
    number = match["number"]
    try:
        currency = currency_code(match["before"] or match["after"])
        places = get_currency_precision(currency)
        # In much of the world 1.200 is over a thousand, and 1,200 is just over one.
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}" if places < 3 else r"\d+,\d{3}", number):
            whole, decimal = re.sub(r"\D", "", number), number.replace(",", ".").rstrip("0").rstrip(".")
            raise ValueError(f'{value!r} can be read two ways: write "{whole} {currency}" or "{decimal} {currency}"')
        return Amount.of(number.replace(",", ""), currency)
    except Invalid as error:
        raise ValueError(error) from None


def _group(name: str) -> str:
    try:
        return group_name(name)
    except Invalid as error:
        raise ValueError(error) from None


def _condition(expression: str) -> str:
    try:
        conditions.parse(expression)
    except ValueError as error:
        if not (at := re.search(r"<input>:(\d+):(\d+)", str(error))):
            raise
        where = f"character {at[2]}" if at[1] == "1" else f"line {at[1]}, character {at[2]}"
        raise ValueError(
            f'This condition cannot be read at {where}. Write one like args.reason == "damaged".'
        ) from None
    return expression


Limit = Annotated[Amount, PlainValidator(_amount), PlainSerializer(lambda amount: f"{amount.major} {amount.currency}")]
Group = Annotated[str, AfterValidator(_group)]
Argument = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Minutes = Annotated[StrictInt, Field(ge=1, le=MAX_MINUTES)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class AmountArgument(Part):
    """Money as a policy states it. Read as a plain dataclass, it would take "no" or 0 for a boolean."""

    field: Argument
    minor_units: StrictBool
    currency: str | None = None
    currency_field: Argument | None = None


def _money(value: object) -> Money:
    if isinstance(value, Money):
        return value
    stated = AmountArgument.model_validate(value)
    currency = stated.currency and stated.currency.strip().upper()
    return Money(stated.field, minor_units=stated.minor_units, currency=currency, currency_field=stated.currency_field)


class Cap(Part):
    total: Limit
    per: Literal["customer", "everyone"] = "customer"
    hours: Annotated[StrictInt, Field(ge=1, le=366 * 24)] = 24


class Escalation(Part):
    after_minutes: Minutes
    group: Group


class Rule(Part):
    name: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^|\x00-\x1f]+$", max_length=100)]
    then: Outcome
    enabled: StrictBool = True
    over: Limit | None = None
    up_to: Limit | None = None
    when: Annotated[str, AfterValidator(_condition)] | None = None
    cap: Cap | None = None
    approvals: Annotated[StrictInt, Field(ge=1, le=10)] = 1
    group: Group | None = None
    expires_minutes: Minutes | None = None
    escalate: Escalation | None = None

    @property
    def limits(self) -> dict[str, Amount]:
        """The amounts that it names, by key."""
        named = {"over": self.over, "up_to": self.up_to, "cap": self.cap.total if self.cap else None}
        return {key: limit for key, limit in named.items() if limit}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.cap and self.then != "allow":
            raise ValueError("only an allow rule can have a cap")
        if self.then != "review" and (self.approvals > 1 or self.group or self.expires_minutes or self.escalate):
            raise ValueError("only a review rule can have approvals, group, expires_minutes or escalate")
        if self.escalate and not self.group:
            raise ValueError("escalate needs a group to escalate from; without one, every reviewer already qualifies")
        if len({limit.currency for limit in self.limits.values()}) > 1:
            raise ValueError("a rule's amounts must use one currency")
        if self.over and self.up_to and self.over.minor >= self.up_to.minor:
            raise ValueError(f"no amount is both over {self.over} and up to {self.up_to}")
        return self


class ToolPolicy(Part):
    default: Outcome = "review"
    # These three describe a tool of an agent that runs elsewhere.
    subject: Argument | None = None
    amount: Annotated[Money, BeforeValidator(_money)] | None = None
    editable: tuple[Argument, ...] = ()
    rules: tuple[Rule, ...] = Field(default=(), max_length=200)

    @model_validator(mode="after")
    def _has_distinct_rules(self) -> Self:
        names = [rule.name.casefold() for rule in self.rules]
        if repeated := [rule.name for rule in self.rules if names.count(rule.name.casefold()) > 1]:
            raise ValueError(f"two rules are named {repeated[0]!r}")
        return self


class Policy(Part):
    tools: dict[Annotated[str, StringConstraints(pattern=TOOL_NAME)], ToolPolicy] = {}

    def of(self, spec: ToolSpec) -> ToolPolicy:
        """Closed by default: a tool that nobody has set needs approval, unless its code says that it only reads."""
        return self.tools.get(spec.name) or (_UNSET_READ if spec.read_only else _UNSET_WRITE)

    def describe(self, name: str) -> ToolSpec:
        """A tool of an agent that runs elsewhere. It always counts as a side effect."""
        tool = self.tools.get(name, _UNSET_WRITE)
        return ToolSpec(name=name, subject=tool.subject, amount=tool.amount, editable=tool.editable)


_UNSET_READ = ToolPolicy(default="allow")
_UNSET_WRITE = ToolPolicy(default="review")
