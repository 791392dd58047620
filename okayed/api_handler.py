"""Django's handler for calls of the API, without the middleware that only a browser needs.

Under ASGI each hook of Django's own middleware is a trip to a thread and back, and a page makes thirteen. A call
carries a key, so it has no use for sessions, CSRF tokens or messages, and the hooks that remain never block.
"""

from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest
from django.middleware.common import CommonMiddleware
from django.middleware.security import SecurityMiddleware

from approvals.api.middleware import ROOT, problem_documents
from okayed.middleware import ProtectiveHeaders


def is_api_call(path: str) -> bool:
    """The API's reference is a page, with the visitor's own top bar."""
    return path.startswith(ROOT) and path != f"{ROOT}docs"


class _OnTheLoop:
    async def __acall__(self: Any, http: HttpRequest) -> Any:
        return self.process_response(http, self.process_request(http) or await self.get_response(http))


class _Security(_OnTheLoop, SecurityMiddleware):
    pass


class _Common(_OnTheLoop, CommonMiddleware):
    pass


class ApiHandler(ASGIHandler):
    middleware: tuple[Any, ...] = (_Security, ProtectiveHeaders, problem_documents, _Common)
    _view_middleware = _template_response_middleware = _exception_middleware = ()

    def load_middleware(self, is_async: bool = True) -> None:
        chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]
        for middleware in reversed(self.middleware):
            chain = convert_exception_to_response(middleware(chain))
        self._middleware_chain = chain
