"""All that a warm function guesses ahead, so that its requests go side by side.

No guess decides what a prompt holds. Each is checked against what Redis then says, and a wrong one
costs only the request that it was meant to save.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import NamedTuple

from longthread.features.context.contract import ContextOptions
from longthread.features.context.conversation import Conversation, input_entries, unstored_entry
from longthread.features.context.originals import unlisted
from longthread.features.context.pin import Pin, Reference, name_of
from longthread.features.context.snapshot import Seen, Snapshot
from longthread.features.history.draft import Envelope
from longthread.features.history.entry import Entry
from longthread.features.recall.filters import Filters
from longthread.features.recall.prober import Probe
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Searcher
from longthread.features.redaction import secrets
from longthread.features.redaction.redactors import Redactors
from longthread.runtime import deadline
from longthread.runtime.shelf import Shelf
from longthread.values import clock
from longthread.values.address import Address, Hidden, Place

# A prompt without recall is better than a late one.
_RECALL_SECONDS = 5
_READERS_BYTES, _PROMPTS_BYTES = 2_000_000, 16_000_000
_probing = ThreadPoolExecutor(2)


class _LastPrompt(NamedTuple):
    """What the next context of a thread will probably need again."""

    # Those that its pin refers to, beyond what every context reads.
    cards: Sequence[Reference]
    # Whether a new turn needs them too.
    outlast_turn: bool
    is_in_tool_loop: bool
    seen: Seen


_NONE = _LastPrompt((), False, False, Seen())


@dataclass(frozen=True)
class HeadStart:
    """The guesses for one request."""

    # The cards that its pin probably refers to.
    cards: Sequence[Reference]
    # The messages and memories that were read last time, and have probably not changed.
    seen: Seen
    # What Vector is being asked already, with which agents hidden, and its answer.
    asked: tuple[Query, frozenset[str]] | None = None
    answer: Future[Probe] | None = None

    def probe(self, searcher: Searcher, place: Place, query: Query, filters: Filters) -> Probe:
        """The answer that is on its way, if the guess was right."""
        if self.answer and self.asked == (query, place.hidden.agents):
            return replace(self.answer.result(), place=place, filters=filters)
        return _probe(searcher, place, query, filters)


class Guesses:
    """What a warm function has learnt from earlier contexts."""

    def __init__(self, searcher: Callable[[], Searcher], redactors: Redactors) -> None:
        self._searcher = searcher
        self._redactors = redactors
        self._hidden: Shelf[Hidden] = Shelf(_READERS_BYTES)
        self._prompts: Shelf[_LastPrompt] = Shelf(_PROMPTS_BYTES)

    def head_start(
        self, address: Address, options: ContextOptions, appended: Sequence[Envelope] = ()
    ) -> HeadStart:
        """Check the input, and ask Vector now if the request itself holds the query."""
        now = clock.now()
        incoming = input_entries(options, "plain", now)
        if appended and not incoming:
            incoming = [unstored_entry(f"messages[{len(appended) - 1}]", appended[-1], now)]
        last = incoming[-1] if incoming else None
        turn = last if last and last.message.opens_turn else None
        before = self._prompts.get((address.place.thread, name_of(address, options)), _NONE)
        is_step = last.message.is_tool_traffic if last else before.is_in_tool_loop
        start = HeadStart(before.cards if before.outlast_turn or is_step else (), before.seen)
        may_recall = options.recall_options and (turn or not last)
        # Nothing goes to the embedder until it is known what the agent redacts.
        if not (may_recall and (redactor := self._redactors.recent(address))):
            return start
        words = redactor.data(options.query or (turn.message.words if turn else ""))
        query = query_of(options, words, turn, (turn.header.created_at if turn else now).date())
        if leans_back(options, query):
            return start
        hidden = self._hidden.get((address.place.vault, address.agent), Hidden(threads=True))
        place, filters = replace(address.place, hidden=hidden), options.filters_in(address.thread)
        ask = partial(_probe, self._searcher(), place, query, filters)
        answer = _probing.submit(copy_context().run, ask)
        return replace(start, asked=(query, hidden.agents), answer=answer)

    def learn(self, snapshot: Snapshot, conversation: Conversation, pin: Pin) -> None:
        """From a prompt that has just been given this pin."""
        place, tail = snapshot.address.place, snapshot.tail.from_cut(pin.cut)
        self._hidden.put((place.vault, snapshot.address.agent), place.hidden)
        last = _LastPrompt(
            cards=unlisted(snapshot, pin.system, pin.notes),
            outlast_turn=conversation.keeps_notes or bool(unlisted(snapshot, pin.system, ())),
            is_in_tool_loop=conversation.is_in_tool_loop,
            seen=Seen(tail, snapshot.stock),
        )
        self._prompts.put((place.thread, snapshot.pin_name), last, tail.size + snapshot.stock.size)


def query_of(options: ContextOptions, words: str, turn: Entry | None, today: date) -> Query:
    """`words` are the caller's query or, without one, the turn's."""
    asker = turn.message.speaker if turn and turn.message.speaker != "user" else ""
    return Query.of_turn(secrets.masked(words), today, asker, is_asked=bool(options.query))


def leans_back(options: ContextOptions, query: Query) -> bool:
    """Whether the query is to borrow from the messages before the turn."""
    return bool(query.text) and query.is_follow_up and not options.query


def _probe(searcher: Searcher, place: Place, query: Query, filters: Filters) -> Probe:
    with deadline.within(_RECALL_SECONDS):
        return searcher.prober.probe(place, query, filters)
