"""Which steps are in the prompt, and where a cut falls."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from longthread.features.context.shown import Shown
from longthread.features.context.steps import Step
from longthread.features.context.tail import message_cap


@dataclass(frozen=True)
class Load:
    """What some steps take, or how much they may."""

    tokens: float = 0
    messages: float = 0
    size: float = 0
    # The stored tokens that must be read for them, which are more if they are shown in part.
    read: float = 0

    def __add__(self, other: "Load") -> "Load":
        return Load(*map(operator.add, vars(self).values(), vars(other).values()))

    def fits(self, room: "Load") -> bool:
        return all(map(operator.le, vars(self).values(), vars(room).values()))


def load_of(steps: Sequence[Step], head: int, budget: int) -> Load:
    """Messages past `head` are the caller's input, which `last_messages` does not count."""
    return _load_of([shown for step in steps for shown in step.shown], head, budget)


def _load_of(each: Sequence[Shown], head: int, budget: int) -> Load:
    count = stored = size = read = 0
    cap = message_cap(budget)
    for shown in each:
        header = shown.entry.header
        count += shown.tokens
        size += shown.size
        if header.seq <= head and not shown.is_added:
            stored += 1
            read += header.tokens if header.tokens < cap else cap
    return Load(count, stored, size, read)


def window(steps: Sequence[Step], cut: int) -> list[Step]:
    """The steps from seq `cut` on. A cut inside a turn keeps the request that opened it."""
    kept = [step for step in steps if step.seq >= cut]
    if not kept or kept[0].opens_turn:
        return kept
    openers = [step for step in steps if step.seq < cut and step.opens_turn]
    return [openers[-1], *kept] if openers else [_opened(kept[0]), *kept[1:]]


def cut_point(
    steps: Sequence[Step], earliest: int, target: Load, head: int, budget: int
) -> int | None:
    """The seq to start from so that the window fits the target, or None if none does."""
    fitting: list[tuple[Step, Load]] = []
    openers, rest = _openers(steps), Load()
    for step, opener in zip(reversed(steps), reversed(openers), strict=True):
        rest += _load_of(step.shown, head, budget)
        if step.seq < earliest or not rest.fits(target):
            break
        before = opener.shown if opener else step.opening
        load = rest if step.opens_turn else rest + _load_of(before, head, budget)
        if load.fits(target):
            fitting.append((step, load))
    if not fitting:
        return None
    most = fitting[-1][0]
    whole_turns = [(step, load) for step, load in fitting if step.opens_turn]
    if not whole_turns:
        return most.seq
    # A cut between turns is cleaner, unless it would throw away a long tool loop's conclusions.
    step, load = whole_turns[-1]
    loop = [
        each
        for each in steps
        if most.seq <= each.seq < step.seq and each.shown[0].message.is_tool_traffic
    ]
    return most.seq if loop and load.tokens < target.tokens / 2 else step.seq


def _opened(first: Step) -> Step:
    return Step([*first.opening, *first.shown]) if first.opening else first


def _openers(steps: Sequence[Step]) -> list[Step | None]:
    """For each step, the one that opened its turn."""
    openers: list[Step | None] = []
    for step in steps:
        openers.append(step if step.opens_turn else openers[-1] if openers else None)
    return openers
