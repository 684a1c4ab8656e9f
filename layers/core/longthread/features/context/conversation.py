"""A thread's newest messages as they will be once the caller's input is stored."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from longthread.features.context.contract import ContextOptions
from longthread.features.context.pin import NotePin, Pin, digest_of
from longthread.features.context.snapshot import Snapshot
from longthread.features.context.steps import is_in_tool_loop
from longthread.features.history.draft import Envelope, read_within_limits
from longthread.features.history.entry import Entry, Header
from longthread.formats import editing
from longthread.formats.message import Shape
from longthread.values import clock


class Conversation:
    """The messages that a prompt may show, and how far their latest turn has come."""

    def __init__(self, snapshot: Snapshot, options: ContextOptions) -> None:
        self.entries = entries = _with_input(snapshot, options)
        self.is_in_tool_loop = is_in_tool_loop(entries)
        self.last_seq = entries[-1].seq if entries else 0
        turns = (entry.seq for entry in reversed(entries) if entry.message.opens_turn)
        self.turn_seq = next(turns, 0)
        signed = (entry.seq for entry in entries for part in entry.message.parts if part.signed)
        # Of the last message that has signed reasoning, or zero.
        self.signed_seq = max(signed, default=0)
        # An earlier note is part of the prefix that later reasoning was signed on.
        wanted = options.notes or ("keep" if self.signed_seq else "turn")
        self.keeps_notes = options.history and wanted == "keep"

    def is_signed_after(self, seq: int) -> bool:
        return self.signed_seq > seq

    def place(self, notes: Sequence[NotePin]) -> dict[int, NotePin]:
        """The notes whose turns are here, by the seq of each turn."""
        turns = [entry for entry in self.entries if entry.message.opens_turn] if notes else []
        placed: dict[int, NotePin] = {}
        for note in notes:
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
            if (is_acted_on if seq == self.turn_seq else self.keeps_notes)
        }


def turn_digest(turn: Entry) -> str:
    return digest_of(turn.message.words)


def input_entries(options: ContextOptions, shape: Shape, now: datetime) -> list[Entry]:
    """Text is made a user's message of this shape."""
    given = options.input
    if isinstance(given, str):
        given = [Envelope(message=editing.user_message(given, shape))] if given else []
    return unstored_entries(given, "input", now)


def unstored_entries(envelopes: Sequence[Envelope], field: str, now: datetime) -> list[Entry]:
    entries = []
    for at, envelope in enumerate(envelopes):
        message, size = read_within_limits(f"{field}[{at}]", envelope.message)
        header = Header("", 0, "", "", envelope.sent_at or now, 0, size)
        entries.append(Entry(header, envelope.id or "", message))
    return entries


def _with_input(snapshot: Snapshot, options: ContextOptions) -> list[Entry]:
    entries, seq = list(snapshot.entries), snapshot.head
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
