"""The logic is written once, as generators that yield steps. `Server` performs the steps, blocking or awaiting."""

import inspect
import os
import re
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import anyio
import httpx2

from okayed_client.errors import OkayedError, ToolError

T = TypeVar("T")


@dataclass(frozen=True)
class Send:
    method: str
    path: str
    body: bytes | None
    timeout: float


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Run:
    function: Callable[[], Any]


Step = Send | Sleep | Run
Flow = Generator[Step, Any, T]
"""Is sent each step's result. Whatever a step raises, Ctrl-C and cancellation included, is thrown into it."""

_tls = cache(httpx2.create_ssl_context)


class Server:
    """Each flow has its own connection, so one client serves any thread, event loop or forked process."""

    def __init__(self, url: str | None, key: str | None) -> None:
        self.url = _setting(url, "OKAYED_URL").rstrip("/").removesuffix("/api/v1")
        self._key = _setting(key, "OKAYED_KEY")
        if not _is_address(self.url):
            raise OkayedError("OKAYED_URL must be like https://okayed.example.com, with no password or query.")
        if not re.fullmatch(r"[!-~]+", self._key):
            raise OkayedError("OKAYED_KEY holds a character that no key has. Copy it again from `okayed addkey`.")

    def run(self, flow: Flow[T]) -> T:
        with httpx2.Client(**self._options()) as http:
            resume: Callable[[Any], Step] = flow.send
            outcome: Any = None
            while True:
                try:
                    step = resume(outcome)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                try:
                    resume, outcome = flow.send, _perform(step, http)
                except BaseException as error:
                    resume, outcome = flow.throw, error

    async def arun(self, flow: Flow[T]) -> T:
        http = httpx2.AsyncClient(**self._options())
        resume: Callable[[Any], Step] = flow.send
        outcome: Any = None
        cancelled = False
        try:
            while True:
                try:
                    step = resume(outcome)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                try:
                    # A cancelled flow still has to withdraw or report, and anyio would cancel that too.
                    with anyio.CancelScope(shield=cancelled):
                        resume, outcome = flow.send, await _aperform(step, http)
                except BaseException as error:
                    resume, outcome = flow.throw, error
                    cancelled |= not isinstance(error, Exception)
                    if isinstance(error, GeneratorExit):
                        raise
        finally:
            with anyio.CancelScope(shield=True):
                await http.aclose()

    def _options(self) -> dict[str, Any]:
        return {
            "base_url": f"{self.url}/api/v1/",
            "headers": {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"},
            "follow_redirects": False,
            "verify": _tls(),
        }


def _perform(step: Step, http: httpx2.Client) -> Any:
    match step:
        case Send():
            return http.request(step.method, step.path, content=step.body, timeout=step.timeout)
        case Sleep():
            return time.sleep(step.seconds)
        case Run():
            if inspect.iscoroutine(result := step.function()):
                result.close()
                raise ToolError("This function is async, so it was not executed. Use `async def` or AsyncOkayed.")
            return result


async def _aperform(step: Step, http: httpx2.AsyncClient) -> Any:
    match step:
        case Send():
            return await http.request(step.method, step.path, content=step.body, timeout=step.timeout)
        case Sleep():
            return await anyio.sleep(step.seconds)
        case Run():
            return await result if inspect.isawaitable(result := step.function()) else result


def _setting(given: str | None, name: str) -> str:
    if not (value := (os.environ.get(name, "") if given is None else given).strip()):
        raise OkayedError(f"Set {name}, or pass {name.removeprefix('OKAYED_').lower()}= to the client.")
    return value


def _is_address(text: str) -> bool:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host) and not (url.userinfo or url.query or url.fragment)
