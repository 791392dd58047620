"""An action: one transaction, under the gate's one lock, with its audit events and its hints.

Every action locks the same row first. That makes actions serial on both databases: totals and caps cannot be spent
twice, a new policy binds the very next action, the chain has no gaps, and there is no lock order to get wrong.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from approvals import hints
from approvals.actors import Actor
from approvals.audit import chain
from approvals.errors import Overtaken
from approvals.models import Event, Gate, Request
from approvals.models.rows import rows
from approvals.models.statements import Write, write_all
from approvals.policy.document import Policy
from approvals.queries.gate import Digests, current_gate, policy_of, signer
from approvals.values import Json, canonical, dumps

_current: ContextVar["Action | None"] = ContextVar("action", default=None)
# Threads queue here, because SQLite makes a blocked writer poll, and a busy one can starve.
_sqlite_turn = threading.Lock()


class Action:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.now = timezone.now()
        self.digests = Digests(gate)
        self.changed_requests: dict[UUID, Request] = {}
        self.changed_runs: set[UUID] = set()
        self.after_commit: list[Callable[[], None]] = []
        self.writes: list[Write] = []
        """Sent together just before the commit, so nothing in the action can read them."""
        self._event_names: list[str] = []

    @property
    def policy(self) -> Policy:
        return policy_of(self.gate)

    @property
    def next_seq(self) -> int:
        return self.gate.seq + 1

    def record(
        self,
        name: str,
        *,
        actor: Actor,
        data: Json | None = None,
        content: Json | None = None,
        tool: str = "",
        request_id: UUID | None = None,
        run_id: UUID | None = None,
        customer_key: str = "",
    ) -> None:
        """Append an event. Anything personal belongs in `content`, which can be erased."""
        text, salt = (dumps(content), chain.new_salt()) if content else ("", "")
        body = canonical(
            {
                "seq": self.next_seq,
                "prev": self.gate.head,
                "name": name,
                "time": self.now.isoformat(timespec="microseconds"),
                "actor": actor.to_json(),
                "tool": tool,
                "request": request_id and str(request_id),
                "run": run_id and str(run_id),
                "customer_key": customer_key,
                "data": data or {},
                "content": chain.content_digest(salt, text) if text else None,
            }
        )
        self.gate.seq, self.gate.head = self.next_seq, chain.event_hash(body)
        event = rows(Event).new(
            seq=self.gate.seq,
            name=name,
            time=self.now,
            actor=actor.name,
            tool=tool,
            request_id=request_id,
            run_id=run_id,
            customer_key=customer_key,
            body=body,
            signature=signer().sign(chain.signed_text(self.gate.head)),
            content=text,
            salt=salt,
        )
        self.writes.append(rows(Event).inserting(event))
        self._event_names.append(name)
        if run_id:
            self.changed_runs.add(run_id)

    def write(self) -> None:
        if self._event_names:
            self.writes.append(rows(Gate).updating({"seq": self.gate.seq, "head": self.gate.head}, id=self.gate.id))
        write_all(self.writes)

    def send_hints(self) -> None:
        if (self._event_names or self.changed_runs) and hints.may_be_heard():
            hints.publish(self._hint())
        for callback in self.after_commit:
            callback()

    def _hint(self) -> hints.Hint:
        return hints.Hint(
            type="gate.changed",
            seq=self.gate.seq,
            events=self._event_names,
            requests=[
                hints.RequestHint(id=str(request.id), status=str(request.status), audience=request.audience)
                for request in self.changed_requests.values()
            ],
            runs=[str(run_id) for run_id in self.changed_runs],
        )


@contextmanager
def action() -> Iterator[Action]:
    """An action inside another joins it. Any error undoes everything, except Overtaken, which commits first."""
    if outer := _current.get():
        yield outer
        return

    overtaken = None
    with _sqlite_turn if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        act = Action(current_gate(lock=True))
        token = _current.set(act)
        try:
            yield act
        except Overtaken as error:
            overtaken = error
        finally:
            _current.reset(token)
        act.write()
    act.send_hints()
    if overtaken:
        raise overtaken
