"""How many messages the model takes at once."""

from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.observation import prompting
from longthread.features.observation.model_work import ModelWork
from longthread.formats.parts import Kind

_MOST_MESSAGES, _LEAST_TOKENS = 400, 6_000


class Taken(NamedTuple):
    """The messages of one call, from the front of a range."""

    entries: list[Entry]
    # The last seq that they cover.
    end: int
    # Whether what remains is a tool call whose result has not come.
    waits: bool


def take(
    work: ModelWork, low: int, high: int, span: int | None = None, *, may_wait: bool = False
) -> Taken:
    """`span` limits their count. With `may_wait`, a call at the end waits for its result."""
    read = HistoryReader(work.redis).span(work.place, _MOST_MESSAGES, low=low, high=high)
    may_wait = may_wait and read.stopped_at is None
    wanted = max(work.settings.observation.observe_tokens * 3 // 2, _LEAST_TOKENS)
    count = _count(read.entries, min(wanted, work.room * 3 // 5), span, may_wait=may_wait)
    rest = read.entries[count:]
    end = rest[0].seq - 1 if rest else read.stopped_at or high
    return Taken(read.entries[:count], end, bool(rest) and may_wait and not boundaries(rest))


def boundaries(entries: Sequence[Entry]) -> list[int]:
    """Each count of leading entries that leaves no call waiting for its result."""
    found: list[int] = []
    waiting: set[str] = set()
    for count, entry in enumerate(entries, start=1):
        if entry.message.opens_turn and waiting:
            # The conversation has moved on without those results.
            waiting.clear()
            found.append(count - 1)
        waiting.update(part.call_id for part in entry.message.of_kind(Kind.CALL))
        waiting.difference_update(part.call_id for part in entry.message.of_kind(Kind.RESULT))
        if not waiting:
            found.append(count)
    return found


def _count(entries: Sequence[Entry], room: int, span: int | None, *, may_wait: bool) -> int:
    ends = boundaries(entries)
    if not may_wait and entries and len(entries) not in ends:
        ends.append(len(entries))
    totals = accumulate(map(prompting.cost, entries[:span]))
    fitting = len(list(takewhile(lambda total: total <= room, totals)))
    return max((end for end in ends if end <= fitting), default=ends[0] if ends else 0)
