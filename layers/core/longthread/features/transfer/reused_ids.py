"""Telling a message that was imported before from another one that has its id.

Two files may both count their rows from 1. The second must not pass for the first, and yet a file
that is imported again must double nothing, whatever was edited or deleted meanwhile.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from longthread.features.history.draft import Draft, fingerprint_of
from longthread.features.history.entry import Header
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values import clock
from longthread.values.address import Place, digest

_HELD = Script(__file__, "reused_ids.lua")
# A file may be imported again with another time zone.
_SAME_TIME = timedelta(hours=26)
_KEPT_OF_AN_ID = 200


def told_apart(redis: Redis, place: Place, drafts: Sequence[Draft]) -> list[Draft]:
    """Each draft whose id is another message's gets a longer one, which is always the same."""
    refs, words = [draft.ref for draft in drafts], list(map(_words_of, drafts))
    named = {**keys.of(place), "messages": [keys.message(place, ref) for ref in refs]}
    held = redis.run(_HELD, named, {"refs": refs, "words": words})
    firsts: dict[str, str] = {}
    apart = []
    for at, draft in enumerate(drafts):
        own = digest(words[at], str(draft.created_at and clock.to_ms(draft.created_at)), length=10)
        if held and held["starts"][at]:
            is_own = _is_same(draft, Header.split(held["starts"][at])[0], held["edits"] != "0")
        elif held and held["deleted_refs"][at]:
            is_own = bool(held["deleted_words"][at])
        else:
            is_own = firsts.setdefault(draft.id, own) == own
        apart.append(draft if is_own else replace(draft, id=f"{draft.id[:_KEPT_OF_AN_ID]}~{own}"))
    return apart


def _is_same(draft: Draft, stored: Header, may_be_edited: bool) -> bool:
    gap = draft.created_at and abs(draft.created_at - stored.created_at)
    if _words_of(draft) in stored.fingerprint:
        return not gap or gap < _SAME_TIME
    return may_be_edited and gap == timedelta(0)


def _words_of(draft: Draft) -> str:
    return fingerprint_of(draft).partition(".")[0]
