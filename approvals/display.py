"""How outside text, lengths of time and statuses read on a page."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

_EMOJI = (
    "[\u00a9\u00ae\u203c\u2049\u2122\u2139\u2194-\u27bf\u2934\u2935\u2b05-\u2b55"
    "\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_JOINING_LETTER = "[\u0620-\u06d3\u0710-\u07ff\u0900-\u0dff\u1000-\u109f\u1780-\u17b3\u1820-\u18aa]"
_FLAG_TAGS = "|".join("".join(chr(0xE0000 + ord(c)) for c in region) for region in ("gbeng", "gbsct", "gbwls"))

# Invisible characters in the places where ordinary writing needs them. A run of them never matches.
_ORDINARY = "|".join(
    (
        "\r\n",
        f"\U0001f3f4(?:{_FLAG_TAGS})\U000e007f",
        "[0-9#*]\ufe0f\u20e3",
        f"{_EMOJI}[\ufe0e\ufe0f]?(?:\u200d{_EMOJI}\ufe0f?)*",
        f"(?<={_JOINING_LETTER})[\u200c\u200d]",
        "(?<=[\u3400-\u9fff])[\ufe00-\ufe02\U000e0100-\U000e011f]",
        "[\u0600-\u0605\u06dd\u070f\u08e2]",
    )
)
_CANDIDATE = re.compile(f"{_ORDINARY}|(?P<suspect>[^\t\n -~])")

# Letters and marks by category, which nevertheless draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufffc\U000e0000-\U000e0fff]"
)


class Piece(NamedTuple):
    text: str
    hidden_name: str = ""
    """Set when `text` is the code point of a character that would not be seen."""


def reveal(text: str) -> Iterator[Piece]:
    """The text in order, with each invisible or direction-changing character replaced by its code point."""
    start = 0
    for found in () if text.isascii() and text.isprintable() else _CANDIDATE.finditer(text):
        if (character := found["suspect"]) and _is_hidden(character):
            yield Piece(text[start : found.start()])
            yield Piece(f"U+{ord(character):04X}", unicodedata.name(character, "control character").lower())
            start = found.end()
    yield Piece(text[start:])


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") or bool(_BLANK.match(character))


def duration(length: timedelta) -> str:
    """Rounded down, so that nobody is promised time that they do not have."""
    seconds = max(0, int(length.total_seconds()))
    for unit, size, least in (("d", 86_400, 2), ("h", 3_600, 1), ("min", 60, 1)):
        if seconds >= size * least:
            return f"{seconds // size} {unit}"
    return f"{seconds} s"


class Badge(NamedTuple):
    label: str
    tone: str


BADGES = {
    "pending": Badge("Pending", "warning"),
    "approved": Badge("Approved", "info"),
    "declined": Badge("Declined", "danger"),
    "returned": Badge("Sent back", "neutral"),
    "expired": Badge("Expired", "neutral"),
    "cancelled": Badge("Cancelled", "neutral"),
    "blocked": Badge("Blocked", "danger"),
    "executing": Badge("Executing", "info"),
    "succeeded": Badge("Executed", "success"),
    "failed": Badge("Failed", "danger"),
    "unknown": Badge("Outcome unknown", "warning"),
    "running": Badge("Running", "info"),
    "waiting": Badge("Waiting", "warning"),
    "idle": Badge("Idle", "neutral"),
    "stopped": Badge("Stopped", "neutral"),
}
