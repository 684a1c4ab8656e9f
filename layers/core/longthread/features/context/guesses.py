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

from longthread.features.context.contract import ContextOptions, RecallOptions
from longthread.features.context.conversation import input_entries, unstored_entries
from longthread.features.context.pin import Reference, name_of
from longthread.features.context.shelf import Shelf
from longthread.features.context.snapshot import Seen
from longthread.features.history.draft import Envelope
from longthread.features.history.entry import Entry
from longthread.features.recall.filters import Filters
from longthread.features.recall.prober import Probe
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Searcher
from longthread.features.redaction import secrets
from longthread.features.redaction.redactors import Redactors
from longthread.runtime import deadline
from longthread.values import clock
from longthread.values.address import Address, Hidden, Place

# A prompt without recall is better than a late one.
_RECALL_SECONDS = 5
_READERS_BYTES, _PROMPTS_BYTES = 2_000_000, 16_000_000
_probing = ThreadPoolExecutor(2)


class LastPrompt(NamedTuple):
    """What the next context of a thread will probably need again."""

    # Those that its pin refers to, beyond what every context reads.
    cards: Sequence[Reference]
    # Whether a new turn needs them too.
    outlast_turn: bool
    is_in_tool_loop: bool
    seen: Seen


_NONE = LastPrompt((), False, False, Seen())


@dataclass(frozen=True)
class HeadStart:
    """The guesses for one request."""

    # Who is probably hidden from the reader.
    hidden: Hidden
    # The cards that its pin probably refers to.
    cards: Sequence[Reference]
    # The messages and memories that were read last time, and have probably not changed.
    seen: Seen
    # What Vector is being asked already, and its answer.
    query: Query | None = None
    probe: Future[Probe] | None = None


class Guesses:
    """What a warm function has learnt from earlier contexts."""

    def __init__(self, searcher: Callable[[], Searcher], redactors: Redactors) -> None:
        self._searcher = searcher
        self._redactors = redactors
        self._hidden: Shelf[Hidden] = Shelf(_READERS_BYTES)
        self._prompts: Shelf[LastPrompt] = Shelf(_PROMPTS_BYTES)

    def head_start(
        self, address: Address, options: ContextOptions, appended: Sequence[Envelope] = ()
    ) -> HeadStart:
        """Check the input, and ask Vector now if the request itself holds the query."""
        now = clock.now()
        incoming = input_entries(options, "plain", now)
        last = (incoming or unstored_entries(appended[-1:], "messages", now))[-1:]
        turn = last[0] if last and last[0].message.opens_turn else None
        before = self._prompts.get((address.place.thread, name_of(address, options)), _NONE)
        is_step = last[0].message.is_tool_traffic if last else before.is_in_tool_loop
        start = HeadStart(
            self._hidden.get((address.place.vault, address.agent), Hidden(threads=True)),
            before.cards if before.outlast_turn or is_step else (),
            before.seen,
        )
        recall = options.recall_options
        # Nothing goes to the embedder until it is known what the agent redacts.
        if not (recall and (turn or not last) and (redactor := self._redactors.recent(address))):
            return start
        words = secrets.masked(redactor.data(recall.query or (turn.message.words if turn else "")))
        query = query_of(recall, words, turn, (turn.header.created_at if turn else now).date())
        if leans_back(recall, query):
            return start
        place, filters = replace(address.place, hidden=start.hidden), filters_of(address, options)
        ask = partial(probe, self._searcher(), place, query, filters)
        return replace(start, query=query, probe=_probing.submit(copy_context().run, ask))

    def learn(self, address: Address, pin_name: str, prompt: LastPrompt) -> None:
        """`address` says who was hidden from the reader."""
        self._hidden.put((address.place.vault, address.agent), address.place.hidden)
        size = prompt.seen.tail.size + prompt.seen.stock.size
        self._prompts.put((address.place.thread, pin_name), prompt, size)


def query_of(recall: RecallOptions, words: str, turn: Entry | None, today: date) -> Query:
    """`words` are the caller's query or, without one, the turn's."""
    speaker = turn.message.speaker if turn else "user"
    is_asked = bool(recall.query and recall.query.strip())
    return Query.of_turn(words, today, "" if speaker == "user" else speaker, is_asked=is_asked)


def leans_back(recall: RecallOptions, query: Query) -> bool:
    """Whether the query is to borrow from the messages before the turn."""
    return bool(query.text) and query.is_follow_up and not (recall.query or "").strip()


def probe(searcher: Searcher, place: Place, query: Query, filters: Filters) -> Probe:
    with deadline.within(_RECALL_SECONDS):
        return searcher.probe(place, query, filters)


def filters_of(address: Address, options: ContextOptions) -> Filters:
    """What Vector is asked for."""
    return Filters(
        thread=address.thread if options.scope == "thread" else None,
        metadata=options.recall_options.metadata if options.recall_options else None,
    )
