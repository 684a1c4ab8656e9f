"""The Redis commands that keep every structure around memory records in step with them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from longthread.features.memories import profile
from longthread.features.memories.line import NO_THREAD, THREAD_SCOPE_ONLY
from longthread.features.memories.record import LOST_SOURCE, PRIORITIES, Record
from longthread.storage import keys, listing
from longthread.storage.scripts import Named, Value, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Place, memory_item, split_item, thread_mark

# How many memories stand ready for a prompt. The rest are still found by search.
_THREAD_ACTIVE, _RESOURCE_ACTIVE, _SKILLS = 2_000, 500, 100
_PRIORITY_STEP = 10**12
# The lowest score of a standing instruction or a line of the profile.
FIRST_RANK = len(PRIORITIES) * _PRIORITY_STEP - _PRIORITY_STEP // 2
_LONG_LINE_CHARACTERS = 1_000


class _PromptSlot(NamedTuple):
    """A record's place in a sorted set that prompts read. No two records have the same score."""

    key: str
    score: int
    capacity: int


@dataclass
class Changeset:
    """What is derived from a record is a function of that record, so a write is a difference."""

    place: Place
    # Each record before and after.
    changes: list[tuple[Record | None, Record | None]]

    @property
    def writes(self) -> Writes:
        writes, place = Writes(), self.place
        for old, new in self.changes:
            if new:
                writes.put(keys.card(new.item), new.dump())
            elif old:
                writes.drop(keys.card(old.item))
        listing.remove(writes, place, (old.listed(place) for old, _ in self.changes if old))
        listing.add(writes, place, (new.listed(place) for _, new in self.changes if new))
        removed, added = self._difference
        for key, members in removed.items():
            writes.add_each("ZREM", key, members)
        for key, scores in added.items():
            writes.add_each("ZADD", key, (word for one in scores.items() for word in one[::-1]))
        self.link_ancestors(writes)
        self._count_entities(writes)
        self.update_prompt_sets(writes)
        # A thread's current task may say what a deleted observation of it said.
        gone = (old for old, new in self.changes if old and (not new or new.words != old.words))
        for thread in {record.thread for record in gone if record.thread and record.kind != "fact"}:
            writes.add("HDEL", self._thread_key(thread, "thread"), "task", "pinned_task")
            writes.drop(self._thread_key(thread, "tasked"))
        return writes

    @property
    def args(self) -> Named:
        named, added = keys.of(self.place), self._difference[1]
        fresh = (record for record in self._made if record.item in added.get(named["fresh"], ()))
        amended = [(old, new) for old, new in self.changes if old and new]
        released = (old.profiled > new.profiled or old.marks > new.marks for old, new in amended)
        marked = (new for old, new in amended if old.marks != new.marks)
        return {
            "memories_fresh_tokens": sum(record.line.tokens for record in fresh),
            "memories_released": any(released),
            "memories_fade_at": min(added.get(named["fading"], {}).values(), default=""),
            "memories_dirty": sorted({one.item for one in (*self._gone, *self._made, *marked)}),
        }

    @cached_property
    def _gone(self) -> list[Record]:
        return [old for old, new in self.changes if old and not _same(old, new)]

    @cached_property
    def _made(self) -> list[Record]:
        return [new for old, new in self.changes if new and not _same(new, old)]

    @cached_property
    def _difference(self) -> tuple[dict[str, list[str]], dict[str, dict[str, int]]]:
        """By sorted set, the members that go, and those that come with their scores."""
        removed: dict[str, list[str]] = defaultdict(list)
        added: dict[str, dict[str, int]] = defaultdict(dict)
        for old, new in self.changes:
            before, after = self._memberships(old), self._memberships(new)
            # What stays is not added again: a queue's worker may have taken it out.
            staying = before.keys() & after.keys() if old and _same(old, new) else set()
            for key, member in before.keys() - staying:
                removed[key].append(member)
            for (key, member), score in after.items():
                if score is not None and (key, member) not in staying:
                    added[key][member] = score
        return removed, added

    def _memberships(self, record: Record | None) -> dict[tuple[str, str], int | None]:
        """The sorted sets that hold it, with its score. None if it only may be there."""
        if record is None:
            return {}
        scores: dict[str, int | None] = {"memories": record.number}
        # A memory of a hidden thread is neither reflected on nor profiled, and does not fade.
        if record.status == "active" and not record.marks:
            scores["fresh"] = record.number if self._awaits_reflection(record) else None
            if profile.may_draw_on(record):
                scores["unprofiled"] = record.number
            if record.expires_at:
                scores["fading"] = max(clock.to_ms(record.expires_at), 1)
            elif record.fade_ms:
                scores["fading"] = clock.now_ms() + record.fade_ms
        named = keys.of(self.place)
        # Deleting a message follows its citations to the memories drawn straight from it.
        return {(named[name], record.item): score for name, score in scores.items()} | {
            (self._thread_key(source.thread, "cites"), f"{source.seq} {record.item}"): source.seq
            for source in record.sources
            if record.has_own_sources and source.item != LOST_SOURCE
        }

    def link_ancestors(self, writes: Writes) -> None:
        """Keep the links where a script can follow them: see ancestors.lua."""
        key = keys.of(self.place)["lineage"]
        for old, new in self.changes:
            if new and new.predecessors and (not old or old.predecessors != new.predecessors):
                items = (memory_item(split_item(new.item)[0], id) for id in new.predecessors)
                writes.add("HSET", key, new.item, " ".join(items))
            elif old and old.predecessors and not (new and new.predecessors):
                writes.add("HDEL", key, old.item)

    def _count_entities(self, writes: Writes) -> None:
        counts = Counter(name.casefold() for record in self._made for name in record.entities)
        counts.subtract(name.casefold() for record in self._gone for name in record.entities)
        key = keys.of(self.place)["entities"]
        for name, change in counts.items():
            writes.add("ZINCRBY", key, change, name)
        if self._gone:
            writes.add("ZREMRANGEBYSCORE", key, "-inf", 0)

    def _awaits_reflection(self, record: Record) -> bool:
        """All but what work across the resource wrote itself."""
        if record.kind in ("skill", "profile"):
            return False
        # The observer's correction is made together with the observation that it draws on.
        is_correction = any(made.id in record.parents for made in self._made if record.supersedes)
        return is_correction or not (record.parents and record.thread is None)

    def update_prompt_sets(self, writes: Writes) -> None:
        added: dict[tuple[str, int], list[Value]] = defaultdict(list)
        for old, new in self.changes:
            before, after = self._prompt_slots(old), self._prompt_slots(new)
            if before == after and old and new and _has_same_line(old, new):
                continue
            for slot in before:
                writes.add("ZREMRANGEBYSCORE", slot.key, slot.score, slot.score)
            if new and after:
                line = new.line.dump(_owner(new))
                for slot in after:
                    added[slot.key, slot.capacity] += [slot.score, line]
        for (key, capacity), operands in added.items():
            writes.add("ZADD", key, *operands)
            writes.add("ZREMRANGEBYRANK", key, 0, -capacity - 1)
        if any(len(str(one)) > _LONG_LINE_CHARACTERS for each in added.values() for one in each):
            writes.add("HSET", keys.of(self.place)["resource"], "has_long_lines", 1)

    def _prompt_slots(self, record: Record | None) -> list[_PromptSlot]:
        if record is None:
            return []
        comes_first = record.standing or record.kind == "profile"
        rank = len(PRIORITIES) if comes_first else PRIORITIES.index(record.priority)
        score = rank * _PRIORITY_STEP + record.number
        # Within a priority, the user's word comes before anyone else's.
        if record.vouched_by not in (None, "user"):
            score -= _PRIORITY_STEP // 2
        threads = [record.thread] if record.thread else record.stands_in
        own = [
            _PromptSlot(self._thread_key(thread, "thread_active"), score, _THREAD_ACTIVE)
            for thread in threads
            if record.marks <= {thread_mark(self.place.in_thread(thread).thread)}
        ]
        if record.status != "active":
            return own if record.thread and record.serves_own_thread else []
        named = keys.of(self.place)
        if record.marks:
            return [] if record.kind == "skill" else own
        if record.kind == "skill":
            return [_PromptSlot(named["skills"], record.number, _SKILLS)]
        # Anyone may have written a tool's result, so it is not put before other threads unasked.
        if record.is_outsiders:
            return own
        # Below all that a prompt shows beside the profile, and so below zero.
        if record.profiled and record.line.is_left_to_profile:
            score -= (len(PRIORITIES) + 1) * _PRIORITY_STEP
        return [_PromptSlot(named["resource_active"], score, _RESOURCE_ACTIVE), *own]

    def _thread_key(self, thread: str, name: str) -> str:
        return keys.of(self.place.in_thread(thread))[name]


def line_bytes(text: str, stands_in: Sequence[str]) -> int:
    """About what a memory's lines add to a write."""
    return len(jsontext.dump(text).encode()) * (2 + len(stands_in))


def _owner(record: Record) -> str:
    is_active = record.status == "active"
    return (record.thread_generation or NO_THREAD) if is_active else THREAD_SCOPE_ONLY


def _same(record: Record, other: Record | None) -> bool:
    """One that was edited counts as gone and made anew, so that every copy follows."""
    if other is None or other.number != record.number:
        return False
    return (other.words, other.details) == (record.words, record.details)


def _has_same_line(old: Record, new: Record) -> bool:
    return _same(old, new) and (old.profiled, old.agents) == (new.profiled, new.agents)
