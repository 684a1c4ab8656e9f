"""Format 3: pins hold no words, memories feed a profile, and threads can be hidden and searched."""

import json
import re
from collections.abc import Iterator

from longthread.features.history import quotes
from longthread.features.history.draft import Draft, opening_args
from longthread.features.history.entry import Entry, Header
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.changeset import Changeset
from longthread.features.memories.record import Record, wording
from longthread.features.migrations import paging
from longthread.features.migrations.migration import Batch, Migration
from longthread.features.redaction import secrets
from longthread.features.schedule.job import Job
from longthread.features.threads.description import retag, set_task
from longthread.storage import keys, listing
from longthread.storage.redis import Redis, pairs
from longthread.storage.scripts import Writes
from longthread.values import clock, jsontext
from longthread.values.address import Address, Place

_AT_ONCE, _MESSAGES_AT_ONCE = 1_000, 400
_LONGEST_OPENING_BYTES = 400_000
# Positions and lengths in the lists that format 2 stored.
_CARD_TEXT, _OLD_CARD_FIELDS, _EXCERPT_WORDS = 5, 12, 5


def _drop_keys(redis: Redis, names: list[str]) -> None:
    writes = Writes()
    writes.drop(*names)
    redis.apply(writes)


def _drop_pins(redis: Redis, place: Place, _: str) -> Iterator[Batch]:
    """They quote stored text, and nothing takes deleted words out of them any more."""
    resource = keys.of(place)["resource"]
    while pins := redis.read("ZRANGE", f"{resource}:views", 0, _AT_ONCE - 1):
        writes = Writes()
        writes.add("ZREM", f"{resource}:views", *pins)
        for pin, stored in zip(pins, redis.get_many(pins), strict=True):
            writes.drop(pin)
            # Reasoning that was signed after one of its notes loses its prefix with it.
            thread = pin.partition(":view")[0]
            has_notes = "<memory_note>\\n" in (stored or "")
            if has_notes and (head := redis.read("HGET", thread, "head")):
                writes.add("HSET", thread, "disturbed", head)
        yield Batch(writes=writes)
    writes = Writes()
    writes.drop(f"{resource}:scrubbing", f"{resource}:retracted")
    writes.add("HDEL", resource, "epoch")
    yield Batch(writes=writes)


def _rename_working_memories(redis: Redis, place: Place, _: str) -> Iterator[Batch]:
    named, writes = keys.of(place), Writes()
    old = f"{named['resource']}:documents"
    listed = redis.read("SMEMBERS", old)
    writes.add_each("SADD", named["working_memories"], listed)
    writes.add_each("SREM", old, listed)
    yield Batch(writes=writes)


