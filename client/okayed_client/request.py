"""A request for approval, as the server last described it."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
Context = Json | str
"""For the reviewer: facts by name, or plain text."""


class Request(BaseModel):
    """The API's other fields are attributes too."""

    model_config = ConfigDict(frozen=True, extra="allow")

    id: str
    status: str
    tool: str
    arguments: Json
    revision: int
    message: str | None = None
    """The text for the model when the call will not run."""
    amendment: str | None = None
    """The text for the model when a reviewer changed the arguments."""
    result: str | None = None


RequestOrId = Request | UUID | str


def path_of(request: RequestOrId) -> str:
    given = request.id if isinstance(request, Request) else str(request)
    try:
        return f"requests/{UUID(given)}"
    except ValueError:
        raise ValueError("A request's id is a UUID, and this one is not.") from None
