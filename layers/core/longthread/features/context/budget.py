"""Sharing a prompt's tokens between `system`, history and the note, and choosing where to cut."""

import math
from collections.abc import Sequence
from dataclasses import replace

from longthread.features.context import note as notes
from longthread.features.context.reading import Reading
from longthread.features.context.steps import Step
from longthread.features.context.window import Load, cut_point, load_of, window
from longthread.values import limits

# Each cut discards the provider's prompt cache, so cut in large steps.
_KEPT_AT_A_CUT, _MEDIA_KEPT_AT_A_CUT = 0.75, 0.5
# History may stand for this many budgets of stored tokens. read.lua reads a little further.
_MOST_READ = 2.5


class Budget:
    """The room that one prompt has. `taken` is always the tokens of all but history.

    A budget that the caller set is never exceeded. The default one yields to the running turn: the
    turns before it go first, and then the prompt is longer.
    """

    def __init__(self, reading: Reading) -> None:
        self._snapshot, self._conversation = reading.snapshot, reading.conversation
        self._options = options = reading.options
        self.tokens = reading.snapshot.budget
        self._yields = reading.snapshot.is_budget_default
        self.cap = None if self._yields else self.tokens
        self._note_cap = notes.cap(reading.snapshot, options)
        # The note's share is set aside before the note is written, so that a long note can
        # never be what forces a cut.
        self.reserve = min(self._note_cap, self.tokens // 4)

    def for_system(self, steps: Sequence[Step]) -> int:
        """Half, which gives way to a large last step down to a quarter."""
        last = self._load(window(steps, steps[-1].seq) if steps else []).tokens
        room = min(self.tokens // 2, max(self.tokens - self.reserve - last, self.tokens // 4))
        if self._yields or not (request := self._request(steps)):
            return int(room)
        # Nothing in `system` is worth refusing the request for, with a little of its last step.
        least = request + min(max(last - request, 0), self.tokens // 10)
        return int(max(min(room, self.tokens - least), 0))

    def for_note(self, taken: int) -> int:
        """Given the tokens of all the rest."""
        return min(self._note_cap, max(self.tokens - taken, self.reserve if self._yields else 0))

    def fits(self, kept: Sequence[Step], taken: int) -> bool:
        return self._load(kept).fits(self._room_for(kept, taken))

    def least_room(self, kept: Sequence[Step], system: int) -> Load | None:
        """What these must be squeezed into, if no cut has made them fit."""
        # Under a caller's budget the latest turn matters more than recall, and may have its share.
        room = self._room_for(kept, system + self.reserve * self._yields)
        room = replace(room, messages=math.inf, read=math.inf)
        return None if self._load(kept).fits(room) else room

    def target(self, steps: Sequence[Step], taken: int, *, lacks_bytes: bool) -> Load | None:
        """What a cut is to bring history down to, or None if all since the last cut still fits."""
        snapshot, room = self._snapshot, self._room(taken)
        kept = window(steps, snapshot.tail.complete_from)
        load, is_all_read = self._load(kept), snapshot.tail.complete_from == snapshot.read_from
        if not steps or (is_all_read and not lacks_bytes and self.fits(kept, taken)):
            return None
        size = room.size * _KEPT_AT_A_CUT if lacks_bytes or load.size > room.size else room.size
        if is_all_read and replace(load, size=0).fits(room):
            # Only bytes are short, which is no reason to cut words.
            return replace(room, size=size)
        # A first prompt has no cache to lose, so it gets all of `last_messages`.
        messages = room.messages * _KEPT_AT_A_CUT + 0.99 if snapshot.pin else room.messages
        return Load(room.tokens * _KEPT_AT_A_CUT, messages, size, room.read * _KEPT_AT_A_CUT)

    def for_media(self, target: Load) -> Load:
        """Media is given up in larger steps than words, since a few pictures fill all the bytes."""
        is_short = target.size < limits.PAGE_BYTES
        return (
            replace(target, size=limits.PAGE_BYTES * _MEDIA_KEPT_AT_A_CUT) if is_short else target
        )

    def cut(self, steps: Sequence[Step], taken: int, target: Load | None) -> int:
        """The seq at which history is to start."""
        snapshot, conversation = self._snapshot, self._conversation
        earliest = snapshot.tail.complete_from
        if not target or (
            earliest == snapshot.read_from and self._load(window(steps, earliest)).fits(target)
        ):
            return earliest
        room = self._room(taken)
        if conversation.request:
            start = max(min(conversation.request), earliest)
            turn = window(steps, start)
            if not self._load(turn).fits(target):
                # The turns before the running one go first, and only then its own early steps.
                if self.fits(turn, taken) and start > max(snapshot.read_from, steps[0].seq):
                    return start
                room, earliest = self._room_for(turn, taken), start
                kept = self._request(turn) * (1 - _KEPT_AT_A_CUT) + room.tokens * _KEPT_AT_A_CUT
                target = replace(target, tokens=kept)
        for aim in (target, room):
            if (cut := cut_point(steps, earliest, aim, snapshot.head, self.tokens)) is not None:
                return min(cut, max(earliest, self._latest_cut(steps)))
        # Even the last step is too much. It stays, to be shortened, unless `last_messages` rules
        # it out and the model has no need of it to answer.
        awaits_answer = conversation.is_in_tool_loop or (steps[-1].opens_turn and room.messages > 0)
        over_count = self._load(window(steps, steps[-1].seq)).messages > room.messages
        if over_count and not awaits_answer:
            return conversation.last_seq + 1
        return max(earliest, self._latest_cut(steps))

    def _latest_cut(self, steps: Sequence[Step]) -> int:
        """A request of several messages is not parted before the model has read it."""
        request = self._conversation.request
        return min(request) if steps[-1].seq in request else steps[-1].seq

    def _room(self, taken: int) -> Load:
        last = self._options.last_messages
        messages = math.inf if last is None else last
        return Load(self.tokens - taken, messages, limits.PAGE_BYTES, self.tokens * _MOST_READ)

    def _room_for(self, kept: Sequence[Step], taken: int) -> Load:
        room, request = self._room(taken), self._conversation.request
        if not (self._yields and request and kept and kept[0].seq >= min(request)):
            return room
        # Beside a large request, a tool loop still needs room to see its last few steps.
        last = 0 if kept[-1].seq in request or kept[-1].tokens > self.tokens else kept[-1].tokens
        needed = self._request(kept) + max(room.tokens / 2, last)
        return replace(room, tokens=max(room.tokens, needed))

    def _request(self, steps: Sequence[Step]) -> int:
        return sum(step.tokens for step in steps if step.seq in self._conversation.request)

    def _load(self, steps: Sequence[Step]) -> Load:
        return load_of(steps, self._snapshot.head, self.tokens)
