"""Cloning a thread. The clone is built hidden, in batches that can each be repeated."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import Field

from longthread.features.agents.store import default_numbers
from longthread.features.erasure.retirement import retire
from longthread.features.history.draft import Draft
from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.history.writer import HistoryWriter
from longthread.features.memories.record import StatusChange
from longthread.features.redaction.redactors import Redactors
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.features.threads.description import Branch
from longthread.features.threads.store import Thread, Threads
from longthread.features.transfer.clone_plan import ClonePlan
from longthread.features.transfer.importer import MESSAGES_AT_ONCE
from longthread.features.transfer.memories import (
    BATCH,
    Destination,
    read_memories,
    restore_memories,
)
from longthread.features.transfer.records import MemoryRecord
from longthread.features.transfer.selection import Chosen, Selection
from longthread.features.transfer.threads import ThreadState, read_thread, restore_thread
from longthread.features.transfer.working_memory import (
    read_working_memories,
    restore_working_memory,
)
from longthread.storage import keys, listing
from longthread.storage.creation import creation_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext, limits
from longthread.values.address import Address, Operation, Place
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem

_STEP = Script(__file__, "clone.lua")
# What a request spends on a clone before it leaves the rest to a job.
_REQUEST_SECONDS = 10


class Clone(Thread):
    resource: str
    ready: bool = Field(description="If not, it appears once status has nothing pending.")


@dataclass(frozen=True)
class Cloner:
    """Copies a thread, or a part of it, with its working memory and its memories."""

    redis: Redis
    reader: HistoryReader
    writer: HistoryWriter
    threads: Threads
    schedule: Schedule
    redactors: Redactors

    def clone(
        self,
        source: Address,
        target: Address,
        title: str | None,
        selection: Selection,
        operation: Operation,
        branch_of: str | None = None,
    ) -> Clone:
        """With `branch_of`, the root of a conversation, the clone is a new branch of that."""
        found = read_thread(self.redis, source.place, operation)
        if "repeated" not in found:
            if not (state := ThreadState.of(found)):
                raise Problem(
                    Fault.NOT_FOUND, f"There is no thread {jsontext.dump(source.thread)}."
                )
            chosen = selection.choose(self.redis, source.place, state.head)
            plan = ClonePlan(
                resource=source.place.resource,
                thread=source.place.thread,
                generation=state.generation,
                chosen=chosen,
                is_whole=selection.is_whole,
                observed=state.observed,
                last_memory=state.memories_made,
                ends_at=self._end_of(source.place, selection, chosen),
                stands_alone=branch_of is not None,
            )
            if title:
                title = self.redactors.current(source.at(None, state.record.agent)).data(title)
            record = plan.thread_of(state.record, source, target, title)
            if branch_of is not None:
                branch = Branch(root=branch_of, at=selection.before, seq=chosen.high + 1)
                same = ("title", "observed_title", "remember")
                record = record.model_copy(
                    update={
                        "branch": branch,
                        **{name: getattr(state.record, name) for name in same},
                    }
                )
            if not restore_thread(self.redis, target, record, operation, plan.model_dump_json()):
                detail = f"The thread {jsontext.dump(target.thread)} exists already."
                raise Problem(Fault.THREAD_EXISTS, detail)
        job = Job("clone", target.place)
        has_ended = walks.run_in_request(self.schedule, job, self.walk, _REQUEST_SECONDS)
        if unfinished := not has_ended and self._unfinished(target.place):
            thread = Thread.load({**unfinished, "active_at": clock.now_ms()})
        else:
            thread = self.threads.get(target.place)
        return Clone(**dict(thread), resource=target.resource, ready=not unfinished)

    def walk(self, place: Place, position: str) -> Iterator[str]:
        """A position is the clone's generation, and the last seq and memory that are done with."""
        if not (state := self._unfinished(place)):
            return
        about, generation = json.loads(state["about"]), state["generation"]
        target = Address(place, state["resource_id"], about["id"], about["agent"])
        plan = ClonePlan.model_validate(json.loads(state["cloning"]))
        # The position may be left from an earlier clone of the same name.
        seq, memory = map(int, position.split()[1:]) if position.startswith(generation) else (0, 0)
        try:
            if source := self._source(plan, target):
                for reached in self._copy_messages(plan, target, generation, seq):
                    yield f"{generation} {reached} 0"
                for reached in self._copy_memories(plan, target, generation, source, memory):
                    yield f"{generation} {plan.chosen.high} {reached}"
                self._copy_working_memories(plan, target, generation, source)
            self._finish(plan, target, generation)
        except Problem as problem:
            # The clone has been deleted, or finished by someone else.
            if problem.fault is not Fault.NOT_FOUND:
                raise

    def _end_of(self, source: Place, selection: Selection, chosen: Chosen) -> datetime | None:
        if selection.is_whole or not selection.is_from_the_start:
            return None
        last = self.reader.span(source, 1, high=chosen.high, newest_first=True).entries
        return last[0].header.created_at if last else None

    def _unfinished(self, place: Place) -> Reply:
        """The state of the clone that is being made there. With none, its job is settled."""
        return self.redis.run_at(place, _STEP)

    def _source(self, plan: ClonePlan, target: Address) -> ThreadState | None:
        state = ThreadState.of(read_thread(self.redis, plan.source(target)))
        return state if state and state.generation == plan.generation else None

    def _copy_messages(
        self, plan: ClonePlan, target: Address, generation: str, seq: int
    ) -> Iterator[int]:
        chosen, source = plan.chosen, plan.source(target)
        while (low := chosen.first_after(seq)) <= chosen.high:
            span = self.reader.span(source, MESSAGES_AT_ONCE, low=low, high=chosen.high)
            taken = filter(chosen.admits, span.entries)
            if drafts := [_copy_of(entry, plan.observed) for entry in taken]:
                self.writer.restore(target, drafts, Operation.unkeyed(), {"cloning": generation})
            yield (seq := span.stopped_at or chosen.high)

    def _copy_memories(
        self, plan: ClonePlan, target: Address, generation: str, source: ThreadState, done: int
    ) -> Iterator[int]:
        place, creation = plan.source(target), {"cloning": generation}
        filed = _filed_under(self.redis, place, source.record.id)
        left = sorted(number for number in filed if done < number <= plan.last_memory)
        for numbers in batches(left, BATCH):
            found = read_memories(self.redis, place, [filed[n] for n in numbers], clock.now())
            taken = filter(plan.takes, found.values())
            records = [plan.copy_of(record, target, generation) for record in taken]
            steps = Operation.unkeyed().steps()
            restore_memories(self.redis, target.place, records, _add_memory, steps, creation)
            yield numbers[-1]

    def _copy_working_memories(
        self, plan: ClonePlan, target: Address, generation: str, source: ThreadState
    ) -> None:
        shared = keys.of(plan.source(target))["working_memories"]
        scopes: list[tuple[list[str], str | None, Named]] = [
            (source.working_memories, target.thread, {"cloning": generation}),
            (self.redis.read("SMEMBERS", shared) if plan.leaves_resource(target) else [], None, {}),
        ]
        for documents, thread, creation in scopes:
            guards = {**creation, "within": generation}
            for _, record in read_working_memories(self.redis, documents, thread):
                restore_working_memory(self.redis, target, record, Operation.unkeyed(), guards)

    def _finish(self, plan: ClonePlan, target: Address, generation: str) -> None:
        if self._source(plan, target):
            args = {**creation_args(target), **default_numbers(), "unveil": generation}
            self.redis.run_at(target.place, _STEP, args)
        # The source has been deleted, so what was copied is only a part. But another worker may
        # have brought the clone into view before that.
        elif self._unfinished(target.place):
            tag = listing.tag(target.place, "memory_thread", target.thread)
            retire(self.redis, target.place, None, memories_tag=tag, only=generation)


