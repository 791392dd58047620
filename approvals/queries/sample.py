"""A random sample of requests that anyone can draw again, with or without this program."""

import hashlib
import heapq
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from approvals.actors import Actor
from approvals.errors import NotFound
from approvals.models import Request
from approvals.queries.events import all_events
from approvals.queries.history import Filters, matching


class Population(NamedTuple):
    requests: QuerySet[Request]
    cutoff: datetime


def newest_event(*, actor: Actor) -> int | None:
    return all_events(actor=actor).order_by("-seq").values_list("seq", flat=True).first()


def population(*, actor: Actor, filters: Filters, through: int) -> Population:
    """Only what had ended by event `through`: an open request could later move into the filters, or out of them."""
    if (cutoff := all_events(actor=actor).filter(seq=through).values_list("time", flat=True).first()) is None:
        raise NotFound(f"This sample was drawn at event {through}, which this log does not have.")
    return Population(matching(actor=actor, filters=filters).filter(seq__lte=through, closed_at__lte=cutoff), cutoff)


def draw(requests: QuerySet[Request], *, seed: str, size: int) -> QuerySet[Request]:
    """Those with the lowest SHA-256 of "SEED:ID". A larger sample with the same seed contains the smaller one."""
    ids = requests.values_list("id", flat=True).iterator()
    chosen = heapq.nsmallest(size, ids, key=lambda row_id: hashlib.sha256(f"{seed}:{row_id}".encode()).digest())
    return Request.objects.filter(id__in=chosen)
