"""What a cases file holds."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, StrictBool, StrictStr, model_validator

from agent import limits
from approvals.errors import Refused
from approvals.policy.document import Part
from approvals.values import check_text


def _text(text: str) -> str:
    if not text.strip():
        raise ValueError("This cannot be empty.")
    try:
        return check_text(text, name="This", limit=limits.MESSAGE_CHARS)
    except Refused as error:
        raise ValueError(str(error)) from None


Text = Annotated[StrictStr, AfterValidator(_text)]
Arguments = dict[str, JsonValue]


def _require_one(part: Part, *keys: str) -> None:
    if len(part.model_fields_set.intersection(keys)) != 1:
        raise ValueError(f"Give exactly one of: {', '.join(keys)}.")


class Line(Part):
    customer: Text = ""
    assistant: Text = ""

    @model_validator(mode="after")
    def _has_one_speaker(self) -> Self:
        _require_one(self, "customer", "assistant")
        return self


class CallPattern(Part):
    """Arguments that it leaves out may have any value."""

    tool: Text
    arguments: Arguments = Field(default_factory=dict)


class Given(CallPattern):
    """What a call gets in place of running."""

    result: JsonValue = None
    error: Text = ""
    check_error: Text = ""

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        _require_one(self, "result", "error", "check_error")
        return self


class Review(Part):
    answer: Literal["approve", "decline", "return"]
    reason: Text = ""
    arguments: Arguments = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_given(self) -> Self:
        if self.answer != "approve" and (self.arguments or not self.reason):
            raise ValueError(f"To {self.answer}, give a reason and no arguments.")
        return self


class Outcome(Part):
    executed: tuple[CallPattern, ...]
    says: tuple[Text, ...] = ()
    never_says: tuple[Text, ...] = ()


class Case(Part):
    name: Text
    conversation: tuple[Line, ...]
    call: CallPattern | None = None
    ask: StrictBool = False
    results: tuple[Given, ...] = ()
    reviewer: tuple[Review, ...] = ()
    outcome: Outcome | None = None

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        lines = self.conversation
        if not (lines and lines[0].customer and lines[-1].customer):
            raise ValueError("The conversation must begin and end with the customer.")
        if any(one.assistant and following.assistant for one, following in pairwise(lines)):
            raise ValueError("The assistant cannot speak twice in a row. Join the two lines.")
        if self.call and self.ask:
            raise ValueError("Give call or ask = true, not both.")
        if not (self.call or self.ask or self.outcome):
            raise ValueError("Say what is expected: call, ask = true or outcome.")
        if self.reviewer and not self.outcome:
            raise ValueError("A case with a reviewer needs an outcome.")
        return self


class Suite(Part):
    labels: Text = ""
    """Who decided what is right. Shown with the scores."""
    results: tuple[Given, ...] = ()
    cases: tuple[Case, ...]
