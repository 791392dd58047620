"""Work that every desk connected to this process needs, done once for all of them."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakKeyDictionary

from channels.db import database_sync_to_async

from approvals.actors import Actor
from approvals.hints import RequestHint
from approvals.models import Request
from approvals.pages.desk.cards import card_for, entry, summary_html
from approvals.queries.desk import request_for_all_desks, summarise
from approvals.queries.desk_background import Background, Neighbours, background_of, neighbours_of
from approvals.queries.gate import current_gate
from approvals.queries.requests import is_in_audience
from approvals.states import Status
from approvals.values import Json

KEEP_SECONDS = 5

_results: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Hashable, asyncio.Future[Any]]] = WeakKeyDictionary()


async def changed_entry(actor: Actor, changed: RequestHint, *, seq: int) -> Json | None:
    """None for a request that no person was asked about, or that has since passed to other groups."""
    request, background = await _once(("load", changed["id"], seq), lambda: _load(changed["id"]))
    unattended = (
        request.automatic and request.status != Status.UNKNOWN and not (request.resolved_by or request.late_outcome)
    )
    if unattended or not is_in_audience(actor, request.audience):
        return None
    card = card_for(actor, request, background)
    shown: Json = await _once((card, seq), lambda: entry(request, seq=seq, card=card))
    return shown


async def outdated_cards(actor: Actor, changed: RequestHint, *, seq: int) -> list[str]:
    """The reviewer's other cards that the change bears on, whether or not they may see the request that changed."""
    near: Neighbours = await _once(
        ("near", changed["id"], seq), lambda: neighbours_of(request=request_for_all_desks(request_id=changed["id"]))
    )
    return near.seen_by(actor)


async def summary(actor: Actor, *, seq: int) -> str:
    html: str = await _once(("summary", actor.groups, seq), lambda: summary_html(summarise(actor=actor)))
    return html


async def head() -> int:
    """The log's latest event, as of this second."""
    seq: int = await _once(("head", int(asyncio.get_running_loop().time())), lambda: current_gate().seq)
    return seq


def _load(request_id: str) -> tuple[Request, Background]:
    request = request_for_all_desks(request_id=request_id)
    return request, background_of(request=request)


async def _once(key: Hashable, work: Callable[[], Any]) -> Any:
    loop = asyncio.get_running_loop()
    results = _results.setdefault(loop, {})
    if key not in results:
        results[key] = asyncio.ensure_future(database_sync_to_async(work, thread_sensitive=False)())
        loop.call_later(KEEP_SECONDS, results.pop, key)
    # Shielded, so that one desk closing does not cancel what the others wait for.
    return await asyncio.shield(results[key])
