"""The socket that keeps one reviewer's desk up to date."""

import asyncio
from typing import Any
from uuid import UUID

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.contrib.sessions.backends.db import SessionStore

from approvals import hints
from approvals.actors import Actor, Role
from approvals.models import User
from approvals.pages.desk import presence, shared
from approvals.queries.desk import requests_by_id
from approvals.queries.requests import is_in_audience

CHECK_SECONDS = 4.0
GRACE_SECONDS = 0.5
"""How long a hint may trail its commit before it counts as lost."""
NOT_A_REVIEWER = 4403

_MAY_NARROW_AUDIENCE = frozenset({"request.amended", "request.tightened", "request.reopened"})


class DeskConsumer(AsyncJsonWebsocketConsumer):
    """Sends `sync` (fetch the queue), `entries`, `summary`, `viewers` and `alive`. Takes the open request's id."""

    actor: Actor | None = None
    tasks: tuple[asyncio.Task[None], ...] = ()
    viewing: presence.Viewer | None = None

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
        self.tasks = (asyncio.create_task(self._keep_checking()), asyncio.create_task(self._keep_naming_viewers()))

    async def disconnect(self, code: int) -> None:
        for task in self.tasks:
            task.cancel()
        self._view(None)
        await self.channel_layer.group_discard(hints.GROUP, self.channel_name)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        """Anything but the id of a request that this reviewer may see means that none is open."""
        try:
            ids = [UUID(text_data or "")]
        except ValueError:
            ids = []
        viewer = None
        if ids and (actor := self.actor):
            for request in await database_sync_to_async(requests_by_id, thread_sensitive=False)(actor=actor, ids=ids):
                viewer = presence.Viewer(
                    user=actor.user_id, name=actor.name, request=str(request.id), audience=request.audience
                )
        self._view(viewer)

    def _view(self, viewer: presence.Viewer | None) -> None:
        self.viewing = viewer if viewer and self.actor and is_in_audience(self.actor, viewer["audience"]) else None
        presence.room().place(self.channel_name, self.viewing)

    async def _keep_naming_viewers(self) -> None:
        room, woken = presence.room(), asyncio.Event()
        told: dict[str, list[str]] = {}
        room.watchers.add(woken)
        try:
            while self.actor:
                if (viewers := room.colleagues(self.actor)) != told:
                    told = viewers
                    await self.send_json({"type": "viewers", "viewers": viewers})
                await woken.wait()
                woken.clear()
        finally:
            room.watchers.discard(woken)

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
        for changed in hint["requests"]:
            if self.viewing and self.viewing["request"] == changed["id"]:
                self._view({**self.viewing, "audience": changed["audience"]})
        mine = [changed for changed in hint["requests"] if is_in_audience(actor, changed["audience"])]
        # A request that left this desk is not named here. Left unheard, it makes the next check ask for a sync.
        if len(mine) == len(hint["requests"]) or _MAY_NARROW_AUDIENCE.isdisjoint(hint["events"]):
            self._hear(after=seq - len(hint["events"]), up_to=seq)
        entries = [entry for changed in mine if (entry := await shared.changed_entry(actor, changed, seq=seq))]
        outdated = [card for one in hint["requests"] for card in await shared.outdated_cards(actor, one, seq=seq)]
        if entries or outdated:
            await self.send_json({"type": "entries", "seq": seq, "entries": entries, "outdated": sorted(set(outdated))})
        if entries:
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
        self._view(self.viewing)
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
