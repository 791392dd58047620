"""Record what a tool said of its call. What is known about money must not be lost, whatever became of the lease."""

import logging
import time
from contextlib import suppress

from django.db import InterfaceError, OperationalError, connections

from agent import limits
from agent.executor import Fault, Outcome, Refusal, Returned, as_text
from agent.loop.leases import Lease
from agent.loop.results import rest_or_end_turn
from agent.models import Run
from approvals.actions.outcomes import report
from approvals.errors import Conflict
from approvals.models import Request

logger = logging.getLogger(__name__)


def report_and_go_on(lease: Lease, request: Request, outcome: Returned | Refusal) -> None:
    known = _Known(lease.run, request, outcome)
    try:
        with lease.step() as act:
            known.report()
            rest_or_end_turn(act, lease)
    except BaseException:
        known.insist()
        raise


def report_late(run: Run, request: Request, outcome: Outcome) -> None:
    if not isinstance(outcome, Fault):
        _Known(run, request, outcome).insist()


class _Known:
    def __init__(self, run: Run, request: Request, outcome: Returned | Refusal) -> None:
        self._actor, self._request_id, self._ok = run.actor, request.id, isinstance(outcome, Returned)
        # Now, because this can run the user's code, which must not hold the gate's lock.
        self._result = as_text(outcome.value) if isinstance(outcome, Returned) else outcome.message

    def report(self) -> None:
        with suppress(Conflict):
            report(actor=self._actor, request_id=self._request_id, ok=self._ok, result=self._result)

    def insist(self) -> None:
        """Needs no lease, and outlasts a database restart."""
        deadline = time.monotonic() + limits.REPORT_SECONDS
        while True:
            try:
                self.report()
            except (OperationalError, InterfaceError):
                if time.monotonic() > deadline:
                    logger.critical("Request %s ended with ok=%s, which was not saved", self._request_id, self._ok)
                    raise
                connections.close_all()
                time.sleep(1)
            else:
                return
