"""Observing a thread again: a second cursor, behind which new observations replace the old."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from longthread.features.memories.corrections import read_corrections
from longthread.features.memories.dependents import telling_terms
from longthread.features.memories.record import OBSERVED_AGAIN, Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation.model_work import ModelWork
from longthread.features.observation.replies import Draft
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Operation, Place
from longthread.values.errors import Fault, Problem

_REQUEST = Script(__file__, "again.lua")


def observe_again(redis: Redis, schedule: Schedule, place: Place, operation: Operation) -> None:
    job = Job("observe", place)
    named = {"carryover": keys.carryover(job.name)}
    if "missing" in redis.run_at(place, _REQUEST, keys=named, operation=operation):
        raise Problem(Fault.NOT_FOUND, "There is no such thread.")
    schedule.hint([job])


@dataclass(frozen=True)
class Earlier:
    """What came of a batch of messages when it was last observed."""

    observations: list[Record]
    # Those of them that have since been found wrong, by a correction that will outlast them.
    corrected: list[Record]
    # The messages that a forgotten memory came from. They are not read a second time.
    closed_seqs: frozenset[int]

    @classmethod
    def read(cls, work: ModelWork, first: int, last: int) -> "Earlier":
        redis, place, transaction = work.redis, work.place, work.transaction()
        members = redis.read("ZRANGEBYSCORE", keys.of(place)["cites"], first, last)
        citations = [member.split() for member in members]
        forgotten = transaction.forgotten_item
        closed = frozenset(int(seq) for seq, item in citations if item == forgotten)
        old = [
            record
            for record in transaction.load(item for _, item in citations)
            if record.kind == "observation" and record.thread_generation == work.generation
            # One that supersedes another has been edited by the application.
            if record.number <= work.number("again_before") and not record.supersedes
        ]
        corrections = read_corrections(redis, place, [record.item for record in old])
        transaction.load(chain(*corrections.values()))

        def is_corrected(record: Record) -> bool:
            # A correction that was drawn from this thread alone is retired too, and made anew.
            return record.has_lapsed or any(
                {parent.thread_generation for parent in transaction.load_ids(correction.parents)}
                != {work.generation}
                for correction in transaction.load(corrections[record.item])
            )

        within = (record for record in old if max(_seqs(record)) <= last)
        replaced = [record for record in within if closed.isdisjoint(_seqs(record))]
        return cls(replaced, list(filter(is_corrected, old)), closed)

    def repeats_an_error(self, draft: Draft, cited_seqs: Sequence[int]) -> bool:
        """A correction cannot be made again, so what it corrected must not come back."""
        new = telling_terms(draft.text)

        def likeness(record: Record) -> float:
            old = telling_terms(record.text) if _seqs(record) & set(cited_seqs) else set()
            return len(new & old) / max(min(len(new), len(old)), 1)

        # Another model uses other words, so half will do, unless they are a true one's.
        wrong = max(map(likeness, self.corrected), default=0)
        return wrong >= max([0.5, *map(likeness, self._uncorrected)])

    def retire(self, transaction: Transaction) -> None:
        """The old observations, and each reflection once all that it was drawn from is retired."""
        level = transaction.load(record.item for record in self._uncorrected)
        while level:
            for record in level:
                transaction.set_status(record.item, "archived", OBSERVED_AGAIN)
            level = [
                child
                for child in transaction.load_ids(id for record in level for id in record.children)
                if child.kind == "reflection" and child.parents and child.status != "archived"
                if {parent.status for parent in transaction.load_ids(child.parents)} <= {"archived"}
            ]

    @property
    def _uncorrected(self) -> list[Record]:
        """The others stay as they are, or their corrections would be retired with them."""
        return [record for record in self.observations if record not in self.corrected]


NOTHING_EARLIER = Earlier([], [], frozenset())


def _seqs(record: Record) -> set[int]:
    return {source.seq for source in record.sources}
