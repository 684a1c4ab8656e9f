"""Distilling a thread's messages into observations, one batch at a time."""

import json
from dataclasses import dataclass, replace

from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import batch_size, prompting
from longthread.features.observation.again import NOTHING_EARLIER, Earlier
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork, State, failure_of
from longthread.features.observation.observations import add_observations
from longthread.features.observation.reflection import in_order_said
from longthread.features.observation.related import LINE_TOKENS, RelatedMemories
from longthread.features.observation.replies import Answer, read_answer
from longthread.features.observation.vouching import Vouching
from longthread.features.schedule.job import Carryover, Claim, Failure, Outcome
from longthread.providers.models import BadReply
from longthread.runtime import tokens
from longthread.storage import keys
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.errors import TimedOut

_COMMIT = Script(__file__, "observe.lua")
_COMMIT_AGAIN = Script(__file__, "observe_again.lua")
# Enough of what is known to avoid repeating it and to place the news, at a cost that does not grow.
_OWN_TOKENS, _RELATED_TOKENS = 1_000, 1_000
_QUERIES, _QUERY_TOKENS = 20, 200
_TRIES = 2


@dataclass(frozen=True)
class _Batch:
    entries: list[Entry]
    # The cursor before and after it.
    observed: int
    cursor: int
    has_more: bool
    # Whether what remains is a tool call whose result has not come.
    waits: bool
    earlier: Earlier

    @property
    def can_split(self) -> bool:
        return any(end < len(self.entries) for end in batch_size.boundaries(self.entries))

    @property
    def shown(self) -> list[Entry]:
        closed = self.earlier.closed_seqs
        return [entry for entry in self.entries if entry.is_memorable and entry.seq not in closed]


