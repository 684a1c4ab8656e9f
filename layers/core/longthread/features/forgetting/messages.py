"""Forgetting in messages. Each keeps its id, its place, its other words and its memories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.mark import MARK
from longthread.features.forgetting.target import Target, identity_of, within
from longthread.features.history import draft as drafting
from longthread.features.history.draft import Draft
from longthread.features.history.entry import Entry
from longthread.formats import editing
from longthread.formats.message import Message
from longthread.formats.rewriting import Rewriter
from longthread.storage import keys
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import limits
from longthread.values.address import Address
from longthread.values.jsontext import JsonObject

_REWRITE = Script(__file__, "messages.lua")


def changes(
    target: Target, entries: Sequence[Entry], withholds: Mapping[str, bool]
) -> Iterator[tuple[Entry, Entry]]:
    """Each as it is and as it should be. `withholds` has the sources, by their identity."""

    def is_source(entry: Entry) -> bool:
        return bool(withholds) and identity_of(entry) in withholds

    for turn in _turns(entries):
        old = [it for it in turn if is_source(it) or not target.spares(it.header.created_at)]
        new = _edited(target, old, near=False)
        # Where a fact is told, the rest of the turn is likely to speak of it in other words.
        if isinstance(target.words, Facts) and (new != old or any(map(is_source, old))):
            kept = [_withheld(it) if withholds.get(identity_of(it)) else it for it in old]
            new = _edited(target, kept, near=True)
        yield from (pair for pair in zip(old, new, strict=True) if pair[0] is not pair[1])


def commit(redis: Redis, address: Address, changed: Sequence[tuple[Entry, Entry]]) -> bool:
    """False if any of them is no longer as it was read."""
    place, drafts = address.place, [_draft(new) for _, new in changed]
    stored = [keys.message(place, draft.ref) for draft in drafts]
    args: Named = {
        **place_args(place),
        **drafting.script_args(drafts, address, excerpts=len(drafts)),
        "has_own_ids": True,
        "versions": [old.header.version for old, _ in changed],
    }
    return "moved" not in redis.run(_REWRITE, {**keys.of(place), "messages": stored}, args)


def _turns(entries: Sequence[Entry]) -> list[list[Entry]]:
    turns: list[list[Entry]] = []
    for entry in entries:
        if entry.message.opens_turn or not turns:
            turns.append([])
        turns[-1].append(entry)
    return turns


def _edited(target: Target, turn: Sequence[Entry], *, near: bool) -> list[Entry]:
    rewriter, edit = Rewriter(), target.edit(near=near)

    def edited(entry: Entry) -> Entry:
        raw = within(limits.MESSAGE_BYTES, rewriter.message, entry.message.raw, edit)
        if isinstance(target.words, Facts):
            raw = _with_speaker(raw, entry.message.raw)
        metadata = target.data(entry.metadata, limits.METADATA_BYTES, near=near)
        if (withheld := entry.withheld) and not isinstance(target.words, Facts):
            withheld = within(limits.MESSAGE_BYTES, Rewriter().message, withheld, edit)
        if raw is entry.message.raw and metadata is entry.metadata and withheld is entry.withheld:
            return entry
        return replace(entry, message=Message.read(raw), metadata=metadata, withheld=withheld)

    return list(map(edited, turn))


def _withheld(entry: Entry) -> Entry:
    """Blanked and not removed, so that the turn and its tool pairs stay whole."""
    if entry.withheld:
        return entry
    raw = editing.without_attachments(entry.message).raw
    blanked = Rewriter().message(raw, lambda text, _: MARK if text.strip() else text)
    message = Message.read(_with_speaker(blanked, raw))
    return replace(entry, message=message, remember=False, withheld=entry.message.raw)


def _with_speaker(new: JsonObject, old: JsonObject) -> JsonObject:
    """A fact may name who told it, but is not their name."""
    if new.get("name") == old.get("name") or "name" not in new:
        return new
    return old if (new := {**new, "name": old["name"]}) == old else new


def _draft(entry: Entry) -> Draft:
    same = ("id", "message", "metadata", "remember", "surface", "agent", "withheld", "attachments")
    return Draft(
        **{name: getattr(entry, name) for name in same},
        has_own_id=True,
        created_at=entry.header.created_at,
    )
