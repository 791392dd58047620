"""What the sync and the async client share: settings, conversations and the decorator."""

import inspect
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import partial, wraps
from typing import Any, TypeVar, overload

from okayed_client import flows, scopes
from okayed_client.api import Api, proposal
from okayed_client.arguments import Call
from okayed_client.request import Context, Json
from okayed_client.steps import Flow, Server

F = TypeVar("F", bound=Callable[..., Any])

NOT_SHOWN = "Arguments not shown"


class Gating:
    def __init__(self, url: str | None = None, key: str | None = None, *, retry_for: float = 60) -> None:
        """`url` and `key` default to OKAYED_URL and OKAYED_KEY. An outage may last `retry_for` seconds."""
        self._server = Server(url, key)
        self._api = Api(self._server.url, retry_for)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._server.url!r})"

    def conversation(
        self, conversation: str, /, *, customer: str | None = None, context: Context | None = None
    ) -> AbstractContextManager[None]:
        """Calls inside belong to this conversation, within which a decline holds."""
        return scopes.holding(scopes.conversation, scopes.Conversation(conversation, customer, context))

    @overload
    def gate(self, function: F, /) -> F: ...

    @overload
    def gate(
        self, /, *, name: str | None = None, timeout: float | None = None, omit: Collection[str] = (), tell: bool = True
    ) -> Callable[[F], F]: ...

    def gate(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        timeout: float | None = None,
        omit: Collection[str] = (),
        tell: bool = True,
    ) -> Any:
        """Make each call wait for approval, run once with the approved arguments, and report. Or raise `Denied`.

        `omit` names parameters that are passed on unseen, such as `self`. The reviewer is told their names.
        `tell` adds what a reviewer changed to a result that is a `str` or a `dict`.
        """
        if function is None:
            return partial(self.gate, name=name, timeout=timeout, omit=omit, tell=tell)
        omitted = [omit] if isinstance(omit, str) else list(omit)
        _check(function, omitted)
        tool = name or function.__name__

        def flow(args: Any, kwargs: Json) -> Flow[Any]:
            call = Call(function, omitted, args, kwargs)
            body = proposal(tool, call.shown, context=_context(omitted))
            result, request = yield from flows.gate(self._api, body, call, timeout)
            return _told(result, request.amendment) if tell and request.amendment else result

        @wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            return self._server.run(flow(args, kwargs))

        @wraps(function)
        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            return await self._server.arun(flow(args, kwargs))

        return awaiting if inspect.iscoroutinefunction(function) else blocking


def _check(function: Callable[..., Any], omitted: list[str]) -> None:
    if not callable(function):
        raise TypeError("gate() takes a function. Put it nearest to the `def`, and give a name as gate(name=...).")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("A generator cannot be gated: it would act after its outcome was reported.")
    if unknown := set(omitted) - inspect.signature(function).parameters.keys():
        raise TypeError(f"omit names {', '.join(sorted(unknown))}, which the function does not take.")


def _context(omitted: list[str]) -> Context | None:
    context, names = scopes.conversation.get().context, ", ".join(omitted)
    if not omitted:
        return context
    return f"{NOT_SHOWN}: {names}.\n{context}" if isinstance(context, str) else {**(context or {}), NOT_SHOWN: names}


def _told(result: Any, amendment: str) -> Any:
    if type(result) is str:
        return f"{result}\n\n{amendment}"
    return {**result, "reviewer_amendment": amendment} if type(result) is dict else result
