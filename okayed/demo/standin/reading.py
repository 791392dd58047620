"""What the stand-in makes of a Messages request and of a customer's words."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from approvals.values import Json
from okayed.demo.dollars import NUMBER, amounts_in, cents_of

Intent = Literal["refund", "cancel", "status"]

_ORDER = re.compile(r"\bord(?:er)?[\s#:_–-]*(\d{3,12})\b|(?<![\d$.,])(\d{6})(?![.,]?\d)", re.IGNORECASE)
_REASONS = {
    "damaged": r"broke|damag|crack|chip|dent(?:ed)?\b|smash|scratch|shatter|torn",
    "defective": r"defect|fault|leak|dead\b|rust|(?:not|n'?t|stopped) (?:work|turn|heat)",
    "wrong_item": r"wrong",
    "not_received": r"(?:never|not|n'?t) (?:arrive|came|come|receive|get)|lost\b|missing",
    "changed_mind": r"my mind|n'?t (?:want|need|like)|no longer|never use",
}
_INTENTS: dict[Intent, str] = {
    "cancel": r"cancel",
    "refund": r"refund|money|reimburs|return|back\b",
    "status": r"where|when|status|track|ship|deliver",
}
_YES = r"y|yes|yeah|yep|yup|sure|ok|okay|please|confirm(?:ed)?|go ahead|do it|sounds good|fine|great|correct|absolutely"
_FILLER = r"thanks?|you|that'?s|that|is|works|it|do|the|order|refund|cancel|i|all|good|perfect|would|be"


@dataclass
class Step:
    """A call and its result."""

    tool: str
    arguments: Json
    result: str = ""
    failed: bool = False

    @property
    def data(self) -> Any:
        """The tool's own JSON, which comes last, after any word from a reviewer."""
        return json.loads(self.result.rpartition("\n")[2])


@dataclass
class Exchange:
    """A customer's message, and what the assistant has done about it."""

    message: str
    steps: list[Step] = field(default_factory=list)
    answer: str = ""


def exchanges_in(body: Json) -> list[Exchange]:
    exchanges: list[Exchange] = []
    steps: dict[str, Step] = {}
    for message in body["messages"]:
        for block in message["content"]:
            if block["type"] == "text" and message["role"] == "user":
                exchanges.append(Exchange(block["text"].replace("’", "'")))
            elif block["type"] == "text":
                exchanges[-1].answer = block["text"]
            elif block["type"] == "tool_use":
                steps[block["id"]] = Step(block["name"], block["input"])
                exchanges[-1].steps.append(steps[block["id"]])
            elif block["type"] == "tool_result":
                step = steps[block["tool_use_id"]]
                step.result, step.failed = block["content"], block.get("is_error", False)
    return exchanges


def mentions(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))


def order_in(text: str) -> str | None:
    match = _ORDER.search(text)
    return f"ORD-{match[1] or match[2]}" if match else None


def reason_in(text: str) -> str | None:
    return next((reason for reason, pattern in _REASONS.items() if mentions(pattern, text)), None)


def intent_in(text: str) -> Intent | None:
    named = next((intent for intent, pattern in _INTENTS.items() if mentions(rf"\b(?:{pattern})", text)), None)
    if named == "status" and reason_in(text) and not mentions(r"\b(?:where|status|track)", text):
        return "refund"  # "It was delivered broken."
    return named or ("refund" if reason_in(text) or amount_in(text, of=100) is not None else None)


def amount_in(text: str, *, of: int) -> int | None:
    """In cents. A share, such as "half" or "20%", is a share of `of`."""
    text = _ORDER.sub("", text)
    if amounts := amounts_in(text):
        return amounts[-1]
    if share := re.search(r"\b(\d{1,3}) ?(?:%|percent)", text):
        return of * int(share[1]) // 100
    if mentions(r"\bhalf\b", text):
        return of // 2
    lead = r"^|\b(?:refund|me|just|only|it|about|of|for|want|take|get|have|like|need) "
    bare = re.search(rf"(?:{lead}){NUMBER}(?= *(?:$|[.,!?]|back|for|of|on|from|please|instead|is))", text.lower())
    return cents_of(bare) if bare else None


def is_yes(text: str) -> bool:
    """Anything that hedges or asks is not a yes: money moves on this."""
    if mentions(r"\?|\b(?:but|instead|not|no|wait|actually|only|half)\b|n't", text):
        return False
    rest = re.sub(rf"\b(?:{_YES}|{_FILLER})\b|\W", "", text.lower())
    return mentions(r"^\W*(?:yes|yeah|yep)\b", text) or (not rest and mentions(rf"\b(?:{_YES})\b", text))


def is_no(text: str) -> bool:
    return mentions(
        r"^\W*(?:(?:please|actually)\W+)?(?:n|no|nope|nah|never ?mind|don'?t|do not|forget it|keep)\b", text
    )


def named_in(text: str, orders: list[Json]) -> list[Json]:
    """The orders whose item shares a word with the text."""
    return [order for order in orders if _words(order["item"]) & _words(text)]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", text.lower())}
