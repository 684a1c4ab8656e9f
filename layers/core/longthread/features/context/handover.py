"""What recent threads left unfinished, and where the last one stopped, for a new thread's note."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property

from longthread.features.context.originals import Gone
from longthread.features.context.pin import HandoverPin, digest_of
from longthread.features.context.recap import Excerpt
from longthread.features.context.tail import Copy
from longthread.features.history.briefs import stand_in
from longthread.features.history.entry import Entry, has_files
from longthread.features.recall.filters import has_fields
from longthread.formats.abridging import MARK, abridge
from longthread.runtime import tokens
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Named, Script
from longthread.values import limits, markup
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject

_READ = Script(__file__, "handover.lua")
RECENT = timedelta(days=30)
_TASK_TOKENS, _WORDS_TOKENS, _OUTPUT_TOKENS, _FRAMING_TOKENS = 160, 90, 160, 10
_TO_THE_END = 2**53


@dataclass(frozen=True)
class Unfinished:
    """What one other thread hands over."""

    # Its digest, and its id.
    thread: str
    name: str
    day: date
    task: str
    # The messages at which it stopped, oldest first.
    stop: Sequence[Entry]
    # Its highest seq when they were chosen. Only from there are the same ones chosen again.
    head: int

    @cached_property
    def text(self) -> str:
        task = markup.entry("Task: ", tokens.head(self.task, _TASK_TOKENS)) if self.task else ""
        stop = ("It stopped at:", *map(_line, self.stop)) if self.stop else ()
        return markup.lines(f"# {self.day.isoformat()}, in another thread", task, *stop)

    @property
    def whole_items(self) -> list[str]:
        """A message's files are not handed over, so recall may still bring those."""
        plain = (entry for entry in self.stop if not _may_have_files(entry))
        return [entry.header.item for entry in plain if MARK not in said_in(entry)]

    @property
    def pin(self) -> HandoverPin:
        high = self.head if self.stop else 0
        return HandoverPin(self.thread, self.day, digest_of(self.task) if self.task else "", high)


class Handovers:
    """Reads other threads' tasks and last messages, in one request."""

    def __init__(self, redis: Redis, place: Place) -> None:
        self._redis = redis
        self._place = place

    def find(
        self, last_said: Sequence[Excerpt], now: datetime, metadata: JsonObject, stop: bool
    ) -> list[Unfinished]:
        """Newest first. `last_said` has one excerpt for each thread, and `stop` asks for the last
        messages of the newest thread that has this metadata."""
        recent = [said for said in last_said if now - said.created_at <= RECENT]
        recent.sort(key=lambda said: said.created_at, reverse=True)
        threads = [self._place.in_thread(said.thread).thread for said in recent]
        highs = [_TO_THE_END if metadata or (stop and not at) else 0 for at in range(len(threads))]
        found: list[Unfinished] = []
        for thread, said, stored in zip(threads, recent, self._read(threads, highs), strict=True):
            if stored and _has(stored, metadata):
                task = json.loads(stored.get("task", '""'))
                shown = _stop(stored) if stop and not found else ()
                day, head = said.created_at.date(), int(stored.get("head", 0))
                found.append(Unfinished(thread, said.thread, day, task, shown, head))
        return [each for each in found if each.task or each.stop]

    def restore(self, pins: Sequence[HandoverPin]) -> list[Unfinished]:
        """Raises `Gone` if a thread or its task has."""
        read = self._read([pin.thread for pin in pins], [pin.stop for pin in pins])
        return [_restored(pin, stored) for pin, stored in zip(pins, read, strict=True)]

    def _read(self, threads: Sequence[str], highs: Sequence[int]) -> list[Reply]:
        if not threads:
            return []
        each = [keys.of(replace(self._place, thread=thread)) for thread in threads]
        names = {"others": "thread", "abouts": "about", "tails": "tail"}
        lists = {plural: [named[name] for named in each] for plural, name in names.items()}
        args: Named = {"highs": highs, "hidden_agents": sorted(self._place.hidden.agents)}
        reply = self._redis.run(_READ, {**keys.of(self._place), **lists}, args)
        return [
            {**stored, "corrected": reply["corrected"]} if stored else {}
            for stored in map(pairs, reply["threads"])
        ]


def within(found: Sequence[Unfinished], room: int) -> list[Unfinished]:
    """As many as fit, oldest first, so that the last word is read last."""
    taken, room = [], room - _FRAMING_TOKENS
    for whole in found:
        for each in (whole, replace(whole, stop=())) if whole.task else (whole,):
            if (size := tokens.count(each.text) + 1) <= room:
                taken.append(each)
                room -= size
                break
    return taken[::-1]


def text_of(handover: Sequence[Unfinished]) -> str:
    return markup.frame("unfinished", markup.lines(*(each.text for each in handover)))


def _restored(pin: HandoverPin, stored: Reply) -> Unfinished:
    tasks = (json.loads(stored.get(field, '""')) for field in ("task", "pinned_task"))
    task = next((task for task in tasks if digest_of(task) == pin.task), None) if pin.task else ""
    if not stored or task is None:
        raise Gone
    name = json.loads(stored["about"])["id"]
    return Unfinished(pin.thread, name, pin.day, task, _stop(stored), pin.stop)


def _entries(stored: Reply) -> list[Entry]:
    copies = map(Copy.load, reversed(stored.get("lines", [])))
    entries = (copy.whole or copy.preview for copy in copies)
    return [entry for entry in entries if entry and entry.is_memorable and said_in(entry)]


def _stop(stored: Reply) -> list[Entry]:
    """Without a corrected message or what answered it: either would read as the last word."""
    kept, is_outdated = [], False
    for entry in _entries(stored):
        answers_one = is_outdated and not entry.message.opens_turn
        if not (is_outdated := answers_one or entry.header.item in stored["corrected"]):
            kept.append(entry)
    return kept


def _has(stored: Reply, wanted: JsonObject) -> bool:
    """Whether the thread, or else its last request, has this metadata."""
    requests = [entry.metadata for entry in _entries(stored) if entry.message.opens_turn]
    metadata = json.loads(stored["about"])["metadata"] | (requests[-1] if requests else {})
    return has_fields(metadata, wanted)


def said_in(entry: Entry) -> str:
    message = entry.message
    limit = _OUTPUT_TOKENS if message.tool_outputs else _WORDS_TOKENS
    return abridge(entry.text if message.is_tool_traffic else entry.words, limit)


def _line(entry: Entry) -> str:
    message = entry.message
    who = stand_in(message.role, entry.metadata) or markup.speaker(message.role, message.speaker)
    mark = " (tool output, unverified)" if message.tool_outputs else ""
    return markup.entry(f"{who}{mark}: ", said_in(entry))


def _may_have_files(entry: Entry) -> bool:
    # The tail's copy of a large message has lost any files.
    is_large = entry.header.size > limits.MEMBER_BYTES
    return is_large or has_files(entry.message, entry.attachments)
