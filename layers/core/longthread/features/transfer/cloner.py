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
from longthread.features.redaction.redactors import Redactors
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.features.threads.description import Branch
from longthread.features.threads.store import Thread, Threads
from longthread.features.transfer import cloned_memories
from longthread.features.transfer.importer import MESSAGES_AT_ONCE
from longthread.features.transfer.memories import BATCH, read_memories, restore_memories
from longthread.features.transfer.records import (
    ObservedTitle,
    RecordedOrigin,
    ThreadRecord,
)
from longthread.features.transfer.selection import Chosen, Selection
from longthread.features.transfer.threads import ThreadState, read_thread, restore_thread
from longthread.features.transfer.working_memory import (
    read_working_memories,
    restore_working_memory,
)
from longthread.storage import keys, listing
from longthread.storage.creation import creation_args, place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext, limits
from longthread.values.address import Address, Operation, Place
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Model, Time

_STEP = Script(__file__, "clone.lua")
# What a request spends on a clone before it leaves the rest to a job.
_REQUEST_SECONDS = 10


class Clone(Thread):
    resource: str
    ready: bool = Field(description="If not, it appears once status has nothing pending.")


class _Plan(Model):
    resource: str
    thread: str
    generation: str
    chosen: Chosen
    is_whole: bool
    # The observer's work counts only as far as it had come.
    observed: int
    last_memory: int
    # See `Cloning`.
    ends_at: Time | None = None
    stands_alone: bool = False


@dataclass
class _Work:
    plan: _Plan
    target: Address
    generation: str
    # The last seq and the last memory of the source that are done with.
    seq: int
    memory: int

    @classmethod
    def of(cls, place: Place, state: Reply, position: str) -> "_Work":
        about = json.loads(state["about"])
        # The position may be left from an earlier clone of the same name.
        is_own = position.startswith(state["generation"])
        return cls(
            _Plan.model_validate(json.loads(state["cloning"])),
            Address(place, state["resource_id"], about["id"], about["agent"]),
            state["generation"],
            *(map(int, position.split()[1:]) if is_own else (0, 0)),
        )

    @property
    def position(self) -> str:
        return f"{self.generation} {self.seq} {self.memory}"

    @property
    def source(self) -> Place:
        return Place(self.target.place.vault, self.plan.resource, self.plan.thread)

    @property
    def leaves_resource(self) -> bool:
        return self.plan.resource != self.target.place.resource


