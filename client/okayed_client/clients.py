"""The two clients. They differ only in how they perform a flow's steps."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, overload

from okayed_client import flows
from okayed_client.api import deadline_in, proposal
from okayed_client.gating import Gating
from okayed_client.request import Context, Json, Request, RequestOrId

T = TypeVar("T")


class Okayed(Gating):
    """Its methods block. `gate` takes a `def` or an `async def`."""

    def submit(
        self,
        tool: str,
        arguments: Json,
        key: str | None = None,
        customer: str | None = None,
        conversation: str | None = None,
        context: Context | None = None,
    ) -> Request:
        """Ask, without waiting for a person. The same `key` gives the same request."""
        return self._server.run(self._api.submit(proposal(tool, arguments, key, customer, conversation, context)))

    def get(self, request: RequestOrId) -> Request:
        """The request as it is now."""
        return self._server.run(self._api.get(request))

    def wait(self, request: RequestOrId, timeout: float | None = None) -> Request:
        """The request once it is decided, or still `pending` after `timeout` seconds. This never withdraws it."""
        return self._server.run(self._api.wait(request, deadline_in(timeout)))

    def withdraw(self, request: RequestOrId) -> Request:
        """Cancel a request that nobody has claimed."""
        return self._server.run(self._api.withdraw(request))

    def execute(self, request: RequestOrId, function: Callable[..., T], timeout: float | None = None) -> T:
        """Wait, claim, call `function(**approved_arguments)` once, and report. Giving up withdraws the request."""
        result: T = self._server.run(flows.execute(self._api, request, function, timeout))
        return result

    def claim(self, request: RequestOrId) -> Request:
        """Take the one right to run the returned arguments, or raise `Refused`. Then `report`."""
        return self._server.run(self._api.claim(request))

    def report(self, request: RequestOrId, *, ok: bool | None, result: Any = "") -> Request:
        """`ok=False` promises that nothing happened. `None` says that you cannot tell."""
        return self._server.run(self._api.report(request, ok, result))


class AsyncOkayed(Gating):
    """The same as `Okayed`, awaited."""

    async def submit(
        self,
        tool: str,
        arguments: Json,
        key: str | None = None,
        customer: str | None = None,
        conversation: str | None = None,
        context: Context | None = None,
    ) -> Request:
        return await self._server.arun(
            self._api.submit(proposal(tool, arguments, key, customer, conversation, context))
        )

    async def get(self, request: RequestOrId) -> Request:
        return await self._server.arun(self._api.get(request))

    async def wait(self, request: RequestOrId, timeout: float | None = None) -> Request:
        return await self._server.arun(self._api.wait(request, deadline_in(timeout)))

    async def withdraw(self, request: RequestOrId) -> Request:
        return await self._server.arun(self._api.withdraw(request))

    @overload
    async def execute(
        self, request: RequestOrId, function: Callable[..., Awaitable[T]], timeout: float | None = None
    ) -> T: ...

    @overload
    async def execute(self, request: RequestOrId, function: Callable[..., T], timeout: float | None = None) -> T: ...

    async def execute(self, request: RequestOrId, function: Callable[..., Any], timeout: float | None = None) -> Any:
        return await self._server.arun(flows.execute(self._api, request, function, timeout))

    async def claim(self, request: RequestOrId) -> Request:
        return await self._server.arun(self._api.claim(request))

    async def report(self, request: RequestOrId, *, ok: bool | None, result: Any = "") -> Request:
        return await self._server.arun(self._api.report(request, ok, result))
