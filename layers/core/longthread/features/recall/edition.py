"""What Redis records of the index as a whole: who built it, and whether it is being built again."""

import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Self

from longthread.storage import keys
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script, Writes
from longthread.values.address import Place

# Raise this when cards or vectors change. The sweep then has an older index rebuilt.
EDITION = 4
WALKED = "done"
# The field of `lt:index` that holds the example sentences' vectors: see examples.py.
EXAMPLES = "examples"

_SWAP = Script(__file__, "edition.lua")


@dataclass(frozen=True)
class Stamp:
    """Each shard's copy of what requests and jobs need to know. It rides on their other reads."""

    embedder: str = ""
    # The oldest edition of which the index may hold entries.
    oldest: int = 0
    is_incomplete: bool = False
    is_marked: bool = False
    is_rebuilding: bool = False

    @classmethod
    def load(cls, text: str | None) -> Self:
        embedder, _, rest = (text or "").partition("\n")
        oldest, *flags = rest.split() or ["0"]
        return cls(embedder, int(oldest), "incomplete" in flags, "marked" in flags, "walk" in flags)

    @property
    def is_outdated(self) -> bool:
        return bool(self.embedder) and self.oldest < EDITION


@dataclass(frozen=True)
class IndexState:
    """The hash `lt:index`. An empty field says no."""

    embedder: str = ""
    # The edition with which the latest build began, and that of the latest which ended.
    edition: str = ""
    oldest: str = ""
    # A rebuild's name while it walks through the resources, then WALKED until its jobs are done.
    walk: str = ""
    # The rebuild began with no vectors that it could answer from meanwhile.
    incomplete: str = ""
    # Vector has been seen to hold the marks by which a loss is noticed.
    marked: str = ""

    @classmethod
    def read(cls, redis: Redis) -> Self:
        stored = redis.read("HMGET", keys.INDEX, *cls.__annotations__)
        return cls(*(value or "" for value in stored))

    @property
    def stamp(self) -> str:
        flags = [name for name in ("incomplete", "marked", "walk") if getattr(self, name)]
        return f"{self.embedder}\n{self.oldest or 0} {' '.join(flags)}"

    @property
    def is_walking(self) -> bool:
        return self.walk not in ("", WALKED)

    def claimed(self, embedder: str) -> Self:
        """An index belongs to the embedder that first writes to it."""
        if self.embedder:
            return self
        return replace(self, embedder=embedder, edition=str(EDITION), oldest=str(EDITION))

    def rebuilding(self, embedder: str, *, is_lost: bool = False) -> Self:
        begun = replace(self, embedder=embedder, edition=str(EDITION), walk=secrets.token_hex(8))
        if is_lost or self.embedder not in ("", embedder):
            return replace(begun, oldest=str(EDITION), incomplete="1", marked="")
        return begun

    def rebuilt(self) -> Self:
        return replace(self, oldest=self.edition, walk="", incomplete="")


def update(redis: Redis, change: Callable[[IndexState], IndexState]) -> IndexState:
    """Store the changed state and its stamps, and owe the rebuild's job for as long as it walks."""
    place = Place.whole_database()
    while True:
        new = change(old := IndexState.read(redis))
        writes = Writes()
        writes.add("HSET", keys.INDEX, *(word for pair in asdict(new).items() for word in pair))
        if new.is_walking and new.walk != old.walk:
            # The model behind the embedder's name may be why it is built again.
            writes.add("HDEL", keys.INDEX, EXAMPLES)
        for copy in keys.in_each_shard(keys.EMBEDDER):
            writes.put(copy, new.stamp)
        args: Named = {
            **place_args(place),
            "names": list(asdict(old)),
            "old": list(asdict(old).values()),
            "is_walking": new.is_walking,
        }
        if "moved" not in redis.run(_SWAP, keys.of(place), args, writes=writes):
            return new
