"""The second step of a context: hold the pinned front if it still serves, else cut anew.

Four things must hold, and the earlier ones win:

1. Nothing that was deleted is shown, and a budget that the caller set is not exceeded.
2. Signed reasoning is sent only after the very prefix that it was signed on, since the provider
   refuses the request otherwise. Once anything before it changes, it is left out for good.
3. The front (`system`, and where history starts) changes only at a cut, since each change
   discards the provider's prompt cache.
4. Within a tool loop the turn's note stays as it is, for the same reason.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from longthread.features.context import note as notes
from longthread.features.context import system as systems
from longthread.features.context.budget import Budget
from longthread.features.context.changes import Changes
from longthread.features.context.memory_lines import Memories
from longthread.features.context.note import Note
from longthread.features.context.pin import PINNED_SECONDS, Pin
from longthread.features.context.reading import Held, Reading
from longthread.features.context.reduction import Reduction, squeezed
from longthread.features.context.shown import Shown
from longthread.features.context.steps import Step, Steps, arrange
from longthread.features.context.system import System
from longthread.features.context.window import window
from longthread.features.history.entry import Entry
from longthread.formats.parts import Kind, Part
from longthread.runtime import tokens
from longthread.values import clock


@dataclass(frozen=True)
class Layout:
    """What a prompt holds: `system`, the steps of history, and their notes."""

    pin: Pin
    system: System
    steps: list[Step]
    # The seqs of messages whose call or result lacks its other half.
    unpaired: list[int]
    # By the seq of each one's turn or step.
    notes: dict[int, Note]
    # What a new note must tell. None if the latest turn is to get no new note.
    changes: Changes | None
    # The seq of the tool step that a new note is to follow. Zero if it is the turn's own.
    noted_step: int = 0
    # The tokens that a new note may take.
    note_room: int = 0
    is_cut: bool = False

    @property
    def latest_notes(self) -> list[Note]:
        """The latest turn's own, and then any that its steps asked for."""
        return [note for seq, note in sorted(self.notes.items()) if seq >= self.turn_seq]

    @cached_property
    def shown(self) -> list[Shown]:
        return [shown for step in self.steps for shown in step.shown]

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
        history = sum([step.tokens for step in self.steps])
        return self.pin.system.tokens + history + sum(note.tokens for note in self.notes.values())


