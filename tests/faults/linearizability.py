"""Whether a document's calls can be put in one order that agrees with their replies and times.

The search is Wing and Gong's: take next any call that began before the earliest remaining one
ended, and back up when a reply does not fit. States already tried are remembered.
"""

from collections.abc import Iterator, Sequence

from tests.faults.history import Call, Violation
from tests.faults.specification import EMPTY, SPECIFICATIONS, Specification


def check(history: Sequence[Call]) -> Iterator[Violation]:
    for specification in SPECIFICATIONS:
        calls = sorted(filter(specification.concerns, history), key=lambda call: call.started)
        yield from _search(calls, specification)


def _search(calls: Sequence[Call], specification: Specification) -> Iterator[Violation]:
    # A position is the calls taken, as bits, and the state that they leave.
    stack, tried, furthest = [(0, EMPTY)], set(), (0, EMPTY)
    while stack:
        taken, state = position = stack.pop()
        if taken.bit_count() == len(calls):
            return
        furthest = max(furthest, position, key=lambda reached: reached[0].bit_count())
        for at in reversed(_may_be_next(calls, taken)):
            states = specification.after(calls[at], state)
            following = {(taken | 1 << at, state) for state in states} - tried
            tried |= following
            stack += sorted(following)
    stuck = [f"{calls[at]} -> {calls[at].reply}" for at in _may_be_next(calls, furthest[0])]
    yield Violation("linearizable", f"nothing can follow {furthest[1]}: {'; '.join(stuck)}")


def _may_be_next(calls: Sequence[Call], taken: int) -> list[int]:
    found, first_end = [], float("inf")
    for at in range((~taken & (taken + 1)).bit_length() - 1, len(calls)):
        if calls[at].started > first_end:
            break
        if not taken >> at & 1:
            found.append(at)
            first_end = min(first_end, calls[at].ended)
    return found
