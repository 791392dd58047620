"""Refused attempts other than decisions reach the auditor too."""

import pytest

from approvals.actions.holds import lift_hold
from approvals.actions.outcomes import resolve_unknown
from approvals.errors import Conflict, Forbidden
from approvals.models import Event
from tests.support.auditing import audit
from tests.test_history import auditor, words  # noqa: F401


def test_a_refused_resolution_or_lifting_is_logged_and_changes_nothing(gate, auditor):  # noqa: F811
    request = gate.decide(gate.submit(64000, "ORD-1"), "decline", work=False)
    ann, kim = gate.user("ann", "admin").as_actor(), gate.user("kim").as_actor()

    with pytest.raises(Forbidden):
        lift_hold(actor=ann, request_id=request.id, reason="Ada phoned")
    with pytest.raises(Forbidden):
        resolve_unknown(actor=ann, request_id=request.id, happened=False)
    with pytest.raises(Conflict, match="is declined, so it has no unknown outcome"):
        resolve_unknown(actor=kim, request_id=request.id, happened=True, note="Ada was paid")

    for address in ("/history/events/?kind=refused", f"/history/{request.id}/"):
        shown = words(auditor.get(address))
        assert "ann tried to lift the hold, and was refused" in shown
        assert "ann tried to record that it did not happen, and was refused" in shown
        assert "kim tried to record that it happened, and was refused" in shown
    assert Event.objects.filter(content__contains="Ada ").count() == 2
    assert not Event.objects.filter(body__contains="Ada ").exists()
    assert request.holds.get().lifted_at is None
    assert audit("verify").startswith("Intact")
