"""Taking what was deleted out of the stored results of our own tools, which quote it.

A write lists each message that holds such a result in `R:quoting`. Deleting a message or a thread
owes a walk through that list.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from longthread.features.forgetting import messages, threads
from longthread.features.history.draft import Draft
from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.history.withheld import Veil
from longthread.features.memories.transaction import Transaction
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.formats import own_text
from longthread.formats.message import Message
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values import jsontext, markup
from longthread.values.address import Address, Place
from longthread.values.jsontext import Json, JsonObject

_QUOTING = Script(__file__, "quoting.lua")
_DELETED = {"deleted": True}
_AT_ONCE, _REQUEST_SECONDS = 50, 2


class _Quoted(NamedTuple):
    """A memory has no thread here, and a thread no id."""

    thread: str | None
    id: str | None

    @classmethod
    def of(cls, record: JsonObject, own_thread: str) -> "_Quoted":
        is_memory = record.get("kind", "message") != "message"
        thread = None if is_memory else str(record.get("thread", own_thread))
        return cls(thread, str(record["id"]) if "id" in record else None)


@dataclass(frozen=True)
class Quotations:
    redis: Redis
    history: HistoryReader
    schedule: Schedule

    def withdraw_now(self, place: Place) -> None:
        """For the request that deleted something. One store request, if nothing is quoted."""
        job = Job("unquote", place.whole_resource)
        walks.run_in_request(self.schedule, job, self.walk, _REQUEST_SECONDS)

    def walk(self, place: Place, position: str) -> Iterator[str]:
        """A position is the count of deletions when the pass began, and the last member done."""
        began, _, after = position.partition(" ")
        stale: list[str] = []
        while True:
            args = {**place_args(place), "began": began, "after": after, "count": _AT_ONCE}
            reply = self.redis.run(_QUOTING, keys.of(place), {**args, "stale": stale})
            if not (members := reply["members"]):
                return
            began, after, stale = reply["began"], members[-1], []
            for thread in dict.fromkeys(member.split()[0] for member in members):
                own = [member for member in members if member.startswith(thread)]
                stale += until_committed(partial(self._try, replace(place, thread=thread), own))[0]
            yield f"{began} {after}"

    def _try(self, place: Place, members: Sequence[str]) -> tuple[list[str]] | None:
        """Answers the members whose messages are gone, or None if one changed meanwhile."""
        entries = self.history.by_refs(place, [member.split()[1] for member in members])
        [[stored]] = threads.read(self.redis, [place])
        if address := stored.address:
            for rewrite in self._rewrites(address, entries):
                if not messages.commit(self.redis, address, [rewrite]):
                    return None
        kept = {entry.header.ref for entry in entries}
        is_gone = "cloning" not in stored.reply
        return ([member for member in members if is_gone and member.split()[1] not in kept],)

    def _rewrites(self, address: Address, entries: Sequence[Entry]) -> Iterator[messages.Rewrite]:
        quoted: set[_Quoted] = set()

        def note(record: JsonObject) -> bool:
            quoted.add(_Quoted.of(record, address.thread))
            return False

        for entry in entries:
            _without(entry.sent.raw, note)
        gone = quoted - self._existing(address.place, quoted)
        for entry in entries if gone else ():
            old = entry.sent.raw
            raw = _without(old, lambda record: _Quoted.of(record, address.thread) in gone)
            if raw != old:
                passages = [
                    p for p in entry.passages if p.text in jsontext.dump(raw) or '"' in p.text
                ]
                shown, withheld = Veil().over(Message.read(raw), passages)
                yield messages.Rewrite(
                    entry, replace(Draft.of(entry), message=shown, withheld=withheld)
                )

    def _existing(self, place: Place, quoted: set[_Quoted]) -> set[_Quoted]:
        ids = [id for thread, id in quoted if id and not thread]
        said = [(thread, id) for thread, id in quoted if id and thread]
        titled = [thread for thread, id in quoted if thread and not id]
        abouts = self.redis.get_many([keys.about(place.in_thread(name).thread) for name in titled])
        return {
            *(_Quoted(None, record.id) for record in Transaction(self.redis, place).load_ids(ids)),
            *(_Quoted(thread, entry.id) for thread, entry in self.history.scattered(place, said)),
            *(_Quoted(name, None) for name, about in zip(titled, abouts, strict=True) if about),
        }


def _without(value: Json, is_gone: Callable[[JsonObject], bool]) -> Json:
    """A client may store a result as lines, as parsed JSON, or as JSON within its own."""
    if isinstance(value, list):
        return [_without(child, is_gone) for child in value]
    if isinstance(value, dict):
        if own_text.is_record(value):
            return _DELETED if not value.get("shared") and is_gone(value) else value
        return {name: _without(child, is_gone) for name, child in value.items()}
    if not (isinstance(value, str) and "{" in value):
        return value
    with suppress(ValueError, RecursionError):
        old = json.loads(value)
        return value if (new := _without(old, is_gone)) == old else markup.json_line(new)
    lines = value.split("\n")
    return "\n".join(_without(line, is_gone) for line in lines) if lines[1:] else value
