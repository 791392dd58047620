"""Who has which request open. Each web process tells the others of its own desks, and nothing is stored."""

import asyncio
import contextvars
import logging
from collections import defaultdict
from contextlib import suppress
from typing import TypedDict
from uuid import uuid4

from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import channel_layers

from approvals.actors import Actor
from approvals.queries.requests import is_in_audience

logger = logging.getLogger(__name__)

GROUP = "viewers"
REPEAT_SECONDS = 4.0
FORGET_SECONDS = 12.0
GATHER_SECONDS = 0.1


class Viewer(TypedDict):
    user: int | None
    name: str
    request: str
    audience: list[str]


class Room:
    """One subscription for all the desks of a process, so that traffic grows with processes, not with desks."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.watchers: set[asyncio.Event] = set()
        self._name = uuid4().hex
        self._here: dict[str, Viewer] = {}
        self._elsewhere: dict[str, tuple[float, list[Viewer]]] = {}
        self._news = asyncio.Event()
        self._layer = channel_layers[DEFAULT_CHANNEL_LAYER]
        self._loop = loop
        self._task = loop.create_task(self._run(), context=contextvars.Context())
        self._task.add_done_callback(lambda _: _rooms.pop(loop))

    def place(self, desk: str, viewer: Viewer | None) -> None:
        if self._here.pop(desk, None) != viewer:
            self._news.set()
        if viewer:
            self._here[desk] = viewer

    def colleagues(self, actor: Actor) -> dict[str, list[str]]:
        """Names by request, for the requests that this reviewer may see."""
        names = defaultdict(set)
        for viewers in (self._here.values(), *(viewers for _, viewers in self._elsewhere.values())):
            for viewer in viewers:
                if viewer["user"] != actor.user_id and is_in_audience(actor, viewer["audience"]):
                    names[viewer["request"]].add(viewer["name"])
        return {request: sorted(people) for request, people in names.items()}

    async def _run(self) -> None:
        await asyncio.gather(self._keep_telling(), self._keep_listening())

    def _wake(self) -> None:
        for watcher in self.watchers:
            watcher.set()

    async def _keep_telling(self) -> None:
        while True:
            self._news.clear()
            recent = self._loop.time() - FORGET_SECONDS
            self._elsewhere = {name: heard for name, heard in self._elsewhere.items() if heard[0] > recent}
            self._wake()
            try:
                async with asyncio.timeout(REPEAT_SECONDS):
                    await self._layer.group_send(GROUP, {"room": self._name, "viewers": list(self._here.values())})
            except Exception as error:
                logger.warning("Other processes were not told who is viewing: %r", error)
            await asyncio.sleep(GATHER_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(REPEAT_SECONDS):
                    await self._news.wait()

    async def _keep_listening(self) -> None:
        while True:
            try:
                await self._listen()
            except Exception as error:
                logger.warning("Who is viewing in other processes is not known: %r", error)
                await asyncio.sleep(FORGET_SECONDS)

    async def _listen(self) -> None:
        channel = await self._layer.new_channel()
        try:
            await self._layer.group_add(GROUP, channel)
            while True:
                message = await self._layer.receive(channel)
                if message["room"] == self._name:
                    continue
                if message["room"] not in self._elsewhere:
                    self._news.set()  # A newcomer need not wait for the next repeat.
                self._elsewhere[message["room"]] = (self._loop.time(), message["viewers"])
                self._wake()
        finally:
            await self._layer.group_discard(GROUP, channel)


_rooms: dict[asyncio.AbstractEventLoop, Room] = {}


def room() -> Room:
    loop = asyncio.get_running_loop()
    if loop not in _rooms:
        _rooms[loop] = Room(loop)
    return _rooms[loop]
