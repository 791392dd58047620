"""Progress notifications for one call: ours while a person decides, then the server's."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from mcp.server.session import ServerSession

BEAT_SECONDS = 5


class Progress:
    def __init__(self, host: ServerSession) -> None:
        self._host = host
        self._beats = 0

    @contextmanager
    def beating(self, message: str) -> Iterator[None]:
        """Keep the host from timing out during the block."""
        beats = asyncio.create_task(self._beat(message))
        try:
            yield
        finally:
            beats.cancel()

    async def _beat(self, message: str) -> None:
        while True:
            self._beats += 1
            await self._host.report_progress(self._beats, message=message)
            await asyncio.sleep(BEAT_SECONDS)

    async def relay(self, progress: float, total: float | None, message: str | None) -> None:
        # MCP requires progress to grow, so the server's count, which may start at 0, goes on after ours.
        start = self._beats and self._beats + 1
        await self._host.report_progress(start + progress, None if total is None else start + total, message)
