"""The one runner of resumable walks: work of any length, done in pieces under a job's lease.

A walk is a generator. It is given a place and the position to go on from, which is "" at first,
and yields after each bounded step: its new position, or None if the data itself shows what is left.
Each step must be safe to repeat, since a position is stored only when a piece ends. The last step
settles the job, or owes it for later.
"""

import time
from collections.abc import Callable, Iterable, Iterator

from longthread.features.schedule.job import Carryover, Claim, Hint, Job, Outcome
from longthread.features.schedule.schedule import Schedule
from longthread.runtime import deadline
from longthread.values import limits
from longthread.values.address import Place

Walk = Callable[[Place, str], Iterator[str | None]]

# For the step that is under way, and for releasing the job.
_RESERVE_SECONDS = 7


def for_a_while(steps: Iterable[object], seconds: float) -> bool:
    """Take steps, at least one, for so long or as long as the invocation can. True at their end."""
    stop_at = time.monotonic() + seconds
    return all(
        time.monotonic() < stop_at and deadline.remaining() > _RESERVE_SECONDS for _ in steps
    )


def run_piece(claim: Claim, walk: Walk, seconds: float | None = None) -> Outcome:
    """The claim follows the walk's position, so that a failure keeps the progress before it."""

    def steps() -> Iterator[None]:
        for position in walk(claim.job.place, claim.carryover.position):
            claim.carryover = Carryover(position=position or "")
            yield

    has_ended = for_a_while(steps(), limits.PIECE_SECONDS if seconds is None else seconds)
    return Outcome() if has_ended else Outcome(claim.carryover)


def run_in_request(schedule: Schedule, job: Job, walk: Walk, seconds: float) -> bool:
    """Do a piece of an owed job now, and leave any rest to the workers. True if the walk ended.

    False at once if a worker has the job. So that none takes it first, owe it for a little later.
    """
    if not (claim := schedule.claim(Hint(job), is_for_request=True)):
        return False
    outcome = None
    try:
        outcome = run_piece(claim, walk, seconds)
    finally:
        schedule.release(claim, outcome or Outcome(claim.carryover))
    return outcome.carryover is None
