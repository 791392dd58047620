"""Holds, unknown outcomes and late outcomes on the desk."""

import pytest

from approvals.actions.claim import claim
from approvals.actions.outcomes import give_up, report
from tests.support.gate import SERVICE
from tests.test_desk import FINANCE, answer, words


@pytest.fixture
def sam(gate, client):
    client.force_login(gate.user("sam"))
    return client


def card(client, request):
    return words(client.get(f"/requests/{request.id}/"))


def lose(gate):
    lost = gate.decide(gate.submit(), work=False)
    claim(actor=SERVICE, request_id=lost.id)
    give_up(actor=SERVICE, request_id=lost.id, cause="The tool timed out.")
    return lost


@pytest.mark.parametrize("order", ["ORD-1", "ORD-2"])
def test_a_hold_is_told_once_and_lifted_with_a_reason(gate, sam, order):
    declined = gate.decide(gate.submit(), "decline", by="kim")
    held = gate.submit(1000, order)

    page = sam.get(f"/requests/{held.id}/")
    assert f'href="/requests/{declined.id}/">Lift its hold' in page.text
    assert words(page).count("Declined before") == words(page).count("so nothing is automatic") == 1
    assert "was declined" not in words(page)

    assert answer(sam, declined, "lift_hold", lift_reason=" ").status_code == 422
    after = words(sam.get(answer(sam, declined, "lift_hold", lift_reason="Photos arrived").url))
    assert "sam lifted its hold" in after
    assert "Lift the hold" not in after
    assert "Lift its hold" not in card(sam, held)
    assert "no hold to lift" in words(answer(sam, declined, "lift_hold", lift_reason="Again"))


def test_a_hold_from_another_group_shows_only_that_there_is_one(gate, sam):
    gate.user("kim", groups=["finance"])
    gate.policy(refund_order=FINANCE)
    declined = gate.decide(gate.submit(64000), "decline", by="kim")

    page = card(sam, gate.submit(1000))

    assert "A request that you may not see has set a hold." in page
    assert not any(secret in page for secret in ("$640.00", "kim", "declined", "Lift"))
    assert answer(sam, declined, "lift_hold", lift_reason="Mine now").status_code == 404


def test_an_unknown_outcome_gives_its_cause_and_its_key(gate, sam):
    lost = lose(gate)

    assert "The tool timed out." in card(sam, lost)
    assert f"Idempotency key: {lost.id}" in card(sam, lost)


@pytest.mark.parametrize(
    ("given", "ok", "warning"),
    [
        ("did_not_happen", True, "did happen, although sam recorded that it did not."),
        ("happened", False, "did not happen, although sam recorded that it did."),
        ("happened", True, None),
    ],
)
def test_a_late_outcome_that_contradicts_a_person_is_told_on_every_card_of_its_subject(gate, sam, given, ok, warning):
    lost = lose(gate)
    answer(sam, lost, given)
    report(actor=SERVICE, request_id=lost.id, ok=ok, result="Late")

    for page in (card(sam, lost), card(sam, gate.submit(1000))):
        assert warning in page if warning else "although" not in page
    assert "although" not in card(sam, gate.submit(1000, "ORD-2"))
