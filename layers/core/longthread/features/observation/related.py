"""Which of a resource's memories the background model is shown beside what it works on."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, zip_longest
from typing import TypeVar

from longthread.features.memories.line import Line
from longthread.features.memories.record import Record
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork
from longthread.features.recall.card import split_point
from longthread.features.recall.filters import Filters
from longthread.features.recall.index import SearchIndex
from longthread.language.stems import stems
from longthread.values.errors import Problem

# A number, a date and a priority.
LINE_TOKENS = 10
# Retired memories stay in the index, so ask for more than will be shown.
_CANDIDATES_EACH, _RELATED_EACH = 30, 3
_MOST_QUERIES = 100

Memory = TypeVar("Memory", Line, Record)

log = logging.getLogger(__name__)


def find(
    work: ModelWork,
    index: Callable[[], SearchIndex],
    audience: Audience,
    texts: Sequence[str],
    besides: Collection[str],
    room: int,
    *,
    with_outsiders: bool = False,
) -> list[Record]:
    """Those most like the texts, the best first, within `room` tokens.

    Only the index has other threads' memories from tools and files. `with_outsiders` asks it
    however few the others are.
    """
    transaction = work.transaction()
    lines = [line for line in work.resource_lines if line.item not in besides]
    lines = [line for line in lines if not (line.kind == "profile" and line.vouched_by)]
    # If they fit, all are shown: "it is off" resembles nothing, and a model can still place it.
    are_few = fitting(lines, room) == lines
    few = audience.admit(transaction.load(line.item for line in lines if are_few))
    if are_few and not with_outsiders:
        return few
    # The lines also have what is too new to be in the index.
    by_words = _sharing_words(texts, lines)
    by_meaning = _nearest(work, index, texts[:_MOST_QUERIES])
    candidates = [_in_turn(both) for both in zip_longest(by_words, by_meaning, fillvalue=())]
    records = transaction.load(item for item in chain(*candidates) if item not in besides)
    seen = {record.item: record for record in audience.admit(records)}
    each = [[item for item in items if item in seen][:_RELATED_EACH] for items in candidates]
    nearest = [seen[item] for item in _in_turn(each)]
    return fitting([*few, *(record for record in nearest if record not in few)], room)


def _nearest(
    work: ModelWork, index: Callable[[], SearchIndex], texts: Sequence[str]
) -> list[list[str]]:
    filters = Filters(kinds=("observation", "reflection", "fact"))
    try:
        nearest = index().nearest(work.place, texts, filters, _CANDIDATES_EACH)
    except Problem as problem:
        # Observations take the place of what prompts cut, so they do not wait for the index.
        if not work.place.thread:
            raise
        log.warning("Observing with the memories that share words only: %s", problem.detail)
        return []
    return [[split_point(point)[0] for point in points] for points in nearest]


def fitting(memories: Sequence[Memory], room: float) -> list[Memory]:
    """As many from the front as fit."""
    for count, memory in enumerate(memories):
        line = memory if isinstance(memory, Line) else memory.line
        if (room := room - line.tokens - LINE_TOKENS) < 0:
            return list(memories[:count])
    return list(memories)


def _sharing_words(texts: Sequence[str], lines: Sequence[Line]) -> list[list[str]]:
    """For each text, the items of the lines that share the rarest of its terms."""
    holders: dict[str, list[str]] = {}
    for line in lines:
        for term in set(stems(line.text)):
            holders.setdefault(term, []).append(line.item)
    found = []
    for text in texts:
        scores: dict[str, float] = defaultdict(float)
        for term in sorted(holders.keys() & stems(text)):
            for item in holders[term]:
                scores[item] += math.log(len(lines) / len(holders[term]))
        found.append(sorted(scores, key=lambda item: -scores[item])[:_RELATED_EACH])
    return found


def _in_turn(lists: Iterable[Sequence[str]]) -> list[str]:
    """The first of every list before the second of any."""
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*lists)))))
