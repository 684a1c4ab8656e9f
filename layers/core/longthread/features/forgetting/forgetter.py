"""Starting a forgetting, and seeing it through.

The request makes as much of a first pass as it has time for, and a job does the rest. Passes are
repeated until one finds nothing, since other writers may copy words to where a pass has been.
"""

import json
import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence

from longthread.features.agents import privacy
from longthread.features.forgetting import memories
from longthread.features.forgetting.phrase import Phrase
from longthread.features.forgetting.report import (
    Forgetting,
    Forgotten,
    ForgottenMemory,
    Found,
    Tally,
    warnings_of,
)
from longthread.features.forgetting.target import Target
from longthread.features.forgetting.tracing import Tracer
from longthread.features.forgetting.walk import Position, Stores, Walk
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.schedule.job import Carryover, Job, Outcome
from longthread.features.schedule.schedule import Schedule
from longthread.runtime import deadline
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import place_args
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Model, Page

_START = Script(__file__, "start.lua")
_NEXT = Script(__file__, "next.lua")
_PROGRESS = Script(__file__, "progress.lua")
_REQUEST_SECONDS, _DRY_RUN_SECONDS, _PIECE_SECONDS, _CROWDED_PIECE_SECONDS = 6, 20, 10, 2
_RESERVE_SECONDS = 5
# Only someone who keeps writing the words anew could need more.
_MOST_PASSES = 5

log = logging.getLogger(__name__)

# Given a transaction to plan its own changes in: what to forget, and the memories that were named.
Choose = Callable[[Transaction], tuple[Target, list[Record]]]


class _Report(Forgetting):
    # The private agents that it does not count. It is shown only to whom no others are hidden.
    hidden: Sequence[str] = ()


class _Work(Model):
    target: Target
    position: Position
    passes: int = 0
    # Until then the request that started it is at work on it.
    held_until_ms: int = 0


