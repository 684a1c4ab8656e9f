"""One run on one thread: each step is stored once, as the application's hooks have left it."""

import operator
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Generic

from longthread.adapters import _unchecked
from longthread.adapters._pieces import (
    Dialect,
    Native,
    Piece,
    after,
    amendment,
    as_sent,
    call_ids,
    in_prompt,
    is_acknowledgement,
    span_in,
    with_note_alone,
)
from longthread.adapters._recipe import Recipe
from longthread.adapters._requests import append, heeded, news, writes
from longthread.client import AsyncResourceClient, Context, NotFound
from longthread.client.payload import body
from longthread.client.replies import JsonObject

_ID = operator.attrgetter("id")


@dataclass
class Progress:
    """How far a conversation is stored. It is plain data, so that a framework can keep it."""

    # The id of the framework's last message that has been dealt with.
    mark: str | None = None
    # The id of the caller's last message. None until the run's first model call.
    asked: str | None = None
    # The ids of the held steps that the hooks have not passed, which the run's prompts leave out.
    withheld: list[str] | None = None


@dataclass
class Prompt(Generic[Native]):
    """What one model call is to be sent."""

    system: str
    messages: list[Native]
    # Positions in `messages`.
    breakpoints: list[int]
    # Copies of the new messages, by their position, since a hook may change one in place.
    copies: dict[int, Native]
    # The envelopes that are new in this call, each with the position of its message.
    new: list[tuple[int, JsonObject]]
    # What the prompt shows and the thread lacks.
    unstored: list[JsonObject]
    # The step that an earlier run held back, to be remembered once all hooks have passed it.
    unchecked: list[JsonObject]
    # How far the conversation has come once the model is sent this.
    progress: Progress
    # Whether a step has ended, which must be stored before the model is called again.
    follows_step: bool


