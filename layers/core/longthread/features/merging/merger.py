"""Merging: the resource is closed to writes, exported into the other, and only then erased."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from longthread.features.documents.reader import DocumentReader
from longthread.features.erasure.eraser import Eraser
from longthread.features.merging.combining import Difference, combine
from longthread.features.merging.moving import Moving
from longthread.features.merging.report import Conflict, Merged, Report
from longthread.features.merging.tombstones import Tombstones
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.features.transfer.exporter import Exporter
from longthread.features.transfer.importer import Importer
from longthread.features.transfer.records import DocumentRecord, WorkingMemoryRecord
from longthread.features.transfer.threads import restore_resource
from longthread.features.transfer.working_memory import (
    read_working_memories,
    restore_working_memory,
)
from longthread.features.working_memory.store import WorkingMemory
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import limits
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json
from longthread.values.wire import Model

_START = Script(__file__, "start.lua")
_REQUEST_SECONDS = 10
_RECORDS_AT_ONCE = 250
# The namespace of the store that keeps a working memory which could not be taken in whole.
_KEPT_UNDER = "merged_working_memory"
_REFUSALS = (Fault.INVALID, Fault.SCHEMA_VIOLATION, Fault.TOO_LARGE)


class _Plan(Model):
    id: str
    resource: str
    # The other resource's name, digest and generation.
    into: str
    target: str
    generation: str

    def address(self, source: Place) -> Address:
        return Address(Place(source.vault, self.target), self.into, "", "").at(None)


@dataclass(frozen=True)
class Merger:
    """Moves a resource into another by a job. Until its last step, the resource still has all."""

    redis: Redis
    schedule: Schedule
    exporter: Exporter
    importer: Importer
    working_memory: WorkingMemory
    documents: DocumentReader
    eraser: Eraser

    def merge(self, source: Address, into: Address, operation: Operation) -> Merged:
        if source.resource == into.resource:
            raise Problem(Fault.INVALID, "into: must be another resource.")
        place = source.place.whole_resource
        report = Report(self.redis, into, merge := self._start(source, into, operation))
        if self._plan(place, merge):
            walk = partial(self.walk, report=report)
            walks.run_in_request(self.schedule, Job("merge", place), walk, _REQUEST_SECONDS)
        return Merged(
            resource=source.resource,
            into=into.resource,
            done=not self._plan(place, merge),
            conflicts=report.conflicts[: limits.PAGE_ITEMS],
        )

    def walk(self, place: Place, position: str, report: Report | None = None) -> Iterator[str]:
        """A position is the merge's id, a bar, and a position in `_steps`."""
        if not (plan := self._plan(place)):
            self._abandon(place, None)
            return
        into = plan.address(place)
        report = report or Report(self.redis, into, plan.id)
        tombstones = Tombstones(self.redis, place, into.place, plan.generation)
        moving = Moving(
            self.redis, self.documents, plan.id, plan.resource, into, report, tombstones
        )
        walked_for, _, start = position.partition("|")
        steps = self._steps(place, moving, start if walked_for == plan.id else "")
        while self._generation_of(into) == plan.generation:
            if (reached := next(steps, None)) is None:
                self.eraser.erase_resource(place, Operation.unkeyed())
                return
            yield f"{plan.id}|{reached}"
        # The other resource has been erased meanwhile, so this one keeps what it has.
        self._abandon(place, plan)
        raise Problem(Fault.NOT_FOUND, "The resource to merge into has been erased.")

    def _steps(self, place: Place, moving: Moving, cursor: str) -> Iterator[str]:
        """Yields the export's cursor, then that of the tombstones, and at last "end"."""
        if not cursor:
            moving.tombstones.introduce()
            self._merge_working_memories(place, moving)
        while not cursor.startswith(("gone ", "end")):
            page = self.exporter.page(place, _RECORDS_AT_ONCE, cursor or None)
            records = moving.placed(page.items)
            self.importer.store(moving.into, records, Operation.unkeyed(), observe=True)
            yield (cursor := page.next_cursor or "gone 0")
        if cursor != "end":
            pages = moving.tombstones.of_resource(cursor.removeprefix("gone "))
            yield from (f"gone {reached}" for reached in pages)
            moving.tombstones.of_forgettings(moving.report)
            yield "end"

    def _start(self, source: Address, into: Address, operation: Operation) -> str:
        """Answers the merge's id. It may have been begun by an earlier request."""
        reply = self._run_start(source, into, {}, operation)
        if not reply:
            restore_resource(self.redis, into, {}, Operation.unkeyed())
            plan = _Plan(
                id=secrets.token_hex(8),
                resource=source.resource,
                into=into.resource,
                target=into.place.resource,
                generation=self._generation_of(into),
            )
            args = {"id": plan.id, "plan": json.dumps(plan.model_dump())}
            reply = self._run_start(source, into, args, operation)
        if "missing" in reply:
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
        if "outcome" in reply:
            return str(reply["outcome"])
        if (under_way := _Plan(**json.loads(reply["plan"]))).into != into.resource:
            raise Problem(Fault.BEING_MERGED, "The resource is being merged into another.")
        return under_way.id

    def _run_start(
        self, source: Address, into: Address, args: Named, operation: Operation
    ) -> Reply:
        place, named = (
            source.place.whole_resource,
            {"target_merging": keys.of(into.place)["merging"]},
        )
        args = {**args, "despite_merge": 1}
        return self.redis.run_at(place, _START, args, keys=named, operation=operation)

    def _merge_working_memories(self, place: Place, moving: Moving) -> None:
        listed = self.redis.read("SMEMBERS", keys.of(place)["working_memories"])
        for _, record in read_working_memories(self.redis, listed, None):
            if restore_working_memory(self.redis, moving.into, record, Operation.unkeyed(), {}):
                continue
            if differences := self._combine(moving.into.at(None, record.agent), record):
                whole = record.value if isinstance(record.value, dict) else {"text": record.value}
                namespace = [_KEPT_UNDER, moving.source]
                document = DocumentRecord(
                    type="document", namespace=namespace, key=record.agent, value=whole, index=False
                )
                kept = moving.placed_document(document)
                self.importer.store(moving.into, [kept], Operation.unkeyed(), observe=True)
                where = {"name": record.agent, "namespace": namespace, "moved_to": kept.key}
                moving.report.add(
                    [Conflict(of="working_memory", **where, **one._asdict()) for one in differences]
                )

    def _combine(self, address: Address, record: WorkingMemoryRecord) -> list[Difference]:
        differences: list[Difference] = []

        def rewrite(kept: Json, _: object) -> Json:
            combined, differences[:] = combine(kept, record.value)
            return combined

        try:
            self.working_memory.update(address, "resource", rewrite, Operation.unkeyed())
        except Problem as problem:
            # Together they break the agent's schema or a limit, so nothing is combined.
            if problem.fault not in _REFUSALS:
                raise
            return [
                Difference("", self.working_memory.get(address, "resource").value, record.value)
            ]
        return differences

    def _plan(self, place: Place, only: str | None = None) -> _Plan | None:
        stored = self.redis.read("GET", keys.of(place)["merging"])
        plan = _Plan(**json.loads(stored)) if stored else None
        return plan if plan and only in (None, plan.id) else None

    def _generation_of(self, address: Address) -> str:
        return str(self.redis.read("HGET", keys.of(address.place)["resource"], "generation") or "")

    def _abandon(self, place: Place, plan: _Plan | None) -> None:
        """Open the resource to writes again, with all that it had."""
        writes, merging = Writes(), keys.of(place)["merging"]
        writes.expect(merging, json.dumps(plan.model_dump()) if plan else "")
        writes.drop(merging)
        self.schedule.settle(Job("merge", place), writes)
