"""What was repaired in a prompt, message by message, for its explanation."""

from collections.abc import Iterator

from longthread.features.context import prompt
from longthread.features.context.explanation import Repaired
from longthread.features.context.layout import Layout
from longthread.features.context.reading import Reading
from longthread.features.context.shown import Shown
from longthread.features.history.entry import Entry
from longthread.formats.parts import Kind
from longthread.formats.repair import Repair


def repairs_of(reading: Reading, layout: Layout) -> list[Repaired]:
    entries, format = reading.conversation.entries, reading.options.format
    made = [(each.entry, repair) for each in layout.shown for repair in _made_to(each)]
    made += [
        (each.entry, repair) for each, repair in prompt.repairs_in_sequence(layout.steps, format)
    ]
    sent = {each.entry.seq for each in layout.shown}
    for entry in entries:
        if entry.seq >= layout.pin.cut and entry.seq not in sent:
            made += [(entry, repair) for repair in _why_left_out(entry, layout)]
    distinct = {(entry.seq, repair): entry.id or None for entry, repair in made}
    return [
        Repaired(message=id, code=repair, detail=repair.detail)
        for (_, repair), id in sorted(distinct.items(), key=lambda pair: pair[0][0])
    ]


def _made_to(shown: Shown) -> Iterator[Repair]:
    yield from shown.repairs
    for kind in sorted(shown.lost, key=lambda lost: lost.value):
        yield Repair.REASONING if kind is Kind.REASONING else Repair.NOT_CONVERTED
    if shown.is_shortened:
        yield Repair.SHORTENED


def _why_left_out(entry: Entry, layout: Layout) -> Iterator[Repair]:
    """Nothing for a system message, or for what `drop_tools` hides: neither is a repair."""
    message = entry.message
    if entry.seq in layout.unpaired:
        yield Repair.UNPAIRED
    elif message.is_blank and message.role != "system":
        yield Repair.BLANK
    elif message.parts and len(message.of_kind(Kind.REASONING)) == len(message.parts):
        yield Repair.REASONING