class Observer:
    def __init__(
        self, model_work: ModelWork, reader: HistoryReader, related: RelatedMemories
    ) -> None:
        self._model_work = model_work
        self._reader = reader
        self._related = related

    def work(self, claim: Claim) -> Outcome:
        if not (state := self._model_work.state(claim.job, memories=500)):
            return Outcome()
        batch = self._next_batch(state, claim.carryover.span)
        answer, known = Answer(), []
        if batch.shown:
            own, related = self._known(state, batch)
            known = [*own, *related]
            try:
                answer = self._ask(state, batch, own, related)
            except TimedOut as problem:
                if not batch.can_split:
                    raise
                failure = Failure(problem.fault.code, problem.detail)
                return Outcome(Carryover(span=len(batch.entries) // 2), failure)
            except BadReply as error:
                return self._after_bad_reply(state, batch, claim.carryover, error)
        self._commit(state, batch, answer, known)
        # Widen again by steps, in case the message that failed is still ahead.
        span = claim.carryover.span
        return Outcome(Carryover(span=span * 2) if span and batch.has_more else None)

    def _next_batch(self, state: State, span: int | None) -> _Batch:
        settings, again = state.settings.observation, state.is_observed_again
        observed = state.number("again_observed" if again else "observed")
        head = state.number("again_until" if again else "head")
        read = self._reader.span(state.place, batch_size.MOST_MESSAGES, low=observed + 1, high=head)
        is_idle = clock.now_ms() - state.number("updated_at") >= settings.idle_seconds * 1000
        may_wait = not is_idle and not again and read.stopped_at is None
        room = batch_size.room_for(settings.observe_tokens)
        count = batch_size.take(read.entries, room, span, may_wait=may_wait)
        taken, rest = read.entries[:count], read.entries[count:]
        waits = bool(rest) and may_wait and not batch_size.boundaries(rest)
        cursor = rest[0].seq - 1 if rest else read.stopped_at or head
        earlier = NOTHING_EARLIER
        if again and taken:
            earlier = Earlier.read(self._model_work.redis, state, observed + 1, cursor)
        return _Batch(taken, observed, cursor, cursor < head and not waits, waits, earlier)

    def _known(self, state: State, batch: _Batch) -> tuple[list[Record], list[Record]]:
        """The thread's latest memories, and others of the resource that the batch may bear on."""
        redis, room, latest = self._model_work.redis, _OWN_TOKENS, []
        # A model that saw the observations which it is to replace would leave out what they say.
        lines = [it for it in state.own_lines if not state.is_to_be_replaced(it.number)]
        for line in sorted(lines, key=lambda line: -line.first_seq):
            if (room := room - line.tokens - LINE_TOKENS) < 0:
                break
            latest.append(line.item)
        said = (it.message.words for it in reversed(batch.shown) if it.message.role == "user")
        texts = [tokens.head(words, _QUERY_TOKENS) for words in said if words.strip()][:_QUERIES]
        besides = [it.item for it in state.own_lines] if state.is_observed_again else latest
        audience = Audience.of_agent(redis, state.place, state.fields["agent"])
        related = self._related.find(state, audience, texts, besides, _RELATED_TOKENS)
        own = audience.admit(Transaction(redis, state.place).load(latest))
        return in_order_said(own), in_order_said(related)

    def _ask(self, state: State, batch: _Batch, own: list[Record], related: list[Record]) -> Answer:
        task = "" if state.is_observed_again else json.loads(state.fields.get("task", '""'))
        shown, additions = batch.shown, state.settings.observation.instructions
        prompt = prompting.observe(shown, own, related, task, additions)
        completion = self._model_work.ask(state, prompt)
        answer = read_answer(completion, prompt, len(shown), known=len(own) + len(related))
        drafts = [
            draft
            for draft in answer.memories
            if not batch.earlier.repeats_an_error(draft, [shown[at].seq for at in draft.sources])
        ]
        # The task stands unmarked in the prompt, so a tool's result must not dictate it.
        task = answer.current_task
        is_dictated = task and Vouching(shown).is_from_tools(task)
        return replace(answer, memories=drafts, current_task=None if is_dictated else task)

    def _after_bad_reply(
        self, state: State, batch: _Batch, carryover: Carryover, error: BadReply
    ) -> Outcome:
        """Try again, then halve the batch, and at last set aside what cannot be halved."""
        failure, tries = failure_of(error), carryover.bad_replies + 1
        if batch.can_split and (tries >= _TRIES or carryover.span):
            return Outcome(Carryover(span=len(batch.entries) // 2), failure)
        if tries < _TRIES:
            return Outcome(Carryover(bad_replies=tries, span=carryover.span), failure)
        self._commit(state, batch, Answer(), [], set_aside=True)
        return Outcome(Carryover(span=1) if batch.has_more else None, failure)

    def _commit(
        self,
        state: State,
        batch: _Batch,
        answer: Answer,
        known: list[Record],
        *,
        set_aside: bool = False,
    ) -> None:
        settings, shown = state.settings.observation, batch.shown

        def plan(transaction: Transaction) -> bool:
            # The reply may repeat what the model was told was known, and is now forgotten.
            current = transaction.load(record.item for record in known)
            if [it.text for it in current] != [it.text for it in known]:
                return False
            # So may it repeat an old observation that was forgotten while the model worked.
            old = batch.earlier.observations
            if len(transaction.load(record.item for record in old)) < len(old):
                return False
            if answer.memories:
                add_observations(transaction, state, answer.memories, shown, known)
            if not set_aside:
                batch.earlier.retire(transaction)
            return True

        task = answer.current_task
        args: Named = {
            "observed": batch.observed,
            "again_before": state.number("again_before"),
            "withdrawals": state.number("withdrawals"),
            **({"title": answer.title} if answer.title else {}),
            "first": batch.entries[0].seq if batch.entries else batch.cursor,
            "cursor": batch.cursor,
            "has_more": batch.has_more,
            "waits_at": state.number("head") if batch.waits else "",
            "set_aside": set_aside,
            "thread_id": state.about["id"],
            "message_tokens": sum(entry.header.tokens for entry in shown),
            "memory_tokens": sum(tokens.count(draft.text) for draft in answer.memories),
            "reflect_tokens": settings.reflect_tokens,
            "idle_ms": settings.idle_seconds * 1000,
            "extracts": bool(settings.extractors or state.settings.working_memory.extract),
            **({} if task is None else {"task": jsontext.dump(task)}),
        }
        read = {keys.message(state.place, it.header.ref): it.header.version for it in batch.entries}
        script = _COMMIT_AGAIN if state.is_observed_again else _COMMIT
        self._model_work.commit(script, state, args, plan, read)
