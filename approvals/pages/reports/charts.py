"""The geometry of bar charts, in percent, so that a chart fills any width while its text keeps its size."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

GRID_LINES = 4
LABELS = 5
_FILL = 0.76


class Bar(NamedTuple):
    kind: str
    y: str
    height: str


class Column(NamedTuple):
    title: str
    x: str
    bars: list[Bar]


class Mark(NamedTuple):
    at: str
    text: str


class Chart(NamedTuple):
    columns: list[Column]
    width: str
    levels: list[Mark]
    labels: list[Mark]


class Stack(NamedTuple):
    label: str
    title: str
    counts: Mapping[str, int]
    """From the bottom up."""


def stacked(stacks: Sequence[Stack]) -> Chart:
    step = _round_step(max(sum(stack.counts.values()) for stack in stacks))
    top, slot = step * GRID_LINES, 1 / len(stacks)
    columns = []
    for number, stack in enumerate(stacks):
        bars, height = [], 0
        for kind, value in stack.counts.items():
            if value:
                height += value
                bars.append(Bar(kind, percent(1 - height / top), percent(value / top)))
        columns.append(Column(stack.title, percent((number + (1 - _FILL) / 2) * slot), bars))
    every = -(-len(stacks) // LABELS)
    labelled = range(every // 2, len(stacks), every)
    return Chart(
        columns,
        width=percent(slot * _FILL),
        levels=[Mark(percent(1 - level / top), f"{level:,}") for level in range(0, top + 1, step)],
        labels=[Mark(percent((number + 0.5) * slot), stacks[number].label) for number in labelled],
    )


def percent(share: float) -> str:
    """As text, which no locale gives a decimal comma."""
    return f"{share:.3%}"


def _round_step(highest: int) -> int:
    steps: Iterator[int] = (factor * 10**power for power in count() for factor in (1, 2, 3, 4, 5, 8))
    return next(step for step in steps if step * GRID_LINES >= highest)
