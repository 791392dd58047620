"""The two ways in which verification fails."""


class Unreadable(Exception):
    """The log or the key could not be read, so nothing is proved."""


class Tampered(Exception):
    def __init__(self, seq: int | None, problem: str) -> None:
        """`seq` is None for a row that no event accounts for."""
        super().__init__(f"{problem}." if seq is None else f"Event {seq} {problem}.")
        self.seq = seq


def failure(error: Tampered | Unreadable) -> str:
    return f"{'Tampered' if isinstance(error, Tampered) else 'Not verified'}: {error}"
