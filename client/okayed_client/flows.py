"""From asking to reporting: the one place where a gated function is called."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from okayed_client import scopes
from okayed_client.api import Api, deadline_in, left_until
from okayed_client.errors import Denied, OkayedError, Refused, ToolError, Unreachable
from okayed_client.request import Json, Request, RequestOrId
from okayed_client.steps import Flow, Run, Sleep

logger = logging.getLogger("okayed_client")

HALT_POLL_SECONDS = 1
LEAVING_SECONDS = 3
"""How long to keep trying once the caller wants to leave."""

TIMED_OUT = "This call was not cleared to run in time, so it was not executed. It was not declined. Do not retry it."
TAKEN = "This call was not executed now, because it was already claimed. Its status is {status}. Do not retry it."


def gate(api: Api, body: Json, function: Callable[[Json], Any], timeout: float | None) -> Flow[tuple[Any, Request]]:
    deadline = deadline_in(timeout)
    try:
        with _saying_nothing_ran():
            request = yield from api.submit(body, deadline)
    except BaseException as error:
        if _is_interruption(error):  # It may have arrived. The same key finds it.
            yield from _abandon(api, body)
        raise
    try:
        claimed = yield from obtain(api, request, deadline)
    except (Unreachable, Refused):  # Nobody else knows of this request, so nobody will come back for it.
        yield from _abandon(api, request)
        raise
    return (yield from _run(api, claimed, function)), claimed


def execute(api: Api, request: RequestOrId, function: Callable[..., Any], timeout: float | None) -> Flow[Any]:
    claimed = yield from obtain(api, request, deadline_in(timeout))
    return (yield from _run(api, claimed, lambda arguments: function(**arguments)))


def obtain(api: Api, request: RequestOrId, deadline: float) -> Flow[Request]:
    """Returns only a request whose claim this caller saw succeed."""
    try:
        with _saying_nothing_ran():
            claimed = yield from _claim_when_approved(api, request, deadline)
    except BaseException as error:
        if _is_interruption(error):
            yield from _abandon(api, request)
        raise
    if claimed is None:
        raise Denied(TIMED_OUT, (yield from _abandon(api, request)))
    return claimed


def _claim_when_approved(api: Api, request: RequestOrId, deadline: float) -> Flow[Request | None]:
    approved = isinstance(request, Request) and request.status == "approved"
    seen = request if isinstance(request, Request) and approved else (yield from api.wait(request, deadline))
    while seen.status == "approved":
        try:
            return (yield from api.claim(seen, deadline))
        except Refused as refusal:
            if refusal.status != 409:
                raise
        seen = yield from api.get(seen)
        if seen.status == "approved":  # An admin has halted side effects, and may resume them.
            if not (left := left_until(deadline)):
                return None
            yield Sleep(min(left, HALT_POLL_SECONDS))
        elif seen.status == "pending":  # Policy asks for more than it did.
            seen = yield from api.wait(seen, deadline)
    if seen.status == "pending":
        return None
    raise Denied(seen.message or TAKEN.format(status=seen.status), seen)


def _run(api: Api, claimed: Request, function: Callable[[Json], Any]) -> Flow[Any]:
    try:
        with scopes.holding(scopes.running, claimed):
            result = yield Run(lambda: function(claimed.arguments))
    except ToolError as error:
        yield from _report(api, claimed, False, str(error))
        raise
    except GeneratorExit:
        raise
    except BaseException as error:
        # Only its type: the text of an unplanned error may hold a secret.
        reporter = _hurried(api) if _is_interruption(error) else api
        yield from _report(reporter, claimed, None, f"The tool raised {type(error).__name__}.")
        raise
    yield from _report(api, claimed, True, result)
    return result


def _report(api: Api, request: Request, ok: bool | None, result: Any) -> Flow[None]:
    try:
        yield from api.report(request, ok, result)
    except Exception as error:
        logger.error("The outcome of request %s (ok=%s) was not recorded: %s", request.id, ok, error)
    except BaseException as error:
        if _is_interruption(error) and api.retry_for > LEAVING_SECONDS:
            yield from _report(_hurried(api), request, ok, result)
        raise


def _abandon(api: Api, request: RequestOrId | Json) -> Flow[Request | None]:
    """If this fails the request stays on the desk until it expires, but nothing will run it."""
    api = _hurried(api)
    try:
        known = (yield from api.submit(request)) if isinstance(request, dict) else request
        return (yield from api.withdraw(known))
    except OkayedError as error:
        logger.warning("A request that will not run could not be withdrawn: %s", error)
        return None


@contextmanager
def _saying_nothing_ran() -> Iterator[None]:
    """Frameworks show the model any error's text."""
    try:
        yield
    except Unreachable as error:
        raise Unreachable(f"This call was not executed. {error}") from None


def _hurried(api: Api) -> Api:
    return replace(api, retry_for=min(api.retry_for, LEAVING_SECONDS))


def _is_interruption(error: BaseException) -> bool:
    return not isinstance(error, Exception | GeneratorExit)
