"""Telling a message or a memory that was imported before from another one that has its id.

Two files may both count their rows from 1. The second must not pass for the first, and yet a file
that is imported again must double nothing, whatever was edited or deleted meanwhile.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from longthread.features.history.draft import Draft, fingerprint_of
from longthread.features.history.entry import Header
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.redaction.withholding import MARK
from longthread.features.transfer.records import AnyRecord, MemoryRecord
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values import clock
from longthread.values.address import Place, digest

_HELD = Script(__file__, "reused_ids.lua")
# A file may be imported again with another time zone.
_SAME_TIME = timedelta(hours=26)
_KEPT_OF_AN_ID = 200


class Earlier(NamedTuple):
    """What a thread knows of a draft's id."""

    held: Header | None = None
    may_be_edited: bool = False
    is_deleted: bool = False
    # The deleted message had this draft's words.
    is_deleted_alike: bool = False


def look_up(redis: Redis, place: Place, drafts: Sequence[Draft]) -> list[Earlier]:
    refs = [draft.ref for draft in drafts]
    named = {**keys.of(place), "messages": [keys.message(place, ref) for ref in refs]}
    if not (found := redis.run(_HELD, named, {"refs": refs, "words": [*map(_words_of, drafts)]})):
        return [Earlier()] * len(drafts)
    return [
        Earlier(
            Header.split(start)[0] if start else None,
            found["edits"] != "0",
            bool(ref),
            bool(ref and words),
        )
        for start, ref, words in zip(
            found["starts"], found["deleted_refs"], found["deleted_words"], strict=True
        )
    ]


def messages_told_apart(redis: Redis, place: Place, drafts: Sequence[Draft]) -> list[Draft]:
    """Each draft whose id is another message's gets a longer one, which is always the same."""
    firsts: dict[str, str] = {}
    apart = []
    for draft, earlier in zip(drafts, look_up(redis, place, drafts), strict=True):
        moment = draft.created_at and clock.to_ms(draft.created_at)
        longer = _longer(draft.id, _words_of(draft), str(moment))
        if earlier.held:
            is_own = _is_same(draft, earlier.held, earlier.may_be_edited)
        elif earlier.is_deleted:
            is_own = earlier.is_deleted_alike
        else:
            is_own = firsts.setdefault(draft.id, longer) == longer
        apart.append(draft if is_own else replace(draft, id=longer))
    return apart


def memories_told_apart(
    redis: Redis, place: Place, records: Sequence[AnyRecord]
) -> list[AnyRecord]:
    """Likewise each memory. One that was edited since is known by its former words."""
    reused = {
        at: record
        for at, record in enumerate(records)
        if isinstance(record, MemoryRecord) and record.id_may_be_reused
    }
    apart = list(records)
    if not reused:
        return apart
    transaction, texts = Transaction(redis, place), defaultdict[str, set[str]](set)
    holders = {held.id: held for held in transaction.load_ids(one.id for one in reused.values())}
    for held in holders.values():
        wordings = [held]
        for wording in wordings:
            wordings += (
                old for old in transaction.load_ids(wording.supersedes) if old not in wordings
            )
            texts[held.id].add(wording.given_text)
    for at, record in reused.items():
        known = texts[record.id] = texts[record.id] or {record.text}
        # Words that were forgotten cannot be compared, and must not come back under a longer id.
        if record.text not in known and not any(MARK in text for text in known):
            replaced = [record.id] if _rewrites(record, holders.get(record.id)) else []
            changes = {
                "id": _longer(record.id, record.text),
                "supersedes": replaced or record.supersedes,
            }
            apart[at] = record.model_copy(update=changes)
    return apart


def _rewrites(record: MemoryRecord, held: Record | None) -> bool:
    """Made at the same moment and changed later: the same memory, as Mem0 corrects one."""
    if not (held and record.occurred_at):
        return False
    return record.created_at == held.created_at and record.occurred_at > held.occurred_at


def _longer(id: str, *marks: str) -> str:
    return f"{id[:_KEPT_OF_AN_ID]}~{digest(*marks, length=10)}"


def _is_same(draft: Draft, stored: Header, may_be_edited: bool) -> bool:
    gap = draft.created_at and abs(draft.created_at - stored.created_at)
    if _words_of(draft) in stored.fingerprint:
        return not gap or gap < _SAME_TIME
    return may_be_edited and gap == timedelta(0)


def _words_of(draft: Draft) -> str:
    return fingerprint_of(draft).partition(".")[0]
