"""Reading many threads at once, and forgetting in their titles, metadata, tasks and extractions."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longthread.features.forgetting.cut import Cut, edited_text, within
from longthread.features.forgetting.report import Holder
from longthread.features.forgetting.target import Target
from longthread.features.history.entry import PARTIAL, Entry, Header
from longthread.features.redaction.withholding import Passage
from longthread.features.threads.description import retag, set_task
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import jsontext, limits
from longthread.values.address import Address, Place

_THREADS = Script(__file__, "threads.lua")
# The script's lists of keys, and the name that each key has for one thread.
_KEYS = {
    "hashes": "thread",
    "abouts": "about",
    "titles": "title",
    "extractions": "extracted",
    "tails": "tail",
    "working_memory_sets": "thread_working_memories",
    "checkpoint_hashes": "checkpoints",
}


@dataclass(frozen=True)
class StoredThread:
    """A thread as threads.lua found it."""

    place: Place
    reply: Reply

    @property
    def address(self) -> Address | None:
        """None if it is gone, or is a clone that is still being made."""
        if "values" not in self.reply:
            return None
        about = json.loads(self.reply["values"][0])
        return Address(self.place, "", about["id"], about["agent"])

    @property
    def working_memories(self) -> list[str]:
        return list(self.reply.get("working_memories", ()))

    @property
    def entries(self) -> list[Entry] | None:
        """All its messages, if they came with it."""
        lines = [Header.split(line) for line in self.reply.get("lines", ())]
        is_whole = "lines" in self.reply and not any(body[0] == PARTIAL for _, body in lines)
        return [Entry.load(*line) for line in lines] if is_whole else None


def read(redis: Redis, places: Sequence[Place]) -> Iterator[list[StoredThread]]:
    """A request's worth at a time."""
    while places:
        found = redis.run(_THREADS, _keys(places))["threads"]
        yield [StoredThread(place, pairs(one)) for place, one in zip(places, found, strict=False)]
        places = places[len(found) :]


def plan(target: Target, thread: StoredThread) -> tuple[Writes | None, dict[str, Holder]]:
    place, writes, holders = thread.place, Writes(), {}
    named, is_near = keys.of(place), any(source.thread == place.thread for source in target.sources)
    about, title, task, pinned_task, *extractions = thread.reply["values"]
    writes.expect(named["about"], about)
    writes.expect(named["title"], title)
    writes.expect(named["thread"], task, "task")
    writes.expect(named["thread"], pinned_task, "pinned_task")
    # The background model may be at work on the old task or values, and would write them back.
    writes.add("HINCRBY", named["thread"], "withdrawals", 1)
    about, task, pinned_task = (json.loads(text or '""') for text in (about, task, pinned_task))
    own = Cut(target, [Passage(**passage) for passage in about.get("withheld", ())], is_near)
    if (new_about := _about(own, about)) != about:
        writes.put(named["about"], jsontext.dump(new_about))
    # The background model wrote the rest, so nothing is lost with it.
    cut = Cut(target, is_near=is_near)
    if (new_title := cut.data(title, limits.TITLE_CHARACTERS)) != title:
        writes.put(named["title"], new_title)
    if (new_about, new_title) != (about, title):
        retag(writes, place, (jsontext.dump(about), title), (jsontext.dump(new_about), new_title))
    if (new_task := cut.data(task, limits.MEMORY_CHARACTERS)) != task:
        set_task(writes, place, new_task)
    if is_pinned := cut.data(pinned_task, limits.MEMORY_CHARACTERS) != pinned_task:
        writes.add("HDEL", named["thread"], "pinned_task")
    # Deleting an observation voids the task anyway, so a dry run would count one too many.
    if (new_about, new_title) != (about, title) or (new_task != task and not is_near):
        holders[place.thread] = Holder(
            kind="thread", thread=about["id"], id=about["id"], passages=own.added
        )
    for stored in extractions:
        extraction = json.loads(stored)
        name, old = extraction["name"], extraction["value"]
        if (value := cut.data(old, limits.DOCUMENT_BYTES)) is not old:
            new = jsontext.dump(extraction | {"value": value})
            writes.expect(named["extracted"], stored, name)
            writes.add("HSET", named["extracted"], name, new)
            holders[place.thread + name] = Holder(kind="extraction", thread=about["id"], id=name)
    return writes if holders or new_task != task or is_pinned else None, holders


def _about(cut: Cut, about: Reply) -> Reply:
    """The application wrote these, so what is only found in the title is withheld."""
    title = about["title"] and within(
        limits.TITLE_CHARACTERS, edited_text, about["title"], cut.erase
    )
    new = {name: value for name, value in about.items() if name != "withheld"} | {"title": title}
    if cut.target.is_phrase:
        new["metadata"] = cut.data(about["metadata"], limits.METADATA_BYTES)
    passages = [passage.model_dump() for passage in cut.passages]
    return new | {"withheld": passages} if passages else new


def _keys(places: Sequence[Place]) -> Named:
    each = [keys.of(place) for place in places]
    return {**each[0], **{name: [own[one] for own in each] for name, one in _KEYS.items()}}
