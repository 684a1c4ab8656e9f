"""Letting a correction through that a model passed on, once the user's own words bear it out.

`store_fact` cannot retire the user's word, since nothing shows where the model got the fact. The
fact then only disputes that memory, until the turn in which it was stored is at hand.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from longthread.features.memories import authority, dependents
from longthread.features.memories.record import PRIORITIES, Anchor, Line, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.features.observation.audience import Audience
from longthread.features.observation.vouching import Vouching

_NEWEST = 20
# The most that may lie between a user's message and a fact that was stored in its turn.
_TURN = timedelta(hours=1)


def open_ones(transaction: Transaction, lines: Sequence[Line], audience: Audience) -> list[Record]:
    stored = [line for line in lines if (line.kind, line.vouched_by) == ("fact", "assistant")]
    newest = sorted(stored, key=lambda line: -line.number)[:_NEWEST]
    return audience.admit([it for it in transaction.load(it.item for it in newest) if it.disputes])


def settle(
    transaction: Transaction, facts: Sequence[Record], vouching: Vouching, thread: str
) -> None:
    for fact in transaction.load(fact.item for fact in facts):
        disputed = dependents.heirs(transaction, transaction.load_ids(fact.disputes))
        # The observer's own finding may have replaced it a moment ago.
        disputed = [old for old in disputed if old.created_at <= fact.created_at]
        if fact.status != "active" or not disputed:
            continue
        since = max(fact.created_at - _TURN, *(old.said_at for old in disputed))
        witness = vouching.witness(fact.text, disputed, since, fact.created_at + _TURN)
        if not witness or not all(authority.may_retire(witness.word, old) for old in disputed):
            continue
        entry = witness.entry
        confirmed = replace(
            NewMemory.like(fact),
            **vars(witness.word),
            priority=max((it.priority for it in (fact, *disputed)), key=PRIORITIES.index),
            standing=witness.may_stand and any(old.standing for old in disputed),
            sources=[*fact.sources, Anchor(thread=thread, id=entry.id, item=entry.header.item)],
            supersedes=[*fact.supersedes, *(old.id for old in disputed)],
            disputes=(),
            profiled=False,
        )
        transaction.delete([fact.item])
        transaction.correct(confirmed)
