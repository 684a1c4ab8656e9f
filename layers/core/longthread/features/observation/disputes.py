"""Letting a correction through that a model passed on, once the user's own words bear it out.

`store_fact` cannot retire the user's word, since nothing shows where the model got the fact. The
fact then only disputes that memory, until its turn is stored. The observer looks once more, and
its model may find a correction that is put in other words.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.memories import authority
from longthread.features.memories.line import Line
from longthread.features.memories.record import PRIORITIES, Anchor, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork
from longthread.features.observation.vouching import Vouching
from longthread.formats.parts import Kind
from longthread.storage.scripts import Named, Script

_COMMIT = Script(__file__, "vouch.lua")
_NEWEST, _MESSAGES = 20, 200
# The most that may lie between a user's message and a fact that was stored in its turn.
_TURN = timedelta(hours=1)


def after_turn(work: ModelWork) -> None:
    """The job `vouch`, which needs no model."""
    latest = HistoryReader(work.redis).span(work.place, _MESSAGES, newest_first=True).entries
    # Until the turn is over, a tool's result that said the same may be yet to come.
    last = latest[-1].message if latest else None
    is_over = bool(last and last.role == "assistant" and not last.of_kind(Kind.CALL))
    entries = _last_two_turns(latest) if is_over else []
    vouching = Vouching(entries, work.fields["resource_id"], work.fields.get("voice"))
    audience = Audience(work)

    def plan(transaction: Transaction) -> None:
        facts = open_ones(transaction, work.own_lines, audience)
        settle(transaction, facts, vouching, work.about["id"])

    args: Named = {"head": work.number("head"), "settled": work.number("disputed") * is_over}
    work.commit(_COMMIT, args, plan, messages=entries)


def open_ones(transaction: Transaction, lines: Sequence[Line], audience: Audience) -> list[Record]:
    stored = [line for line in lines if (line.kind, line.vouched_by) == ("fact", "assistant")]
    newest = sorted(stored, key=lambda line: -line.number)[:_NEWEST]
    facts = transaction.load(line.item for line in newest)
    return audience.admit([fact for fact in facts if fact.disputes])


def settle(
    transaction: Transaction, facts: Sequence[Record], vouching: Vouching, thread: str
) -> None:
    for fact in transaction.load(fact.item for fact in facts):
        disputed = transaction.heirs(transaction.load_ids(fact.disputes))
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
            priority=max((record.priority for record in (fact, *disputed)), key=PRIORITIES.index),
            standing=witness.may_stand and any(old.standing for old in disputed),
            sources=[*fact.sources, Anchor(thread=thread, id=entry.id, item=entry.header.item)],
            supersedes=[*fact.supersedes, *(old.id for old in disputed)],
            disputes=(),
            profiled=False,
        )
        transaction.delete([fact.item])
        transaction.correct(confirmed)


def _last_two_turns(entries: Sequence[Entry]) -> list[Entry]:
    """The model may have asked the user to confirm, and stored the fact in the turn after."""
    openers = [at for at, entry in enumerate(entries) if entry.message.opens_turn][-2:]
    return [entry for entry in entries[openers[0] :] if entry.is_memorable] if openers else []
