"""What people and calling services do to a run."""

from collections.abc import Collection
from functools import partial
from uuid import UUID

from django.db.models import F

from agent import limits, registry
from agent.dispatch import dispatch
from agent.models import Entry, Run, RunStatus, Setup, Speaker
from agent.queries import get_run
from agent.setups import setup_fields
from approvals.actions.claim import cancel_requests_of
from approvals.actions.submit import add_customer_message
from approvals.actions.transaction import Action, action
from approvals.actors import Actor, Role
from approvals.errors import Conflict, NotFound, TooMany
from approvals.limits import NAME_CHARS
from approvals.models.rows import rows
from approvals.models.statements import write_all
from approvals.values import Json, canonical, check_text


def start_run(
    *,
    actor: Actor,
    agent: str,
    message: str,
    customer: str = "",
    tools: Collection[str] | None = None,
    idempotency_key: str = "",
) -> Run:
    """The same key from the same service gives the same run. `tools` narrows it to those of the agent's."""
    actor.require(Role.AGENT)
    _check_message(message)
    check_text(customer, name="The customer", limit=NAME_CHARS)
    check_text(idempotency_key, name="The idempotency key", limit=255)
    setup = rows(Setup).new(**setup_fields(registry.agent_named(agent), tools))

    with action() as act:
        start_key = start_digest = ""
        if idempotency_key:
            start_key = act.digests.of("start", canonical([actor.name, idempotency_key]))
            subset = None if tools is None else sorted(set(tools))
            start_digest = act.digests.of("started", canonical([agent, message, customer, subset]))
            if earlier := Run.objects.filter(start_key=start_key).exclude(start_key="").first():
                if earlier.start_digest != start_digest:
                    raise Conflict("This idempotency key was already used with a different body.")
                return earlier
        if not rows(Setup).values("digest", digest=setup.digest):
            rows(Setup).insert(setup)
        run = rows(Run).new(
            seq=act.next_seq,
            agent=agent,
            setup_id=setup.digest,
            service=actor.name,
            started_by_id=actor.user_id,
            customer=customer,
            customer_key=act.digests.customer(customer),
            start_key=start_key,
            start_digest=start_digest,
            created_at=act.now,
            updated_at=act.now,
            nudged_at=act.now,
        )
        first = rows(Entry).new(
            run_id=run.id, position=0, speaker=Speaker.CUSTOMER, content=message, created_at=act.now
        )
        write_all([rows(Run).inserting(run), rows(Entry).inserting(first)])
        _record(act, run, "run.started", actor, {"agent": agent, "model": setup.model, "setup": setup.digest})
        act.after_commit.append(partial(dispatch, run.id))
        return run


def send_message(*, actor: Actor, run_id: UUID, message: str) -> Run:
    """During a pause the reviewer sees the message at once, and the model gets it after the turn's results."""
    actor.require(Role.AGENT)
    _check_message(message)
    with action() as act:
        run = get_run(actor=actor, run_id=run_id)
        if run.status == RunStatus.STOPPED:
            raise Conflict("This run is stopped. Start a new one.")
        if len(run.inbox) >= limits.UNREAD_MESSAGES:
            raise TooMany(f"This run already has {limits.UNREAD_MESSAGES} messages that the agent has not read yet.")
        run.inbox.append({"at": act.now.isoformat(), "text": message})
        run.updated_at = act.now
        run.save(update_fields=["inbox", "updated_at"])
        act.changed_runs.add(run.id)
        if run.calls:
            add_customer_message(actor=actor, run_id=run.id, text=message)
        if run.status in (RunStatus.IDLE, RunStatus.FAILED):
            wake_run(run_id=run.id, status=RunStatus(run.status))
            run.refresh_from_db()
        return run


def stop_run(*, actor: Actor, run_id: UUID) -> Run:
    """Final. Its open requests are cancelled; a tool that is already running cannot be, and its outcome is recorded."""
    actor.require(Role.AGENT, Role.REVIEWER)
    with action() as act:
        run = _run_to_change(actor, run_id)
        if run.status != RunStatus.STOPPED:
            Run.objects.filter(id=run.id).update(
                status=RunStatus.STOPPED, lease=F("lease") + 1, leased=False, due_at=None, updated_at=act.now
            )
            _record(act, run, "run.stopped", actor)
            cancel_requests_of(actor=actor, run_id=run.id)
            run.refresh_from_db()
        return run


def resume_run(*, actor: Actor, run_id: UUID) -> None:
    """An admin may resume any failed run, though not read it: one that made no request is visible to no reviewer."""
    actor.require(Role.AGENT, Role.REVIEWER, Role.ADMIN)
    with action() as act:
        if not actor.has(Role.ADMIN):
            run = _run_to_change(actor, run_id)
        elif (found := Run.objects.filter(id=run_id).first()) is None:
            raise NotFound("There is no such run.")
        else:
            run = found
        if not wake_run(run_id=run.id, status=RunStatus.FAILED):
            raise Conflict(f"Only a failed run can be resumed, and this one is {run.status}.")
        _record(act, run, "run.resumed", actor)


def wake_run(*, run_id: UUID, status: RunStatus) -> bool:
    """Make the run `running` if it has the given status, in the transaction that lets it go on."""
    with action() as act:
        running = {
            "status": RunStatus.RUNNING,
            "error": "",
            "due_at": None,
            "nudged_at": act.now,
            "updated_at": act.now,
        }
        woken = rows(Run).update(running, id=run_id, status=status)
        if woken:
            act.changed_runs.add(run_id)
            act.after_commit.append(partial(dispatch, run_id))
        return bool(woken)


def _run_to_change(actor: Actor, run_id: UUID) -> Run:
    """An auditor sees every run, which must not widen what the same person may change."""
    return get_run(actor=actor.without(Role.AUDITOR), run_id=run_id)


def _check_message(message: str) -> None:
    check_text(message, name="The message", limit=limits.MESSAGE_CHARS, required=True)


def _record(act: Action, run: Run, event: str, actor: Actor, data: Json | None = None) -> None:
    act.record(event, actor=actor, data=data, run_id=run.id, customer_key=run.customer_key)
