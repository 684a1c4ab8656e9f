"""The second step of a context: hold the pinned front if it still serves, else cut anew.

Four things must hold, and the earlier ones win:

1. Nothing that was deleted is shown, and the budget is not exceeded.
2. Signed reasoning is sent only after the very prefix that it was signed on, since the provider
   refuses the request otherwise. Once anything before it changes, it is left out for good.
3. The front (`system`, and where history starts) changes only at a cut, since each change
   discards the provider's prompt cache.
4. Within a tool loop the turn's note stays as it is, for the same reason.
"""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property

from longthread.features.context import note as notes
from longthread.features.context import system as systems
from longthread.features.context.changes import Changes
from longthread.features.context.memory_lines import Memories
from longthread.features.context.note import Note
from longthread.features.context.pin import PINNED_SECONDS, Pin
from longthread.features.context.reading import Held, Reading
from longthread.features.context.steps import Step, Steps, arrange
from longthread.features.context.system import System
from longthread.features.context.window import Load, cut_point, load_of, squeezed, window
from longthread.features.history.entry import Entry
from longthread.formats.parts import Kind, Part
from longthread.runtime import tokens
from longthread.values import clock, limits

# Each cut discards the provider's prompt cache, so cut in large steps.
_KEPT_AT_A_CUT = 0.75


@dataclass(frozen=True)
class Layout:
    """What a prompt holds: `system`, the steps of history, and their notes."""

    pin: Pin
    system: System
    steps: list[Step]
    # The seqs of messages whose call or result lacks its other half.
    unpaired: list[int]
    # By the seq of each one's turn.
    notes: dict[int, Note] = field(default_factory=dict)
    # What a new note must tell. None if the latest turn is to get no new note.
    changes: Changes | None = None
    # The tokens that a new note may take.
    note_room: int = 0
    is_cut: bool = False

    def with_note(self, note: Note | None) -> "Layout":
        return replace(self, notes={**self.notes, self.turn_seq: note}) if note else self

    @cached_property
    def turn(self) -> Step | None:
        return next((step for step in reversed(self.steps) if step.opens_turn), None)

    @property
    def turn_seq(self) -> int:
        return self.turn.seq if self.turn else 0

    @property
    def is_turn_answered(self) -> bool:
        """Whether the model has replied to the latest turn's note, or signed its lack of one."""
        later = (step for step in self.steps if self.turn and step.seq > self.turn.seq)
        replies = [shown.message for step in later for shown in step.shown]
        is_signed = any(part.signed for message in replies for part in message.parts)
        return is_signed or (bool(replies) and self.turn_seq in self.notes)

    @property
    def items(self) -> list[str]:
        """The memories and messages that `system` and the notes quote."""
        noted = (item for note in self.notes.values() for item in note.contents.items)
        return [*self.system.items, *noted]

    @cached_property
    def tokens(self) -> int:
        history = sum([shown.tokens for step in self.steps for shown in step.shown])
        return self.pin.system.tokens + history + sum(note.tokens for note in self.notes.values())


