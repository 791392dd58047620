"""A model that is busy or out of reach is tried again, and a lasting fault fails the run with its cause."""

import socket

import pytest

from agent import limits
from agent.actions import resume_run
from agent.models import Run
from tests.support.model_server import fail, raw, say, slow


@pytest.mark.parametrize("status", [408, 429, 500, 503, 529])
def test_a_busy_model_is_tried_again_later_with_nothing_held(gate, model, clock, status):
    run = gate.start(fail(status), say("Hello."))
    assert (run.status, run.leased, str(status) in run.error, len(model.requests)) == ("running", False, True, 1)

    clock.advance(seconds=2)
    gate.work()
    run.refresh_from_db()
    assert (run.status, run.reply, run.error) == ("idle", "Hello.", "")


def test_a_model_that_cannot_be_reached_is_tried_again_later(gate, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        run = gate.start()

    assert (run.status, "could not be reached" in run.error) == ("running", True)


def test_a_model_that_answers_too_slowly_is_tried_again_later(gate, monkeypatch, model):
    monkeypatch.setattr(limits, "MODEL_SECONDS", 0.1)
    run = gate.start(slow(1, say("Too late.")))

    assert (run.status, "timed out" in run.error) == ("running", True)


def test_ten_minutes_of_overload_are_outlasted_with_few_calls(gate, model, clock):
    model.respond = fail(529)
    run = gate.start()
    for _ in range(60):
        clock.advance(seconds=10)
        gate.work()
    assert len(model.requests) < 20

    model.respond = lambda body: say("Back.")
    clock.advance(seconds=60)
    gate.work()
    run.refresh_from_db()
    assert run.reply == "Back."


def test_retry_after_is_obeyed_up_to_ten_minutes(gate, model, clock):
    gate.start(fail(429, retry_after=86400), say("Hello."))
    clock.advance(seconds=590)
    gate.work()
    assert len(model.requests) == 1

    clock.advance(seconds=11)
    gate.work()
    assert Run.objects.get().status == "idle"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (fail(401, message="invalid x-api-key"), "401: invalid x-api-key"),
        (fail(404, message="model: claude-typo"), "claude-typo"),
        (raw(b"<html>A proxy's page</html>"), "not a Claude message"),
        (raw({"choices": []}), "not a Claude message"),
    ],
)
def test_a_lasting_fault_fails_the_run_with_the_cause_and_it_can_be_resumed(gate, model, step, cause):
    run = gate.start(step, say("Hello."))
    assert (run.status, cause in run.error) == ("failed", True)

    resume_run(actor=gate.user("ann", "admin").as_actor(), run_id=run.id)
    gate.work()
    run.refresh_from_db()
    assert (run.status, run.reply) == ("idle", "Hello.")


def test_a_missing_api_key_is_named(gate, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    assert "ANTHROPIC_API_KEY" in gate.start().error
