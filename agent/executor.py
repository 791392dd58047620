"""Runs a user's tool or check, sync or async, away from the worker's own thread and under a timeout."""

import asyncio
import inspect
import json
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.db import connections
from pydantic_core import to_jsonable_python

from agent.tools import ToolError
from approvals import limits
from approvals.threads import background_loop
from approvals.values import cut

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class Refusal:
    """The tool raised ToolError: nothing happened."""

    message: str


@dataclass(frozen=True)
class Fault:
    """Anything may have happened. The cause never quotes the exception, which could hold a secret."""

    cause: str


Outcome = Returned | Refusal | Fault


class Job:
    """Starts at once. Python cannot stop a thread, so a job that times out goes on, and may still end."""

    def __init__(self, function: Callable[[], Any], *, name: str, timeout: float) -> None:
        self._name, self._timeout = name, timeout
        self._deadline = time.monotonic() + timeout
        self._future: Future[Outcome] = Future()
        threading.Thread(target=self._work, args=(function,), name=f"tool {name}", daemon=True).start()

    def outcome(self) -> Outcome:
        connections.close_all()
        if wait([self._future], timeout=self._deadline - time.monotonic()).done:
            return self._future.result()
        return Fault(f"did not finish within {self._timeout:g} seconds")

    def when_ended(self, callback: Callable[[Outcome], None]) -> None:
        self._future.add_done_callback(lambda future: callback(future.result()))

    def _work(self, function: Callable[[], Any]) -> None:
        try:
            self._future.set_result(self._call(function))
        finally:
            connections.close_all()

    def _call(self, function: Callable[[], Any]) -> Outcome:
        try:
            value = function()
            if inspect.isawaitable(value):
                # One loop for all async tools: their clients stay bound to the loop that first used them.
                value = asyncio.run_coroutine_threadsafe(_awaited(value), background_loop("tools")).result()
            if isinstance(value, Iterator):  # A generator has done none of its work yet.
                value = list(value)
        except ToolError as error:
            return Refusal(cut(str(error).strip(), limits.RESULT_CHARS) or "The tool refused this call.")
        except BaseException as error:
            logger.exception("%s raised an exception", self._name)
            return Fault(f"raised {type(error).__name__}")
        return Returned(value)


def as_text(value: Any) -> str:
    """A tool's return value, as the model reads it. Never raises: by now the work is done."""
    try:
        if not isinstance(value, str | None):
            plain = to_jsonable_python(value, fallback=str, bytes_mode="base64")
            value = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    except Exception:
        logger.exception("A tool's result could not be written as JSON")
        return "The call succeeded, but its result could not be written as JSON."
    if value is None or not value.strip():
        return "The call succeeded and returned nothing."
    if value in ("[]", "{}"):
        return f"The call succeeded and its result is empty: {value}"
    return cut(value, limits.RESULT_CHARS)


async def _awaited(value: Awaitable[Any]) -> Any:
    async with ThreadSensitiveContext():
        try:
            return await value
        except (SystemExit, KeyboardInterrupt) as error:  # These would stop the loop that all tools share.
            raise RuntimeError("The tool tried to exit.") from error
        finally:
            await sync_to_async(connections.close_all)()
