"""The shape of a policy, and what makes one valid."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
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


def _amount(value: object) -> Amount:
    if isinstance(value, Amount):
        return value
    if not isinstance(value, str) or not (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z]{3})\s*", value)):
        raise ValueError(f'write an amount like "1200.00 USD", not {value!r}')
    try:
        return Amount.of(match[1], currency_code(match[2]))
    except Invalid as error:
        raise ValueError(error) from None


def _group(name: str) -> str:
    try:
        return group_name(name)
    except Invalid as error:
        raise ValueError(error) from None


def _condition(expression: str) -> str:
    conditions.parse(expression)
    return expression


Limit = Annotated[Amount, PlainValidator(_amount), PlainSerializer(lambda amount: f"{amount.major} {amount.currency}")]
Group = Annotated[str, AfterValidator(_group)]
Minutes = Annotated[StrictInt, Field(ge=1, le=MAX_MINUTES)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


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

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.cap and self.then != "allow":
            raise ValueError("only an allow rule can have a cap")
        if self.then != "review" and (self.approvals > 1 or self.group or self.expires_minutes or self.escalate):
            raise ValueError("only a review rule can have approvals, group, expires_minutes or escalate")
        if self.escalate and not self.group:
            raise ValueError("escalate needs a group to escalate from; without one, every reviewer already qualifies")
        if len({limit.currency for limit in (self.over, self.up_to, self.cap and self.cap.total) if limit}) > 1:
            raise ValueError("over, up_to and cap must use one currency")
        if self.over and self.up_to and self.over.minor >= self.up_to.minor:
            raise ValueError(f"no amount is both over {self.over} and up to {self.up_to}")
        return self


class ToolPolicy(Part):
    default: Outcome = "review"
    # These three describe a tool of an agent that runs elsewhere.
    subject: str | None = None
    amount: Money | None = None
    editable: tuple[str, ...] = ()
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
