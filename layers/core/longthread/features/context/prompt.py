"""The fourth step of a context: the reply, and how much of it the next call will repeat."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from longthread.features.context.contract import Context, Tokens
from longthread.features.context.explanation import Explanation
from longthread.features.context.layout import Layout
from longthread.features.context.note import Note
from longthread.features.context.noting import Noted
from longthread.features.context.reading import Reading
from longthread.features.context.shown import Shown
from longthread.features.context.steps import Step
from longthread.features.context.warnings import warnings_of
from longthread.formats import breakpoints, editing, placeholders
from longthread.formats.message import Format, Message
from longthread.formats.parts import Kind
from longthread.formats.repair import Repair
from longthread.values import jsontext, markup


@dataclass(slots=True)
class Sent:
    message: Message
    id: str | None
    # The latest seq that its step draws on.
    seq: int

    @property
    def raw(self) -> jsontext.JsonObject:
        """A provider refuses a whole prompt for half an emoji, as in text that was cut short."""
        raw = self.message.raw
        if self.message.is_simple and len(raw) == 2 and self.message.parts[0].text.isascii():
            return raw
        sendable: jsontext.JsonObject = jsontext.with_strings(raw, jsontext.well_formed)
        return sendable


def render(reading: Reading, noted: Noted, explanation: Explanation | None) -> Context:
    layout, options, notes = noted.layout, reading.options, noted.layout.latest_notes
    steps = layout.steps if options.history else []
    alternates = _must_alternate(steps, options.format)
    messages = _sent_messages(steps, layout.notes, options.format, alternates)
    stable = _stable_count(messages, _first_unsettled(reading, layout), alternates)
    # A step's own note follows its results.
    last_note = layout.notes.get(reading.conversation.last_seq)
    is_step = bool(messages) and (
        messages[-1].message.role == "tool" or bool(last_note and last_note.follows_step)
    )
    system_tokens, note_tokens = layout.pin.system.tokens, sum(note.tokens for note in notes)
    history_tokens = layout.tokens - system_tokens - note_tokens if options.history else 0
    resource = reading.snapshot.address.resource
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
        sources=[source for note in notes for source in note.contents.sources(resource)],
        explanation=explanation,
        address=reading.snapshot.standing,
        warnings=[*warnings_of(reading, layout), *noted.warnings],
        redacted=reading.redacted,
    )


def repairs_in_sequence(steps: list[Step], format: Format | None) -> Iterator[tuple[Shown, Repair]]:
    """Those that a message gets for what comes before it."""
    return ((shown, repair) for _, shown, _, made in _in_sequence(steps, format) for repair in made)


def _sent_messages(
    steps: list[Step], notes: Mapping[int, Note], format: Format | None, alternates: bool
) -> list[Sent]:
    sent: list[Sent] = []
    after_steps = sorted(seq for seq, note in notes.items() if note.follows_step)
    for seq, shown, message, _ in _in_sequence(steps, format):
        while after_steps and sent and after_steps[0] <= sent[-1].seq < seq:
            sent += _after_step(notes[after_steps.pop(0)], sent[-1])
        if (note := notes.get(shown.entry.header.seq)) and note.text and note.pin.turn:
            message = editing.with_note(message, note.text)
        sent.append(Sent(message, None if shown.is_added else shown.entry.id or None, seq))
    for seq in after_steps if sent else ():
        sent += _after_step(notes[seq], sent[-1])
    may_join = alternates or "tool" in {outgoing.message.role for outgoing in sent}
    return _joined(sent, alternates) if may_join else sent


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


def _stable_count(messages: list[Sent], unsettled_from: int, alternates: bool) -> int:
    count = next(
        (at for at, outgoing in enumerate(messages) if outgoing.seq >= unsettled_from),
        len(messages),
    )
    # The next message may have to be joined to the last.
    return count - 1 if alternates and 0 < count == len(messages) else count


def _must_alternate(steps: list[Step], format: Format | None) -> bool:
    if format:
        return format == "converse"
    return "converse" in {shown.message.shape for step in steps for shown in step.shown}


def _after_step(note: Note, last: Sent) -> list[Sent]:
    """A tool step's note is a message of its own, so that all before it stays as it was."""
    added = [editing.user_message(note.text, last.message.shape)]
    if last.message.shape == "converse" and last.message.role == "tool":
        # Converse would join the note to the results, which some models refuse.
        added.insert(0, {"role": "assistant", "content": [{"text": placeholders.AFTER_RESULTS}]})
    return [Sent(Message.read(raw), None, last.seq) for raw in added]


def _in_sequence(
    steps: list[Step], asked: Format | None
) -> Iterator[tuple[int, Shown, Message, list[Repair]]]:
    """Each message to send, with the latest seq that its step draws on."""
    sequence = None
    for step in steps:
        first = step.shown[0]
        if len(step.shown) == 1 and first.message.is_simple:
            yield step.seq, first, first.converted[0], []
            continue
        from longthread.formats.conversion.sequence import Sequence, in_order

        sequence, last_seq = sequence or Sequence(asked), step.last_seq
        messages = [(message, shown) for shown in step.shown for message in shown.converted]
        # With no format asked for, a step that mixes shapes has no rules to go by.
        formats = {shown.format for shown in step.shown if not shown.message.is_simple or asked}
        format = formats.pop() if len(formats) == 1 else None
        for message, shown in in_order(messages, format) if format and messages[1:] else messages:
            if format:
                yield last_seq, shown, *sequence.repaired(message, format, is_own=shown.is_own)
            else:
                yield last_seq, shown, message, []


def _joined(sent: list[Sent], alternates: bool) -> list[Sent]:
    runs: list[list[Sent]] = []
    for outgoing in sent:
        if not (runs and _must_join(runs[-1][-1].message, outgoing.message, alternates)):
            runs.append([])
        runs[-1].append(outgoing)
    return [_as_one(run) for run in runs]


def _must_join(previous: Message, message: Message, alternates: bool) -> bool:
    if previous.raw.get("role") != message.raw.get("role") or not _has_blocks(previous, message):
        return False
    return alternates or (previous.role == message.role == "tool" and message.raw["role"] == "user")


def _has_blocks(*messages: Message) -> bool:
    return all(
        message.shape in ("plain", "converse")
        and all(part.path[:1] == ("content",) for part in message.parts)
        for message in messages
    )


def _as_one(run: list[Sent]) -> Sent:
    first = run[0].message
    if len(run) == 1 and first.role != "tool":
        return run[0]
    is_result = [part.kind is Kind.RESULT for part in first.parts]
    misplaced = first.raw.get("role") == "user" and is_result != sorted(is_result, reverse=True)
    if len(run) == 1 and not misplaced:
        return run[0]
    joined = editing.joined([sent.message for sent in run])
    return Sent(joined, run[0].id, max(sent.seq for sent in run))
