"""The third step of a context: what the latest turn's note is to say, with recall."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from longthread.features.context import guesses, handover
from longthread.features.context import note as notes
from longthread.features.context.contract import ContextOptions
from longthread.features.context.conversation import turn_digest
from longthread.features.context.explanation import Search
from longthread.features.context.layout import Layout
from longthread.features.context.note import Contents, Note
from longthread.features.context.reading import Reading
from longthread.features.context.recap import Recap
from longthread.features.context.snapshot import Snapshot
from longthread.features.history.entry import Entry
from longthread.features.recall import recalling
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query
from longthread.features.recall.recalling import Recalled, Wish
from longthread.features.recall.searcher import Searcher
from longthread.runtime import secret, telemetry, tokens
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.wire import Notice

_SMALLEST_RECALL_TOKENS, _GAP_TOKENS = 15, 15
# The recap may have one part in so many of the note's room.
_RECAP_PARTS, _RECAP_PARTS_BESIDE_A_TOPIC, _OLDER_RECAP_PARTS = 5, 10, 14
_HANDOVER_TURNS, _HANDOVER_TOKENS = 3, 800

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Noted:
    """The layout with its new note, if it was to get one, and how the search went."""

    layout: Layout
    search: Search
    recalled: Recalled | None = None
    warnings: Sequence[Notice] = ()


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


def add_note(
    redis: Redis,
    searcher: Callable[[], Searcher],
    reading: Reading,
    layout: Layout,
    start: guesses.HeadStart,
) -> Noted:
    """Fill the note's room: with changes first, then the handover and the recap, then recall."""
    snapshot, options, recall = reading.snapshot, reading.options, reading.options.recall_options
    if (changes := layout.changes) is None:
        return Noted(layout, "pinned" if recall else "off")
    turn = _Turn.of(reading, layout)
    query = _query(options, turn) if recall else None
    left = layout.note_room - notes.FRAMING_TOKENS - tokens.count(changes.text)
    is_gap_told = left >= _GAP_TOKENS and not layout.noted_step
    gap_hours = notes.gap_hours(turn.sent_at, turn.previous_at) if is_gap_told else 0
    left -= tokens.count(notes.gap_text(gap_hours))
    unfinished = _handover(redis, reading, layout, turn, left * 2 // 3 if recall else left)
    left -= tokens.count(handed := handover.text_of(unfinished))

    known = {*layout.items, *(line.item for line in changes.news.lines)}
    told = known | {entry.header.item for each in unfinished for entry in each.stop}
    # An excerpt has no metadata, so it cannot be shown to match.
    recent = [] if options.metadata or layout.noted_step else snapshot.recent
    recap = Recap(recent, reading.conversation.entries, turn.now, turn.previous_at)
    # A turn with a topic of its own is better served by recall, but the index may not yet hold
    # what was just said.
    has_topic = query is not None and bool(query.text) and not query.resumes
    parts = _RECAP_PARTS_BESIDE_A_TOPIC if has_topic else _RECAP_PARTS
    recap.take(left // parts if recall else left, told, only_just_now=has_topic)
    left -= (recap_tokens := tokens.count(recap_text := notes.recap_text(recap.excerpts)))

    has_room = left >= _SMALLEST_RECALL_TOKENS
    search: Search = "off" if not recall else "not_needed" if has_room else "no_room"
    recalled, warnings = None, list[Notice]()
    if recall and query and has_room and any(generation for generation, _ in snapshot.progress):
        known |= {excerpt.item for excerpt in recap.excerpts if not excerpt.text.endswith("…")}
        known |= {item for each in unfinished for item in each.whole_items}
        held, is_known = _held_by(layout, known, layout.system.text + handed + recap_text)
        wish = Wish(left, is_known, held, recall.windows, bool(options.query), recall.min_score)
        recalled, warnings = _recall(searcher(), snapshot, start, query, wish)
        search = "done" if recalled else "unavailable"
    cards = [hit.card for hit in recalled.packed.hits] if recalled else []
    if has_topic:
        spare = left - recalled.packed.tokens if recalled else left
        room = min(spare, left // _OLDER_RECAP_PARTS - recap_tokens)
        recap.take(room, told | {card.item for card in cards})

    contents = Contents(turn.sent_at.date(), gap_hours, changes, cards, recap.excerpts, unfinished)
    seq = layout.noted_step or layout.turn_seq
    words = turn_digest(turn.entry) if turn.entry and not layout.noted_step else ""
    note = Note.of(contents, snapshot, seq, words, reading.conversation.query)
    return Noted(replace(layout, notes={**layout.notes, seq: note}), search, recalled, warnings)


def _handover(
    redis: Redis, reading: Reading, layout: Layout, turn: _Turn, room: int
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
    handovers = handover.Handovers(redis, snapshot.address.place)
    found = handovers.find(snapshot.last_said, turn.now, reading.options.metadata, resumes)
    is_small_talk = turn.entry and not query.needs_memory
    return handover.within(found[:1] if is_small_talk else found, min(room, _HANDOVER_TOKENS))


def _recall(
    searcher: Searcher, snapshot: Snapshot, start: guesses.HeadStart, query: Query, wish: Wish
) -> tuple[Recalled | None, list[Notice]]:
    probe = None
    try:
        probe = start.probe(searcher, snapshot.address.place, query, snapshot.filters)
        recalled = recalling.recall(searcher, probe, wish)
    except Problem as problem:
        # Once Vector has answered, a failure is Redis's, and must stay an error.
        if probe and problem.fault is not Fault.EMBEDDER_MISMATCH:
            raise
        telemetry.count("RecallSkipped")
        secret.doubt()
        log.warning("Answering without recall: %s", problem.detail)
        return None, [Notice.of(Caveat.RECALL_UNAVAILABLE, problem.detail)]
    return recalled, recalled.warnings


def _query(options: ContextOptions, turn: _Turn) -> Query:
    words = options.query or (turn.entry.message.words if turn.entry else "")
    query = guesses.query_of(options, words, turn.entry, turn.sent_at.date())
    if not guesses.leans_back(options, query):
        return query
    said = (entry.words for entry in reversed(turn.earlier) if entry.message.role != "system")
    return query.borrowing(list(islice(filter(None, said), 2))[::-1])


def _held_by(layout: Layout, items: set[str], text: str) -> tuple[set[str], Callable[[Card], bool]]:
    """The messages that the prompt has whole, and a test of whether it has any card already.

    `items` and `text` are what it holds beside its messages.
    """
    whole = [shown for shown in layout.shown if not shown.is_shortened]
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
