"""Every event, filtered and paged, newest first."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.models import Event, User
from approvals.queries.authenticity import Checked, check
from approvals.queries.indexes import its, merged, one_of_each, row_by_row
from approvals.queries.paging import Page

PAGE_SIZE = 25


class Kind(NamedTuple):
    label: str
    prefixes: tuple[str, ...]


KINDS = {
    "decisions": Kind(
        "Decisions",
        tuple(f"request.{end}" for end in ("approved", "partly_approved", "declined", "returned", "amended")),
    ),
    "requests": Kind("Requests", ("request.", "hold.")),
    "refused": Kind("Refused attempts", ("decision.refused", "call.refused", "signin.failed")),
    "policy": Kind("Policy and switches", ("policy.", "switch.")),
    "people": Kind("People", ("person.",)),
    "keys": Kind("Keys", ("key.", "signing_key.")),
    "signins": Kind("Sign-ins", ("signin.",)),
    "runs": Kind("Runs and reads", ("run.", "call.")),
    "exports": Kind("Exports", ("audit.exported",)),
    "erasures": Kind("Erasures", ("customer.erased",)),
}


@dataclass(frozen=True, kw_only=True)
class EventFilters:
    kind: str = ""
    actor: str = ""
    since: datetime | None = None
    before: datetime | None = None


def list_events(*, actor: Actor, filters: EventFilters, cursor: int | None = None) -> Page[Checked]:
    actor.require(Role.AUDITOR)
    plain = {"actor": filters.actor, "time__gte": filters.since}
    rows = Event.objects.filter(**{lookup: value for lookup, value in plain.items() if value})
    last = Event.objects.filter(seq=cursor).values_list("time", flat=True).first() if cursor else None
    if cursor and not last:
        raise NotFound(f"There is no event {cursor}.")
    # One upper bound only, or SQLite may seek to the looser of the two.
    if last and not (filters.before and filters.before <= last):
        rows = rows.filter(time__lte=last).exclude(time=last, seq__gte=cursor)
    elif filters.before:
        rows = rows.filter(time__lt=filters.before)
    seqs = _newest(rows, filters.kind)
    events = list(Event.objects.filter(seq__in=seqs[:PAGE_SIZE]).order_by("-time", "-seq"))
    return Page(items=check(events), next=events[-1].seq if len(seqs) > PAGE_SIZE else None)


def people_names(*, actor: Actor) -> list[str]:
    actor.require(Role.AUDITOR)
    return sorted(User.objects.values_list("username", flat=True))


def _newest(rows: QuerySet[Event], kind: str) -> list[int]:
    """Merges the newest few of each name. So two indexes serve every mix of filters, however rare its matches."""
    prefixes = KINDS[kind].prefixes if kind else ()
    of_kind = Q(*(Q(name__startswith=prefix) for prefix in prefixes), _connector=Q.OR)
    names = Event.objects.filter(row_by_row(of_kind), seq__in=one_of_each(Event, "name")).values("name")
    return merged(names, rows.filter(name=its("name")).order_by("-time", "-seq"), PAGE_SIZE + 1)
