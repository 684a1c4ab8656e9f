"""Building a context: read, plan, recall, render, pin. Each step takes what the last one made."""

from collections.abc import Callable

from longthread.features.context import pinning, prompt
from longthread.features.context.contract import Context, ContextOptions, Tokens
from longthread.features.context.explanation import Explanation
from longthread.features.context.guesses import Guesses, HeadStart, LastPrompt
from longthread.features.context.holdings import explain
from longthread.features.context.layout import Layout, Planner
from longthread.features.context.reading import Reader, Reading, unlisted
from longthread.features.context.recollection import Recollector
from longthread.features.context.snapshot import Seen, Snapshots
from longthread.features.context.warnings import warnings_of
from longthread.features.history.reader import HistoryReader
from longthread.features.recall.searcher import Searcher
from longthread.features.redaction.redactors import Redactors
from longthread.formats import breakpoints
from longthread.runtime import telemetry
from longthread.storage.redis import Redis
from longthread.values import jsontext, markup
from longthread.values.address import Address
from longthread.values.wire import Notice


class ContextBuilder:
    """Makes the prompt for a thread's next model call."""

    def __init__(
        self,
        redis: Redis,
        history: HistoryReader,
        searcher: Callable[[], Searcher],
        redactors: Redactors,
    ) -> None:
        self._redis = redis
        self._reader = Reader(redis, Snapshots(redis, history), redactors)
        self._recollector = Recollector(redis, searcher)
        self.guesses = Guesses(searcher, redactors)

    def build(
        self, address: Address, options: ContextOptions, start: HeadStart | None = None
    ) -> Context:
        """A caller with other work to do first can take the head start before that."""
        start = start or self.guesses.head_start(address, options)
        reading = self._reader.read(address, options, start)
        layout = Planner(reading).plan()
        recollection = self._recollector.recollect(reading, layout, start)
        layout = layout.with_note(recollection.note, reading.conversation.query)
        explanation = (
            explain(self._redis, reading, layout, recollection) if options.explain else None
        )
        context = _render(reading, layout, recollection.warnings, explanation)
        if not options.preview:
            self._pin(reading, layout)
        return context

    def _pin(self, reading: Reading, layout: Layout) -> None:
        snapshot, conversation = reading.snapshot, reading.conversation
        pinning.store(self._redis, reading, pin := pinning.pin_of(reading, layout))
        telemetry.count("Cuts", layout.is_cut)
        last = LastPrompt(
            cards=unlisted(snapshot, pin.system, pin.notes),
            outlast_turn=conversation.keeps_notes or bool(unlisted(snapshot, pin.system, ())),
            is_in_tool_loop=conversation.is_in_tool_loop,
            seen=Seen(snapshot.tail.from_cut(pin.cut), snapshot.stock),
        )
        self.guesses.learn(reading.address, snapshot.pin_name, last)


def _render(
    reading: Reading, layout: Layout, warnings: list[Notice], explanation: Explanation | None
) -> Context:
    options, notes = reading.options, layout.latest_notes
    steps = layout.steps if options.history else []
    alternates = prompt.must_alternate(steps, options.format)
    messages = prompt.sent_messages(steps, layout.notes, options.format, alternates)
    stable = prompt.stable_count(messages, _first_unsettled(reading, layout), alternates)
    # A step's own note follows its results.
    last_note = layout.notes.get(reading.conversation.last_seq)
    is_step = bool(messages) and (
        messages[-1].message.role == "tool" or bool(last_note and last_note.follows_step)
    )
    system_tokens, note_tokens = layout.pin.system.tokens, sum(note.tokens for note in notes)
    history_tokens = layout.tokens - system_tokens - note_tokens if options.history else 0
    return Context.model_construct(
        system=jsontext.well_formed(layout.system.text),
        messages=[sent.raw for sent in messages],
        message_ids=[sent.id for sent in messages],
        stable=stable,
        breakpoints=breakpoints.of([sent.message for sent in messages], stable, is_step),
        cut=layout.is_cut,
        note=jsontext.well_formed(markup.lines(*(note.text for note in notes))),
        tokens=Tokens(
            total=system_tokens + history_tokens + note_tokens,
            system=system_tokens,
            history=history_tokens,
            note=note_tokens,
        ),
        sources=[
            source for note in notes for source in note.contents.sources(reading.address.resource)
        ],
        explanation=explanation,
        address=reading.snapshot.standing,
        warnings=[*warnings_of(reading, layout), *warnings],
        redacted=reading.redacted,
    )


def _first_unsettled(reading: Reading, layout: Layout) -> int:
    """The seq from which the next call's prompt may differ from this one."""
    conversation, turn_seq = reading.conversation, layout.turn_seq
    # That is the input, a call that awaits its result, and a turn whose note may yet come or go,
    # or whose tool calls will.
    unsettled = [reading.snapshot.head + 1, *(seq for seq in layout.unpaired if seq > turn_seq)]
    is_note_final = conversation.keeps_notes and layout.is_turn_answered
    if not is_note_final or (reading.options.drop_tools and conversation.is_in_tool_loop):
        unsettled.append(turn_seq)
    return min(unsettled)
