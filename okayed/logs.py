"""The process log: JSON lines, or text on a terminal. It leaves the machine, so it quotes nothing from outside."""

import json
import logging
import os
import re
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

_SDKS = ("anthropic", "openai", "httpx", "httpx2", "httpcore", "httpcore2")
_WARNING_SOURCE = re.compile(r".*?:\d+: \w+")


class Formatter(logging.Formatter):
    def __init__(self, *, exception_text: bool = False) -> None:
        super().__init__()
        self._exception_text = exception_text
        self._as_json = not (sys.stderr and sys.stderr.isatty())

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record, error),
            "pid": record.process,
        }
        if error is not None:
            line["exception"] = "".join(traceback.format_exception(error)) if self._exception_text else _trace(error)
        if self._as_json:
            return json.dumps(line)
        return f"{line['time']} {line['level']} {line['logger']} {line['message']}\n{line.get('exception', '')}".strip()


def without_sdk_detail(record: logging.LogRecord) -> bool:
    """Below WARNING these log URLs and whole conversations, and ANTHROPIC_LOG or OPENAI_LOG overrides their level."""
    return record.levelno >= logging.WARNING or record.name.partition(".")[0] not in _SDKS


def capture_strays() -> None:
    """Python would print warnings, and the exception that ends a thread, straight to stderr."""

    def log(ended: threading.ExceptHookArgs) -> None:
        if ended.exc_type is not SystemExit:
            logging.getLogger("threading").error("A thread ended on an exception", exc_info=ended.exc_value)

    logging.captureWarnings(True)
    threading.excepthook = log


def _message(record: logging.LogRecord, error: BaseException | None) -> str:
    if record.name.startswith("django.") and (http := getattr(record, "request", None)):
        # Django quotes the path, and for a failed CSRF check the Referer. Either can hold a password link.
        match = getattr(http, "resolver_match", None)
        route = f"/{match.route}" if match else "(no route)"
        return f"{http.method} {route} answered {getattr(record, 'status_code', 'with an error')}"
    message = record.getMessage()
    if record.name == "asyncio":  # It goes on to quote a callback's arguments or a task's result.
        return re.split(r"[(\n]", message, maxsplit=1)[0]
    if record.name == "py.warnings" and (source := _WARNING_SOURCE.match(message)):
        return source[0]
    if record.name == "celery.app.trace" and error is not None:  # It quotes the exception.
        return "A task raised an exception"
    return message


def _trace(error: BaseException | None) -> str:
    """Where each exception of the chain was raised, and its type. Its text may quote an argument or a key."""
    chain: dict[int, str] = {}
    while error is not None and id(error) not in chain:
        places = "".join(
            f'  File "{frame.f_code.co_filename}", line {number}, in {frame.f_code.co_name}\n'
            for frame, number in traceback.walk_tb(error.__traceback__)
        )
        kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
        if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
            kind += f": {os.strerror(error.errno)}"
        chain[id(error)] = f"Traceback (most recent call last):\n{places}{kind}"
        first = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = first or error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\n\nwhich led to\n\n".join(reversed(chain.values()))
