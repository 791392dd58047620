"""The history finds the same requests whether a filter is rare or common, in a log as the benchmarks fill it."""

from datetime import timedelta
from decimal import Decimal

from django.core.management import call_command
from django.utils import timezone

from approvals.models import Request, User
from approvals.queries import criteria
from approvals.queries.history import Bound, Filters, matching, page_of
from benchmarks import filling


def every_page(actor, filters):
    rows = matching(actor=actor, filters=filters)
    pages = [page_of(rows)]
    while pages[-1].older:
        pages.append(page_of(rows, before=pages[-1].older))
        assert page_of(rows, after=pages[-1].newer).requests == pages[-2].requests
    return [request for page in pages for request in page.requests]


def test_rare_and_common_filters_find_what_reading_every_request_finds(gate, monkeypatch, capsys):
    filling.fill(900, waiting=3)
    call_command("audit", "verify")
    assert "Intact" in capsys.readouterr().out

    actor = User.objects.get(username=filling.AUDITOR).as_actor()
    everything = list(Request.objects.order_by("-seq").prefetch_related("decisions__user"))
    spring = timezone.now() - timedelta(days=200)

    def by(request, name):
        return any(decision.user.username == name for decision in request.decisions.all())

    cases = {
        Filters(): lambda r: True,
        Filters(outcome="pending"): lambda r: r.is_open,
        Filters(tool="Refund_Payment", before=spring): lambda r: r.tool == filling.REFUND and r.created_at < spring,
        Filters(decider="SAM", since=spring): lambda r: by(r, "sam") and r.created_at >= spring,
        Filters(decider=filling.LEAVER): lambda r: by(r, filling.LEAVER),
        Filters(rule="medium"): lambda r: "Medium" in r.rules,
        Filters(rule="Huge", outcome="failed"): lambda r: r.tool == filling.RARE_TOOL,
        Filters(over=Bound(Decimal(5), "USD"), up_to=Bound(Decimal(15)), outcome="automatic"): lambda r: (
            r.automatic and r.currency == "USD" and 500 < r.amount_minor <= 1500
        ),
    }
    for few in (0, 10_000):
        monkeypatch.setattr(criteria, "FEW", few)
        for filters, wanted in cases.items():
            assert every_page(actor, filters) == list(filter(wanted, everything)) != [], filters


def test_a_rule_is_found_among_more_than_an_index_holds(gate):
    names = [f"{number} {'long ' * 15}rule" for number in range(5)]
    gate.policy(refund_order={"rules": [{"name": name, "then": "review"} for name in names]})
    request = gate.submit()
    actor = gate.user("audrey", "auditor").as_actor()

    assert request.rules == names
    for name in names:
        assert every_page(actor, Filters(rule=name)) == [request]
    assert every_page(actor, Filters(rule="absent")) == []
