"""Format 2: keys that all resources shared are in shards, and cards and memories name their agents.

The release that brought format 2 converted nothing, so its databases may hold data of format 1 too.
"""

import json
import re
from collections.abc import Iterable, Iterator

from longthread.features.agents.privacy import thread_owners
from longthread.features.memories.corrections import read_corrections
from longthread.features.migrations import paging
from longthread.features.migrations.migration import Batch, Migration
from longthread.storage import keys
from longthread.storage.queues import QUEUE_NAMES
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject

_SHARD = Script(__file__, "shard.lua")
_COPY_AGENTS = Script(__file__, "copy_agents.lua")
_PREVIEWS = Script(__file__, "previews.lua")
_OLD_CARD_FIELDS, _OLD_EXCERPT_FIELDS, _OLD_CUT_COMMAS = 10, 6, 4
# Format 2 gave this to a memory whose agents only its threads could tell.
_UNKNOWN_AGENT = "?"
# How a tool's output reads within a reply: `tool(input) -> output`.
_EXCHANGE = re.compile(r"\}\) -> ")


def _shard_lists(redis: Redis) -> Iterator[None]:
    """The list of resources, each queue's due jobs, and the name of the index's embedder."""
    copies = keys.in_each_shard(keys.EMBEDDER)
    times = [key for queue in QUEUE_NAMES for key in keys.in_each_shard(keys.sweep_at(queue))]
    for key in (keys.RESOURCES, *map(keys.due, QUEUE_NAMES)):
        named = {"whole": key, "shards": keys.in_each_shard(key), "sweep_at": times}
        while "has_more" in redis.run(_SHARD, {**named, "index": keys.INDEX, "embedders": copies}):
            yield


def copy_agents(redis: Redis, originals: list[str]) -> None:
    for key in originals:
        redis.run(_COPY_AGENTS, {"original": key, "copies": keys.in_each_shard(key)})


def _name_agents_of_memories(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    named = keys.of(place)
    for reached, stored in paging.memories(redis, place, cursor):
        records = {key: json.loads(text) for key, text in stored.items()}
        old = {key: fields for key, fields in records.items() if _lacks_agents(fields)}
        threads = (thread for fields in old.values() for thread in _threads_of(fields))
        agents, writes = _agents_of(redis, place, threads), Writes()
        for key, fields in old.items():
            writes.put(key, jsontext.dump(_completed(fields, agents)))
        corrected = [(item, new["item"]) for new in old.values() for item in _unrecorded(new)]
        entries = read_corrections(redis, place, sorted({item for item, _ in corrected}))
        for item, correction in corrected:
            entries[item] = [*dict.fromkeys((*entries[item], correction))]
        for item, corrections in entries.items():
            writes.add("HSET", named["corrections"], item, " ".join(corrections))
            writes.put(named["corrected"], "1")
        yield Batch(reached, writes, {key: stored[key] for key in old})


def _lacks_agents(record: JsonObject) -> bool:
    return _UNKNOWN_AGENT in record.get("agents", [_UNKNOWN_AGENT])


def _threads_of(record: JsonObject) -> list[str]:
    cited = (source["thread"] for source in record["sources"])
    return [thread for thread in (record["thread"], *record["stands_in"], *cited) if thread]


def _unrecorded(record: JsonObject) -> list[str]:
    """Format 1 did not record what a reflection corrected, so it stands against each source."""
    is_active = not record["changes"] or record["changes"][-1]["status"] == "active"
    is_old = record.get("agents", [_UNKNOWN_AGENT]) == [_UNKNOWN_AGENT]
    if not (record["kind"] == "reflection" and is_active and is_old):
        return []
    return [source["item"] for source in record["sources"] if not source["item"].startswith("0:")]


def _completed(record: JsonObject, agents: dict[str, str]) -> JsonObject:
    own = {*record.get("agents", ()), *(agents.get(thread) for thread in _threads_of(record))}
    # Format 1 had one date for both, but nothing is said after it has been recorded.
    said_at = min(record["occurred_at"], record["created_at"], key=clock.parse)
    return {
        **record,
        "said_at": record.get("said_at", said_at),
        "agents": sorted(own - {None, _UNKNOWN_AGENT}),
        "corrects": [*dict.fromkeys((*record.get("corrects", ()), *_unrecorded(record)))],
    }


def _agents_of(redis: Redis, place: Place, threads: Iterable[str]) -> dict[str, str]:
    return {name: owners[0] for name, owners in thread_owners(redis, place, threads).items()}


def _name_agents_of_cards(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    # Format 2 recorded an edition when it began an index, or began to build it again.
    edition, is_rebuilding = redis.read("HMGET", keys.INDEX, "edition", "walk")
    if edition and not is_rebuilding:
        return
    for reached, stored in paging.cards(redis, place, cursor):
        cards = {key: json.loads(text) for key, text in stored.items()}
        old = {key: card for key, card in cards.items() if len(card) == _OLD_CARD_FIELDS}
        agents = _agents_of(redis, place, (card[1] for card in old.values()))
        writes = Writes()
        for key, card in old.items():
            _, thread, role, _, _, text, *_ = card
            owners = [agents[thread]] if thread in agents else []
            quotes_tool = role == "assistant" and bool(_EXCHANGE.search(text))
            writes.put(key, jsontext.dump([*card, owners, quotes_tool]))
        yield Batch(reached, writes, {key: stored[key] for key in old})


def _add_roles_to_recap(redis: Redis, place: Place, _: str) -> Iterator[Batch]:
    def with_role(fields: list[str]) -> list[str]:
        role = "assistant" if fields[2] == "assistant" else "user"
        return [*fields, role] if len(fields) == _OLD_EXCERPT_FIELDS else fields

    yield paging.edited_recap(redis, place, with_role)


def _add_agents_to_cuts(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    """Whose prompt it was is not known, so the new field stays empty."""
    for reached, threads in paging.threads(redis, place, cursor):
        writes = Writes()
        for thread in threads:
            old = thread.fields.get("cuts", "").split()
            new = [cut + "," * (cut.count(",") == _OLD_CUT_COMMAS) for cut in old]
            if new != old:
                writes.add("HSET", keys.of(thread.place)["thread"], "cuts", " " + " ".join(new))
        yield Batch(reached, writes)


def _drop_pictures_from_previews(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    for reached, threads in paging.threads(redis, place, cursor):
        for thread in threads:
            # Only format 2 made a thread with this field.
            if "head" in thread.fields and "no_documents" not in thread.fields:
                redis.run(_PREVIEWS, keys.of(thread.place))
        yield Batch(reached)


MIGRATION = Migration(
    format=2,
    openings=[_shard_lists],
    strays={keys.agents("*"): copy_agents},
    conversions=[
        _name_agents_of_memories,
        _name_agents_of_cards,
        _add_roles_to_recap,
        _add_agents_to_cuts,
    ],
    backfills=[_drop_pictures_from_previews],
)
