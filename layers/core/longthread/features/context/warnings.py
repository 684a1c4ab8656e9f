"""What a context tells its caller of the ways in which the prompt falls short of the log."""

from collections.abc import Iterator

from longthread.features.context.contract import ContextOptions
from longthread.features.context.layout import Layout
from longthread.features.context.reading import Reading
from longthread.features.context.shown import Shown
from longthread.features.history.entry import Entry
from longthread.features.recall import rendering
from longthread.features.working_memory.document import scope_warnings
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from longthread.formats.repair import Repair
from longthread.values import jsontext
from longthread.values.errors import Caveat
from longthread.values.wire import Notice

_MESSAGES_NAMED = 20


def warnings_of(reading: Reading, layout: Layout) -> Iterator[Notice]:
    snapshot, options, pin = reading.snapshot, reading.options, layout.pin
    states = zip(snapshot.resources, snapshot.progress, strict=True)
    yield from rendering.unknown_shared(
        name for name, (generation, _) in states if name and not generation
    )
    scope = "thread" if options.scope == "thread" else snapshot.settings.working_memory.scope
    yield from scope_warnings(snapshot.documents, scope)
    if pin.system.document_share is not None:
        yield Notice.of(Caveat.WORKING_MEMORY_SHORTENED)
    if not options.history:
        return
    if pin.system.observed < min(pin.cut - 1, snapshot.head):
        yield Notice.of(Caveat.OBSERVER_BEHIND)
    if (total := layout.tokens) > snapshot.budget:
        detail = (
            f"The running turn is whole, so the prompt has {total} tokens, not {snapshot.budget}."
        )
        yield Notice.of(Caveat.OVER_BUDGET, detail)
    if shortened := [each.entry for each in layout.shown if each.is_shortened]:
        yield Notice.of(Caveat.MESSAGE_SHORTENED, f"Shortened to fit: {_named(shortened)}.")
    yield from _omissions(layout, reading.conversation.entries, options)
    yield from _losses_in_conversion([each for each in layout.shown if each.lost])


def _omissions(layout: Layout, entries: list[Entry], options: ContextOptions) -> Iterator[Notice]:
    pin = layout.pin
    spoken = [entry for entry in entries if entry.seq >= pin.cut and entry.message.role != "system"]
    whole = {each.entry.seq for each in layout.shown}
    whole -= {each.entry.seq for each in layout.shown if Repair.UNPAIRED in each.repairs}
    broken = set(layout.unpaired) - whole
    if unpaired := [entry for entry in spoken if entry.seq in broken]:
        detail = f"A tool call or result lacks its other half in: {_named(unpaired)}."
        yield Notice.of(Caveat.MESSAGE_OMITTED, detail)
    given = [] if isinstance(options.input, str) else options.input
    if any(Message.read(envelope.message).role == "system" for envelope in given):
        yield Notice.of(Caveat.MESSAGE_OMITTED, "System messages in `input` are left out.")
    lost = (entry for entry in spoken if entry.seq <= pin.reasoning_lost)
    if any(part.signed for entry in lost for part in entry.message.parts):
        detail = "Signed reasoning is left out, because what came before it has changed."
        yield Notice.of(Caveat.REASONING_DROPPED, detail)


def _losses_in_conversion(shown: list[Shown]) -> Iterator[Notice]:
    for caveat, what, kinds in (
        (Caveat.REASONING_DROPPED, "another provider's reasoning", {Kind.REASONING}),
        (Caveat.NOT_CONVERTED, "an attachment or block", set(Kind) - {Kind.REASONING}),
    ):
        if losing := [each.entry for each in shown if not kinds.isdisjoint(each.lost)]:
            yield Notice.of(caveat, f"The format has no place for {what} in: {_named(losing)}.")


def _named(entries: list[Entry]) -> str:
    return jsontext.dump([entry.id or "input" for entry in entries[:_MESSAGES_NAMED]])
