"""The errors of defining a tool and of running one."""

from collections.abc import Iterator
from contextlib import contextmanager


class ToolError(Exception):
    """Raised by a tool or its check to say that nothing happened. The model reads the text."""


class DefinitionError(ValueError):
    """A tool or an agent is badly defined."""


@contextmanager
def defining(kind: str, name: object) -> Iterator[None]:
    """Puts the name of what is being defined in front of the cause."""
    try:
        yield
    except DefinitionError as error:
        error.args = (f"{kind} {name!r}: {error}",)
        raise
