"""The tags and filters that every page shares: `{% load okayed %}`."""

import html
import json
from datetime import datetime, timedelta
from functools import cache

from django import template
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from approvals import display

register = template.Library()

# Python's own formats, because Django's look up a translation for each part, on every row of a list.
_TIME_FORMATS = {
    "datetime": "{0.day} {0:%b %Y, %H:%M}",
    "date": "{0.day} {0:%b %Y}",
    "time": "{0:%H:%M}",
    "seconds": "{0:%H:%M:%S}",
}


@register.filter
def outside(text: object, limit: int | None = None) -> str:
    """What a customer, a model or a tool wrote: escaped, isolated, with nothing invisible, and cut at `limit`."""
    shown = "" if text is None else str(text)
    if limit and len(shown) > limit:
        shown = f"{shown[: limit - 1]}…"
    return SafeString(f"<bdi>{''.join(map(_piece, display.reveal(shown)))}</bdi>")


def _piece(piece: display.Piece) -> str:
    if not piece.hidden_name:
        return html.escape(piece.text)
    return format_html('<span class="codepoint" title="Hidden character: {}">{}</span>', piece.hidden_name, piece.text)


@register.simple_tag
def when(moment: datetime | None, style: str = "datetime") -> str:
    """A moment in the viewer's zone. The styles are datetime, date, time and seconds."""
    if not moment:
        return ""
    local = moment.astimezone(timezone.get_current_timezone())
    title = html.escape(f"{local:%A} {local.day} {local:%B %Y, %H:%M:%S %z} ({local.tzinfo})")
    exact, shown = local.isoformat(timespec="seconds"), _TIME_FORMATS[style].format(local)
    return SafeString(f'<time datetime="{exact}" title="{title}">{shown}</time>')


@register.filter
def duration(length: timedelta | float) -> str:
    """A timedelta or a number of seconds, as "23 h" or "4 min"."""
    return display.duration(length if isinstance(length, timedelta) else timedelta(seconds=length))


@register.filter
def age(moment: datetime) -> str:
    return display.duration(timezone.now() - moment)


@register.filter
def time_left(moment: datetime) -> str:
    return display.duration(moment - timezone.now())


@register.simple_tag
@cache
def badge(status: str) -> str:
    """The status of a request or a run."""
    label, tone = display.BADGES[status]
    return format_html('<span class="badge {}" data-status="{}">{}</span>', tone, status, label)


@register.simple_tag
def arguments(value: object) -> str:
    """Any JSON value, whole. Only text is in quotes, so "5" and 5 differ."""
    return format_html('<div class="json">{}</div>', _json(value))


def _json(value: object) -> str:
    match value:
        case "":
            return _empty('""', "text")
        case str():
            return format_html('<span class="json-text">"{}"</span>', outside(value))
        case dict() if value:
            rows = ((outside(key) if key else _json(key), _json(item)) for key, item in value.items())
            return format_html("<dl>{}</dl>", format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", rows))
        case dict():
            return _empty("{}", "object")
        case []:
            return _empty("[]", "list")
        case [*items]:
            return format_html("<ol>{}</ol>", format_html_join("", "<li>{}</li>", ((_json(item),) for item in items)))
        case _:
            return format_html('<span class="json-literal">{}</span>', json.dumps(value))


def _empty(spelling: str, kind: str) -> str:
    return format_html('<span class="muted"><span class="json-literal">{}</span> empty {}</span>', spelling, kind)
