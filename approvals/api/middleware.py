"""Turn the errors that no route of the API sees, such as an unknown address, into problem documents too."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import sync_and_async_middleware

from approvals.api import problems

ROOT = "/api/v1/"


@sync_and_async_middleware
def problem_documents(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    async def call_async(http: HttpRequest) -> HttpResponseBase:
        return _as_problem(http, await get_response(http))

    def call(http: HttpRequest) -> HttpResponseBase:
        return _as_problem(http, get_response(http))

    return call_async if iscoroutinefunction(get_response) else call


def _as_problem(http: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    status = response.status_code
    if status < 400 or not http.path_info.startswith(ROOT) or response.get("Content-Type") == problems.CONTENT_TYPE:
        return response
    if allowed := response.get("Allow"):
        return problems.problem(status, f"This address takes {allowed}, not {http.method}.", {"Allow": allowed})
    details = {
        400: "The server does not answer to this host name. Check that OKAYED_URL is set.",
        404: f"The API has no {http.path}. Its addresses are listed at {ROOT}openapi.json.",
    }
    return problems.problem(status, details.get(status, problems.FAULT))