class Planner:
    """Lays one prompt out from its reading, and makes no request."""

    def __init__(self, reading: Reading) -> None:
        self._snapshot = reading.snapshot
        self._conversation = reading.conversation
        self._options = reading.options
        self._held = reading.held
        self._budget = Budget(reading)
        # By the seq up to which reasoning is lost. A cut uses what trying to hold has made.
        self._arranged: dict[int, Steps] = {}

    def plan(self) -> Layout:
        pin, held = self._snapshot.pin, self._held
        kept = self._hold(pin, held) if pin and held and self._is_current(pin) else None
        layout = kept or self._cut(pin)
        taken = layout.tokens if self._options.history else layout.pin.system.tokens
        room, changes = self._budget.for_note(taken), layout.changes
        if changes and not layout.noted_step:
            spare = (room - notes.FRAMING_TOKENS - tokens.count(changes.text)) // 3
            speaker = self._conversation.speaker
            changes = changes.with_rules_of(speaker, layout.system, self._snapshot, spare)
        return replace(layout, note_room=room, changes=changes)

    def _is_current(self, pin: Pin) -> bool:
        """Whether the pinned front is still true of the thread. `_hold` sees whether it fits."""
        snapshot, conversation = self._snapshot, self._conversation
        # Until the model has answered there is no cache to keep, so the newest memories win.
        has_begun = bool(snapshot.tail.copies) or conversation.last_seq > conversation.turn_seq
        # Messages left the prompt before they were observed, and their observations now exist.
        observer_caught_up = pin.system.observed < pin.cut - 1 <= snapshot.observed
        return (
            has_begun
            and not observer_caught_up
            # Those sizes suited one turn. The next must not inherit them.
            and not pin.squeezed
            and conversation.request.issuperset(pin.oversized)
            and (pin.suits(snapshot.budget) or not (pin.bare or pin.trimmed))
            # History was read from the pinned cut, with nothing missing.
            and pin.cut == snapshot.read_from >= snapshot.tail.complete_from
            and set(pin.bare).issuperset(snapshot.tail.bare)
            # No earlier message has been edited or removed.
            and pin.head_at_edit == snapshot.head_at_edit
        )

    def _hold(self, pin: Pin, held: Held) -> Layout | None:
        """The pinned front with the history that has grown since, or None if it needs a cut."""
        conversation, lost = self._conversation, pin.reasoning_lost
        # Dropping a note changes the prefix of all the reasoning that came after it.
        for seq, note in conversation.place(pin.notes).items():
            is_dropped = note.tokens and seq not in held.notes and seq < conversation.turn_seq
            if is_dropped and conversation.is_signed_after(seq):
                lost = max(lost, conversation.turn_seq)
        changes, step_seq = None, self._step_to_note(held)
        if step_seq or self._is_turn_to_be_noted(held, lost):
            kept = [note.pin for note in held.notes.values()]
            changes = Changes.since(held.system, pin.cut, self._snapshot, kept)
            # Changes are never shortened. Past two thirds of the note, a cut serves better.
            most = self._budget.reserve * 2 // 3 - notes.FRAMING_TOKENS
            if changes.text and tokens.count(changes.text) > most:
                return None

        arranged = self._arrange(lost)
        reduction = Reduction(pin.budget, conversation.request, frozenset(pin.bare), pin.trimmed)
        steps = reduction.apply(window(arranged.steps, pin.cut))
        taken = pin.system.tokens + sum(note.tokens for note in held.notes.values())
        taken += self._budget.reserve if changes else 0
        if not self._budget.fits(steps, taken) or _has_late_result(pin, arranged.unpaired):
            return None
        update = {
            "generation": self._snapshot.thread_generation,
            "reasoning_lost": lost,
            "unpaired": self._unpaired(arranged, pin.cut),
            "oversized": self._oversized(steps, pin.budget),
        }
        pin = pin.model_copy(update=update)
        return Layout(pin, held.system, steps, arranged.unpaired, held.notes, changes, step_seq)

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
        """When something must go, old media goes first, then old tool output, then old words."""
        snapshot, conversation, budget = self._snapshot, self._conversation, self._budget
        arranged, reduction = self._arrange(reasoning_lost), self._reduction_so_far()
        steps = reduction.apply(arranged.steps)
        lacks_bytes = not set(snapshot.pin.bare if snapshot.pin else ()) >= set(snapshot.tail.bare)
        # `system` must favour observations of what is cut, and the cut depends on its size. So it
        # is composed for the latest cut that could come about.
        most = (system_room := budget.for_system(steps)) + budget.reserve
        latest_cut = budget.cut(steps, most, budget.target(steps, most, lacks_bytes=lacks_bytes))
        system = systems.compose(
            snapshot, self._options.scope, conversation.speaker, system_room, latest_cut
        )

        taken = system.pin.tokens + budget.reserve
        if target := budget.target(steps, taken, lacks_bytes=lacks_bytes):
            read = window(steps, snapshot.tail.complete_from)
            aim = budget.for_media(target)
            reduction = reduction.towards(aim, read, conversation.turn_seq, snapshot.head)
            steps = reduction.apply(arranged.steps)
        cut = budget.cut(steps, taken, target)
        kept = window(steps, cut)
        sizes: list[tuple[int, int]] = []
        if room := budget.least_room(kept, system.pin.tokens):
            kept = squeezed(kept, room, conversation.request, budget.cap)
            sizes = [(shown.entry.seq, shown.tokens) for step in kept for shown in step.shown]
        seqs = {shown.entry.seq for step in kept for shown in step.shown}
        pin = Pin(
            generation=snapshot.thread_generation,
            cut=cut,
            budget=budget.tokens,
            head_at_edit=snapshot.head_at_edit,
            reasoning_lost=reasoning_lost,
            unpaired=self._unpaired(arranged, cut),
            bare=tuple(sorted(seq for seq in reduction.bare if seq in seqs or seq >= cut)),
            trimmed={seq: limit for seq, limit in reduction.trimmed.items() if seq in seqs},
            oversized=self._oversized(kept, budget.tokens),
            squeezed=tuple(sizes),
            system=system.pin,
        )
        return Layout(pin, system, kept, arranged.unpaired, {}, Changes({}, Memories()))

    def _reduction_so_far(self) -> Reduction:
        """What an earlier cut gave up stays so, unless the budget has grown much."""
        snapshot, old = self._snapshot, self._snapshot.pin
        bare, trimmed = (old.bare, old.trimmed) if old and old.suits(snapshot.budget) else ((), {})
        all_bare = frozenset((*bare, *snapshot.tail.bare))
        return Reduction(snapshot.budget, self._conversation.request, all_bare, trimmed)

    def _oversized(self, steps: list[Step], budget: int) -> tuple[int, ...]:
        request = (step for step in steps if step.seq in self._conversation.request)
        return tuple(step.seq for step in request if step.tokens > budget)

    def _is_turn_to_be_noted(self, held: Held, reasoning_lost: int) -> bool:
        """Once the model has acted on a turn, its note, or its lack of one, must stand."""
        conversation = self._conversation
        return not (
            conversation.turn_seq in held.notes
            # Without recall an empty note is not pinned, which spares a request on every turn.
            or (conversation.is_in_tool_loop and not self._options.recall_options)
            or (conversation.is_in_tool_loop and conversation.query)
            or conversation.is_signed_after(max(conversation.turn_seq, reasoning_lost))
        )

    def _step_to_note(self, held: Held) -> int:
        """The seq of the last step, if it brings a query that this turn has not asked yet."""
        conversation = self._conversation
        asked = (note.pin.query for seq, note in held.notes.items() if seq >= conversation.turn_seq)
        is_new = conversation.query and conversation.query not in asked
        return conversation.last_seq if is_new and conversation.is_in_tool_loop else 0

    def _arrange(self, reasoning_lost: int) -> Steps:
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
        if reasoning_lost not in self._arranged:
            self._arranged[reasoning_lost] = arrange(
                self._conversation.entries, hides, format, self._options.adapter_files
            )
        return self._arranged[reasoning_lost]

    def _lost_with_nothing_pinned(self) -> int:
        """A pin may have expired, and with it the notes that reasoning was signed on."""
        created_at = self._snapshot.thread_created_at
        is_young = not created_at or clock.now() - created_at < timedelta(seconds=PINNED_SECONDS)
        return 0 if is_young else self._snapshot.head

    def _unpaired(self, arranged: Steps, cut: int) -> tuple[int, ...]:
        """In earlier turns only: the latest turn's calls are expected to get their results."""
        return tuple(seq for seq in arranged.unpaired if cut <= seq < self._conversation.turn_seq)


def _has_late_result(pin: Pin, unpaired: list[int]) -> bool:
    """A result that comes turns late changes a step in the middle of the prompt."""
    # Counted, since one message may have several calls.
    return not Counter(pin.unpaired) <= Counter(unpaired)
