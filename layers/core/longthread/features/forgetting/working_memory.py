"""Forgetting in working memory.

A phrase goes from each of its earlier revisions too. What is only found stays in those, which no
model is shown, so that a wrong guess can be put back.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from longthread.features.agents.store import parse_settings
from longthread.features.forgetting.cut import Cut
from longthread.features.forgetting.target import Target
from longthread.features.working_memory.document import require_acceptable
from longthread.features.working_memory.store import REVISIONS_KEPT, Revision
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Script, Writes
from longthread.values import clock, jsontext, limits
from longthread.values.address import Place, agent_digest
from longthread.values.errors import Problem
from longthread.values.jsontext import Json

_DOCUMENTS = Script(__file__, "working_memory.lua")
_READ_AT_ONCE = 100


@dataclass(frozen=True)
class StoredWorkingMemory:
    key: str
    reply: Reply

    @property
    def agent(self) -> str:
        return str(self.reply.get("agent", ""))

    @property
    def value(self) -> Json:
        return json.loads(self.reply.get("value") or "null")


def of(redis: Redis, place: Place, target: Target) -> list[str]:
    """The keys of those in the resource's scope, unless the target is confined to a thread."""
    key = keys.of(place)["working_memories"]
    return [] if target.only_thread else sorted(redis.read("SMEMBERS", key))


def read(redis: Redis, names: Sequence[str]) -> Iterator[StoredWorkingMemory]:
    while names:
        some = names[:_READ_AT_ONCE]
        named = {"documents": some, "histories": list(map(keys.log_of, some))}
        found = redis.run(_DOCUMENTS, named)["documents"]
        yield from map(StoredWorkingMemory, names, map(pairs, found))
        names = names[len(found) :]


def plan(redis: Redis, place: Place, cut: Cut, stored: StoredWorkingMemory) -> Writes | None:
    if (old := stored.value) is None:
        return None
    history = list(map(Revision.load, stored.reply["history"]))
    value, kept = cut.data(old, limits.DOCUMENT_BYTES), history
    if cut.target.is_phrase:
        values = (cut.data(revision.value, limits.DOCUMENT_BYTES) for revision in history)
        kept = [r.model_copy(update={"value": new}) for r, new in zip(history, values, strict=True)]
    if value is old and kept == history:
        return None
    settings = redis.read("HGET", keys.of(place)["agents"], agent_digest(stored.agent))
    # A new revision, so that a writer who read the old one does not put the words back.
    latest = Revision(
        revision=int(stored.reply["revision"]) + 1,
        value=_acceptable(old, value, settings),
        created_at=clock.now(),
    )
    writes, key, log = Writes(), stored.key, keys.log_of(stored.key)
    for field in ("value", "revision"):
        writes.expect(key, stored.reply[field], field)
    writes.add("HSET", key, "value", jsontext.dump(latest.value), "revision", latest.revision)
    writes.add("HINCRBY", key, "removals", 1)
    writes.add("LTRIM", log, 1, 0)
    writes.add("RPUSH", log, *[revision.dump() for revision in (latest, *kept)][:REVISIONS_KEPT])
    return writes


def _acceptable(old: Json, new: Json, settings: str | None) -> Json:
    """With the mark where the agent's schema has room for it, and otherwise without the field."""
    for candidate in (new, _unchanged_part(old, new)):
        with suppress(Problem):
            require_acceptable(candidate, old, parse_settings(settings).working_memory)
            return candidate
    return new


def _unchanged_part(old: Json, new: Json) -> Json:
    if isinstance(old, list):
        return [item for item in new if item in old]
    if not isinstance(old, dict):
        return new
    shared = {name: value for name, value in new.items() if name in old}
    return {
        name: _unchanged_part(old[name], value)
        for name, value in shared.items()
        if value == old[name] or isinstance(value, dict | list)
    }