class Planner:
    """Lays one prompt out from its reading, and makes no request."""

    def __init__(self, reading: Reading) -> None:
        self._snapshot = reading.snapshot
        self._conversation = reading.conversation
        self._options = reading.options
        self._held = reading.held
        self._note_cap = notes.cap(reading.snapshot, reading.options)
        # The note's share is set aside before the note is written, so that a long note can
        # never be what forces a cut.
        self._reserve = min(self._note_cap, reading.snapshot.budget // 4)

    def plan(self) -> Layout:
        pin, held = self._snapshot.pin, self._held
        kept = self._hold(pin, held) if pin and held and self._is_current(pin) else None
        layout = kept or self._cut(pin)
        return replace(layout, note_room=min(self._note_cap, self._snapshot.budget - layout.tokens))

    def _is_current(self, pin: Pin) -> bool:
        """Whether the pinned front is still true of the thread. `_hold` sees whether it fits."""
        snapshot, conversation = self._snapshot, self._conversation
        # Until the model has answered there is no cache to keep, so the newest memories win.
        has_begun = bool(snapshot.entries) or conversation.last_seq > conversation.turn_seq
        # Messages left the prompt before they were observed, and their observations now exist.
        observer_caught_up = pin.system.observed < pin.cut - 1 <= snapshot.observed
        return (
            has_begun
            and not observer_caught_up
            # Those sizes suited one turn. The next must not inherit them.
            and not pin.squeezed
            # History was read from the pinned cut, with nothing missing.
            and pin.cut == snapshot.read_from >= snapshot.complete_from
            # No earlier message has been edited or removed.
            and pin.head_at_edit == snapshot.head_at_edit
        )

    def _hold(self, pin: Pin, held: Held) -> Layout | None:
        """The pinned front with the history that has grown since, or None if it needs a cut."""
        conversation, lost = self._conversation, pin.reasoning_lost
        # Dropping a note changes the prefix of all the reasoning that came after it.
        for seq, note in conversation.place(pin.notes).items():
            is_dropped = note.tokens and seq not in held.notes and seq != conversation.turn_seq
            if is_dropped and conversation.is_signed_after(seq):
                lost = max(lost, conversation.turn_seq)
        # Without recall an empty note is not pinned, which spares a request on every turn.
        had_empty_note = conversation.is_in_tool_loop and not self._options.recall_options
        changes = None
        if conversation.turn_seq not in held.notes and not had_empty_note and self._may_note(lost):
            kept = [note.pin for note in held.notes.values()]
            changes = Changes.since(held.system, pin.cut, self._snapshot, kept)
            # Changes are never shortened. Past two thirds of the note, a cut serves better.
            most = self._reserve * 2 // 3 - notes.FRAMING_TOKENS
            if changes.text and tokens.count(changes.text) > most:
                return None

        arranged = self._arrange(pin.budget, lost)
        steps = window(arranged.steps, pin.cut)
        taken = pin.system.tokens + sum(note.tokens for note in held.notes.values())
        room = self._room(taken + (self._reserve if changes else 0))
        if not self._load(steps).fits(room) or _has_late_result(pin, arranged.unpaired):
            return None
        update = {
            "generation": self._snapshot.thread_generation,
            "reasoning_lost": lost,
            "unpaired": self._unpaired(arranged, pin.cut),
        }
        pin = pin.model_copy(update=update)
        return Layout(pin, held.system, steps, arranged.unpaired, held.notes, changes)

    def _cut(self, old: Pin | None) -> Layout:
        """Lay the prompt out afresh. It counts as a cut only if the front comes out different."""
        conversation = self._conversation
        lost = old.reasoning_lost if old else self._lost_with_nothing_pinned()
        lost = max(lost, self._snapshot.head_at_edit)
        # A new front most often costs the reasoning its prefix, so no room is kept for that.
        has_reasoning = conversation.is_signed_after(lost)
        layout = self._fit(conversation.last_seq if has_reasoning else lost)
        if old:
            had_notes = any(note.tokens for note in conversation.place(old.notes).values())
            is_cut = (
                layout.pin.front != old.front
                or (had_notes and (conversation.keeps_notes or conversation.is_in_tool_loop))
                or _has_late_result(old, layout.unpaired)
            )
            is_same_prefix = not (is_cut or had_notes)
        else:
            is_cut = layout.pin.cut > 0
            # We cannot know that the reasoning was signed on this same `system`.
            is_same_prefix = not (is_cut or layout.system.text)
        if has_reasoning and is_same_prefix:
            pin = layout.pin.model_copy(update={"reasoning_lost": lost})
            return self._hold(pin, Held(layout.system, {})) or replace(layout, is_cut=True)
        return replace(layout, is_cut=is_cut)

    def _fit(self, reasoning_lost: int) -> Layout:
        """Share the budget between `system`, history and the note."""
        snapshot, budget = self._snapshot, self._snapshot.budget
        arranged = self._arrange(budget, reasoning_lost)
        steps = arranged.steps
        last = self._load(window(steps, steps[-1].seq) if steps else []).tokens
        # `system` gets half the budget, and gives way to a large last step down to a quarter.
        system_room = int(min(budget // 2, max(budget - self._reserve - last, budget // 4)))
        # `system` must favour observations of what is cut, and the cut depends on its size. So it
        # is rendered for the latest cut that could come about.
        latest_cut = self._choose_cut(steps, self._room(system_room + self._reserve))
        system = systems.compose(snapshot, self._options.scope, system_room, latest_cut)

        cut = self._choose_cut(steps, self._room(system.pin.tokens + self._reserve))
        kept = window(steps, cut)
        sizes: list[tuple[int, int]] = []
        # The latest turn matters more than recall, so it may have the note's share.
        most = replace(self._room(system.pin.tokens), messages=math.inf)
        if not self._load(kept).fits(most):
            kept = squeezed(kept, most)
            sizes = [(shown.entry.seq, shown.tokens) for step in kept for shown in step.shown]
        pin = Pin(
            generation=snapshot.thread_generation,
            cut=cut,
            budget=budget,
            head_at_edit=snapshot.head_at_edit,
            reasoning_lost=reasoning_lost,
            unpaired=self._unpaired(arranged, cut),
            squeezed=tuple(sizes),
            system=system.pin,
        )
        return Layout(pin, system, kept, arranged.unpaired, {}, Changes({}, Memories()))

    def _choose_cut(self, steps: list[Step], room: Load) -> int:
        """The seq at which history is to start."""
        snapshot = self._snapshot
        earliest = snapshot.complete_from
        # The old starting point stays for as long as all that follows it fits.
        if not steps or (
            earliest == snapshot.read_from and self._load(window(steps, earliest)).fits(room)
        ):
            return earliest
        # A first prompt has no cache to lose, so it gets all of `last_messages`.
        messages = room.messages * _KEPT_AT_A_CUT + 0.99 if snapshot.pin else room.messages
        target = Load(room.tokens * _KEPT_AT_A_CUT, messages, room.size * _KEPT_AT_A_CUT)
        cut = cut_point(steps, earliest, target, snapshot.head)
        if cut is None:
            cut = cut_point(steps, earliest, room, snapshot.head)
        if cut is not None:
            return cut
        # Even the last step is too much. It stays, to be shortened, unless `last_messages` rules
        # it out and the model has no need of it to answer.
        last = window(steps, steps[-1].seq)
        awaits_answer = self._conversation.is_in_tool_loop or (
            steps[-1].opens_turn and room.messages > 0
        )
        over_count = self._load(last).messages > room.messages
        return (
            self._conversation.last_seq + 1 if over_count and not awaits_answer else steps[-1].seq
        )

    def _may_note(self, reasoning_lost: int) -> bool:
        """Reasoning that was signed on a turn without a note holds only while it has none."""
        conversation = self._conversation
        return not conversation.is_signed_after(max(conversation.turn_seq, reasoning_lost))

    def _arrange(self, budget: int, reasoning_lost: int) -> Steps:
        names = self._options.drop_tools
        running_from = (
            self._conversation.turn_seq if self._conversation.is_in_tool_loop else math.inf
        )

        def hides(entry: Entry, part: Part) -> bool:
            # `drop_tools` spares the running turn, whose results the model has yet to use. Where
            # it does drop calls it changes the prefix, so that turn's reasoning goes with them.
            is_finished = bool(names) and entry.seq < running_from
            if part.signed:
                return entry.seq <= reasoning_lost or is_finished
            is_named = names is True or (isinstance(names, list) and part.tool in names)
            return is_finished and part.kind in (Kind.CALL, Kind.EXCHANGE) and is_named

        format = self._options.format if self._options.history else None
        return arrange(self._conversation.entries, budget, hides, format)

    def _lost_with_nothing_pinned(self) -> int:
        """A pin may have expired, and with it the notes that reasoning was signed on."""
        created_at = self._snapshot.thread_created_at
        is_young = not created_at or clock.now() - created_at < timedelta(seconds=PINNED_SECONDS)
        return 0 if is_young else self._snapshot.head

    def _room(self, taken: int) -> Load:
        last = self._options.last_messages
        return Load(
            self._snapshot.budget - taken, math.inf if last is None else last, limits.PAGE_BYTES
        )

    def _load(self, steps: list[Step]) -> Load:
        return load_of(steps, self._snapshot.head)

    def _unpaired(self, arranged: Steps, cut: int) -> tuple[int, ...]:
        """In earlier turns only: the latest turn's calls are expected to get their results."""
        return tuple(seq for seq in arranged.unpaired if cut <= seq < self._conversation.turn_seq)


def _has_late_result(pin: Pin, unpaired: list[int]) -> bool:
    """A result that comes turns late changes a step in the middle of the prompt."""
    # Counted, since one message may have several calls.
    return not Counter(pin.unpaired) <= Counter(unpaired)
