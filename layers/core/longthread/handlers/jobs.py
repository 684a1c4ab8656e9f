"""Running a hinted job: claim, work one piece, release."""

import logging
import random
import time
from collections.abc import Callable

from longthread.features.observation import consolidator, disputes, extractors, observer, reflector
from longthread.features.observation.model_work import ModelWork
from longthread.features.recall import indexer
from longthread.features.schedule import walks
from longthread.features.schedule.job import Claim, Failure, Hint, JobKind, Outcome
from longthread.features.services import Services
from longthread.runtime import deadline, secret, telemetry
from longthread.storage import full
from longthread.values.errors import Fault, Problem

_LONGEST_PAUSE_SECONDS = {"index": 60, "model": 600}
# So that a piece ends, and is released, while its lease still holds.
_RELEASE_SECONDS = 10
_INTERNAL = Problem(Fault.INTERNAL, Fault.INTERNAL.meaning)
_WALKS: dict[JobKind, Callable[[Services], walks.Walk]] = {
    "clone": lambda services: services.cloner.walk,
    "forget": lambda services: services.forgetter.walk,
    "unquote": lambda services: services.quotations.walk,
    "purge": lambda services: services.purger.walk,
    "retain": lambda services: services.retention.walk,
    "rebuild": lambda services: services.reindexer.walk,
    "hide": lambda services: services.threads.hiding.walk,
    "merge": lambda services: services.merger.walk,
    "migrate": lambda services: services.migrator.walk,
}
# Indexing is among them, since it is what drops the cards of a deleted message.
_FREEING = ("index", "fade", "purge", "expire", "discard", "retain", "forget", "unquote")

log = logging.getLogger(__name__)


def run(services: Services, hint: Hint) -> None:
    job = hint.job
    with full.freeing(job.kind in _FREEING):
        try:
            claim = services.schedule.claim(hint, indexer.CLAIM if job.kind == "index" else None)
        except Problem as problem:
            if problem.fault is not Fault.MIGRATING:
                raise
            # The claim has done a piece of its resource's migration. The job stays owed.
            return
        if claim:
            _run_piece(services, claim)


def _run_piece(services: Services, claim: Claim) -> None:
    seconds = min(claim.job.lease_seconds, deadline.remaining()) - _RELEASE_SECONDS
    started = time.monotonic()
    try:
        with deadline.within(seconds):
            outcome = _work(services, claim)
    except Problem as problem:
        log.warning("%s will be tried again: %s", claim.job.kind, problem.detail)
        secret.doubt()
        outcome = _back_off(claim, problem)
    except Exception:
        services.schedule.release(claim, _back_off(claim, _INTERNAL))
        raise
    if outcome:
        services.schedule.release(claim, outcome)
    telemetry.duration("JobLatency", time.monotonic() - started)
    failure = outcome and outcome.failure
    telemetry.flush(job=claim.job.name, failure=failure and failure.code)


def _work(services: Services, claim: Claim) -> Outcome | None:
    """None if the work has released its claim."""
    job = claim.job
    match job.kind:
        case "index":
            return services.indexer.work(claim)
        case "observe" | "extract" | "reflect" | "vouch":
            return _model_work(services, claim)
        case "fade":
            services.memory_writer.fade(job.place)
        case "discard":
            services.eraser.discard(job.place)
        case "expire":
            (services.retention if job.place.thread else services.document_writer).expire(job.place)
        case kind if kind in _WALKS:
            return walks.run_piece(claim, _WALKS[kind](services))
        case _:
            services.schedule.settle(job)
    return Outcome()


def _model_work(services: Services, claim: Claim) -> Outcome:
    if work := ModelWork.read(services.redis, lambda: services.model, claim.job):
        match claim.job.kind:
            case "observe":
                return observer.observe(work, claim.carryover, lambda: services.index)
            case "extract":
                return extractors.extract(work, claim.carryover, services.working_memory)
            case "reflect" if work.place.thread:
                return reflector.reflect(work, claim.carryover)
            case "reflect":
                return consolidator.consolidate(work, claim.carryover, lambda: services.index)
            case "vouch":
                disputes.after_turn(work)
    return Outcome()


def _back_off(claim: Claim, problem: Problem) -> Outcome:
    """An outage moves no cursor and sets nothing aside."""
    telemetry.count("JobsDeferred")
    outages = claim.carryover.outages
    longest = min(2 ** min(outages, 10), _LONGEST_PAUSE_SECONDS[claim.job.queue])
    carryover = claim.carryover.model_copy(update={"outages": outages + 1})
    wait = max(random.uniform(longest / 2, longest), problem.facts.get("retry_after_seconds", 0))
    return Outcome(carryover, Failure(problem.fault.code, problem.detail), wait)
