"""Let an async view wait for a request or a run to change, holding no thread and no database connection."""

import asyncio
import contextvars
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar
from uuid import UUID

from asgiref.sync import SyncToAsync, sync_to_async
from channels import DEFAULT_CHANNEL_LAYER
from channels.db import DatabaseSyncToAsync
from channels.layers import channel_layers
from django.db import connections
from django.db.models import Model

from approvals import hints

logger = logging.getLogger(__name__)

POLL_SECONDS = 2
RENEW_SECONDS = 3600
"""Well within the day after which the in-process layer forgets a group's member."""
IDS_A_QUERY = 5_000

_readers = ThreadPoolExecutor(max_workers=4, thread_name_prefix="live")


class HasStatus(Protocol):
    @property
    def status(self) -> str: ...


Seen = TypeVar("Seen", bound=HasStatus)
Result = TypeVar("Result")


async def read_until(
    read: Callable[[], Seen], done: Callable[[Seen], bool], *, model: type[Model], row_id: UUID, seconds: float
) -> Seen:
    """Call `read` now and whenever the row changes, until `done` accepts what it gives or the time is up.

    `model` is Request or Run. `read` is ordinary blocking code that checks who may look. What it gives must carry the
    row's `status`, which is how a change is noticed when its hint was lost.
    """
    if not seconds:
        return await sync_to_async(read)()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    await _release_thread()
    if loop not in _listeners:
        _listeners[loop] = _Listener(loop)
    with _listeners[loop].watching(model, row_id) as waiter:
        while True:
            waiter.woken.clear()
            seen = await _in_reader(read)
            if done(seen) or loop.time() >= deadline:
                return seen
            waiter.status = seen.status
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await waiter.woken.wait()


async def _release_thread() -> None:
    """Django keeps a thread for each HTTP request until it ends. asgiref starts another when one is next needed."""
    if context := SyncToAsync.thread_sensitive_context.get(None):
        await sync_to_async(connections.close_all)()
        SyncToAsync.context_to_thread_executor.pop(context).shutdown(wait=False)


async def _in_reader(read: Callable[[], Result]) -> Result:
    result: Result = await DatabaseSyncToAsync(read, thread_sensitive=False, executor=_readers)()
    return result


@dataclass(eq=False)
class _Waiter:
    model: type[Model]
    row_id: str
    status: str = ""
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class _Listener:
    """One subscription and one poll, shared by everyone who waits on an event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._waiters: dict[str, set[_Waiter]] = {}
        # An empty context, because the task outlives the HTTP request that happens to start it.
        self._task = loop.create_task(self._run(), context=contextvars.Context())
        self._task.add_done_callback(lambda _: _listeners.pop(loop))

    @contextmanager
    def watching(self, model: type[Model], row_id: UUID) -> Iterator[_Waiter]:
        waiter = _Waiter(model, str(row_id))
        peers = self._waiters.setdefault(waiter.row_id, set())
        peers.add(waiter)
        try:
            yield waiter
        finally:
            peers.remove(waiter)
            if not peers:
                del self._waiters[waiter.row_id]

    async def _run(self) -> None:
        await asyncio.gather(self._keep_listening(), self._keep_polling())

    async def _keep_listening(self) -> None:
        while True:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(RENEW_SECONDS):
                        await self._listen()
            except Exception as error:
                logger.warning("Live updates are not arriving, so waiting callers hear a little later: %r", error)
                await asyncio.sleep(5 * POLL_SECONDS)

    async def _listen(self) -> None:
        layer = channel_layers[DEFAULT_CHANNEL_LAYER]
        channel = await layer.new_channel()
        try:
            await layer.group_add(hints.GROUP, channel)
            # Whoever read before this subscription may have missed a hint.
            self._wake(self._waiters)
            while True:
                hint = await layer.receive(channel)
                self._wake([*hint["runs"], *(request["id"] for request in hint["requests"])])
        finally:
            await layer.group_discard(hints.GROUP, channel)

    def _wake(self, row_ids: Iterable[str]) -> None:
        for row_id in row_ids:
            for waiter in self._waiters.get(row_id, ()):
                waiter.woken.set()

    async def _keep_polling(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self._poll()
            except Exception as error:
                logger.warning("The rows that callers wait for could not be read: %r", error)

    async def _poll(self) -> None:
        if waiters := [waiter for peers in self._waiters.values() for waiter in peers]:
            statuses = await _in_reader(lambda: _statuses(waiters))
            for waiter in waiters:
                if statuses.get(waiter.row_id) != waiter.status:
                    waiter.woken.set()


_listeners: dict[asyncio.AbstractEventLoop, _Listener] = {}


def _statuses(waiters: list[_Waiter]) -> dict[str, str]:
    wanted = defaultdict(list)
    for waiter in waiters:
        wanted[waiter.model].append(waiter.row_id)
    return {
        str(row_id): status
        for model, ids in wanted.items()
        for start in range(0, len(ids), IDS_A_QUERY)
        for row_id, status in model._default_manager.filter(pk__in=ids[start : start + IDS_A_QUERY]).values_list(
            "pk", "status"
        )
    }
