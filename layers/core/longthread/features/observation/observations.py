"""What the observer's answer adds to a resource's memories."""

from collections.abc import Sequence
from dataclasses import replace

from longthread.features.memories import authority
from longthread.features.memories.record import Anchor, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.features.observation import reflection
from longthread.features.observation.model_work import ModelWork
from longthread.features.observation.replies import Draft
from longthread.features.observation.vouching import SEVERAL, Vouching


def add_observations(
    transaction: Transaction,
    work: ModelWork,
    drafts: Sequence[Draft],
    vouching: Vouching,
    known: Sequence[Record],
) -> None:
    thread = work.about["id"]
    if vouching.voice == SEVERAL:
        # Whoever seemed to be the only speaker was not, and gave instructions for themselves alone.
        rules = (line for line in work.resource_lines if line.standing and line.speaker)
        for rule in transaction.load(line.item for line in rules if not line.in_company):
            transaction.amend(rule, in_company=True)
    for draft in drafts:
        cited, word = [vouching.entries[at] for at in draft.sources], vouching.word(draft)
        named = transaction.load(known[at].item for at in draft.replaces)
        # It cannot retire the application's instruction, and must not stand against it either.
        is_overruled = any(map(authority.is_applications_rule, named))
        memory = NewMemory(
            kind="observation",
            text=draft.text,
            priority=authority.priority_for(word.vouched_by, draft.priority or "medium"),
            standing=draft.standing and not is_overruled and vouching.may_stand(draft),
            **vars(word),
            occurred_at=draft.date,
            said_at=cited[-1].header.created_at,
            agent=work.about["agent"],
            thread=thread,
            thread_generation=work.generation,
            entities=draft.entities,
            sources=[Anchor(thread=thread, id=entry.id, item=entry.header.item) for entry in cited],
            metadata=reflection.shared_metadata([entry.metadata for entry in cited]),
            fade_ms=work.settings.observation.fade_ms,
        )
        if draft.merged and vouching.adds_foreign_words(draft.merged, [draft, *named]):
            draft = replace(draft, merged=None)
        _correct(transaction, work, draft, transaction.add(memory), named)


def _correct(
    transaction: Transaction, work: ModelWork, draft: Draft, news: Record, named: list[Record]
) -> None:
    """Merge the news with what it replaces.

    The observation itself keeps to its own thread's words. Only the reflection draws on other
    threads, so a prompt confined to one thread, and a deletion, treat it like any other.
    """
    # Threads are not observed in the order in which they were spoken.
    outdated = [
        old
        for old in named
        if old.status == "active" and old.said_at <= news.said_at
        if authority.may_retire(news, old)
    ]
    if not outdated:
        return
    has_outsiders_words = any(old.is_outsiders for old in outdated)
    merged = replace(
        draft,
        text=draft.merged if draft.merged and not has_outsiders_words else draft.text,
        sources=tuple(range(len(outdated) + 1)),
        outdated=tuple(range(len(outdated))),
        priority=None,
        entities=(),
    )
    across = any(old.thread_generation != work.generation for old in outdated)
    fade_ms = work.settings.observation.fade_ms
    reflection.merge(transaction, merged, [*outdated, news], fade_ms, across=across)
