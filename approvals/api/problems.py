"""Every error of the API, as an RFC 9457 problem document."""

import logging
from http import HTTPStatus
from typing import Any

from django import db
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.errors import AuthenticationError, HttpError, Throttled, ValidationError
from pydantic import BaseModel, Field

from approvals import limits
from approvals.errors import Refused
from approvals.values import Json, cut

logger = logging.getLogger(__name__)

CONTENT_TYPE = "application/problem+json"
FIELDS_NAMED = 10
FAULT = "The server met a fault of its own, and has logged it."
MEANINGS = {
    401: "The key is missing, unknown or revoked, or its user is deactivated.",
    403: "The key may not do this.",
    404: "There is no such thing, or the key may not see it.",
    409: "A lost race, a stale revision or an illegal move.",
    413: "The body or one of its fields is over its limit.",
    422: "The body or a parameter is not valid.",
    429: "Too many calls. Retry-After, if present, says how many seconds to wait.",
    503: "The database cannot be reached.",
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, fit to show to a person.")


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> HttpResponse:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=cut(detail, 4_000))
    return JsonResponse(document.model_dump(), status=status, content_type=CONTENT_TYPE, headers=headers)


def documented(*statuses: int) -> Json:
    """A route's `openapi_extra`: these errors, and the ones that any route can give."""
    content = {CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        "responses": {
            status: {"description": MEANINGS[status], "content": content}
            for status in sorted({401, 429, 503, *statuses})
        }
    }


def from_exception(http: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case Refused():
            return problem(error.status, str(error))
        case HttpError(__cause__=Refused() as cause):  # Ninja wraps whatever the parser raises.
            return problem(cause.status, str(cause))
        case AuthenticationError():
            detail = f"{MEANINGS[401]} Send a key from `okayed addkey` as `Authorization: Bearer KEY`."
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        case Throttled():
            detail = f"This key has made all the calls that it may in a minute. Try again in {error.wait} s."
            return problem(429, detail, {"Retry-After": str(error.wait)})
        case ValidationError():
            status = 404 if error.errors[0]["loc"][0] == "path" else 422
            return problem(status, " ".join(map(_sentence, error.errors[:FIELDS_NAMED])))
        case RequestDataTooBig():
            return problem(413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes.")
        case SuspiciousOperation():
            return problem(422, str(error))
        case db.OperationalError() | db.InterfaceError() | db.InternalError():
            logger.warning("The database did not answer: %r", error)
            return problem(503, f"{MEANINGS[503]} Try again shortly.", {"Retry-After": "2"})
        case _:
            logger.error("%s %r failed", http.method, http.path, exc_info=error)
            return problem(500, FAULT)


def _sentence(error: Json) -> str:
    source, *path = error["loc"]
    if source == "path":
        return "The id in this address is not a UUID."
    # A body's fields come after the name of the view's parameter.
    name = ".".join(map(str, path[1:] if source == "body" else path))[: limits.NAME_CHARS] or "A JSON body"
    if error["type"] == "missing":
        return f"{name} is required."
    if error["type"] == "extra_forbidden":
        return f"{name} is not a field of this call."
    return f"{name}: {error['msg']}."