class Forgetter:
    def __init__(self, stores: Stores, schedule: Schedule) -> None:
        self._stores = stores
        self._redis = stores.redis
        self._schedule = schedule

    def phrase(self, place: Place, text: str, operation: Operation, *, dry_run: bool) -> Forgotten:
        target = Target(words=Phrase.of(text), asked_at=clock.now(), hidden=place.hidden.agents)
        return self._forget(place, lambda _: (target, []), operation, dry_run)

    def memories(
        self, place: Place, ids: Sequence[str], operation: Operation, *, dry_run: bool
    ) -> Forgotten:
        return self._forget(place, lambda it: self._trace(it, place, ids), operation, dry_run)

    def for_a_model(
        self, address: Address, ids: Sequence[str], operation: Operation, *, is_confined: bool
    ) -> Forgotten:
        """As `memories`, within what its tools reach. The turn that it is in is seen to as well."""
        place = address.place.whole_resource

        def choose(transaction: Transaction) -> tuple[Target, list[Record]]:
            thread = address.thread if is_confined else None
            target, named = self._trace(transaction, place, ids, thread)
            return target.model_copy(update={"by_model": True}), named

        return self._forget(place, choose, operation, dry_run=False)

    def page(self, place: Place) -> Page[Forgetting]:
        """The newest first."""
        stored = self._redis.read("HVALS", keys.of(place)["forgotten"])
        found = (_Report.model_validate(json.loads(it)) for it in stored)
        hidden = place.hidden.agents if place.hidden.have_written else frozenset()
        shown = (it.model_dump(exclude={"hidden"}) for it in found if hidden.issubset(it.hidden))
        return Page[Forgetting](
            items=sorted(map(Forgetting.model_validate, shown), key=lambda it: it.id, reverse=True)
        )

    def work(self, job: Job, *, is_crowded: bool) -> Outcome:
        place = job.place
        if not (stored := self._redis.run(_NEXT, keys.of(place), place_args(place))):
            return Outcome()
        work = _Work.model_validate(json.loads(stored["work"]))
        if work.held_until_ms > clock.now_ms():
            return Outcome(Carryover(), wait_seconds=1)
        report = _Report.model_validate(json.loads(stored["report"]))
        seconds = _CROWDED_PIECE_SECONDS if is_crowded else _PIECE_SECONDS
        self._advance(place, work, report, Tally(Counter(dict(report.found))), seconds)
        # A clone that is being made cannot be read yet.
        return Outcome(Carryover(), wait_seconds=1) if work.position.has_skipped else Outcome()

    def _forget(
        self, place: Place, choose: Choose, operation: Operation, dry_run: bool
    ) -> Forgotten:
        tally = Tally()
        if dry_run:
            transaction, target, _ = self._plan(place, choose)
            tally.add(memories.holders(self._redis, place, target, transaction))
            walk = Walk(self._stores, place, target, Position(), tally, is_dry=True)
            complete = _run(walk, _DRY_RUN_SECONDS)
            return _answer(None, tally.found, complete).model_copy(update={"items": tally.items})

        work, report = until_committed(lambda: self._start(place, choose, operation, tally))
        if work:
            try:
                report = self._advance(place, work, report, tally, _REQUEST_SECONDS)
            except Problem as problem:
                # An error would tell the caller that nothing had been done.
                log.warning("The job will go on with a forgetting: %s", problem.detail)
            self._schedule.hint([Job("forget", place)])
        return _answer(report.id, report.found, report.complete)

    def _start(
        self, place: Place, choose: Choose, operation: Operation, tally: Tally
    ) -> tuple[_Work | None, _Report] | None:
        """Record the work, in one step with its change to memories. A repeat has no work."""
        if earlier := self._redis.outcome_of(operation):
            return None, self._earlier(place, earlier)
        (transaction, target, named), first = self._plan(place, choose), Tally()
        first.add(holders := memories.holders(self._redis, place, target, transaction))
        held_until_ms = clock.now_ms() + 2_000 * _REQUEST_SECONDS
        work = _Work(target=target, position=Position(), held_until_ms=held_until_ms)
        report = _Report(
            hidden=sorted(target.hidden),
            id=f"fgt_{clock.now_ms():012x}{secrets.token_hex(4)}",
            at=target.asked_at,
            of="memories" if named else "text",
            memories=[ForgottenMemory(id=it.id, kind=it.kind) for it in named],
            found=first.found,
            complete=False,
            done=False,
        )
        plan = transaction.plan()
        args: Named = {
            **place_args(place),
            **plan.args,
            **_saving(work, report),
            "facts": target.words.model_dump_json() if target.by_model else "",
        }
        reply = self._redis.run(
            _START, keys.of(place), args, operation=operation, writes=plan.writes
        )
        if reply.get("outcome", report.id) != report.id:
            return None, self._earlier(place, reply["outcome"])
        if "outcome" not in reply:
            return None
        tally.add(holders)
        return work, report

    def _advance(
        self, place: Place, work: _Work, report: _Report, tally: Tally, seconds: float
    ) -> _Report:
        """Go on for so long, or to the end of the pass."""

        def save(work: _Work, **changes: bool) -> _Report:
            saved = report.model_copy(update={"found": tally.found, **changes})
            self._redis.run(
                _PROGRESS, keys.of(place), {**place_args(place), **_saving(work, saved)}
            )
            return saved

        position = work.position
        is_through = _run(
            Walk(self._stores, place, work.target, position, tally), seconds, lambda: save(work)
        )
        if not is_through:
            return save(work.model_copy(update={"held_until_ms": 0}))
        passes = work.passes + (not position.has_skipped)
        is_clean = not position.has_changed or passes >= _MOST_PASSES
        # Never the first pass alone: it may have run beside a write that was already on its way.
        done = passes > 1 and is_clean and not position.has_skipped
        following = _Work(target=work.target, position=Position(), passes=passes)
        return save(following, complete=True, done=done)

    def _trace(
        self, transaction: Transaction, place: Place, ids: Sequence[str], thread: str | None = None
    ) -> tuple[Target, list[Record]]:
        found = privacy.visible(self._redis, place, transaction.load_ids(ids))
        named = [it for it in found if thread in (None, it.thread)]
        if len(named) < len(set(ids)):
            raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")
        tracer = Tracer(
            self._redis, self._stores.history, place, transaction, secrets.token_hex(16)
        )
        traced = tracer.trace(named, thread)
        target = Target(
            words=traced.facts,
            sources=tuple(traced.sources),
            asked_at=clock.now(),
            hidden=place.hidden.agents,
            only_thread=thread and place.in_thread(thread).thread,
        )
        for record in traced.deleted:
            memories.delete(transaction, target, record)
        for record in traced.edited:
            memories.forget_in(transaction, target, record.item, near=True)
        return target, named

    def _plan(self, place: Place, choose: Choose) -> tuple[Transaction, Target, list[Record]]:
        transaction = Transaction(self._redis, place)
        target, named = choose(transaction)
        if not transaction.generation:
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
        return transaction, target, named

    def _earlier(self, place: Place, id: str) -> _Report:
        if stored := self._redis.read("HGET", keys.of(place)["forgotten"], id):
            return _Report.model_validate(json.loads(stored))
        # Its resource has been erased since, or it is too old to be listed.
        return _Report(
            id=id, at=clock.now(), of="text", memories=[], found=Found(), complete=True, done=True
        )


def _run(walk: Walk, seconds: float, save: Callable[[], object] = lambda: None) -> bool:
    """Whether it came to the end. `save` is called after each step that found something."""
    stop_at, found = time.monotonic() + seconds, walk.tally.counts.total()
    for _ in walk.steps():
        if time.monotonic() > stop_at or deadline.remaining() < _RESERVE_SECONDS:
            return False
        if found < (found := walk.tally.counts.total()):
            save()
    return True


def _saving(work: _Work, report: _Report) -> Named:
    return {
        "id": report.id,
        "work": "" if report.done else work.model_dump_json(),
        "report": jsontext.dump(report.model_dump()),
    }


def _answer(id: str | None, found: Found, complete: bool) -> Forgotten:
    return Forgotten(
        id=id, dry_run=id is None, complete=complete, found=found, warnings=warnings_of(found)
    )
