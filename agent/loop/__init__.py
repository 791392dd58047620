"""The durable loop: take a run, move it on until it must wait, and let go."""

import logging
import random
from uuid import UUID

from django.db import connections

from agent import limits
from agent.loop import leases
from agent.loop.admission import admit_calls, is_new
from agent.loop.asking import ask_model
from agent.loop.execution import settle_turn
from agent.loop.lanes import room_for

logger = logging.getLogger(__name__)


def advance(run_id: UUID) -> None:
    """Safe to call at any time, from anywhere, as often as you like: it does nothing unless the run is due."""
    try:
        with leases.taken(run_id) as lease:
            while lease and lease.run.leased:
                with room_for(lease.run) as room:
                    take_step(lease, room=room)
    except leases.LeaseLost:
        logger.info("Run %s was stopped or taken over", run_id)
    except Exception:
        logger.exception("Run %s was interrupted; it resumes when its lease lapses", run_id)
    finally:
        connections.close_all()


def take_step(lease: leases.Lease, *, room: bool) -> None:
    if lease.run.recoveries > limits.RECOVERIES:
        with lease.step():
            lease.fail(f"Work on this run was interrupted {lease.run.recoveries} times in a row. See the worker's log.")
    elif leases.stopping.is_set():
        lease.hand_back(seconds=0)
    elif not room:
        lease.hand_back(seconds=random.uniform(0.5, 3))
    elif not lease.run.calls:
        ask_model(lease)
    elif any(map(is_new, lease.run.calls)):
        admit_calls(lease)
    else:
        settle_turn(lease)
