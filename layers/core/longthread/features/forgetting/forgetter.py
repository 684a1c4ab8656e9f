"""Starting a forgetting: of a phrase, of memories, or the undoing of an earlier one."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longthread.features.agents import privacy
from longthread.features.forgetting import memories
from longthread.features.forgetting.echoes import Echoes
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.phrase import Phrase
from longthread.features.forgetting.progress import JUDGING_SECONDS, Progress
from longthread.features.forgetting.report import (
    Forgetting,
    Forgotten,
    ForgottenMemory,
    Report,
    Tally,
)
from longthread.features.forgetting.target import Target, Undoing
from longthread.features.forgetting.tracing import Trace
from longthread.features.forgetting.walk import Stores, Walk
from longthread.features.history.lineage import LineageReader
from longthread.features.history.quotes import HIDING
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.schedule import walks
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.scripts import Named, Script
from longthread.values.address import Address, Operation, Place, memory_item
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Page

_START = Script(__file__, "start.lua")
_REQUEST_SECONDS, _DELETION_SECONDS, _DRY_RUN_SECONDS = 6, 1, 20
# What a forgetting of memories seeks until they have been read.
_UNTRACED = Facts(salt="")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Forgetter:
    """Every way to forget. Each records its target, does a first piece, and leaves a job."""

    stores: Stores
    schedule: Schedule
    lineage: LineageReader
    echoes: Echoes

    def phrase(self, place: Place, text: str, operation: Operation, *, dry_run: bool) -> Forgotten:
        return self._forget(place, Target(sought=Phrase.of(text)), (), operation, dry_run)

    def memories(
        self, place: Place, ids: Sequence[str], operation: Operation, *, dry_run: bool
    ) -> Forgotten:
        """Their own words are erased from the messages that they cite. The rest is withheld."""
        return self._forget(place, Target(sought=_UNTRACED), ids, operation, dry_run)

    def delete(self, place: Place, ids: Sequence[str], operation: Operation) -> Forgotten:
        """Only withholds, and spends nothing on the model."""
        return self._forget(place, Target(sought=_UNTRACED, spares_given=True), ids, operation)

    def for_a_model(
        self, address: Address, ids: Sequence[str], operation: Operation, *, is_confined: bool
    ) -> Forgotten:
        """Only withholds, and only within what its tools reach."""
        thread = address.place.in_thread(address.thread).thread if is_confined else None
        asked = Target(sought=_UNTRACED, by_model=True, only_thread=thread)
        return self._forget(address.place.whole_resource, asked, ids, operation)

    def undo(
        self, place: Place, undoing: Undoing, thread: str | None, operation: Operation
    ) -> Forgotten:
        if undoing.forgetting == HIDING:
            detail = "id: these passages quote a hidden thread. Set that thread's `remember`."
            raise Problem(Fault.INVALID, detail)
        asked = Target(sought=undoing, only_thread=thread and place.in_thread(thread).thread)
        return self._forget(place, asked, (), operation)

    def page(self, place: Place) -> Page[Forgetting]:
        """The newest first."""
        stored = self.stores.redis.read("HVALS", keys.of(place)["forgotten"])
        reports = sorted(map(Report.load, stored), key=lambda report: report.id, reverse=True)
        hidden = place.hidden.agents if place.hidden.have_written else frozenset()
        shown = (report for report in reports if hidden.issubset(report.hidden))
        public = set(Forgetting.model_fields)
        return Page[Forgetting](items=[Forgetting(**r.model_dump(include=public)) for r in shown])

    def walk(self, place: Place, position: str) -> Iterator[str]:
        progress = Progress.load(self.stores, self.echoes, place)
        return progress.steps(position) if progress else iter(())

    def _forget(
        self,
        place: Place,
        asked: Target,
        ids: Sequence[str],
        operation: Operation,
        dry_run: bool = False,
    ) -> Forgotten:
        """`ids` are those of the memories that were named."""
        if dry_run:
            progress = self._plan(place, asked, ids, Transaction(self.stores.redis, place))
            progress.walk.is_dry = True
            walks.for_a_while(progress.steps(), _DRY_RUN_SECONDS)
            return progress.walk.tally.answer(None, complete=progress.report.complete)

        started = until_committed(lambda: self._start(place, asked, ids, operation))
        if isinstance(started, str):
            return self._earlier(place, started)
        seconds = _DELETION_SECONDS if asked.spares_given else _REQUEST_SECONDS
        seconds += JUDGING_SECONDS * bool(started.walk.target.unjudged)
        try:
            walks.run_in_request(
                self.schedule, started.job, lambda _, at: started.steps(at), seconds
            )
        except Problem as problem:
            # An error would tell the caller that nothing had been done.
            log.warning("The job will go on with a forgetting: %s", problem.detail)
        return started.walk.tally.answer(asked.id, complete=started.report.complete)

    def _start(
        self, place: Place, asked: Target, ids: Sequence[str], operation: Operation
    ) -> Progress | str | None:
        """Record the work, in one step with its change to memories. A repeat answers its id."""
        if earlier := self.stores.redis.outcome_of(operation):
            return earlier
        progress = self._plan(
            place, asked, ids, transaction := Transaction(self.stores.redis, place)
        )
        plan = transaction.plan()
        undone = asked.sought.forgetting if isinstance(asked.sought, Undoing) else ""
        args: Named = {
            **plan.args,
            "undone": "" if asked.only_thread else undone,
            "id": asked.id,
            "target": progress.walk.target.model_dump_json(),
            "report": progress.report.model_dump_json(),
            "by_model": asked.by_model,
            "gone": [memory_item("", id) for id in ids],
        }
        reply = self.stores.redis.run_at(
            progress.job.place, _START, args, operation=operation, writes=plan.writes
        )
        return progress if reply.get("outcome") == asked.id else reply.get("outcome")

    def _plan(
        self, place: Place, asked: Target, ids: Sequence[str], transaction: Transaction
    ) -> Progress:
        target, tally = asked.model_copy(update={"hidden": place.hidden.agents}), Tally()
        if named := _named(place, target, ids, transaction):
            trace = Trace(self.lineage, self.echoes.likeness, place, transaction, target, named)
            target = trace.completed_target()
            memories.forget_named(transaction, target, named, trace.ancestry)
            tally.add(memories.holders(place, target, transaction))
        elif not transaction.generation:
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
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
        return Progress(
            Walk(self.stores, place.whole_resource, target, tally), self.echoes, report, facts
        )

    def _earlier(self, place: Place, id: str) -> Forgotten:
        if stored := self.stores.redis.read("HGET", keys.of(place)["forgotten"], id):
            report = Report.load(stored)
            return report.tally.answer(id, complete=report.complete)
        # Its resource has been erased since, or it is too old to be listed.
        return Tally().answer(id, complete=True)


def _named(
    place: Place, target: Target, ids: Sequence[str], transaction: Transaction
) -> list[Record]:
    """The memories with these ids, if the asker may forget them all."""
    visible = privacy.visible(place, transaction.load_ids(ids))
    named = [record for record in visible if target.reaches(place, record.thread)]
    if len(named) < len(set(ids)):
        raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")
    if target.by_model and any(memories.is_spared(target, record) for record in named):
        detail = "The application stored that instruction, and only it can remove it."
        raise Problem(Fault.INVALID, detail)
    return named
