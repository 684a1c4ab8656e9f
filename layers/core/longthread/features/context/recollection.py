"""The third step of a context: what the latest turn's note is to say, with recall."""

import logging
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

from longthread.features.context import guesses, handover
from longthread.features.context import note as notes
from longthread.features.context.contract import RecallOptions
from longthread.features.context.explanation import Search
from longthread.features.context.layout import Layout
from longthread.features.context.note import Contents, Note
from longthread.features.context.reading import Reading
from longthread.features.context.recap_choice import Recap
from longthread.features.context.trace import Trace
from longthread.features.history.entry import Entry
from longthread.features.recall.card import Card
from longthread.features.recall.packing import Packed
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Found, Searcher, Wish
from longthread.features.redaction import secrets
from longthread.runtime import secret, telemetry, tokens
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.wire import Notice

_SMALLEST_RECALL_TOKENS, _GAP_TOKENS = 15, 15
# The recap may have one part in so many of the note's room.
_RECAP_PARTS, _RECAP_PARTS_BESIDE_A_TOPIC, _OLDER_RECAP_PARTS = 5, 10, 14
_HANDOVER_TURNS, _HANDOVER_TOKENS = 3, 800
_NOTHING = Packed([], "", 0)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recollection:
    """A new note, unless the turn keeps the one it has, and how the search went."""

    trace: Trace
    note: Note | None = None
    warnings: list[Notice] = field(default_factory=list)


class _Turn(NamedTuple):
    """The turn that a note is for. Without a user's message, it is the present moment."""

    entry: Entry | None
    earlier: list[Entry]
    sent_at: datetime
    now: datetime

    @classmethod
    def of(cls, reading: Reading, layout: Layout) -> "_Turn":
        entries, now = reading.conversation.entries, clock.now()
        if not layout.turn:
            return cls(None, entries, now, now)
        entry = layout.turn.shown[0].entry
        earlier = entries[: bisect_left(entries, entry.seq, key=lambda each: each.seq)]
        sent_at = entry.header.created_at
        return cls(entry, earlier, sent_at, sent_at if entry.seq > reading.snapshot.head else now)

    @property
    def previous_at(self) -> datetime | None:
        return self.earlier[-1].header.created_at if self.earlier else None