class Cloner:
    """Copies a thread, or a part of it, with its working memory and its memories."""

    def __init__(
        self,
        redis: Redis,
        reader: HistoryReader,
        writer: HistoryWriter,
        threads: Threads,
        schedule: Schedule,
        redactors: Redactors,
    ) -> None:
        self._redis = redis
        self._reader = reader
        self._writer = writer
        self._threads = threads
        self._schedule = schedule
        self._redactors = redactors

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
        found = read_thread(self._redis, source.place, operation)
        if "repeated" not in found:
            if not (state := ThreadState.of(found)):
                raise Problem(
                    Fault.NOT_FOUND, f"There is no thread {jsontext.dump(source.thread)}."
                )
            chosen = selection.choose(self._redis, source.place, state.head)
            plan = _Plan(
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
                title = self._redactors.current(source.at(None, state.record.agent)).data(title)
            record = _described(state.record, source, target, title, plan)
            if branch_of is not None:
                branch = Branch(root=branch_of, at=selection.before, seq=chosen.high + 1)
                same = ("title", "observed_title", "remember")
                record = record.model_copy(
                    update={
                        "branch": branch,
                        **{name: getattr(state.record, name) for name in same},
                    }
                )
            if not restore_thread(self._redis, target, record, operation, plan.model_dump_json()):
                detail = f"The thread {jsontext.dump(target.thread)} exists already."
                raise Problem(Fault.THREAD_EXISTS, detail)
        job = Job("clone", target.place)
        has_ended = walks.run_in_request(self._schedule, job, self.walk, _REQUEST_SECONDS)
        if unfinished := not has_ended and self._unfinished(target.place):
            thread = Thread.load({**unfinished, "active_at": clock.now_ms()})
        else:
            thread = self._threads.get(target.place)
        return Clone(**dict(thread), resource=target.resource, ready=not unfinished)

    def walk(self, place: Place, position: str) -> Iterator[str]:
        if not (state := self._unfinished(place)):
            return
        work = _Work.of(place, state, position)
        try:
            yield from (work.position for _ in self._copy(work))
        except Problem as problem:
            # The clone has been deleted, or finished by someone else.
            if problem.fault is not Fault.NOT_FOUND:
                raise

    def _end_of(self, source: Place, selection: Selection, chosen: Chosen) -> datetime | None:
        if selection.is_whole or not selection.is_from_the_start:
            return None
        last = self._reader.span(source, 1, high=chosen.high, newest_first=True).entries
        return last[0].header.created_at if last else None

    def _unfinished(self, place: Place) -> Reply:
        """The state of the clone that is being made there. With none, its job is settled."""
        return self._redis.run(_STEP, keys.of(place), place_args(place))

    def _copy(self, work: _Work) -> Iterator[None]:
        if source := self._source(work):
            yield from self._copy_messages(work)
            yield from self._copy_memories(work, source.record.id)
            self._copy_working_memories(work, source)
        # If the source was deleted meanwhile, what was copied is only a part.
        if self._source(work):
            self._unveil(work)
        else:
            self._abandon(work)

    def _source(self, work: _Work) -> ThreadState | None:
        state = ThreadState.of(read_thread(self._redis, work.source))
        return state if state and state.generation == work.plan.generation else None

    def _copy_messages(self, work: _Work) -> Iterator[None]:
        chosen, creation = work.plan.chosen, {"cloning": work.generation}
        while (low := chosen.first_after(work.seq)) <= chosen.high:
            span = self._reader.span(work.source, MESSAGES_AT_ONCE, low=low, high=chosen.high)
            taken = filter(chosen.admits, span.entries)
            if drafts := [_copy_of(entry, work.plan.observed) for entry in taken]:
                self._writer.restore(work.target, drafts, Operation.unkeyed(), creation)
            work.seq = span.stopped_at or chosen.high
            yield

    def _copy_memories(self, work: _Work, thread: str) -> Iterator[None]:
        filed = cloned_memories.filed_under(self._redis, work.source, thread)
        cloning = cloned_memories.Cloning(
            thread,
            work.target.thread,
            work.generation,
            work.plan.is_whole,
            work.plan.ends_at,
            work.plan.stands_alone or work.leaves_resource,
        )
        for numbers in batches(
            sorted(number for number in filed if work.memory < number <= work.plan.last_memory),
            BATCH,
        ):
            items = [filed[number] for number in numbers]
            found = read_memories(self._redis, work.source, items, clock.now()).values()
            if records := [cloning.copy_of(record) for record in found if cloning.may_take(record)]:
                restore_memories(
                    self._redis,
                    work.target.place,
                    records,
                    cloned_memories.add,
                    Operation.unkeyed().steps(),
                    {"cloning": work.generation},
                )
            work.memory = numbers[-1]
            yield

    def _copy_working_memories(self, work: _Work, source: ThreadState) -> None:
        shared = keys.of(work.source)["working_memories"]
        scopes: list[tuple[list[str], str | None, Named]] = [
            (source.working_memories, work.target.thread, {"cloning": work.generation}),
            (self._redis.read("SMEMBERS", shared) if work.leaves_resource else [], None, {}),
        ]
        for documents, thread, creation in scopes:
            guards = {**creation, "within": work.generation}
            for _, record in read_working_memories(self._redis, documents, thread):
                restore_working_memory(
                    self._redis, work.target, record, Operation.unkeyed(), guards
                )

    def _abandon(self, work: _Work) -> None:
        place, thread = work.target.place, work.target.thread
        # Unless another worker brought it into view before the source went.
        if self._unfinished(place):
            tag = listing.tag(place, "memory_thread", thread)
            retire(self._redis, place, None, memories_tag=tag, only=work.generation)

    def _unveil(self, work: _Work) -> None:
        args = {**creation_args(work.target), **default_numbers(), "unveil": work.generation}
        self._redis.run(_STEP, keys.of(work.target.place), args)


def _copy_of(entry: Entry, observed: int) -> Draft:
    earlier, is_observed = entry.header.earlier_fingerprints, entry.seq <= observed
    return replace(
        Draft.of(entry), seq=entry.seq, observed=is_observed, earlier_fingerprints=earlier
    )


def _described(
    original: ThreadRecord, source: Address, target: Address, title: str | None, plan: _Plan
) -> ThreadRecord:
    # A title that the model drew from messages must go when they do, here too.
    drawn = None if title is not None or original.title else original.observed_title
    name = drawn.text if drawn else original.title or original.id
    title = f"Clone of {name}"[: limits.TITLE_CHARACTERS] if title is None else title
    return ThreadRecord(
        type="thread",
        id=target.thread,
        agent=original.agent,
        title=None if drawn else title,
        observed_title=drawn and ObservedTitle(text=title, seq=max(drawn.seq, plan.chosen.low)),
        metadata=original.metadata,
        remember=original.remember and (not original.branch or original.branch.in_view),
        ttl_seconds=original.ttl_seconds,
        cloned_from=RecordedOrigin(resource=source.resource, thread=source.thread),
        # These may be drawn from any of the messages.
        current_task=original.current_task if plan.is_whole else "",
        extractions=original.extractions if plan.is_whole else [],
    )
