"""Starting a forgetting: of a phrase, of memories, or the undoing of an earlier one."""

import json
import logging
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from longthread.features.agents import privacy
from longthread.features.forgetting import memories
from longthread.features.forgetting.ancestry import Ancestry
from longthread.features.forgetting.echoes import Echoes
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.phrase import Phrase
from longthread.features.forgetting.progress import ID_PREFIX, JUDGING_SECONDS, Progress
from longthread.features.forgetting.report import (
    Forgetting,
    Forgotten,
    ForgottenMemory,
    Report,
    Tally,
)
from longthread.features.forgetting.target import Target, Undoing
from longthread.features.forgetting.tracing import Tracer
from longthread.features.forgetting.walk import Stores
from longthread.features.history.lineage import LineageReader
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.scripts import Named, Script
from longthread.values import clock
from longthread.values.address import Address, Operation, Place, memory_item
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Page

_START = Script(__file__, "start.lua")
_REQUEST_SECONDS, _DELETION_SECONDS, _DRY_RUN_SECONDS = 6, 1, 20

log = logging.getLogger(__name__)


class _Choice(NamedTuple):
    target: Target
    # The memories that were named.
    named: Sequence[Record] = ()


# Is given a blank target, and a transaction in which to plan its changes to memories.
_Choose = Callable[[Target, Transaction], _Choice]


