"""What a migration is made of. Each of its steps must be safe to repeat, also on new data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values.address import Place


@dataclass(frozen=True)
class Batch:
    """A bounded part of a step. Its writes are committed with its cursor, or not at all."""

    # Where the step goes on after this batch.
    cursor: str = ""
    writes: Writes = field(default_factory=Writes)
    # The strings that the writes were planned from, by key. If one has changed, they are not made.
    read: Mapping[str, str] = field(default_factory=dict)


# Is given a resource and the cursor of its last committed batch, which is "" at first.
Step = Callable[[Redis, Place, str], Iterator[Batch]]


@dataclass(frozen=True)
class Migration:
    """How data in the format before `format` gets there."""

    format: int
    # For what belongs to no resource. All requests wait for these, so they must be quick.
    # Each yields after a batch, and is started from the beginning if it was stopped.
    openings: Sequence[Callable[[Redis], Iterator[None]]] = ()
    # By a pattern, what the job does with the keys that match it anywhere in the database.
    strays: Mapping[str, Callable[[Redis, list[str]], None]] = field(default_factory=dict)
    # What a resource needs before today's code may use it. Its requests wait for these.
    conversions: Sequence[Step] = ()
    # What only makes a resource better. These run in the background, beside its requests.
    backfills: Sequence[Step] = ()
