"""The payment provider's own books: an append-only file that Okayed knows nothing of."""

import json
import os
from pathlib import Path

VARIABLE = "CHAOS_LEDGER"


class Ledger:
    """Each call of a tool writes three lines, `entered`, `paid` and `left`, unless it is killed on the way."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.touch()
        self._offset = 0
        self._lines = []

    def append(self, **line):
        with self.path.open("ab", buffering=0) as file:
            file.write(f"{json.dumps(line)}\n".encode())
            os.fsync(file.fileno())

    def lines(self):
        """Reads only what is new, so it is cheap to poll. Each thread needs a Ledger of its own."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(whole + newline)
        self._lines += map(json.loads, whole.splitlines())
        return self._lines


def payments(lines):
    """The money that moved. An idempotent provider pays once for each key; the other pays each time it is asked."""
    paid = (line for line in lines if line["stage"] == "paid")
    return list({line["key"] if line["idempotent"] else line["call"]: line for line in paid}.values())


def unfinished(lines):
    """The last line of each call that has not left its tool."""
    return [line for line in {line["call"]: line for line in lines}.values() if line["stage"] != "left"]
