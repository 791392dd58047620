"""Volume, speed and each reviewer's habits over a period, added up in the database."""

from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case, Count, DurationField, Func, Q, QuerySet, Value, When
from django.db.models.functions import TruncDate

from approvals.actors import Actor, Role
from approvals.models import Answer, Decision, Request
from approvals.states import Status

QUICK_MS = 3000
WAITS = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 15, 60, 240, 1440))
"""Where each band of waiting times ends. One more band holds the longer ones."""

# A request counts under the first that fits, or else as "lapsed".
_OUTCOMES = {
    "waiting": Q(status=Status.PENDING),
    "declined": Q(status__in=(Status.DECLINED, Status.RETURNED)),
    "blocked": Q(status=Status.BLOCKED),
    "automatic": Q(automatic=True),
    "approved": ~Q(decided_by=""),
}


class _Elapsed(Func):
    """One time less another. On SQLite, Django's own subtraction calls Python for every row."""

    template, arg_joiner, output_field = "(%(expressions)s)", " - ", DurationField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        microseconds = "(CAST(ROUND((julianday(%(expressions)s)) * 86400000) AS INTEGER) * 1000)"
        return self.as_sql(compiler, connection, template=microseconds, arg_joiner=") - julianday(")


class Waits(NamedTuple):
    bands: list[int]
    median: timedelta | None
    ninetieth: timedelta | None


class Reviewer(NamedTuple):
    name: str
    decisions: int
    approved: int
    amended: int
    timed: int
    """Decisions that came with a viewing time. Those made through the API do not."""
    quick: int


class Report(NamedTuple):
    days: dict[date, Counter[str]]
    """Outcomes, for each day of the current time zone that had a request."""
    waits: Waits
    reviewers: list[Reviewer]


def report(*, actor: Actor, since: datetime, before: datetime) -> Report:
    actor.require(Role.AUDITOR)
    period = Q(created_at__gte=since, created_at__lt=before)
    requests = Request.objects.filter(period)
    return Report(_days(requests), _waits(requests), _reviewers(Decision.objects.filter(period)))


def _days(requests: QuerySet[Request]) -> dict[date, Counter[str]]:
    kind = Case(*(When(test, then=Value(name)) for name, test in _OUTCOMES.items()), default=Value("lapsed"))
    days: dict[date, Counter[str]] = defaultdict(Counter)
    for group in requests.values(day=TruncDate("created_at"), outcome=kind).annotate(count=Count("*")):
        days[group["day"]][group["outcome"]] = group["count"]
    return dict(days)


def _waits(requests: QuerySet[Request]) -> Waits:
    decided = requests.exclude(decided_by="").exclude(decided_at=None)
    decided = decided.annotate(wait=_Elapsed("decided_at", "created_at"))
    band = Case(*(When(wait__lt=end, then=number) for number, end in enumerate(WAITS)), default=len(WAITS))
    counts = dict(decided.annotate(band=band).values_list("band").annotate(count=Count("*")))
    ordered, total = decided.order_by("wait").values_list("wait", flat=True), sum(counts.values())

    def percentile(percent: int) -> timedelta | None:
        """By nearest rank, which needs no function that SQLite lacks."""
        return ordered[(total * percent - 1) // 100 :].first() if total else None

    return Waits([counts.get(number, 0) for number in range(len(WAITS) + 1)], percentile(50), percentile(90))


def _reviewers(decisions: QuerySet[Decision]) -> list[Reviewer]:
    people = decisions.values_list("user__username").annotate(
        decisions=Count("*"),
        approved=Count("seq", filter=Q(answer=Answer.APPROVE)),
        changed=Count("seq", filter=Q(amended=True)),
        timed=Count("viewed_ms"),
        quick=Count("seq", filter=Q(viewed_ms__lt=QUICK_MS)),
    )
    return [Reviewer(*person) for person in people.order_by("-decisions", "user__username")]
