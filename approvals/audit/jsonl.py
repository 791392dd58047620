"""The whole log as JSON Lines: one line for each event, then one that says where it ends."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from approvals.audit.chain import event_hash
from approvals.audit.entries import Entry, Head
from approvals.audit.findings import Unreadable
from approvals.audit.verifier import Verifier
from approvals.values import Json, dumps, storable

FORMAT = "okayed-audit-v1"
LINE_BYTES = 64 * 2**20
_EVENT_KEYS = {*Entry.COLUMNS, *Entry.PARTS}
# JSON allows these unescaped, but some readers end a line at them.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


def lines(head: Head, entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield _line(entry.columns | {part: getattr(entry, part) for part in Entry.PARTS})
        if entry.late:
            head = Head(entry.columns["seq"], event_hash(entry.body))
    yield _line({"format": FORMAT, "end": head.seq, "hash": head.hash})


def verify(file: BinaryIO, verifier: Verifier, *, advance: Callable[[int], object]) -> None:
    """`advance` is told how many bytes each line took."""
    for number, line in enumerate(iter(lambda: file.readline(LINE_BYTES), b""), start=1):
        advance(len(line))
        match _parse(line):
            case dict(row) if row.keys() == _EVENT_KEYS:
                verifier.check(Entry.from_row(row))
            case {"format": version, "end": int(seq), "hash": str(digest), **rest} if version == FORMAT and not rest:
                verifier.check_end(Head(seq, digest))
                if any(block.strip() for block in iter(lambda: file.read(2**16), b"")):
                    raise Unreadable(f"The file goes on after its closing line, line {number}.")
                return
            case _:
                raise Unreadable(f"Line {number} is not event {number} of a JSON Lines export in UTF-8.")
    raise Unreadable(f"The file stops after event {verifier.head.seq}, with no closing line: it was cut short.")


def _line(value: Json) -> str:
    text = dumps(value)
    for character, escape in _LINE_BREAKS.items():
        text = text.replace(character, escape)
    return f"{text}\n"


def _parse(line: bytes) -> Any:
    try:
        return storable(json.loads(line.decode("utf-8-sig"), object_pairs_hook=_without_repeats))
    except (ValueError, RecursionError):
        return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Readers disagree on which of two values for one key counts."""
    if len(value := dict(pairs)) != len(pairs):
        raise ValueError("repeated key")
    return value