def _rewrite_memories(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    """Mask their secrets, give their lines today's fields, and queue them for the profile."""
    unprofiled = keys.of(place)["unprofiled"]
    for reached, stored in paging.memories(redis, place, cursor):
        old = {key: Record.load(text) for key, text in stored.items()}
        new = {
            key: record.model_copy(update=wording(record.given_text, record.withheld))
            for key, record in old.items()
        }
        writes = Writes()
        changeset = Changeset(place, [(old[key], None) for key in old])
        changeset.changes += [(None, record) for record in new.values()]
        changeset.update_prompt_sets(writes)
        changeset.link_ancestors(writes)
        listing.add(writes, place, (record.listed(place) for record in new.values()))
        changed = [key for key in old if old[key] != new[key]]
        for key in changed:
            writes.put(key, new[key].dump())
        waiting = (one for one in new.values() if not one.profiled and not one.section)
        writes.score(
            unprofiled, {one.item: one.number for one in waiting if one.status == "active"}
        )
        yield Batch(reached, writes, {key: stored[key] for key in changed})


def _mask_cards(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    """Enough to keep a secret in its thread until the index has been rebuilt."""
    for reached, stored in paging.cards(redis, place, cursor):
        writes, read = Writes(), {}
        for key, text in stored.items():
            card = json.loads(text)
            said = card[_CARD_TEXT]
            if len(card) == _OLD_CARD_FIELDS and (masked := secrets.masked(said)) != said:
                card[_CARD_TEXT], read[key] = masked, text
                writes.put(key, jsontext.dump([*card, said]))
        yield Batch(reached, writes, read)


def _mask_recap(redis: Redis, place: Place, _: str) -> Iterator[Batch]:
    def masked(fields: list[str]) -> list[str] | None:
        said = fields[_EXCERPT_WORDS]
        fields[_EXCERPT_WORDS] = secrets.masked(said)
        return None if said.startswith("<think") else fields

    yield paging.edited_recap(redis, place, masked)


def _mask_titles_and_tasks(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    for reached, threads in paging.threads(redis, place, cursor):
        writes, read = Writes(), {}
        for thread in threads:
            named, task = keys.of(thread.place), json.loads(thread.fields.get("task", '""'))
            if task:
                set_task(writes, thread.place, secrets.masked(task))
            if (masked := secrets.masked(thread.title)) != thread.title:
                writes.put(named["title"], masked)
                read[named["title"]] = thread.title
        yield Batch(reached, writes, read)


def _give_forgettings_their_own_jobs(redis: Redis, place: Place, _: str) -> Iterator[Batch]:
    """Format 2 had one job for all of a resource's, and kept its position beside each target."""
    named, writes = keys.of(place), Writes()
    for id, text in pairs(redis.read("HGETALL", named["forgetting"])).items():
        if target := json.loads(text).get("target"):
            words = target["words"]
            words.pop("is_whole_words", None)
            words.pop("wordings", None)
            for statement in words.get("statements", ()):
                statement["keys"] = statement.pop("names")
            for source in target["sources"]:
                del source["is_withheld"]
            writes.add("HSET", named["forgetting"], id, jsontext.dump(target | {"id": id}))
            # A conversion is not told the vault, but the old job's name has it.
            owed = redis.read("ZRANGE", named["owed"], 0, -1)
            for old in (name for name in owed if re.fullmatch(r"forget:\w+:\w+:", name)):
                _owe(writes, Job.parse(old + id.removeprefix("fgt_")))
    writes.drop(f"{named['resource']}:just_forgotten")
    yield Batch(writes=writes)


def _tag_threads(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    for reached, threads in paging.threads(redis, place, cursor):
        writes = Writes()
        for thread in threads:
            described = jsontext.dump(thread.about), thread.title
            retag(writes, thread.place, described, described)
        yield Batch(reached, writes)


def _find_openings(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    """The first turn of each thread that has no title, to stand in for one."""
    for reached, threads in paging.threads(redis, place, cursor):
        for thread in (one for one in threads if not one.title and not one.about["title"]):
            named = keys.of(thread.place)
            refs = redis.read("ZRANGE", named["turns"], 0, 0)
            key = keys.message(thread.place, "".join(refs))
            line = redis.get_many([key])[0] if refs else None
            if line and len(line) <= _LONGEST_OPENING_BYTES:
                entry = Entry.load(*Header.split(line))
                address = Address(thread.place, "", thread.about["id"], thread.about["agent"])
                if opening := opening_args([Draft.of(entry)], address).get("opening"):
                    writes = Writes()
                    writes.put(named["opening"], f"{entry.seq} {opening}")
                    writes.add("HSET", named["thread"], "opened", entry.seq)
                    yield Batch(thread.cursor, writes, {key: line})
        yield Batch(reached)


def _list_quotations(redis: Redis, place: Place, cursor: str) -> Iterator[Batch]:
    """List the stored results of our tools, and have them follow all that was deleted so far."""
    named, history = keys.of(place), HistoryReader(redis)
    after, _, seq = cursor.partition(",")
    for _, threads in paging.threads(redis, place, after):
        for thread in threads:
            address, is_done = Address(thread.place, "", "", ""), "head" not in thread.fields
            while not is_done:
                span = history.span(thread.place, _MESSAGES_AT_ONCE, low=int(seq or 0) + 1)
                writes, seq, is_done = Writes(), str(span.stopped_at or ""), not span.stopped_at
                for entry in (entry for entry in span.entries if quotes.is_quoting(entry.sent)):
                    writes.score(named["quoting"], {f"{thread.place.thread} {entry.header.ref}": 0})
                    writes.score(
                        named["quoted"], dict.fromkeys(quotes.marks_of(entry.sent, address), 0)
                    )
                yield Batch(f"{thread.cursor}," if is_done else f"{after},{seq}", writes)
            after, seq = thread.cursor, ""
    writes = Writes()
    writes.add("HINCRBY", named["resource"], "deletions", 1)
    if redis.read("EXISTS", named["quoting"]):
        _owe(writes, Job("unquote", place))
    yield Batch(f"{after},", writes)


def _owe(writes: Writes, job: Job) -> None:
    named, now = keys.of(job.place), clock.now_ms()
    writes.score(named["owed"], {job.name: now})
    writes.score(named["due_index"], {job.name: now})
    writes.put(named["sweep_index_at"], "0")


MIGRATION = Migration(
    format=3,
    # The pins of a resource that was erased, but not yet purged.
    strays={"lt:*:view*": _drop_keys},
    conversions=[
        _drop_pins,
        _rename_working_memories,
        _rewrite_memories,
        _mask_cards,
        _mask_recap,
        _mask_titles_and_tasks,
        _give_forgettings_their_own_jobs,
        _tag_threads,
    ],
    backfills=[_find_openings, _list_quotations],
)
