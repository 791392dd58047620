"""The calls of the HTTP API. Each is safe to repeat, and is repeated while the server is away."""

import json
import math
import random
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import httpx2
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from okayed_client import scopes
from okayed_client.errors import Refused, Unreachable
from okayed_client.request import Context, Json, Request, RequestOrId, path_of
from okayed_client.results import as_text
from okayed_client.steps import Flow, Send, Sleep

POLL_SECONDS = 25
"""Under the idle timeout of common proxies."""
ANSWER_SECONDS = 15
LONGEST_PAUSE = 3
STATUS_AFTER = {True: "succeeded", False: "failed", None: "unknown"}


def deadline_in(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


def left_until(deadline: float) -> float:
    return max(0, deadline - time.monotonic())


def proposal(
    tool: str,
    arguments: Json,
    key: str | None = None,
    customer: str | None = None,
    conversation: str | None = None,
    context: Context | None = None,
) -> Json:
    around = scopes.conversation.get()
    body = {
        "key": str(uuid4()) if key is None else key,
        "tool": tool,
        "arguments": arguments,
        "customer": customer or around.customer,
        "conversation": conversation or around.id,
        "context": context or around.context,
    }
    return {name: to_jsonable_python(value) for name, value in body.items() if value is not None}


@dataclass(frozen=True)
class Api:
    url: str
    retry_for: float

    def submit(self, body: Json, deadline: float = math.inf) -> Flow[Request]:
        return self._call("POST", "requests", body, deadline=deadline)

    def get(self, request: RequestOrId) -> Flow[Request]:
        return self._call("GET", path_of(request))

    def wait(self, request: RequestOrId, deadline: float) -> Flow[Request]:
        while True:
            seen = yield from self._call("GET", path_of(request), deadline=deadline, hold=True)
            if seen.status != "pending" or not left_until(deadline):
                return seen

    def claim(self, request: RequestOrId, deadline: float = math.inf) -> Flow[Request]:
        """The server grants one claim, so the repeat of one whose answer was lost is refused."""
        return self._call("POST", f"{path_of(request)}/claim", deadline=deadline)

    def withdraw(self, request: RequestOrId) -> Flow[Request]:
        return self._move(request, "withdraw", None, to="cancelled")

    def report(self, request: RequestOrId, ok: bool | None, result: Any) -> Flow[Request]:
        return self._move(request, "outcome", {"ok": ok, "result": as_text(result)}, to=STATUS_AFTER[ok])

    def _move(self, request: RequestOrId, action: str, body: Json | None, to: str) -> Flow[Request]:
        try:
            return (yield from self._call("POST", f"{path_of(request)}/{action}", body))
        except Refused as refusal:
            # An earlier attempt may have arrived, and only its answer been lost.
            if refusal.status == 409 and (seen := (yield from self.get(request))).status == to:
                return seen
            raise

    def _call(
        self, method: str, path: str, body: Json | None = None, *, deadline: float = math.inf, hold: bool = False
    ) -> Flow[Request]:
        content = None if body is None else json.dumps(body, allow_nan=False).encode()
        give_up, pause = math.inf, 0.1
        while True:
            held = min(POLL_SECONDS, left_until(deadline)) if hold else 0
            timeout = held + min(ANSWER_SECONDS, max(2, min(self.retry_for, left_until(deadline))))
            asked = 0
            try:
                response = yield Send(method, f"{path}?wait={held:.3f}" if held else path, content, timeout)
            except httpx2.RequestError as error:
                cause = f"{type(error).__name__}: {error}"
            else:
                asked = _retry_after(response)
                if response.status_code < 500 and not (response.status_code == 429 and asked):
                    return self._read(response)
                cause = _detail(response)
            give_up = min(give_up, deadline, deadline_in(self.retry_for))
            if (left := left_until(give_up)) <= asked:
                raise Unreachable(f"The approval server at {self.url} is not available ({cause}).")
            yield Sleep(min(left, asked + pause * random.uniform(0.5, 1)))
            pause = min(2 * pause, LONGEST_PAUSE)

    def _read(self, response: httpx2.Response) -> Request:
        status = response.status_code
        if 300 <= status < 400:
            raise Refused(
                f"{self.url} redirects, and the key is not sent on. Set OKAYED_URL to where it leads.", status
            )
        if not response.is_success:
            raise Refused(_detail(response), status)
        try:
            return Request.model_validate_json(response.content)
        except ValidationError:
            raise Refused(f"{self.url} does not answer as Okayed does. Check OKAYED_URL.", status) from None


def _retry_after(response: httpx2.Response) -> int:
    given = response.headers.get("Retry-After", "")
    return int(given) if given.isdecimal() else 0


def _detail(response: httpx2.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(response.json()["detail"])
    return f"{response.url} answered {response.status_code}."
