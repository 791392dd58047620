"""The socket that keeps one reviewer's desk up to date."""

import asyncio
from typing import Any

from channels.auth import get_user
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.contrib.sessions.backends.db import SessionStore

from approvals import hints
from approvals.actors import Actor, Role
from approvals.models import User
from approvals.pages.desk import shared
from approvals.queries.requests import is_in_audience

CHECK_SECONDS = 4.0
GRACE_SECONDS = 0.5
"""How long a hint may trail its commit before it counts as lost."""
NOT_A_REVIEWER = 4403

_MAY_NARROW_AUDIENCE = frozenset({"request.amended", "request.tightened", "request.reopened"})


class DeskConsumer(AsyncJsonWebsocketConsumer):
    """Sends `sync` (fetch the queue), `entries`, `summary` and `alive`. It takes no messages."""

    actor: Actor | None = None
    timer: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.actor = await self._reviewer()
        if self.actor is None:
            await self.close()
            return
        await self.channel_layer.group_add(hints.GROUP, self.channel_name)
        self.heard = await shared.head()
        self.heard_ahead: dict[int, int] = {}
        await self.accept()
        await self.send_json({"type": "sync"})
        self.timer = asyncio.create_task(self._keep_checking())

    async def disconnect(self, code: int) -> None:
        if self.timer:
            self.timer.cancel()
        await self.channel_layer.group_discard(hints.GROUP, self.channel_name)

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        pass

    async def dispatch(self, message: Any) -> None:
        # Channels would take a trip to the database thread before each message, for each desk.
        if message["type"] == "gate.changed":
            await self._changed(message)
        else:
            await super().dispatch(message)

    async def _changed(self, hint: hints.Hint) -> None:
        if any(name.startswith("person.") for name in hint["events"]):
            await self._check_authority()
        if (actor := self.actor) is None:
            return
        seq = hint["seq"]
        mine = [changed for changed in hint["requests"] if is_in_audience(actor, changed["audience"])]
        # A request that left this desk is not named here. Left unheard, it makes the next check ask for a sync.
        if len(mine) == len(hint["requests"]) or _MAY_NARROW_AUDIENCE.isdisjoint(hint["events"]):
            self._hear(after=seq - len(hint["events"]), up_to=seq)
        if entries := [entry for changed in mine if (entry := await shared.changed_entry(actor, changed, seq=seq))]:
            await self.send_json({"type": "entries", "entries": entries})
            await self.send_json({"type": "summary", "seq": seq, "summary": await shared.summary(actor, seq=seq)})

    def _hear(self, *, after: int, up_to: int) -> None:
        """Hints from several processes come in any order. `heard` is the end of the unbroken part."""
        if up_to > max(after, self.heard):
            self.heard_ahead[max(after, self.heard)] = up_to
        while self.heard in self.heard_ahead:
            self.heard = self.heard_ahead.pop(self.heard)

    async def _keep_checking(self) -> None:
        """If this fails, `alive` stops, and the page reconnects."""
        while self.actor:
            await asyncio.sleep(CHECK_SECONDS)
            head = await shared.head()
            await asyncio.sleep(GRACE_SECONDS)
            await self._check_authority()
            if self.actor:
                missed = head > self.heard
                if missed:
                    self.heard, self.heard_ahead = max([head, *self.heard_ahead.values()]), {}
                await self.send_json({"type": "sync" if missed else "alive"})

    async def _check_authority(self) -> None:
        if (before := self.actor) is None:
            return
        self.actor = await self._reviewer()
        if self.actor is None:
            await self.close(NOT_A_REVIEWER)
        elif self.actor != before:
            await self.send_json({"type": "sync"})

    async def _reviewer(self) -> Actor | None:
        """From a fresh copy of the session, so that signing out counts."""
        scope: Any = {"session": SessionStore(self.scope["session"].session_key)}
        user = await get_user(scope)
        actor = user.as_actor() if isinstance(user, User) else None
        return actor if actor and actor.has(Role.REVIEWER) else None
