"""What the history's indexes hold of a request, as SQL that both databases spell alike and that has no parameters."""

from django.db.models import Func, TextField

RULES_INDEXED = 200


def _text(column: str, template: str) -> Func:
    return Func(column, template=template.replace("{}", "%(expressions)s"), output_field=TextField())


RULES_START = _text("rules", f"SUBSTR({{}}, 1, {RULES_INDEXED})")
"""As much of a request's rules as is indexed, because PostgreSQL refuses a row whose index entry is too long."""

KIND = Func(
    "status",
    _text("automatic", "CASE WHEN {} THEN 'auto' ELSE '' END"),
    _text("decided_by", "CASE WHEN {} = '' THEN '' ELSE 'person' END"),
    "currency",
    _text("amount_minor", "CAST(CASE WHEN {} > 0 THEN LENGTH(CAST({} AS TEXT)) ELSE 0 END AS TEXT)"),
    "tool",
    RULES_START,
    template="(%(expressions)s)",
    arg_joiner=" || ' ' || ",
    output_field=TextField(),
)
"""Requests of one kind share their outcome, currency, the number of digits in their amount, tool and rules."""
