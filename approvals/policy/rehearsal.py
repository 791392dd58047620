"""Run past requests through a policy in memory, as if it had been in force."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from approvals import limits
from approvals.calls import Call
from approvals.policy.conditions import Conditions
from approvals.policy.document import Policy, Rule, ToolPolicy
from approvals.policy.evaluation import Verdict, evaluate
from approvals.policy.references import arguments_read

_RUNNING_TOTAL = limits.RUNNING_TOTAL.total_seconds()
_REMEMBERED = 256


@dataclass(slots=True, kw_only=True)
class Past:
    call: Call
    at: float
    """A timestamp."""
    subject_key: str
    customer_key: str
    held: bool
    """A hold stood against it, or it followed outside text."""
    counted: bool
    """Its money moved or still may."""
    failed: bool
    declined: bool


class _Window:
    """Sums by key over a sliding period. What leaves the period leaves memory."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: deque[tuple[float, Hashable, str, int]] = deque()
        self._sums: dict[Hashable, dict[str, int]] = {}

    def add(self, at: float, key: Hashable, currency: str, minor: int) -> None:
        self._entries.append((at + self._seconds, key, currency, minor))
        sums = self._sums.setdefault(key, {})
        sums[currency] = sums.get(currency, 0) + minor

    def sums(self, at: float, key: Hashable) -> dict[str, int]:
        entries = self._entries
        while entries and entries[0][0] <= at:
            _, whose, currency, minor = entries.popleft()
            sums = self._sums[whose]
            if left := sums.pop(currency) - minor:
                sums[currency] = left
            elif not sums:
                del self._sums[whose]
        return self._sums.get(key, {})


class _Shortlists:
    """A tool's policy without the rules whose conditions are false. Most calls give CEL the same few values."""

    def __init__(self, tool: ToolPolicy) -> None:
        self._tool = tool
        self._reads = {rule.when: names for rule in tool.rules if rule.when and (names := arguments_read(rule.when))}
        self._names = sorted({name for names in self._reads.values() for name in names})
        self._known: dict[str, ToolPolicy] = {}

    def of(self, call: Call) -> ToolPolicy:
        if not self._reads:
            return self._tool
        values = repr([call.arguments.get(name, ...) for name in self._names])
        if values not in self._known and len(self._known) < _REMEMBERED:
            conditions = Conditions(call)
            false = {when for when in self._reads if conditions.holds(when) is False}
            rules = tuple(rule for rule in self._tool.rules if rule.when not in false)
            self._known[values] = self._tool.model_copy(update={"rules": rules})
        return self._known.get(values, self._tool)


class Rehearsal:
    """One tool's requests, given in order of time. It is the Ledger of the request that it is judging."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._totals = _Window(_RUNNING_TOTAL)
        self._caps: dict[str, _Window] = {}
        self._shortlists: dict[bool, _Shortlists] = {}

    def judge(self, past: Past) -> Verdict:
        call = past.call
        # A tool that nobody has set is treated by whether it only reads, which a release can change.
        if call.spec.read_only not in self._shortlists:
            self._shortlists[call.spec.read_only] = _Shortlists(self._policy.of(call.spec))
        tool = self._shortlists[call.spec.read_only].of(call)
        self._past, self._currency = past, call.amount.currency if call.amount else ""
        self._earlier = self._running_total()
        verdict = evaluate(tool, call, self, ["A hold stood."] if past.held and not call.spec.read_only else [])
        automatic = verdict.outcome == "allow"
        moves = not past.failed if automatic else verdict.outcome == "review" and past.counted
        if moves and call.amount and (minor := call.amount.minor) > 0:
            for key in filter(None, (past.subject_key, past.customer_key)):
                self._totals.add(past.at, key, self._currency, minor)
            for rule in tool.rules if automatic else ():
                if rule.cap and rule.name in verdict.rules:
                    window, whose = self._cap(rule)
                    window.add(past.at, whose, self._currency, minor)
        return verdict

    def earlier(self) -> int | None:
        return self._earlier

    def spent(self, rule: Rule) -> int:
        window, whose = self._cap(rule)
        return window.sums(self._past.at, whose).get(self._currency, 0)

    def _running_total(self) -> int | None:
        sums = self._totals.sums(self._past.at, self._past.subject_key or self._past.customer_key)
        return None if len(sums) > (self._currency in sums) else sums.get(self._currency, 0)

    def _cap(self, rule: Rule) -> tuple[_Window, str]:
        assert rule.cap is not None
        if rule.name not in self._caps:
            self._caps[rule.name] = _Window(rule.cap.hours * 3600)
        return self._caps[rule.name], self._past.customer_key if rule.cap.per == "customer" else ""