class Conversation(Generic[Native]):
    """One run of an agent on one thread.

    A request or a tool's output is stored only once all of the application's hooks have passed it
    to the model: `prompt` shows it to the service as input, and `follow` has it stored.
    """

    def __init__(
        self,
        recipe: Recipe,
        dialect: Dialect[Native],
        memory: AsyncResourceClient,
        progress: Progress | None = None,
    ) -> None:
        self._recipe, self._dialect, self._memory = recipe, dialect, memory
        self.progress = progress or Progress()
        # False once the adapter knows that no hook of the application's can change a prompt.
        self.has_hooks = True
        # A request waits here for the model's first answer, so that a failed call stores nothing.
        self._unstored: list[JsonObject] = []

    async def handed_back(self, own: Sequence[Native]) -> list[Native]:
        """The step that ended the last run, for hooks that see only the framework's messages.

        Put it before `own`. It is empty if hooks have seen it, or the framework has kept it.
        Ask only if every hook will see it, since it counts as passed if it reaches the model.
        """
        has_own_history = any(piece.role == "assistant" for piece in self._dialect.pieces(own))
        if has_own_history or not (self.has_hooks and self._recipe.has_history):
            return []
        step = await _unchecked.lend(self._memory, self._dialect.name)
        return [self._dialect.revived(stored.message) for stored in step]

    async def prompt(
        self, own: Sequence[Native], sent: Sequence[Native], *, is_last_hook: bool = False
    ) -> Prompt[Native]:
        """`own` is the framework's conversation, and `sent` what earlier hooks have made of it."""
        options, read = self._recipe.options, self._dialect.pieces
        originals = read(sent if (is_untouched := own == sent) else own)
        pieces = originals if is_untouched else as_sent(originals, read(sent))
        envelopes = self._new_envelopes(originals, pieces)
        unchecked: list[JsonObject] = []
        stored_ids: dict[str, str] = {}
        if is_under_way := self._is_under_way(originals):
            unstored, context, follows_step = self._unstored + envelopes, None, bool(envelopes)
        else:
            await self.store()
            unchecked, stored_ids = await self._check_step(pieces, is_last_hook=is_last_hook)
            # Whatever the hooks have made of that step, it is not new.
            envelopes = [new | {"id": stored_ids.get(new["id"], new["id"])} for new in envelopes]
            envelopes, context = await news(self._memory, envelopes, options)
            unstored = envelopes
            # An approved tool has run before the first model call, and that must not be lost.
            follows_step = bool(originals) and originals[-1].role == "tool"
        # A context takes only so much input. What comes before that is replaced if it is masked.
        *earlier, unstored = writes(unstored) or [[]]
        for write in earlier:
            await self._memory.append(write)
        if is_last_hook and follows_step and unstored:
            context, unstored = (await self._memory.append(unstored, context=options)).context, []
        context = heeded(context or await self._memory.context(unstored, **options))

        withheld = self.progress.withheld or []
        if self.has_hooks and not is_under_way:
            held = await _unchecked.held_steps(self._memory, context, unstored, self._dialect.name)
            withheld = sorted(set(held) - {envelope["id"] for envelope in unchecked})
        messages, ids, breakpoints = self._laid_out(context, originals, pieces, withheld)
        # With `history=False`, the prompt has the step under the framework's ids.
        ids = [id and stored_ids.get(id, id) for id in ids]
        last = originals[-1].id if originals else None
        progress = Progress(last, self.progress.asked or last, withheld)
        if is_last_hook:
            self.progress, self._unstored, envelopes = progress, unstored, []
        # No later hook sees what the prompt does not show.
        if any(envelope["id"] not in ids for envelope in unchecked):
            unchecked = []
        new = self._located(unchecked + envelopes, ids, messages)
        copies = {at: deepcopy(messages[at]) for at, _ in new}
        return Prompt(
            context.system,
            messages,
            breakpoints,
            copies,
            new,
            unstored,
            unchecked,
            progress,
            follows_step,
        )

    async def follow(self, prompt: Prompt[Native], sent: Sequence[Native]) -> list[int]:
        """Later hooks have made `sent` of the prompt. Answers where its breakpoints are now."""
        # A hook may call the model more than once, and the last call counts.
        self.progress, self._unstored = prompt.progress, prompt.unchecked + prompt.unstored
        handed = [prompt.copies.get(at, native) for at, native in enumerate(prompt.messages)]
        start = max(len(sent) - len(handed), 0)
        if sent[start:] == handed:
            positions = [start + at for at in prompt.breakpoints]
        else:
            positions = self._follow_changes(prompt, sent)
        count = len(prompt.unchecked)
        step, self._unstored = self._unstored[:count], self._unstored[count:]
        # If a hook has left out any part of the held step, all of it stays held.
        if not all(envelope["remember"] for envelope in step):
            step = [_unchecked.held_back(envelope, self._dialect.name) for envelope in step]
            ids = [envelope["id"] for envelope in step]
            self.progress.withheld = (self.progress.withheld or []) + ids
        await append(self._memory, step)
        if prompt.follows_step:
            await self.store()
        elif self._unstored != prompt.unstored:
            # The thread holds an earlier attempt at this request only as it was masked.
            self._unstored, _ = await news(self._memory, self._unstored)
        return positions

    async def finish(self, own: Sequence[Native], *, has_failed: bool = False) -> None:
        """Store the rest. After a failure, the same request again carries this turn on."""
        # What a guardrail stopped before any model saw it is not to be remembered.
        if not self.progress.asked:
            return
        pieces, mark = self._dialect.pieces(own), self.progress.mark
        while has_failed and pieces and pieces[-1].role != "assistant" and pieces[-1].id != mark:
            pieces.pop()
        envelopes = self._new_envelopes(pieces, pieces)
        if not self._is_under_way(pieces):
            await self.store()
            envelopes, _ = await news(self._memory, envelopes)
        traffic = [new["message"] for new in envelopes if call_ids(new["message"])]
        outputs = (message for message in traffic if message["role"] != "assistant")
        # A hook may mask a call's arguments too, so the step is held whole.
        is_held = self.has_hooks and not all(map(is_acknowledgement, outputs))
        for envelope in envelopes:
            if is_held and call_ids(envelope["message"]):
                envelope = _unchecked.held_back(envelope, self._dialect.name)
            self._unstored.append(envelope)
        self.progress = Progress(pieces[-1].id if pieces else None)
        await self.store(ends_turn=not has_failed)

    def amend(self, native: Native) -> None:
        """Have a message that has been dealt with stored as it is now."""
        [piece] = self._dialect.pieces([native])
        self._amend({"id": piece.id, "message": piece.stored})

    def fingerprints(self, own: Sequence[Native]) -> dict[str, int]:
        """What `follow_ending` tells a change by. It holds no words, so a framework can keep it."""
        pieces = self._dialect.pieces(own)
        return {piece.id: _fingerprint(piece.stored) for piece in pieces if piece.role}

    async def follow_ending(self, before: Mapping[str, int], own: Sequence[Native]) -> None:
        """The hooks that end a run have made `own` of its messages. What they masked is replaced.

        A change between two steps does not count: that only prunes, to make the next prompt fit.
        """
        for piece in self._dialect.pieces(own):
            if piece.id not in before or before[piece.id] == _fingerprint(piece.stored):
                continue
            await self.store()
            with suppress(NotFound):
                held = await self._memory.messages.get(piece.id)
                # If the thread has a masked version already, neither holds both masks.
                is_as_said = _fingerprint(held.message) == before[piece.id]
                kept = {"message": held.message, "metadata": held.metadata, "remember": False}
                new = {"message": piece.stored, "remember": held.remember} if is_as_said else {}
                if piece.hides(held.message):
                    self._amend({"id": piece.id} | kept | new)

    async def store(self, *, ends_turn: bool = False) -> None:
        """Store what waits."""
        await append(self._memory, self._unstored, ends_turn=ends_turn)
        self._unstored = []

    async def _check_step(
        self, sent: Sequence[Piece[Native]], *, is_last_hook: bool
    ) -> tuple[list[JsonObject], dict[str, str]]:
        """Store the held step as the hooks so far have left it, if they have left all its parts.

        Answers what later hooks have yet to pass, and the step's stored ids by those in `sent`.
        """
        seen = [piece for piece in sent if self.has_hooks and piece.role and call_ids(piece.stored)]
        step = await _unchecked.last_step(self._memory, self._dialect.name) if seen else []
        held, stored_ids = _unchecked.held_in(step, self._dialect.name), {}
        passed: list[JsonObject] = []
        # From the end, since some providers give every call the same id.
        for envelope in reversed(held):
            message = envelope["message"]
            alike = (piece for piece in reversed(seen) if _shares_a_call(piece.stored, message))
            if piece := next(alike, None):
                seen.remove(piece)
                stored_ids[piece.id] = envelope["id"]
                if call_ids(piece.stored) == call_ids(message):
                    masked = {"message": piece.stored} if piece.hides(message) else {}
                    passed.insert(0, envelope | masked)
        if len(passed) != len(held):
            return [], stored_ids
        released = list(map(_unchecked.released, passed))
        await append(self._memory, released if is_last_hook else passed)
        return [] if is_last_hook else released, stored_ids

    def _follow_changes(self, prompt: Prompt[Native], sent: Sequence[Native]) -> list[int]:
        handed = self._dialect.pieces(prompt.messages)
        for at, copy in prompt.copies.items():
            handed[at] = replace(handed[at], native=copy)
        pieces = {piece.id: piece for piece in as_sent(handed, self._dialect.pieces(sent))}
        for at, envelope in prompt.new:
            if changes := amendment(handed[at], pieces, envelope["message"]):
                self._amend(envelope | changes)
        positions = {id: at for at, id in enumerate(pieces)}
        return [positions[handed[at].id] for at in prompt.breakpoints if handed[at].id in positions]

    def _located(
        self, envelopes: list[JsonObject], ids: list[str | None], messages: Sequence[Native]
    ) -> list[tuple[int, JsonObject]]:
        # A result's pictures may follow it under the same id.
        positions = {id: at for at, id in reversed(list(enumerate(ids)))}
        located = []
        for envelope in envelopes:
            if envelope["id"] in positions:
                located.append((positions[envelope["id"]], envelope))
            # A request that was joined to the one before it has no id in the prompt.
            elif any(
                span_in(last.stored, envelope["message"])
                for last in self._dialect.pieces(messages[-1:])
                if last.role == "user"
            ):
                located.append((len(messages) - 1, envelope))
        return located

    def _laid_out(
        self,
        context: Context,
        own: Sequence[Piece[Native]],
        sent: Sequence[Piece[Native]],
        withheld: list[str],
    ) -> tuple[list[Native], list[str | None], list[int]]:
        """The prompt's messages, their ids, and the positions of its breakpoints."""
        hidden = set() if own is sent else set(map(_ID, own)) - set(map(_ID, sent))
        show = in_prompt if self._recipe.has_history else with_note_alone
        messages, ids, breakpoints = [], [], []
        for id, native, has_breakpoint in show(context, sent, self._dialect):
            if id not in hidden and id not in withheld:
                messages.append(native)
                ids.append(id)
            if has_breakpoint and ids:
                breakpoints.append(len(ids) - 1)
        return messages, ids, breakpoints

    def _is_under_way(self, own: Sequence[Piece[Native]]) -> bool:
        """Whether all that follows the mark is surely new. A hook may have rewritten history."""
        return bool(self.progress.asked) and after(self.progress.mark, own) is not None

    def _new_envelopes(
        self, own: Sequence[Piece[Native]], sent: Sequence[Piece[Native]]
    ) -> list[JsonObject]:
        """What follows the mark, as the model is sent it. What a hook left out is not stored."""
        new = after(self.progress.mark, own)
        # As a rule no hook has touched them, and the history need not be gone through.
        counterparts = new if new is not None and sent is own else sent
        by_id = dict(zip(map(_ID, counterparts), counterparts, strict=True))
        # What turns up in the user's role once the run has begun was written by a hook.
        later = set(map(_ID, after(self.progress.asked, own) or ()))
        envelopes = []
        for original in own if new is None else new:
            if original.role and (piece := by_id.get(original.id)):
                envelope: JsonObject = {"id": piece.id, "message": deepcopy(piece.stored)}
                if original.role == "user" and (original.is_synthetic or piece.id in later):
                    envelope["metadata"] = {"written_by": self._dialect.name}
                envelopes.append(envelope)
        return envelopes

    def _amend(self, envelope: JsonObject) -> None:
        waiting = {each["id"]: each for each in [*self._unstored, envelope]}
        self._unstored = list(waiting.values())


def _shares_a_call(one: JsonObject, other: JsonObject) -> bool:
    return one["role"] == other["role"] and not set(call_ids(one)).isdisjoint(call_ids(other))


def _fingerprint(message: JsonObject) -> int:
    return zlib.crc32(body(message))
