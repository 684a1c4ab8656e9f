"""How many messages the model takes at once."""

from collections.abc import Sequence

from longthread.features.history.entry import Entry
from longthread.features.observation import prompting
from longthread.formats.parts import Kind

MOST_MESSAGES = 400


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


def take(entries: Sequence[Entry], room: int, span: int | None, *, may_wait: bool) -> int:
    """How many leading entries to take. With `may_wait`, a call at the end waits for its result."""
    ends = boundaries(entries)
    if not may_wait and entries and len(entries) not in ends:
        ends.append(len(entries))
    spent = fitting = 0
    for entry in entries[:span]:
        if (spent := spent + prompting.cost(entry)) > room:
            break
        fitting += 1
    return max((end for end in ends if end <= fitting), default=ends[0] if ends else 0)
