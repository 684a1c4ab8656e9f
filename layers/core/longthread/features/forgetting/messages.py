"""Forgetting in messages. Each keeps its id, its place, its other words and its memories."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap
from typing import NamedTuple

from longthread.features.forgetting.cut import Cut, within
from longthread.features.forgetting.report import Change, Holder
from longthread.features.forgetting.target import Target, Undoing, identity_of
from longthread.features.history import draft as drafting
from longthread.features.history.draft import Draft
from longthread.features.history.entry import Attachment, Entry
from longthread.features.history.withheld import (
    Veil,
    with_speaker_kept,
    without_files_changed_by,
)
from longthread.formats.files import files_in
from longthread.formats.message import Message
from longthread.formats.rewriting import Rewriter, rewritten_data
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import limits
from longthread.values.address import Address, Place

_REWRITE = Script(__file__, "messages.lua")


class Rewrite(NamedTuple):
    """A stored message, and what it is to be."""

    old: Entry
    new: Draft

    def holder(self, thread: str) -> Holder:
        old, new = Draft.of(self.old), self.new
        added = [passage for passage in new.passages if passage not in old.passages]
        is_edited = (old.sent.raw, old.metadata) != (new.sent.raw, new.metadata)
        change: Change = "withheld" if added else "released"
        if is_edited or list(old.attachments) != list(new.attachments):
            change = "edited"
        return Holder(kind="message", thread=thread, id=new.id, change=change, passages=added)


def rewrites(target: Target, place: Place, entries: Sequence[Entry]) -> Iterator[Rewrite]:
    """For a run of one thread's messages."""
    identities = {source.identity for source in target.sources}

    def is_reached(entry: Entry) -> bool:
        if isinstance(target.sought, Undoing):
            return target.sought.message in (None, entry.id)
        created_at = entry.header.created_at
        return not target.spares(created_at) or identity_of(entry.id, created_at) in identities

    reached = list(filter(is_reached, entries))
    drafts = list(map(Draft.of, reached))
    for entry, old, new in zip(reached, drafts, cut(target, place, drafts), strict=True):
        if new is not old:
            yield Rewrite(entry, new)


def cut(
    target: Target, place: Place, drafts: Sequence[Draft], is_near: bool = False
) -> Iterator[Draft]:
    """Each as it should be: the same object if it holds nothing to forget."""
    sources = {source.identity for source in target.sources}
    cited = {s.identity for s in target.sources if s.is_cited and s.thread == place.thread}

    def identity(draft: Draft) -> str:
        return identity_of(draft.id, draft.created_at) if sources and draft.created_at else ""

    for positions in turns(drafts):
        turn = [drafts[at] for at in positions]
        is_source = is_near or any(identity(draft) in sources for draft in turn)
        # Where a fact is told, the rest of the turn is likely to speak of it in other words.
        for near in (True,) if is_source else (False, True):
            cuts = [Cut(target, d.passages, near, identity(d) in cited) for d in turn]
            new = list(map(partial(_cut, Rewriter(), Veil()), turn, cuts))
            if not any(one.has_found for one in cuts):
                break
        yield from new


def commit(redis: Redis, address: Address, changed: Sequence[Rewrite]) -> bool:
    """False if any of them is no longer as it was read."""
    place, drafts = address.place, [new for _, new in changed]
    stored = [keys.message(place, draft.ref) for draft in drafts]
    args: Named = {
        **drafting.script_args(drafts, address, excerpts=len(drafts)),
        "has_own_ids": True,
        "versions": [old.header.version for old, _ in changed],
    }
    return "moved" not in redis.run_at(place, _REWRITE, args, keys={"messages": stored})


def turns(drafts: Sequence[Draft]) -> list[range]:
    """The positions of each turn's messages."""
    starts = [at for at, draft in enumerate(drafts) if not at or draft.message.opens_turn]
    return list(starmap(range, pairwise((*starts, len(drafts)))))


def texts_of(draft: Draft) -> list[str]:
    """Every text of it in which `_cut` may find something."""
    texts = [text for file in files_in(draft.sent) for text in file]
    texts += (given[field] for given in draft.attachments for field in ("name", "text"))

    def note(text: str, _: str) -> str:
        texts.append(text)
        return text

    Rewriter().message(draft.sent.raw, note)
    rewritten_data(draft.metadata, note)
    return texts


def _cut(rewriter: Rewriter, veil: Veil, draft: Draft, cut: Cut) -> Draft:
    is_phrase, old = cut.target.is_phrase, draft.sent
    rewrite = rewriter.message if is_phrase else partial(with_speaker_kept, rewriter)
    raw = within(limits.MESSAGE_BYTES, rewrite, old.raw, cut.erase)
    attachments = [
        Attachment(name=cut.erase(given["name"]), text=cut.erase(given["text"]))
        for given in draft.attachments
    ]
    # A PDF that held erased words goes, and the rest of its words stay in its place.
    sent, files = without_files_changed_by(old if raw is old.raw else Message.read(raw), cut.erase)
    attachments += (Attachment(name=file.name, text=file.text) for file in files)
    # No model is shown metadata, so there is nothing to withhold in it.
    metadata = cut.data(draft.metadata, limits.METADATA_BYTES) if is_phrase else draft.metadata
    shown, withheld = veil.over(sent, cut.passages)
    is_same = (sent.raw, shown.raw, cut.passages) == (old.raw, draft.message.raw, draft.passages)
    if is_same and (attachments, metadata) == (list(draft.attachments), draft.metadata):
        return draft
    draft = replace(draft, attachments=attachments, metadata=metadata)
    return replace(draft, message=shown, withheld=withheld)
