"""What a merge answers, and what it keeps of that in the resource that it merges into."""

import json
from typing import Literal

from pydantic import Field

from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values import jsontext
from longthread.values.address import Address, digest
from longthread.values.jsontext import Json
from longthread.values.wire import Model

Kind = Literal["thread", "memory", "document", "working_memory"]


class Conflict(Model):
    """Something that both resources had. The one in `into` stays as it is."""

    of: Kind
    name: str = Field(description="Its id or key. Of working memory, the agent.")
    moved_to: str = Field(description="The other's new id, or its key in the store's `namespace`.")
    namespace: list[str] | None = None
    path: str | None = Field(default=None, description="The field of working memory that differs.")
    kept: Json = Field(default=None, description="Its value in `into`. A repeat does not have it.")
    other: Json = Field(default=None, description="Its value in `resource`, likewise.")

    @property
    def identity(self) -> str:
        return digest(self.of, self.name, jsontext.dump([self.namespace, self.path]))


class Merged(Model):
    resource: str
    into: str
    done: bool = Field(description="If not, a job goes on. The same request says when it is done.")
    conflicts: list[Conflict] = Field(description="The first 1,000 of those met so far.")


class Report:
    """The conflicts of one merge. They are stored without values, which nothing could forget."""

    def __init__(self, redis: Redis, into: Address, merge: str) -> None:
        self._redis = redis
        self._into = into
        self._merge = merge
        self._conflicts: dict[str, Conflict] = {}
        for _, found in redis.scanned("HSCAN", keys.of(into.place)["merged"], f"{merge}:*"):
            stored = (Conflict.model_validate(json.loads(text)) for text in found.values())
            self._conflicts |= {conflict.identity: conflict for conflict in stored}

    @property
    def conflicts(self) -> list[Conflict]:
        """Working memory's come first, since only they call for a decision."""
        return sorted(
            self._conflicts.values(),
            key=lambda one: (one.of != "working_memory", one.of, one.name, one.path or ""),
        )

    def add(self, conflicts: list[Conflict]) -> None:
        named, writes = keys.of(self._into.place), Writes()
        # Nothing is noted in a resource that has been erased.
        writes.expect(named["resource"], self._into.resource, "id")
        for conflict in conflicts:
            stored = jsontext.dump(conflict.model_dump(exclude={"kept", "other"}))
            writes.add("HSET", named["merged"], f"{self._merge}:{conflict.identity}", stored)
        if conflicts:
            self._redis.apply(writes)
        self._conflicts |= {conflict.identity: conflict for conflict in conflicts}

    def new_name(self, of: Kind, name: str) -> str:
        conflict = self._conflicts.get(Conflict(of=of, name=name, moved_to="").identity)
        return conflict.moved_to if conflict else name
