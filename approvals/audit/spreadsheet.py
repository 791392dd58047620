"""Requests as CSV, one row each, that a spreadsheet opens as data and never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal

from approvals.queries.records import Trail
from approvals.values import cut, dumps

COLUMNS = (
    *("request", "created_at", "tool", "customer", "subject", "amount", "currency", "outcome", "automatic"),
    *("approved_by", "decided_by", "decided_at", "reason", "internal_notes", "rules", "why", "policy_version"),
    *("arguments", "proposed_arguments", "facts", "customer_wrote", "agent_said", "result", "resolved_by"),
    *("late_outcome", "new_authority", "closed_at", "agent", "service", "run", "first_event", "last_event"),
    "integrity",
)
# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into the next row.
_CELL_UNITS = 32_000
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\u200b-\u200f\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def lines(requests: Iterable[Trail]) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 as the machine's legacy encoding.
    yield f"\ufeff{_line(COLUMNS)}"
    for trail in requests:
        row = (_row(trail) if trail.steps else {}) | {"request": trail.id, "integrity": _integrity(trail)}
        yield _line(_cell(row.get(column)) for column in COLUMNS)


def _integrity(trail: Trail) -> str:
    if trail.problems:
        return f"TAMPERED: {' '.join(trail.problems)}"
    return "erased" if trail.erased else "intact"


def _row(trail: Trail) -> dict[str, object]:
    steps, request = trail.steps, trail.latest
    decisions = [step.event for step in trail.decisions]
    notes = [step.event for step in steps if step.event.personal.get("note")]
    wrote = [*request.quotes.get("customer", ()), *(message["text"] for message in request.later)]
    reported = request.from_elsewhere and request.facts
    return {column: getattr(request, column) for column in COLUMNS if hasattr(request, column)} | {
        "amount": request.amount and request.amount.major,
        "outcome": request.status,
        "approved_by": ", ".join(approver["name"] for approver in request.approvers),
        "reason": "\n".join(filter(None, (event.personal.get("reason") for event in decisions))),
        "internal_notes": "\n".join(f"{event.actor}: {event.personal['note']}" for event in notes),
        "rules": ", ".join(request.rules),
        "why": "\n".join(request.why),
        "proposed_arguments": request.proposed,
        "facts": f"Reported by the agent: {dumps(request.facts)}" if reported else request.facts,
        "customer_wrote": "\n".join(wrote),
        "agent_said": "\n".join(request.quotes.get("agent", ())),
        "result": request.result or request.message,
        "new_authority": any(event.signed["data"]["decision"]["new_authority"] for event in decisions),
        "run": request.run_id,
        "first_event": steps[0].event.seq,
        "last_event": steps[-1].event.seq,
    }


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case Decimal():
            return f"{value:f}"
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    text = dumps(value) if isinstance(value, dict) else str(value)
    if len(text.encode("utf-16-le")) > 2 * _CELL_UNITS:
        text = cut(text, _CELL_UNITS // 2)
    return f"'{text}" if _FORMULA.match(text) else text


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
