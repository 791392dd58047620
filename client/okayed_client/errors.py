"""What the client raises."""

from okayed_client.request import Request


class OkayedError(Exception):
    """The base of every error here."""


class Denied(OkayedError):
    """The call will not run. `str()` is ready for the model."""

    def __init__(self, message: str, request: Request | None = None) -> None:
        super().__init__(message)
        self.request = request


class Unreachable(OkayedError):
    """The server gave no answer in time, so nothing ran."""


class Refused(OkayedError):
    """The server answered with an error that trying again would not cure, such as a wrong key."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class ToolError(OkayedError):
    """Raise it in a gated function to promise that nothing happened."""
