"""A resource's threads, memories and cards in bounded pages, for the steps of any migration."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from longthread.features.migrations.migration import Batch
from longthread.storage import keys, listing
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Writes
from longthread.values import jsontext
from longthread.values.address import Place
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject

_AT_ONCE, _CARDS_AT_ONCE = 200, 1_000
# A batch carries each record as it was, as it will be, and as lines for prompts.
_PAGE_BYTES = 400_000
# In a card: how many its message has.
_CHUNKS_FIELD = 9


@dataclass(frozen=True)
class StoredThread:
    place: Place
    # Its hash, its description, and the observer's title or "".
    fields: Reply
    about: JsonObject
    title: str
    # From which a step goes on after it.
    cursor: str


def threads(redis: Redis, place: Place, cursor: str) -> Iterator[tuple[str, list[StoredThread]]]:
    """Each page with its cursor, in order of creation."""
    for numbers in redis.numbered(keys.of(place)["roster"], cursor, _AT_ONCE):
        named = {thread: keys.of(replace(place, thread=thread)) for thread in numbers}
        hashes = redis.read_many(("HGETALL", own["thread"]) for own in named.values())
        strings = redis.get_many(
            [own[name] for own in named.values() for name in ("about", "title")]
        )
        page = [
            StoredThread(
                replace(place, thread=thread),
                pairs(fields),
                json.loads(about),
                title or "",
                str(number),
            )
            for (thread, number), fields, about, title in zip(
                numbers.items(), hashes, strings[::2], strings[1::2], strict=True
            )
            if about
        ]
        yield str(max(numbers.values())), page


def memories(redis: Redis, place: Place, cursor: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each page of stored records, by key, with its cursor. A parent comes before its child."""
    for items in redis.numbered(keys.of(place)["memories"], cursor, _AT_ONCE):
        for page in _pages(_stored(redis, [keys.card(item) for item in items])):
            yield str(json.loads([*page.values()][-1])["number"]), page


def cards(redis: Redis, place: Place, cursor: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each page of the cards of messages, by key, with its cursor. A page may come again."""
    tags = [listing.tag(place, "kind", "message")]
    for reached, items in listing.Range(place, tags, _CARDS_AT_ONCE, before=cursor).pages(redis):
        firsts = _stored(redis, list(map(keys.card, items)))
        further = (
            f"{key.removesuffix(':0')}:{chunk}"
            for key, text in firsts.items()
            for chunk in range(1, json.loads(text)[_CHUNKS_FIELD])
        )
        more = (_stored(redis, names) for names in batches(further, _CARDS_AT_ONCE))
        for stored in chain([firsts], more):
            yield from ((cursor, page) for page in _pages(stored))
        yield (cursor := reached), {}


def edited_recap(
    redis: Redis, place: Place, edit: Callable[[list[str]], list[str] | None]
) -> Batch:
    """`edit` is given the fields of each excerpt, and answers the new ones, or None to drop it."""
    key, writes = keys.of(place)["recent"], Writes()
    for entry in redis.read("LRANGE", key, 0, -1):
        item, agent, body = entry.split(" ", 2)
        if (fields := edit(json.loads(body))) != json.loads(body):
            if fields:
                writes.add(
                    "LINSERT", key, "BEFORE", entry, f"{item} {agent} {jsontext.dump(fields)}"
                )
            writes.add("LREM", key, 1, entry)
    return Batch(writes=writes)


def _stored(redis: Redis, names: list[str]) -> dict[str, str]:
    return {key: text for key, text in zip(names, redis.get_many(names), strict=True) if text}


def _pages(stored: dict[str, str]) -> Iterator[dict[str, str]]:
    return map(dict, batches(stored.items(), len(stored), lambda pair: len(pair[1]), _PAGE_BYTES))