class Recollector:
    """Fills a note's room: with changes first, then the handover and the recap, then recall."""

    def __init__(self, redis: Redis, searcher: Callable[[], Searcher]) -> None:
        self._redis = redis
        self._searcher = searcher

    def recollect(self, reading: Reading, layout: Layout, start: guesses.HeadStart) -> Recollection:
        snapshot, recall = reading.snapshot, reading.options.recall_options
        if (changes := layout.changes) is None:
            return Recollection(Trace("pinned" if recall else "off"))
        turn = _Turn.of(reading, layout)
        query = _query(recall, turn.entry, turn.earlier, turn.sent_at.date()) if recall else None
        left = layout.note_room - notes.FRAMING_TOKENS - tokens.count(changes.text)
        is_gap_told = left >= _GAP_TOKENS and not layout.noted_step
        gap_hours = notes.gap_hours(turn.sent_at, turn.previous_at) if is_gap_told else 0
        left -= tokens.count(notes.gap_text(gap_hours))
        unfinished = self._handover(reading, layout, turn, left * 2 // 3 if recall else left)
        left -= tokens.count(handed := handover.text_of(unfinished))

        known = {*layout.items, *(line.item for line in changes.news.lines)}
        told = known | {entry.header.item for each in unfinished for entry in each.stop}
        # An excerpt has no metadata, so it cannot be shown to match.
        recent = [] if snapshot.audience.metadata or layout.noted_step else snapshot.recent
        recap = Recap(recent, reading.conversation.entries, turn.now, turn.previous_at)
        # A turn with a topic of its own is better served by recall, but the index may not yet hold
        # what was just said.
        has_topic = query is not None and bool(query.text) and not query.resumes
        parts = _RECAP_PARTS_BESIDE_A_TOPIC if has_topic else _RECAP_PARTS
        recap.take(left // parts if recall else left, told, only_just_now=has_topic)
        left -= (recap_tokens := tokens.count(recap_text := notes.recap_text(recap.excerpts)))

        has_room = left >= _SMALLEST_RECALL_TOKENS
        silence: Search = "off" if not recall else "not_needed" if has_room else "no_room"
        searched = Recollection(Trace(silence))
        if recall and query and has_room and any(generation for generation, _ in snapshot.progress):
            known |= {excerpt.item for excerpt in recap.excerpts if not excerpt.text.endswith("…")}
            known |= {item for each in unfinished for item in each.whole_items}
            held, is_known = _held_by(layout, known, layout.system.text + handed + recap_text)
            wish = Wish(left, is_known, held, recall.windows, bool(recall.query), recall.min_score)
            searched = _search(reading, start, self._searcher(), query, wish)
        found = searched.trace.found
        packed = found.packed if found else _NOTHING
        recalled = [hit.card for hit in packed.hits]
        if has_topic:
            spare = min(left - packed.tokens, left // _OLDER_RECAP_PARTS - recap_tokens)
            recap.take(spare, told | {card.item for card in recalled})

        day = turn.sent_at.date()
        contents = Contents(day, gap_hours, changes, recalled, recap.excerpts, unfinished)
        return replace(searched, note=Note.of(contents, turn.entry, _as_stored(found), snapshot))

    def _handover(
        self, reading: Reading, layout: Layout, turn: _Turn, room: int
    ) -> list[handover.Unfinished]:
        """A thread's first few turns are told of other threads' tasks. Where the last of those
        stopped may be a tool's output, so that is told only to a turn that takes the work up."""
        snapshot = reading.snapshot
        is_told = layout.noted_step or any(note.pin.handover for note in layout.notes.values())
        if is_told or not snapshot.last_said:
            return []
        turns_before = sum(entry.message.opens_turn for entry in turn.earlier)
        query = Query.of(turn.entry.words if turn.entry else "", turn.sent_at.date())
        # After the first turn, a word that leans back leans on this thread.
        resumes = query.needs_memory and query.resumes and not (turns_before and query.is_follow_up)
        # The tasks take a request of their own, which most resources need never make.
        may_have_tasks = turn.now - snapshot.tasked_at <= handover.RECENT
        if turns_before >= _HANDOVER_TURNS or not (resumes or may_have_tasks):
            return []
        handovers = handover.Handovers(self._redis, reading.address.place)
        found = handovers.find(snapshot.last_said, turn.now, snapshot.audience.metadata, resumes)
        is_small_talk = turn.entry and not query.needs_memory
        return handover.within(found[:1] if is_small_talk else found, min(room, _HANDOVER_TOKENS))


def _as_stored(found: Found | None) -> list[Card]:
    """The cards that recall quotes, as they were read."""
    points = set(found.packed.points) if found else set()
    cards = {card.point: card for card in (found.cards if found else ()) if card.point in points}
    return sorted(cards.values(), key=lambda card: card.chunk)


def _search(
    reading: Reading, start: guesses.HeadStart, searcher: Searcher, query: Query, wish: Wish
) -> Recollection:
    place = reading.address.place
    try:
        if start.probe and (start.query, start.hidden.agents) == (query, place.hidden.agents):
            probe = replace(start.probe.result(), place=place, filters=reading.filters)
        else:
            probe = guesses.probe(searcher, place, query, reading.filters)
    except Problem as problem:
        return _without_recall(problem)
    try:
        found = searcher.recall(probe, wish)
    except Problem as problem:
        # A failure of Redis must stay an error.
        if problem.fault is not Fault.EMBEDDER_MISMATCH:
            raise
        return _without_recall(problem)
    # Recall may have left a preamble out of the query.
    asked = found.ranking.matched.query if found.ranking and query.text else None
    trace = Trace("done" if asked else "not_needed", query=asked, found=found)
    return Recollection(trace, warnings=found.warnings)


def _without_recall(problem: Problem) -> Recollection:
    telemetry.count("RecallSkipped")
    secret.doubt()
    log.warning("Answering without recall: %s", problem.detail)
    warning = Notice.of(Caveat.RECALL_UNAVAILABLE, problem.detail)
    return Recollection(Trace("unavailable"), warnings=[warning])


def _query(recall: RecallOptions, turn: Entry | None, earlier: list[Entry], today: date) -> Query:
    words = secrets.masked(recall.query or "").strip() or (turn.words if turn else "")
    query = guesses.query_of(recall, words, turn, today)
    if not guesses.leans_back(recall, query):
        return query
    said = (entry.words for entry in reversed(earlier) if entry.message.role != "system")
    return query.borrowing(list(islice(filter(None, said), 2))[::-1])


def _held_by(layout: Layout, items: set[str], text: str) -> tuple[set[str], Callable[[Card], bool]]:
    """The messages that the prompt has whole, and a test of whether it has any card already.

    `items` and `text` are what it holds beside its messages.
    """
    whole = [shown for step in layout.steps for shown in step.shown if not shown.is_shortened]
    in_history = {
        shown.entry.header.item
        for shown in whole
        if shown.message is shown.entry.message or shown.message.text == shown.entry.message.text
    }
    said = {shown.message.words for shown in whole}
    noted = {item for note in layout.notes.values() for item in note.contents.items}

    def is_known(card: Card) -> bool:
        if card.kind == "skill":
            # `system` has only a skill's name and when to use it.
            return card.item in noted or card.text in text
        if card.item in items or card.item in in_history or card.text in said:
            return True
        if card.memory is None:
            return False
        sources = [source.item for source in card.memory.sources]
        return card.text in text or (bool(sources) and in_history.issuperset(sources))

    return in_history, is_known
