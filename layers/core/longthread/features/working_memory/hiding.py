"""What hiding a thread does to working memory.

The parts that the thread wrote move into its own scope, where only its own prompts show them, and
what they had replaced comes back. They move back when the thread is remembered again. Either way
the copy is stored first, so that a crash loses nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from longthread.features.working_memory.document import Stored
from longthread.features.working_memory.listing import written
from longthread.features.working_memory.origins import (
    Origins,
    Parts,
    Slot,
    Write,
    assembled,
    last_in_view,
    parts_of,
)
from longthread.features.working_memory.store import REVISIONS_KEPT, WorkingMemory, writer_of
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis
from longthread.values import clock, limits
from longthread.values.address import Address, Hidden, Place
from longthread.values.jsontext import Json
from longthread.values.wire import Scope


@dataclass(frozen=True)
class Hider:
    """Has every agent's working memory follow when a thread is hidden or remembered again."""

    redis: Redis
    other_branches: Callable[[Place], list[str]]

    def follow(self, thread: Address, generation: str, is_hidden: bool) -> None:
        # What a conversation wrote before it was forked is filed under an earlier branch.
        branches = self.other_branches(thread.place) if is_hidden else []
        writers = {writer_of(thread), *(writer_of(thread.at(name)) for name in branches)}
        place, offset = replace(thread.place, hidden=Hidden()), "0"
        while offset:
            page = written(self.redis, place, limits.PAGE_ITEMS, int(offset))
            for agent in (listed.agent for listed in page.items if listed.scope == "resource"):
                move = _Move(self.redis, replace(thread, place=place, agent=agent), generation)
                until_committed(partial(move.take_out, writers) if is_hidden else move.put_back)
            offset = page.next_cursor or ""


@dataclass(frozen=True)
class _Move:
    """Between one agent's two documents. Each method answers None if it lost to another write."""

    redis: Redis
    address: Address
    generation: str

    def take_out(self, writers: set[str]) -> bool | None:
        store, writer = WorkingMemory(self.redis), writer_of(self.address)
        reading = store.read(self.address)
        shared, own = reading.documents["resource"], reading.documents["thread"]
        parts, kept = parts_of(shared.value), parts_of(own.value)
        is_text = isinstance(shared.value, str)
        fits = not own.value or is_text == isinstance(own.value, str)
        slots, origins = {slot.key: slot for slot in parts}, dict(shared.origins)
        # For each slot whose value goes, the revision that has the value to come back.
        earlier: dict[str, int] = {}
        for key, writes in shared.origins.items():
            if not any(write.thread in writers and not write.is_hidden for write in writes):
                continue
            stands = writes[last_in_view(writes)].thread in writers
            slot = slots.get(key) if stands else None
            # A value that the thread's own document has in that slot stays as it is.
            is_kept = not slot or (fits and kept.setdefault(slot, parts[slot]) == parts[slot])
            # A write that names no thread never comes back.
            owner = writer if stands and is_kept else ""
            origins[key] = writes = [
                Write(owner, one.before, True) if one.thread in writers else one for one in writes
            ]
            if stands:
                earlier[key] = writes[last_in_view(writes) + 1].before
        if origins == shared.origins:
            return True
        past = self._past(set(earlier.values()), reading.settings.template)
        restored = {
            slot: value
            for revision, old in past.items()
            for slot, value in old.items()
            if earlier.get(slot.key) == revision
        }
        left = {
            slot: value
            for slot, value in (parts | restored).items()
            if slot.key not in earlier or slot in restored
        }
        is_copied = not fits or self._store(own, assembled(kept, is_text=is_text) or None)
        # The thread may have made a text of an object, or the reverse. The first part left decides,
        # and that is one that others have written since, if there is any.
        is_text = next((slot.is_line for slot in left), is_text)
        left = {slot: value for slot, value in left.items() if slot.is_line == is_text}
        return is_copied and self._store(shared, assembled(left, is_text=is_text), origins)

    def put_back(self) -> bool | None:
        documents = WorkingMemory(self.redis).read(self.address).documents
        shared, own, writer = documents["resource"], documents["thread"], writer_of(self.address)
        origins, returning = dict(shared.origins), set[str]()
        for key, writes in shared.origins.items():
            mine = [at for at, one in enumerate(writes) if one.is_hidden and one.thread == writer]
            if mine:
                # What another has written there since is newer, and stays.
                if returns := mine[-1] > last_in_view(writes):
                    returning.add(key)
                origins[key] = [
                    Write(writer if returns else "", one.before, not returns) if at in mine else one
                    for at, one in enumerate(writes)
                ]
        if not (moved := {key for key in origins if origins[key] != shared.origins[key]}):
            return True
        is_text, kept = isinstance(own.value or shared.value, str), parts_of(own.value)
        if shared.value and is_text != isinstance(shared.value, str):
            return True
        back = {slot: value for slot, value in kept.items() if slot.key in returning}
        parts = {
            slot: value
            for slot, value in (parts_of(shared.value) | back).items()
            if slot.key not in returning or slot in back
        }
        if not self._store(shared, assembled(parts, is_text=is_text), origins):
            return None
        gone = {slot for slot in kept if slot.key in moved}
        # The objects and lists around them stay only if something else is in them.
        gone |= {Slot(slot.path[:end]) for slot in gone for end in range(len(slot.path) + 1)}
        left = {slot: value for slot, value in kept.items() if slot not in gone}
        # If this one loses, the thread only keeps a copy of what all threads now see.
        self._store(own, assembled(left, is_text=is_text) or None)
        return True

    def _past(self, revisions: set[int], template: str | None) -> dict[int, Parts]:
        """Those that are kept. One from before a forgetting may tell what was forgotten."""
        forgot_at = self.redis.read("HGET", keys.of(self.address.place)["resource"], "forgot_at")
        history = WorkingMemory(self.redis).history(self.address, "resource", REVISIONS_KEPT)
        values: dict[int, Json] = {
            past.revision: past.value
            for past in history.items
            if clock.to_ms(past.created_at) > int(forgot_at or 0)
        }
        return {revision: parts_of(values.get(revision, template)) for revision in revisions}

    def _store(self, old: Stored, value: Json, origins: Origins | None = None) -> bool | None:
        """Only the resource's document has origins."""
        if origins is None and value == old.value:
            return True
        # A prompt that shows the old value is cut.
        new = old.changed(value, origins or {}, removes=True)
        scope: Scope = "thread" if origins is None else "resource"
        store = WorkingMemory(self.redis)
        return store.swap(self.address, scope, old, new, self.generation) or None
