"""Tell open pages and waiting callers that something changed. A lost hint only delays them."""

import asyncio
import atexit
import logging
from concurrent.futures import Future, wait
from typing import Literal, TypedDict

from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import InMemoryChannelLayer, channel_layers

from approvals.threads import background_loop

logger = logging.getLogger(__name__)

GROUP = "changes"
SEND_SECONDS = 2


class RequestHint(TypedDict):
    id: str
    status: str
    audience: list[str]


class Hint(TypedDict):
    """What one action changed. It holds no content, and a reader must still check who may know of it."""

    type: Literal["gate.changed"]
    seq: int
    events: list[str]
    requests: list[RequestHint]
    runs: list[str]


_server_loop: asyncio.AbstractEventLoop | None = None
_in_flight: set[Future[None]] = set()


def send_from(loop: asyncio.AbstractEventLoop | None) -> None:
    """A server names its own loop here, because the in-process channel layer is not thread-safe."""
    global _server_loop  # noqa: PLW0603
    _server_loop = loop


def may_be_heard() -> bool:
    """Only the in-process layer knows when nobody listens. Whoever joins later reads the database after joining."""
    layer = channel_layers[DEFAULT_CHANNEL_LAYER]
    return not isinstance(layer, InMemoryChannelLayer) or GROUP in layer.groups


def publish(hint: Hint) -> None:
    future = asyncio.run_coroutine_threadsafe(_send(hint), _server_loop or background_loop("hints"))
    _in_flight.add(future)
    future.add_done_callback(_in_flight.discard)


async def _send(hint: Hint) -> None:
    try:
        async with asyncio.timeout(SEND_SECONDS):
            await channel_layers[DEFAULT_CHANNEL_LAYER].group_send(GROUP, dict(hint))
    except Exception as error:
        logger.warning("A live update was not sent: %r", error)


@atexit.register
def _flush() -> None:
    """A command must not exit before its hints have left."""
    wait(_in_flight.copy(), timeout=SEND_SECONDS)