def _copy_of(entry: Entry, observed: int) -> Draft:
    earlier, is_observed = entry.header.earlier_fingerprints, entry.seq <= observed
    return replace(
        Draft.of(entry), seq=entry.seq, observed=is_observed, earlier_fingerprints=earlier
    )


def _filed_under(redis: Redis, place: Place, thread: str) -> dict[int, str]:
    """The items of a thread's memories by their numbers, in which a parent precedes its child."""
    tag, found = listing.tag(place, "memory_thread", thread), dict[int, str]()
    for _, items in listing.Range(place, [tag], limits.PAGE_ITEMS).pages(redis):
        numbers = redis.read("ZMSCORE", keys.of(place)["memories"], *items)
        found |= {int(number): item for number, item in zip(numbers, items, strict=True) if number}
    return found


def _add_memory(destination: Destination, record: MemoryRecord) -> None:
    if not destination.has_lineage_of(record):
        return
    destination.add(record)
    at, reason = record.created_at or clock.now(), f"replaced by {record.id}"
    for parent in destination.transaction.load_ids(
        record.parents if record.kind == "reflection" else record.supersedes
    ):
        if parent.status == "active":
            change = StatusChange(status="superseded", at=at, reason=reason)
            destination.transaction.amend(parent, changes=(*parent.changes, change))