@dataclass(frozen=True)
class Forgetter:
    """Every way to forget. Each records its target, does a first piece, and leaves a job."""

    stores: Stores
    schedule: Schedule
    lineage: LineageReader
    echoes: Echoes

    def phrase(self, place: Place, text: str, operation: Operation, *, dry_run: bool) -> Forgotten:
        changes = {"sought": Phrase.of(text)}
        return self._forget(
            place, lambda blank, _: _Choice(blank.model_copy(update=changes)), operation, dry_run
        )

    def memories(
        self, place: Place, ids: Sequence[str], operation: Operation, *, dry_run: bool
    ) -> Forgotten:
        """Their own words are erased from the messages that they cite. The rest is withheld."""
        return self._forget(place, self._choosing(place, ids, "erase"), operation, dry_run)

    def delete(self, place: Place, ids: Sequence[str], operation: Operation) -> Forgotten:
        """Only withholds, and spends nothing on the model."""
        choose = self._choosing(place, ids, "delete")
        return self._forget(place, choose, operation, seconds=_DELETION_SECONDS)

    def for_a_model(
        self, address: Address, ids: Sequence[str], operation: Operation, *, is_confined: bool
    ) -> Forgotten:
        """Only withholds, and only within what its tools reach."""
        place, thread = address.place.whole_resource, address.thread if is_confined else None
        return self._forget(place, self._choosing(place, ids, "model", thread), operation)

    def undo(
        self, place: Place, undoing: Undoing, thread: str | None, operation: Operation
    ) -> Forgotten:
        changes = {"sought": undoing, "only_thread": thread and place.in_thread(thread).thread}
        return self._forget(
            place, lambda blank, _: _Choice(blank.model_copy(update=changes)), operation
        )

    def page(self, place: Place) -> Page[Forgetting]:
        """The newest first."""
        stored = self.stores.redis.read("HVALS", keys.of(place)["forgotten"])
        reports = sorted(map(Report.model_validate, map(json.loads, stored)), key=lambda r: r.id)
        hidden = place.hidden.agents if place.hidden.have_written else frozenset()
        shown = (report for report in reversed(reports) if hidden.issubset(report.hidden))
        public = set(Forgetting.model_fields)
        return Page[Forgetting](items=[Forgetting(**r.model_dump(include=public)) for r in shown])

    def walk(self, place: Place, position: str) -> Iterator[str]:
        progress = Progress.load(self.stores, self.echoes, place)
        return progress.steps(position) if progress else iter(())

    def _forget(
        self,
        place: Place,
        choose: _Choose,
        operation: Operation,
        dry_run: bool = False,
        seconds: float | None = None,
    ) -> Forgotten:
        if dry_run:
            progress, _ = self._plan(place, choose)
            progress.is_dry = True
            walks.for_a_while(progress.steps(), _DRY_RUN_SECONDS)
            return progress.tally.answer(None, complete=progress.report.complete)

        started = until_committed(lambda: self._start(place, choose, operation))
        if isinstance(started, str):
            return self._earlier(place, started)
        seconds = _REQUEST_SECONDS if seconds is None else seconds
        seconds += JUDGING_SECONDS * bool(started.target.unjudged)
        job = Job("forget", started.place)
        try:
            walks.run_in_request(self.schedule, job, lambda _, at: started.steps(at), seconds)
        except Problem as problem:
            # An error would tell the caller that nothing had been done.
            log.warning("The job will go on with a forgetting: %s", problem.detail)
        return started.tally.answer(started.target.id, complete=started.report.complete)

    def _start(self, place: Place, choose: _Choose, operation: Operation) -> Progress | str | None:
        """Record the work, in one step with its change to memories. A repeat answers its id."""
        if earlier := self.stores.redis.outcome_of(operation):
            return earlier
        progress, transaction = self._plan(place, choose)
        plan, target, report = transaction.plan(), progress.target, progress.report
        undone = target.sought.forgetting if isinstance(target.sought, Undoing) else ""
        args: Named = {
            **plan.args,
            "undone": "" if target.only_thread else undone,
            "id": target.id,
            "target": target.model_dump_json(),
            "report": report.model_dump_json(),
            "by_model": target.by_model,
            "gone": [memory_item("", one.id) for one in report.memories],
        }
        reply = self.stores.redis.run_at(
            progress.place, _START, args, operation=operation, writes=plan.writes
        )
        return progress if reply.get("outcome") == target.id else reply.get("outcome")

    def _plan(self, place: Place, choose: _Choose) -> tuple[Progress, Transaction]:
        name, transaction = _new_name(), Transaction(self.stores.redis, place)
        blank = Target(
            id=ID_PREFIX + name,
            sought=Facts(salt=secrets.token_hex(16)),
            asked_at=clock.now(),
            hidden=place.hidden.agents,
        )
        target, named = choose(blank, transaction)
        if not transaction.generation:
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
        tally = Tally()
        tally.add(memories.holders(place, target, transaction))
        report = Report(
            id=target.id,
            at=target.asked_at,
            of="text" if target.is_phrase else "memories" if named else "undoing",
            memories=[ForgottenMemory(id=record.id, kind=record.kind) for record in named],
            found=tally.found,
            complete=False,
            done=False,
            hidden=sorted(target.hidden),
        )
        facts = [record.text for record in named if record.kind != "skill"]
        own = replace(place, thread=name)
        return Progress(self.stores, self.echoes, own, target, report, tally, facts), transaction

    def _choosing(
        self,
        place: Place,
        ids: Sequence[str],
        how: Literal["erase", "delete", "model"],
        thread: str | None = None,
    ) -> _Choose:
        def choose(blank: Target, transaction: Transaction) -> _Choice:
            named = self._named(place, transaction.load_ids(ids), set(ids), thread)
            if how == "model" and any(one.is_applications and one.standing for one in named):
                detail = "The application stored that instruction, and only it can remove it."
                raise Problem(Fault.INVALID, detail)
            salt = secrets.token_hex(16)
            ancestry = Ancestry.of(transaction, named, salt)
            tracer = Tracer(self.lineage, self.echoes.likeness, place, transaction, salt)
            trace = tracer.trace(ancestry, named, thread)
            is_judged = how != "delete"
            # A hidden thread's memories have marks, and never reach the model.
            judged = (r.text for r in named if is_judged and r.kind != "skill" and not r.marks)
            changes = {
                "sought": trace.facts,
                "sources": tuple(trace.sources.values()),
                "erasable": trace.erasable if how == "erase" else {},
                "unjudged": tuple(judged),
                "only_thread": thread and place.in_thread(thread).thread,
                "by_model": how == "model",
                "spares_given": how == "delete",
            }
            target = blank.model_copy(update=changes)
            memories.forget_named(transaction, target, named, ancestry)
            return _Choice(target, named)

        return choose

    def _named(
        self, place: Place, found: list[Record], ids: set[str], thread: str | None
    ) -> list[Record]:
        visible = privacy.visible(place, found)
        if len(named := [one for one in visible if thread in (None, one.thread)]) < len(ids):
            raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")
        return named

    def _earlier(self, place: Place, id: str) -> Forgotten:
        stored = self.stores.redis.read("HGET", keys.of(place)["forgotten"], id)
        # Without one, its resource has been erased since, or it is too old to be listed.
        report = Report.model_validate(json.loads(stored)) if stored else None
        tally = Tally(Counter(dict(report.found) if report else {}))
        return tally.answer(id, complete=not report or report.complete)


def _new_name() -> str:
    """Names sort by time."""
    return f"{clock.now_ms():012x}{secrets.token_hex(4)}"
