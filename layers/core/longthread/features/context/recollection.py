"""The third step of a context: what the latest turn's note is to say, with recall."""

import logging
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice

from longthread.features.context import guesses
from longthread.features.context import note as notes
from longthread.features.context.contract import RecallOptions
from longthread.features.context.explanation import Trace
from longthread.features.context.layout import Layout
from longthread.features.context.note import Contents, Note
from longthread.features.context.reading import Reading
from longthread.features.context.recap_choice import Recap
from longthread.features.history.entry import Entry
from longthread.features.recall.card import Card
from longthread.features.recall.packing import Packed
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Searcher, Wish
from longthread.features.redaction import secrets
from longthread.runtime import secret, telemetry, tokens
from longthread.values import clock
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.wire import Notice

_SMALLEST_RECALL_TOKENS, _GAP_TOKENS = 15, 15
# The recap may have one part in so many of the note's room.
_RECAP_PARTS, _RECAP_PARTS_BESIDE_A_TOPIC, _OLDER_RECAP_PARTS = 5, 10, 14
_NOTHING = Packed([], "", 0)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recollection:
    """A new note, unless the turn keeps the one it has, and how the search went."""

    trace: Trace
    note: Note | None = None
    warnings: list[Notice] = field(default_factory=list)


def recollect(
    reading: Reading, layout: Layout, start: guesses.HeadStart, searcher: Callable[[], Searcher]
) -> Recollection:
    snapshot, recall = reading.snapshot, reading.options.recall_options
    if (changes := layout.changes) is None:
        return Recollection(Trace("pinned" if recall else "off"))
    entries, turn = (
        reading.conversation.entries,
        layout.turn.shown[0].entry if layout.turn else None,
    )
    earlier = entries[
        : bisect_left(entries, turn.seq, key=lambda entry: entry.seq) if turn else None
    ]
    previous = earlier[-1].header.created_at if earlier else None
    sent_at = turn.header.created_at if turn else clock.now()
    now = sent_at if turn and turn.seq > snapshot.head else clock.now()

    left = layout.note_room - notes.FRAMING_TOKENS - tokens.count(changes.text)
    gap_hours = notes.gap_hours(sent_at, previous) if left >= _GAP_TOKENS else 0
    left -= tokens.count(notes.gap_text(gap_hours))
    known = {*layout.items, *(line.item for line in changes.news.lines)}
    # An excerpt has no metadata, so it cannot be shown to match.
    recap = Recap([] if recall and recall.metadata else snapshot.recent, entries, now, previous)
    query = _query(recall, turn, earlier, sent_at.date()) if recall else None
    # A turn with a topic of its own is better served by recall, but the index may not yet hold
    # what was just said.
    has_topic = query is not None and bool(query.text) and not query.resumes
    parts = _RECAP_PARTS_BESIDE_A_TOPIC if has_topic else _RECAP_PARTS
    recap.take(left // parts if recall else left, known, only_just_now=has_topic)
    recap_text = notes.recap_text(recap.excerpts)
    left -= (recap_tokens := tokens.count(recap_text))

    has_room = left >= _SMALLEST_RECALL_TOKENS
    searched = Recollection(Trace("off" if not recall else "not_needed" if has_room else "no_room"))
    if recall and query and has_room and any(generation for generation, _ in snapshot.progress):
        whole = {excerpt.item for excerpt in recap.excerpts if not excerpt.text.endswith("…")}
        held, is_known = _held_by(layout, known | whole, layout.system.text + recap_text)
        wish = Wish(left, is_known, held, recall.windows, bool(recall.query), recall.min_score)
        searched = _search(reading, start, searcher(), query, wish)
    found = searched.trace.found
    packed = found.packed if found else _NOTHING
    recalled = [hit.card for hit in packed.hits]
    if has_topic:
        spare = min(left - packed.tokens, left // _OLDER_RECAP_PARTS - recap_tokens)
        recap.take(spare, known | {card.item for card in recalled})

    points = set(packed.points)
    stored = {card.point: card for card in (found.cards if found else ()) if card.point in points}
    contents = Contents(sent_at.date(), gap_hours, changes, recalled, recap.excerpts)
    note = Note.of(contents, turn, sorted(stored.values(), key=lambda card: card.chunk), snapshot)
    return Recollection(replace(searched.trace, excerpts=recap.excerpts), note, searched.warnings)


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
    trace = (
        Trace("done", query=query, found=found) if query.text else Trace("not_needed", found=found)
    )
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
