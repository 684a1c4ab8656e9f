"""A resource's threads, memories and cards in bounded pages, for the steps of any migration."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from longthread.storage import keys, listing
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Script
from longthread.values.address import Place
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject

_THREADS = Script(__file__, "threads.lua")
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
    for numbers, digests in _scored(redis, keys.of(place)["roster"], cursor):
        places = [replace(place, thread=digest) for digest in digests]
        named = [keys.of(thread) for thread in places]
        lists = {
            f"{name}_keys": [own[name] for own in named] for name in ("thread", "about", "title")
        }
        reply = redis.run(_THREADS, lists)
        found = zip(places, reply["fields"], reply["abouts"], reply["titles"], numbers, strict=True)
        page = [
            StoredThread(thread, pairs(fields), json.loads(about), title, number)
            for thread, fields, about, title, number in found
            if about
        ]
        yield numbers[-1], page


def memories(redis: Redis, place: Place, cursor: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each page of stored records, by key, with its cursor. A parent comes before its child."""
    for _, items in _scored(redis, keys.of(place)["memories"], cursor):
        for page in _pages(_stored(redis, [keys.card(item) for item in items])):
            yield str(json.loads([*page.values()][-1])["number"]), page


def cards(redis: Redis, place: Place, cursor: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each page of the cards of messages, by key, with its cursor. A page may come again."""
    tags = [listing.tag(place, "kind", "message")]
    while positions := listing.Range(place, tags, _CARDS_AT_ONCE, before=cursor).read(redis):
        firsts = _stored(redis, [keys.card(listing.item_at(position)) for position in positions])
        further = (
            f"{key.removesuffix(':0')}:{chunk}"
            for key, text in firsts.items()
            for chunk in range(1, json.loads(text)[_CHUNKS_FIELD])
        )
        more = (_stored(redis, names) for names in batches(further, _CARDS_AT_ONCE))
        for stored in chain([firsts], more):
            yield from ((cursor, page) for page in _pages(stored))
        yield (cursor := positions[-1]), {}


def _stored(redis: Redis, names: list[str]) -> dict[str, str]:
    return {key: text for key, text in zip(names, redis.get_many(names), strict=True) if text}


def _pages(stored: dict[str, str]) -> Iterator[dict[str, str]]:
    return map(dict, batches(stored.items(), len(stored), lambda pair: len(pair[1]), _PAGE_BYTES))


def _scored(redis: Redis, key: str, after: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each page's scores, and its members."""
    page = ("+inf", "WITHSCORES", "LIMIT", 0, _AT_ONCE)
    while found := redis.read("ZRANGEBYSCORE", key, f"({after or 0}", *page):
        yield found[1::2], found[::2]
        after = found[-1]
        if len(found) < 2 * _AT_ONCE:
            return
