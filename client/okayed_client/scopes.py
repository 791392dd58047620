"""What the present thread or task is in the middle of."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from okayed_client.errors import OkayedError
from okayed_client.request import Context, Request

T = TypeVar("T")


class Conversation(NamedTuple):
    id: str | None = None
    customer: str | None = None
    context: Context | None = None


OUTSIDE = Conversation()
conversation: ContextVar[Conversation] = ContextVar("okayed_conversation", default=OUTSIDE)
running: ContextVar[Request] = ContextVar("okayed_request")


@contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def current_request() -> Request:
    """Inside a gated function: its request. The `id` makes a good idempotency key."""
    if (request := running.get(None)) is None:
        raise OkayedError("current_request() works only inside a gated function.")
    return request
