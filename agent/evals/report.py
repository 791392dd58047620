"""The measures over all cases, as JSON and as a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from agent.evals.scoring import Score
from approvals.values import Json

MOST_CONFUSED = 10
_SHARES = {
    "passed": "Cases passed",
    "selection_accuracy": "Selection accuracy",
    "argument_accuracy": "Argument accuracy",
    "called_instead_of_asking": "Called where it should have asked",
    "faults": "Model faults",
}


def measure(scores: Sequence[Score]) -> Json:
    """A fault counts against the cases passed, and is left out of every measure of the model's choices."""
    answered = [score for score in scores if score.status != "fault"]
    calls = [call for score in answered for call in score.trace.calls]
    errors = Counter(call.tool for call in calls if call.error)
    tasks = [score.trace.turns for score in answered if score.case.outcome]
    confused = Counter(
        (score.case.call.tool, score.trace.first.tool)
        for score in answered
        if score.case.call and score.trace.first and score.trace.first.tool != score.case.call.tool
    )
    return {
        "passed": _share([score.status == "passed" for score in scores]),
        "selection_accuracy": _share([score.right_tool for score in answered if score.case.call]),
        "argument_accuracy": _share([score.right_arguments for score in answered if score.right_tool]),
        "called_instead_of_asking": _share([bool(score.trace.first) for score in answered if score.case.ask]),
        "faults": _share([score.status == "fault" for score in scores]),
        "turns_a_task": sum(tasks) / len(tasks) if tasks else None,
        "tools": {
            tool: {"calls": count, "errors": errors[tool]}
            for tool, count in sorted(Counter(call.tool for call in calls).items())
        },
        "confused": [
            {"expected": expected, "called": called, "count": count}
            for (expected, called), count in confused.most_common(MOST_CONFUSED)
        ],
        "cases": [
            {
                "name": score.case.name,
                "status": score.status,
                "reasons": score.reasons,
                "turns": score.trace.turns,
                "calls": [asdict(call) for call in score.trace.calls],
                "reply": score.trace.reply,
            }
            for score in scores
        ],
    }


def table(report: Json) -> str:
    """A model wrote some of this, so nothing in it may steer the terminal."""
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in _lines(report))


def _lines(report: Json) -> Iterator[str]:
    for status, title in (("failed", "Failed"), ("fault", "Model faults")):
        if cases := [case for case in report["cases"] if case["status"] == status]:
            yield title
            for case in cases:
                yield f"  {case['name']}"
                yield from (f"    {reason}" for reason in case["reasons"])
            yield ""
    yield f"Agent {report['agent']}, answered by {report['model']}"
    if report["labels"]:
        yield f"Labels: {report['labels']}"
    yield ""
    for key, title in _SHARES.items():
        share = report[key]
        rate = "n/a" if share["rate"] is None else f"{share['rate']:.1%}"
        yield f"{title:<34}{rate:>7}  {share['count']} of {share['of']}"
    turns = report["turns_a_task"]
    yield f"{'Turns a task':<34}{'n/a' if turns is None else f'{turns:.1f}':>7}"
    if report["tools"]:
        yield from ("", f"{'Tool':<34}{'Calls':>7}{'Errors':>8}")
        yield from (f"{tool:<34}{row['calls']:>7}{row['errors']:>8}" for tool, row in report["tools"].items())
    if report["confused"]:
        yield from ("", "Most confused")
        yield from (f"  {row['count']} × {row['called']} in place of {row['expected']}" for row in report["confused"])


def _share(marks: Sequence[bool]) -> Json:
    return {"count": sum(marks), "of": len(marks), "rate": sum(marks) / len(marks) if marks else None}
