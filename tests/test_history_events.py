"""The events page tells everything in the log, and finds any of it."""

import pytest

from approvals.actions import signins
from approvals.errors import Conflict
from approvals.models import Event
from approvals.queries import event_list
from tests.test_history import SMALL, auditor, words  # noqa: F401


def test_events_are_told_in_words_and_filtered(gate, auditor):  # noqa: F811
    gate.policy(refund_order={"rules": [SMALL]})
    gate.key("till")
    signins.record("signin.succeeded", user=gate.user("ida"), address="127.0.0.1")
    request = gate.decide(gate.submit(), by="kim", work=False)
    with pytest.raises(Conflict):
        gate.decide(request, "decline")
    auditor.post("/history/requests.csv?over=$200&customer=ada&subject=ORD-1")

    def page(**filters):
        return words(auditor.get("/history/events/", filters))

    told = {
        "policy": "published a policy",
        "keys": "Name: till",
        "people": "Name: kim",
        "signins": "ida signed in",
        "decisions": "kim approved",
        "refused": "sam tried to decline, and was refused",
        "exports": "Over: $200",
    }
    assert [text for text in told.values() if text not in page()] == []
    for kind, text in told.items():
        assert [other for other in told.values() if other in page(kind=kind)] == [text]
    assert [text for text in told.values() if text in page(actor="kim")] == ["kim approved"]
    for nothing in ({"actor": "kim", "kind": "keys"}, {"until": "2020-01-01"}, {"since": "9000-01-01"}):
        assert "No event matches" in page(**nothing)
    assert "valid choice" in page(kind="nonsense")
    body = Event.objects.get(name="audit.exported").body
    assert '"ada"' not in body
    assert "ORD-1" not in body


def test_pages_of_events_neither_skip_nor_repeat(gate, auditor, monkeypatch):  # noqa: F811
    monkeypatch.setattr(event_list, "PAGE_SIZE", 2)
    gate.decide(gate.ask(), arguments={"amount_cents": 2000})
    expected = list(Event.objects.order_by("-seq").values_list("seq", flat=True))
    seen, older = [], ""
    while older is not None:
        context = auditor.get("/history/events/", {"before": older, "until": "9000-01-01"}).context
        seen += [row.checked.event.seq for row in context["rows"]]
        older = context["older"]
        gate.submit()
    assert seen == expected


def test_an_export_with_a_bad_filter_is_refused_and_not_logged(gate, auditor):  # noqa: F811
    assert "Amount over: Write it like" in words(auditor.post("/history/requests.csv?over=49,90"))
    assert auditor.get("/history/requests.csv").status_code == 405
    assert gate.events(name="audit.exported") == []
