"""The forms that a line of the process log takes."""

import json
import logging
import sys

from okayed.logs import Formatter


def record(name="agent.executor", message="refund raised an exception"):
    error = ValueError("card 4242\nforged line")
    return logging.LogRecord(name, logging.ERROR, "", 0, message, (), (ValueError, error, None))


def test_a_terminal_gets_text_that_withholds_the_same(monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    first, *_, last = Formatter().format(record()).splitlines()

    assert first.endswith("ERROR agent.executor refund raised an exception")
    assert last == "ValueError"


def test_an_exceptions_text_is_logged_when_asked_for_and_stays_on_its_line(capsys):
    (line,) = Formatter(exception_text=True).format(record()).splitlines()

    assert "card 4242" in json.loads(line)["exception"]


def test_celery_does_not_quote_a_tasks_exception():
    assert "4242" not in Formatter().format(record("celery.app.trace", "Task raised unexpected: ValueError('4242')"))
