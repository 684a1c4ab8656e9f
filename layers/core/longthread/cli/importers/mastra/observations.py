"""An observation log's generations as memories, with their sources and their lineage."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from operator import attrgetter
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from longthread.cli.importers.mastra import bullets
from longthread.cli.importers.mastra.bullets import Bullet
from longthread.cli.importers.mastra.rows import Generation
from longthread.cli.importers.options import Options
from longthread.cli.importers.times import Times
from longthread.formats.message import Message
from longthread.language.scripts import UNSPACED
from longthread.values import clock
from longthread.values.address import digest
from longthread.values.jsontext import Json, JsonObject

Link = TypeVar("Link")

# Mastra links a whole batch to all its messages. A memory names those most like it.
_LINKS = 20
# Of a batch's messages, the newest so many are compared with it.
_CANDIDATES = 2_000
_TIMES = Times(Options())


class Said(NamedTuple):
    """A message that the log may cite."""

    thread: str
    id: str
    moment: int
    text: str

    @classmethod
    def of(cls, record: JsonObject) -> "Said":
        text = Message.read(record["message"]).text
        return cls(record["thread"], record["id"], _ms(record.get("created_at")), text)


@dataclass
class _Memory:
    record: JsonObject
    words: frozenset[str]
    first: int
    last: int


@dataclass
class _Sources:
    """The messages that some bullets were drawn from, by time."""

    thread: str | None
    first: int
    last: int
    citations: list[tuple[JsonObject, frozenset[str]]] = field(default_factory=list)


class Log:
    """One thread's or resource's log, read from its oldest generation to its newest."""

    def __init__(self, threads: dict[str, list[Said]]) -> None:
        """With the messages of the threads that it covers, in order of time."""
        self.threads = threads
        self._by_id = {said.id: said for messages in threads.values() for said in messages}
        self._active: dict[str, _Memory] = {}
        self._retired: set[str] = set()
        self._sources = _Sources(None, 0, -1)
        self.observed_until = 0

    def advance(self, generation: Generation) -> list[JsonObject]:
        """Take the next generation, and answer the records that it has retired."""
        found: dict[str, _Memory] = {}
        for memory in self._memories(generation):
            name = memory.record["id"]
            found.setdefault(name, self._active.get(name, memory))
        retired = [memory for name, memory in self._active.items() if name not in found]
        replaced: set[str] = set()
        for name, memory in found.items():
            if memory.record["kind"] == "reflection" and name not in self._active:
                memory.record["parents"] = _parents(memory, retired)
                replaced.update(memory.record["parents"])
        at = clock.rfc3339(clock.from_ms(_ms(generation.created_at)))
        for memory in retired:
            status = "superseded" if memory.record["id"] in replaced else "archived"
            memory.record["changes"] = [
                {"status": status, "at": at, "reason": "reflected by Mastra"}
            ]
        self._retired.update(memory.record["id"] for memory in retired)
        self._active = found
        self.observed_until = max(self.observed_until, _ms(generation.last_observed_at))
        return [memory.record for memory in retired]

    def active(self) -> list[JsonObject]:
        return [memory.record for memory in self._active.values()]

    def buffered(self, generation: Generation) -> Iterator[JsonObject]:
        """Only the newest generation's count: a reflection carries the others' over."""
        for chunk in generation.buffered_observation_chunks:
            moments = [self._by_id[id].moment for id in chunk.message_ids if id in self._by_id]
            first = min(moments, default=self.observed_until + 1)
            last = max(moments, default=_ms(chunk.last_observed_at or chunk.created_at))
            self.observed_until = max(self.observed_until, last)
            for batch in bullets.batches(chunk.observations):
                for bullet in batch.bullets:
                    memory = self._memory(generation, bullet, "observation", first, last)
                    if memory.record["id"] not in self._active:
                        yield memory.record

    def _memories(self, generation: Generation) -> Iterator[_Memory]:
        earliest, *later = bullets.batches(generation.active_observations or "")
        since, is_reflection = self.observed_until + 1, generation.origin_type == "reflection"
        end = _ms(generation.last_observed_at or generation.created_at)
        until = _ms(later[0].until) or end if later else end
        if is_reflection:
            until = self.observed_until or until
        for bullet in earliest.bullets:
            kind = "reflection" if is_reflection else "observation"
            yield self._memory(generation, bullet, kind, 0, until)
        for batch in later:
            until = _ms(batch.until) or end
            for bullet in batch.bullets:
                yield self._memory(generation, bullet, "observation", min(since, until), until)
            since = until + 1

    def _memory(
        self, generation: Generation, bullet: Bullet, kind: str, first: int, last: int
    ) -> _Memory:
        sources = self._sources_of(generation, bullet, first, last)
        learnt_at = clock.from_ms(sources.last or _ms(generation.created_at))
        names = (generation.lookup_key, bullet.thread, bullet.date, bullet.time, bullet.text)
        name, words = digest(*map(str, names), length=20), _words(bullet.text)
        while f"mastra_{name}" in self._retired:
            name = digest(name, length=20)
        occurred_at = _occurred_at(bullet, generation.observed_timezone)
        record = {
            "type": "memory",
            "id": f"mastra_{name}",
            "kind": kind,
            "text": bullet.text
            if occurred_at or not bullet.date
            else f"{bullet.date}: {bullet.text}",
            "priority": bullet.priority,
            "thread": sources.thread,
            "created_at": _TIMES.read(generation.created_at) if kind == "reflection" else learnt_at,
            "occurred_at": occurred_at or learnt_at,
            "consolidated": True,
            "sources": _most_alike(words, sources.citations),
        }
        return _Memory(record, words, sources.first, sources.last)

    def _sources_of(
        self, generation: Generation, bullet: Bullet, first: int, last: int
    ) -> _Sources:
        thread = generation.thread_id or bullet.thread
        thread = thread if thread in self.threads else None
        start, end = map(self._by_id.get, bullet.span or ("", ""))
        if start and end and start.thread == end.thread and thread in (None, start.thread):
            thread, first, last = start.thread, start.moment, end.moment
        if (self._sources.thread, self._sources.first, self._sources.last) != (thread, first, last):
            messages, moment = self.threads.get(thread or "", []), attrgetter("moment")
            low, high = (
                bisect_left(messages, first, key=moment),
                bisect_right(messages, last, key=moment),
            )
            citations = [
                ({"thread": said.thread, "id": said.id}, _words(said.text))
                for said in messages[low:high][-_CANDIDATES:]
            ]
            self._sources = _Sources(thread, first, last, citations)
        return self._sources


def _parents(reflection: _Memory, retired: Iterable[_Memory]) -> list[str]:
    covered = [
        (memory.record["id"], memory.words)
        for memory in retired
        if memory.first <= reflection.last and reflection.first <= memory.last
    ]
    return _most_alike(reflection.words, covered)


def _most_alike(words: frozenset[str], links: Sequence[tuple[Link, frozenset[str]]]) -> list[Link]:
    """A rare word counts for more, or long texts would crowd out the short one that told it."""
    shared = [words & theirs for _, theirs in links]
    counts = Counter(word for common in shared for word in common)
    likeness = [sum(1 / counts[word] for word in sorted(common)) for common in shared]
    best = sorted(range(len(links)), key=lambda at: -likeness[at])[:_LINKS]
    return [links[at][0] for at in sorted(best)]


def _words(text: str) -> frozenset[str]:
    """Without the shortest, which most texts share. Each ideograph counts as a word."""
    return frozenset(re.findall(rf"[{UNSPACED}]|[^\W{UNSPACED}]{{4,}}|\d+", text.casefold()))


def _ms(value: Json) -> int:
    moment = _TIMES.read(value)
    return clock.to_ms(moment) if moment else 0


def _occurred_at(bullet: Bullet, zone_name: str | None) -> datetime | None:
    """None where the model wrote a date that is not one, such as a range."""
    zone: tzinfo = UTC
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(zone_name or "UTC") if bullet.time else UTC
    with suppress(ValueError):
        return Times(Options(zone=zone)).read_local(
            bullet.date and f"{bullet.date} {bullet.time or ''}"
        )
    return None
