"""Recording an unknown outcome and lifting a hold, over HTTP."""

import pytest

from approvals.actions.claim import claim
from approvals.actions.outcomes import give_up
from tests.support.api import Caller, refusal
from tests.support.gate import SERVICE


@pytest.mark.parametrize(("happened", "status"), [(True, "succeeded"), (False, "failed")])
def test_only_a_reviewer_records_an_unknown_outcome_and_only_once(gate, happened, status):
    sam, lost = Caller.person(gate, "sam"), gate.decide(gate.submit(), work=False)
    claim(actor=SERVICE, request_id=lost.id)
    give_up(actor=SERVICE, request_id=lost.id, cause="Timed out.")
    path = f"/requests/{lost.id}/resolution"

    refusal(Caller(gate.key()).post(path, {"happened": happened}), 403)
    assert "happened" in refusal(sam.post(path, {"happened": "no"}), 422)
    assert sam.post(path, {"happened": happened, "note": "Saw the ledger"}).json()["status"] == status
    assert "sam already recorded" in refusal(sam.post(path, {"happened": not happened}), 409)


def test_only_a_reviewer_lifts_a_hold_and_only_with_a_reason(gate):
    sam, declined = Caller.person(gate, "sam"), gate.decide(gate.submit(conversation="chat"), "decline")
    path = f"/requests/{declined.id}/lift-hold"

    refusal(Caller(gate.key()).post(path, {"reason": "Please"}), 403)
    assert "reason" in refusal(sam.post(path, {"reason": " "}), 422)
    assert gate.submit(conversation="chat").status == "blocked"
    assert sam.post(path, {"reason": "Photos arrived"}).json()["status"] == "declined"
    assert gate.submit(conversation="chat").status == "pending"
    assert "no hold" in refusal(sam.post(path, {"reason": "Again"}), 409)
