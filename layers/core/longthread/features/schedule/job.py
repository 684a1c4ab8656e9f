"""A piece of owed work, and a worker's hold on it."""

import re
from dataclasses import dataclass, field
from typing import Literal, cast

from longthread.storage.queues import QueueName
from longthread.storage.redis import Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values.address import Place
from longthread.values.wire import Model

JobKind = Literal[
    "index", "observe", "extract", "reflect", "fade", "clone", "purge", "expire", "retain",
    "forget", "rebuild", "migrate", "hide", "discard", "merge", "vouch", "unquote",
]  # fmt: skip

# Of any kind, since an earlier release may have owed one that this release does not have.
_NAME = re.compile(r"([a-z]+):([0-9a-f]+):([0-9a-f]+):([0-9a-f]*)")


@dataclass(frozen=True)
class Job:
    """Work for one thread or, where the place has none, for the resource as a whole."""

    kind: JobKind
    place: Place

    @classmethod
    def parse(cls, name: str) -> "Job":
        match = _NAME.fullmatch(name)
        if not match:
            raise ValueError("not a job's name")
        return cls(cast(JobKind, match[1]), Place(match[2], match[3], match[4]))

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.place.vault}:{self.place.resource}:{self.place.thread}"

    @property
    def queue(self) -> QueueName:
        return "model" if self.kind in ("observe", "extract", "reflect") else "index"

    @property
    def lease_seconds(self) -> int:
        """The longest that one piece may take."""
        return 240 if self.queue == "model" else 60


@dataclass(frozen=True)
class Hint:
    """A queue's message: a job that was due when it was sent."""

    job: Job
    # In milliseconds. A bare name, as an operator may send, has none.
    sent_at: int | None = None

    @classmethod
    def parse(cls, body: str) -> "Hint":
        name, _, sent_at = body.partition("@")
        return cls(Job.parse(name), int(sent_at) if sent_at else None)

    @property
    def body(self) -> str:
        return f"{self.job.name}@{self.sent_at or ''}"


class Carryover(Model):
    """What a job carries from one piece to the next. A clean run clears it."""

    # Where a walk goes on. Its steps can be repeated, so losing this costs only time.
    position: str = ""
    outages: int = 0
    bad_replies: int = 0
    # How many messages or texts the next piece may take, after one that failed or was slow.
    span: int | None = None
    # The extractors that are done with the messages up to seq `until`.
    done: tuple[str, ...] = ()
    until: int | None = None
    # The memories that came out of a reflection's last batch, for the next to be compared with.
    carried: tuple[str, ...] = ()


@dataclass
class Claim:
    """A worker's hold on a job, for one piece of work."""

    job: Job
    token: str
    carryover: Carryover
    # Whether its hint had to wait, so that others may be waiting too.
    is_crowded: bool
    # The whole answer of the script that made the claim.
    reply: Reply


@dataclass(frozen=True)
class LeaseScript:
    """A script that includes lease.lua, and so claims or releases a job with its other work."""

    script: Script
    keys: Named = field(default_factory=dict)
    args: Named = field(default_factory=dict)
    writes: Writes | None = None


@dataclass(frozen=True)
class Failure:
    code: str
    detail: str


@dataclass(frozen=True)
class Outcome:
    """How a piece of work ended. The default is a clean run."""

    carryover: Carryover | None = None
    failure: Failure | None = None
    wait_seconds: float = 0
