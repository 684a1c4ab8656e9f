"""A thread's newest messages as they will be once the caller's input is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain, dropwhile, islice, takewhile

from longthread.features.context.contract import ContextOptions
from longthread.features.context.pin import NotePin, Pin, digest_of
from longthread.features.context.snapshot import Snapshot
from longthread.features.context.steps import is_in_tool_loop
from longthread.features.context.tail import REQUEST_MESSAGES
from longthread.features.history.draft import Envelope, read_within_limits
from longthread.features.history.entry import Entry, Header
from longthread.formats import editing
from longthread.formats.message import Shape
from longthread.values import clock


class Conversation:
    """The messages that a prompt may show, and how far their latest turn has come."""

    def __init__(self, snapshot: Snapshot, options: ContextOptions) -> None:
        budget = max(snapshot.budget, snapshot.pin.budget if snapshot.pin else 0)
        entries = _with_input(snapshot.tail.entries(budget), snapshot, options)
        self.is_in_tool_loop = is_in_tool_loop(entries)
        # The seqs of the running turn's request. Empty once the model has answered.
        self.request = _request(entries, snapshot, options, self.is_in_tool_loop)
        self.entries = entries = snapshot.tail.with_whole(entries, self.request)
        self.last_seq = entries[-1].seq if entries else 0
        turn = next((entry for entry in reversed(entries) if entry.message.opens_turn), None)
        self.turn_seq = turn.seq if turn else 0
        # The `name` that the latest turn came with.
        self.speaker = turn.message.speaker if turn and turn.message.speaker != "user" else None
        # The digest of the query that the caller gave, if any.
        self.query = digest_of(options.query) if options.query else ""
        signed = (entry.seq for entry in entries for part in entry.message.parts if part.signed)
        # Of the last message that has signed reasoning, or zero.
        self.signed_seq = max(signed, default=0)
        # An earlier note is part of the prefix that later reasoning was signed on.
        wanted = options.notes or ("keep" if self.signed_seq else "turn")
        self.keeps_notes = options.history and wanted == "keep"

    def is_signed_after(self, seq: int) -> bool:
        return self.signed_seq > seq

    def place(self, notes: Sequence[NotePin]) -> dict[int, NotePin]:
        """The notes whose turns or steps are here, by the seq of each one's."""
        turns = [entry for entry in self.entries if entry.message.opens_turn] if notes else []
        placed: dict[int, NotePin] = {}
        for note in notes:
            if not note.turn and note.after < self.last_seq:
                placed[note.after + 1] = note
            later = (turn for turn in turns if turn.seq > note.after)
            if found := next((turn for turn in later if turn_digest(turn) == note.turn), None):
                placed[found.seq] = note
        return placed

    def lasting_notes(self, pin: Pin) -> dict[int, NotePin]:
        """Those of the pin's notes that the prompt must show again, by the seq of each turn."""
        # Once the model has acted on a turn, its note must stand.
        is_acted_on = (
            self.is_in_tool_loop
            or self.is_signed_after(max(self.turn_seq, pin.reasoning_lost))
            or (self.keeps_notes and self.last_seq > self.turn_seq)
        )
        return {
            seq: note
            for seq, note in self.place(pin.notes).items()
            if (is_acted_on if seq >= self.turn_seq else self.keeps_notes)
            # A new query for the same step takes the place of the last.
            and (note.turn or seq < self.last_seq or self.query in ("", note.query))
        }


def turn_digest(turn: Entry) -> str:
    return digest_of(turn.message.words)


def input_entries(options: ContextOptions, shape: Shape, now: datetime) -> list[Entry]:
    """Text is made a user's message of this shape."""
    given = options.input
    if isinstance(given, str):
        given = [Envelope(message=editing.user_message(given, shape))] if given else []
    return [unstored_entry(f"input[{at}]", envelope, now) for at, envelope in enumerate(given)]


def unstored_entry(position: str, envelope: Envelope, now: datetime) -> Entry:
    """`position` names it in a refusal."""
    message, size = read_within_limits(position, envelope.message)
    header = Header("", 0, "", "", envelope.sent_at or now, 0, size)
    return Entry(header, envelope.id or "", message)


def _request(
    entries: Sequence[Entry], snapshot: Snapshot, options: ContextOptions, is_in_tool_loop: bool
) -> frozenset[int]:
    """The user's last message, and those that came with it, as a file may before its question."""
    spoken: Iterator[Entry] = (
        entry for entry in reversed(entries) if entry.message.role != "system"
    )
    if is_in_tool_loop:
        spoken = dropwhile(lambda entry: not entry.message.opens_turn, spoken)
    run = list(islice(takewhile(lambda entry: entry.message.opens_turn, spoken), REQUEST_MESSAGES))
    together = [entry.seq for entry in run if entry.header.created_at == run[0].header.created_at]
    if len(together) == REQUEST_MESSAGES or options.last_messages is not None:
        # So many at once are a log, and not one request.
        together = together[:1]
    elif not snapshot.is_budget_default:
        # What is stored can be cut without loss, which serves the caller better than a refusal.
        together = together[:1] + [seq for seq in together if seq > snapshot.head]
    return frozenset(together if options.history else ())


def _with_input(entries: list[Entry], snapshot: Snapshot, options: ContextOptions) -> list[Entry]:
    seq = snapshot.head
    if not options.input:
        return entries
    positions = {entry.id: at for at, entry in enumerate(entries)}
    shapes = (entry.message.shape for entry in reversed(entries) if entry.message.role != "system")
    # The input is on the clock of the last turn, here or else in another thread.
    asked_at = chain(
        (entry.header.created_at for entry in reversed(entries) if entry.message.opens_turn),
        (excerpt.created_at for excerpt in snapshot.recent if excerpt.role == "user"),
    )
    now = clock.now_for(next(asked_at, None))
    for entry in input_entries(options, next(shapes, "plain"), now):
        tokens = entry.message.count_tokens()
        if (at := positions.get(entry.id)) is not None:
            header = replace(entries[at].header, tokens=tokens, size=entry.header.size)
            entries[at] = replace(entry, header=header)
        elif entry.message.role != "system":
            seq += 1
            entries.append(replace(entry, header=replace(entry.header, seq=seq, tokens=tokens)))
    return entries
