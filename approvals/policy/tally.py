"""The totals of a replay, and how they read."""

from collections import Counter
from dataclasses import dataclass, field

from approvals.money import Amount
from approvals.policy.evaluation import Verdict
from approvals.policy.rehearsal import Past

_WORDS = {
    ("review", "allow"): "more automatic",
    ("block", "allow"): "automatic instead of blocked",
    ("allow", "review"): "more for a person to decide",
    ("block", "review"): "for a person to decide instead of blocked",
    ("review", "review"): "with a change in who must approve",
    ("allow", "block"): "blocked instead of automatic",
    ("review", "block"): "blocked instead of going to a person",
}


@dataclass
class Shift:
    """The requests that would go from one outcome to another."""

    count: int = 0
    declined: int = 0
    minor: Counter[str] = field(default_factory=Counter)
    """By currency."""


@dataclass(kw_only=True)
class Replay:
    days: int
    total: int
    done: int = 0
    shifts: dict[tuple[str, str], Shift] = field(default_factory=dict)
    """By the outcome under the policy in force, and under the new one."""

    def count(self, past: Past, before: Verdict, after: Verdict) -> None:
        self.done += 1
        if before.outcome == after.outcome and (after.outcome != "review" or _asks(before) == _asks(after)):
            return
        if (move := (before.outcome, after.outcome)) not in self.shifts:
            self.shifts[move] = Shift()
        shift = self.shifts[move]
        shift.count += 1
        shift.declined += past.declined
        if (amount := past.call.amount) and amount.minor > 0:
            shift.minor[amount.currency] += amount.minor

    def sentences(self) -> list[str]:
        if not self.total:
            return [f"There are no requests from the last {self.days} day{'' if self.days == 1 else 's'} to replay."]
        said = [_sentence(self.shifts[move], words) for move, words in _WORDS.items() if move in self.shifts]
        if same := self.done - sum(shift.count for shift in self.shifts.values()):
            said.append(f"{same:,} of {self.done:,} would go the same way as now.")
        return said


def _asks(verdict: Verdict) -> set[tuple[object, ...]]:
    return {(each["approvals"], each["escalate_to"], *each["groups"]) for each in verdict.requirements}


def _sentence(shift: Shift, words: str) -> str:
    text = f"{shift.count:,} {words}"
    if shift.minor:
        text += f", {' and '.join(str(Amount(minor, currency)) for currency, minor in sorted(shift.minor.items()))}"
    if shift.declined:
        text += f"; {shift.declined:,} of them {'was' if shift.declined == 1 else 'were'} declined by a person"
    return f"{text}."
