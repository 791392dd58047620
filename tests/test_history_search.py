"""However the history looks for requests, it finds those that reading every one of them finds."""

import random
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.models import Request
from approvals.queries import history, ranges, search
from approvals.queries.criteria import Bound
from approvals.queries.history import Filters, matching, page_of
from benchmarks import filling
from tests.test_history import pay

# How much is read one by one, so that a short history takes each way that a long one does.
WAYS = {
    "one by one": (10_000, search.FEW, 0),
    "near, then by kind": (2, 3, ranges.NARROW),
    "by kind": (0, 0, 0),
}


@pytest.fixture
def found(gate, monkeypatch):
    actor = gate.user("ida", "auditor").as_actor()

    def every_page(filters):
        pages = [page_of(actor=actor, filters=filters)]
        while pages[-1].older:
            pages.append(page_of(actor=actor, filters=filters, before=pages[-1].older))
            assert page_of(actor=actor, filters=filters, after=pages[-1].newer).seqs == pages[-2].seqs
        seqs = [seq for page in pages for seq in page.seqs]
        assert sorted(matching(actor=actor, filters=filters).values_list("seq", flat=True)) == sorted(seqs)
        return seqs

    def each_way(filters):
        results = {}
        for way, (near, few, narrow) in WAYS.items():
            monkeypatch.setattr(search, "NEAR", near)
            monkeypatch.setattr(search, "FEW", few)
            monkeypatch.setattr(search, "NEAR_IN_RANGE", 1)
            monkeypatch.setattr(ranges, "NARROW", narrow)
            results[way] = every_page(filters)
        assert results == dict.fromkeys(WAYS, results["one by one"]), filters
        return results["one by one"]

    return each_way


def passes(request, name, value):
    if name in ("over", "up_to"):
        comparable = value.currency in ("", request.currency)
        return comparable and (request.amount.major > value.number) == (name == "over")
    outcomes = {
        "automatic": request.automatic,
        "by_people": bool(request.decided_by) and request.status not in ("declined", "returned"),
    }
    return {
        "since": lambda: request.created_at >= value,
        "before": lambda: request.created_at < value,
        "tool": lambda: request.tool == value.lower(),
        "outcome": lambda: outcomes.get(value, request.status == value),
        "decider": lambda: value.lower() in [decision.user.username for decision in request.decisions.all()],
        "rule": lambda: value.title() in request.rules,
        "customer": lambda: request.customer == value,
        "subject": lambda: request.subject == value,
    }[name]()


def test_any_mix_of_filters_finds_what_reading_every_request_finds(found, monkeypatch, capsys):
    filling.fill(900, waiting=3)
    call_command("audit", "verify")
    assert "Intact" in capsys.readouterr().out
    monkeypatch.setattr(history, "PAGE_SIZE", 12)

    everything = list(Request.objects.order_by("-seq").prefetch_related("decisions__user"))
    spring, chance = timezone.now() - timedelta(days=200), random.Random(1)
    values = {
        "since": [spring],
        "before": [spring + timedelta(days=100)],
        "tool": ["Refund_Payment", filling.VOUCHER, filling.RARE_TOOL],
        "over": [Bound(Decimal(5), "USD"), Bound(Decimal("99.99")), Bound(Decimal(200))],
        "up_to": [Bound(Decimal(15)), Bound(Decimal(100), "EUR"), Bound(Decimal(900))],
        "outcome": ["automatic", "by_people", "succeeded", "declined", "pending"],
        "decider": ["SAM", "kim", filling.LEAVER],
        "rule": ["medium", "Huge", "Small"],
        "customer": [filling.FREQUENT_CUSTOMER],
        "subject": [everything[50].subject],
    }
    singles = [{name: value} for name in values for value in values[name]]
    mixes = [
        {name: chance.choice(values[name]) for name in chance.sample(list(values)[:-1], size)} for size in [2, 3] * 30
    ]
    mixes += [{"over": Bound(Decimal(10)), "up_to": Bound(Decimal(90)), **single} for single in singles]
    matched = 0
    for given in [{}, *singles, *mixes]:
        expected = [each.seq for each in everything if all(passes(each, *item) for item in given.items())]
        assert found(Filters(**given)) == expected, given
        assert expected or given in mixes
        matched += bool(expected)
    assert matched > 50
    assert found(Filters(decider=filling.AUDITOR)) == []


def test_amounts_are_found_on_both_sides_of_a_power_of_ten_and_of_zero(found):
    pay(None, "USD")
    amounts = {pay(minor, "USD").seq: minor for minor in (-500, -1, 0, 1, 9, 10, 99, 100, 101, 999, 1000)}
    newest_first = sorted(amounts, reverse=True)

    for limit in (0, 1, 9, 10, 98, 99, 100, 999, 1000):
        bound = Bound(Decimal(limit) / 100)
        assert found(Filters(over=bound)) == [seq for seq in newest_first if amounts[seq] > limit]
        assert found(Filters(up_to=bound)) == [seq for seq in newest_first if amounts[seq] <= limit]


def test_requests_made_at_one_moment_are_paged_in_their_order(found, monkeypatch):
    monkeypatch.setattr(history, "PAGE_SIZE", 2)
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    seqs = [pay(minor, "USD").seq for minor in (5, 50, 5, 500, 50, 5, 500)]

    assert found(Filters(tool="pay")) == seqs[::-1]
    that_moment = {"since": now, "before": now + timedelta.resolution}
    assert found(Filters(over=Bound(Decimal(0)), up_to=Bound(Decimal(5)), **that_moment)) == seqs[::-1]


def test_each_decider_of_a_request_finds_it_even_after_an_amendment(gate, found):
    gate.policy(refund_order={"rules": [{"name": "Two", "then": "review", "approvals": 2}]})
    request = gate.decide(gate.ask(4990), by="sam")
    request = gate.decide(request, by="kim", arguments={"amount_cents": 2000}, reason="Only the jug")
    other = gate.decide(gate.ask(100, "ORD-2"), "decline", by="émile")

    assert [approver["name"] for approver in request.approvers] == ["kim"]
    assert [found(Filters(decider=name)) for name in ("sam", "kim", "ÉMILE")] == [[request.seq]] * 2 + [[other.seq]]


def test_a_decision_is_found_though_its_servers_clock_was_behind(gate, found):
    request = gate.submit()
    gate.clock.advance(minutes=-5)
    gate.decide(request, work=False)

    assert found(Filters(decider="sam")) == [request.seq]


def test_a_rule_is_found_among_more_than_an_index_holds(gate, found):
    names = [f"{number} {'long ' * 15}règle" for number in range(5)]
    *always, last = [{"name": name, "then": "review"} for name in names]
    gate.policy(refund_order={"rules": [*always, last | {"over": "50 USD"}]})
    first, second, third = (gate.submit(cents, f"ORD-{cents}") for cents in (4000, 6000, 3000))

    assert second.rules == names
    assert found(Filters(rule=names[3].upper())) == [third.seq, second.seq, first.seq]
    assert found(Filters(rule=names[4])) == [second.seq]
    assert found(Filters(rule="absent")) == []
