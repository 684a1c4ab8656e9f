"""A resource's records by tag and time, so that a filtered list never scans the rest.

An entry is tag, time and item in one string, which sorts as text. Entries are spread over
sixteen keys by their tag.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Place, digest
from longthread.values.jsontext import Json

_TAG_LENGTH = 10
_TIME_LENGTH = 13
_YEAR_ONE_MS = clock.to_ms(datetime.min.replace(tzinfo=UTC))


def tag(place: Place, field: str, value: Json) -> str:
    return digest(place.resource, field, jsontext.canonical(value), length=_TAG_LENGTH)


@dataclass(frozen=True)
class Listed:
    item: str
    at: datetime
    tags: Sequence[str]


def add(writes: Writes, place: Place, records: Iterable[Listed]) -> None:
    for key, entries in _entries(place, records).items():
        writes.score(key, dict.fromkeys(entries, 0))


def remove(writes: Writes, place: Place, records: Iterable[Listed]) -> None:
    for key, entries in _entries(place, records).items():
        writes.add_each("ZREM", key, entries)


def count(redis: Redis, place: Place, tag: str) -> int:
    return int(redis.read("ZLEXCOUNT", keys.listing(place, tag), f"[{tag}", f"({tag}~"))


@dataclass(frozen=True)
class Range:
    """The newest `count` records with any of the tags. Go on with `before`, the last position."""

    place: Place
    tags: Sequence[str]
    count: int
    since: datetime | None = None
    until: datetime | None = None
    before: str | None = None

    @property
    def keys(self) -> Named:
        return {"lists": [keys.listing(self.place, name) for name in self.tags]}

    @property
    def args(self) -> Named:
        """With `keys`, for newest.lua."""
        low = _time(self.since) if self.since else ""
        high = self.before or (_time(self.until) if self.until else "") + "~"
        return {"tags": self.tags, "count": self.count, "low": low, "high": high}

    def positions(self, entries: list[str]) -> list[str]:
        return sorted({entry[_TAG_LENGTH:] for entry in entries}, reverse=True)[: self.count]

    def read(self, redis: Redis) -> list[str]:
        return sorted(set().union(*self.read_each(redis).values()), reverse=True)[: self.count]

    def read_each(self, redis: Redis) -> dict[str, list[str]]:
        """`count` for every tag by itself."""
        low, high, limit = self.args["low"], self.args["high"], ("LIMIT", 0, self.count)
        found = redis.read_many(
            (
                "ZREVRANGEBYLEX",
                keys.listing(self.place, name),
                f"({name}{high}",
                f"[{name}{low}",
                *limit,
            )
            for name in self.tags
        )
        return {
            name: [entry[_TAG_LENGTH:] for entry in entries]
            for name, entries in zip(self.tags, found, strict=True)
        }

    def pages(self, redis: Redis) -> Iterator[tuple[str, list[str]]]:
        """All the items, `count` at a time. Each page comes with the position that it reaches."""
        before = self.before
        while positions := replace(self, before=before).read(redis):
            yield (before := positions[-1]), list(map(item_at, positions))


def item_at(position: str) -> str:
    return position[_TIME_LENGTH:]


def _time(moment: datetime) -> str:
    return f"{clock.to_ms(moment) - _YEAR_ONE_MS:0{_TIME_LENGTH}x}"


def _entries(place: Place, records: Iterable[Listed]) -> dict[str, list[str]]:
    entries = defaultdict(list)
    for record in records:
        for name in record.tags:
            entries[keys.listing(place, name)].append(name + _time(record.at) + record.item)
    return entries
