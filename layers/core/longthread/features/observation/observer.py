"""Distilling a thread's messages into observations, one batch at a time."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import batch_size, disputes, missed, prompting, tasks
from longthread.features.observation.again import NOTHING_EARLIER, Earlier
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork, State, another_try, failure_of
from longthread.features.observation.observations import add_observations
from longthread.features.observation.reflection import in_order_said
from longthread.features.observation.related import LINE_TOKENS, RelatedMemories
from longthread.features.observation.replies import Answer
from longthread.features.observation.vouching import Vouching
from longthread.features.schedule.job import Carryover, Claim, Failure, Outcome
from longthread.features.threads.description import title_tags
from longthread.providers.models import BadReply
from longthread.runtime import tokens
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.errors import TimedOut

_COMMIT = Script(__file__, "observe.lua")
# Enough of what is known to avoid repeating it and to place the news. Both the thread's own
# memories and the related ones get a share of the batch's size, within these bounds.
_LEAST_KNOWN_TOKENS, _MOST_KNOWN_TOKENS, _KNOWN_SHARE = 300, 1_000, 0.2
_QUERIES, _QUERY_TOKENS = 20, 200

# New messages; all from the start, on request; or those that were edited or set aside.
_Pass = Literal["new", "again", "missed"]


@dataclass(frozen=True)
class _Batch:
    """The messages of one model call."""

    state: State
    of: _Pass
    entries: list[Entry]
    # It covers the seqs after `start`, up to `end`.
    start: int
    end: int
    has_more: bool
    # Whether what remains is a tool call whose result has not come.
    waits: bool
    earlier: Earlier

    @property
    def can_split(self) -> bool:
        return any(end < len(self.entries) for end in batch_size.boundaries(self.entries))

    @cached_property
    def shown(self) -> list[Entry]:
        closed = self.earlier.closed_seqs
        return [entry for entry in self.entries if entry.is_memorable and entry.seq not in closed]

    @cached_property
    def vouching(self) -> Vouching:
        fields = self.state.fields
        return Vouching(self.shown, fields["resource_id"], fields.get("voice"))

    @property
    def tells_the_task(self) -> bool:
        return self.of == "new" or (self.of == "missed" and self.end >= self.state.number("head"))


@dataclass(frozen=True)
class _Known:
    """The memories that the model is shown beside the messages."""

    own: list[Record]
    related: list[Record]
    # Not shown: the facts that wait for the user's word.
    disputing: list[Record]
    # By label.
    other_tasks: dict[str, tasks.Task]

    @property
    def shown(self) -> list[Record]:
        return [*self.own, *self.related]


_NOTHING_KNOWN = _Known([], [], [], {})


class Observer:
    """Does a thread's `observe` job."""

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
        answer, known = Answer(), _NOTHING_KNOWN
        if batch.shown:
            known = self._known(batch)
            try:
                answer = self._ask(batch, known)
            except TimedOut as problem:
                if not batch.can_split:
                    raise
                failure = Failure(problem.fault.code, problem.detail)
                return Outcome(Carryover(span=len(batch.entries) // 2), failure)
            except BadReply as error:
                size = len(batch.entries) if batch.can_split else 1
                if not (again := another_try(claim.carryover, size)):
                    self._commit(batch, None, _NOTHING_KNOWN)
                    again = Carryover(span=1) if batch.has_more else None
                return Outcome(again, failure_of(error))
        self._commit(batch, answer, known)
        # Widen again by steps, in case the message that failed is still ahead.
        span = claim.carryover.span
        return Outcome(Carryover(span=span * 2) if span and batch.has_more else None)

    def _next_batch(self, state: State, span: int | None) -> _Batch:
        redis, of = self._model_work.redis, _pass_for(state)
        start, head = state.number("observed"), state.number("head")
        if of == "again":
            start, head = state.number("again_observed"), state.number("again_until")
        elif of == "missed":
            first, head = missed.next_seqs(redis, state, missed.stretches(state))
            start = first - 1
        read = self._reader.span(state.place, batch_size.MOST_MESSAGES, low=start + 1, high=head)
        is_idle = clock.now_ms() - state.number("updated_at") >= state.idle_ms
        may_wait = not is_idle and of == "new" and read.stopped_at is None
        room = self._model_work.batch_room(state)
        count = batch_size.take(read.entries, room, span, may_wait=may_wait)
        taken, rest = read.entries[:count], read.entries[count:]
        waits = bool(rest) and may_wait and not batch_size.boundaries(rest)
        end = rest[0].seq - 1 if rest else read.stopped_at or head
        earlier = NOTHING_EARLIER
        if of == "again" and taken:
            earlier = Earlier.read(redis, state, start + 1, end)
        return _Batch(state, of, taken, start, end, end < head and not waits, waits, earlier)

    def _known(self, batch: _Batch) -> _Known:
        """The thread's latest memories, and others of the resource that the batch may bear on."""
        state, redis = batch.state, self._model_work.redis
        share = max(int(sum(map(prompting.cost, batch.shown)) * _KNOWN_SHARE), _LEAST_KNOWN_TOKENS)
        room = left = min(share, _MOST_KNOWN_TOKENS, self._model_work.room(state) // 8)
        # A model that saw the observations which it is to replace would leave out what they say.
        lines = [line for line in state.own_lines if not state.is_to_be_replaced(line.number)]
        latest = []
        for line in sorted(lines, key=lambda line: -line.first_seq):
            if (left := left - line.tokens - LINE_TOKENS) < 0:
                break
            latest.append(line.item)
        audience = Audience.of(redis, state, state.fields["agent"])
        transaction = Transaction(redis, state.place)
        disputing = disputes.open_ones(transaction, state.resource_lines, audience)
        disputed = transaction.load_ids(id for fact in disputing for id in fact.disputes)
        said = (entry.words for entry in reversed(batch.shown) if entry.message.role == "user")
        texts = [tokens.head(words, _QUERY_TOKENS) for words in said if words.strip()][:_QUERIES]
        texts[:0] = (record.text for record in disputed if record.status == "active")
        besides = [line.item for line in state.own_lines] if batch.of == "again" else latest
        # News from a tool or a file may bring up to date what an earlier one said.
        has_outsiders = any(new.message.tool_outputs or new.attachments for new in batch.shown)
        related = self._related.find(
            state, audience, texts, besides, room, with_outsiders=has_outsiders
        )
        own = audience.admit(transaction.load(latest))
        left_open = tasks.left_before(redis, state) if batch.tells_the_task else []
        labelled = {f"T{at}": task for at, task in enumerate(left_open, start=1)}
        return _Known(in_order_said(own), in_order_said(related), disputing, labelled)

    def _ask(self, batch: _Batch, known: _Known) -> Answer:
        state, shown = batch.state, batch.shown
        task = json.loads(state.fields.get("task", '""')) if batch.tells_the_task else ""
        transcript = prompting.transcript(shown, self._model_work.room(state) * 2 // 3)
        additions = state.settings.observation.instructions
        others = {label: other.text for label, other in known.other_tasks.items()}
        prompt = prompting.observe(transcript, known.own, known.related, task, others, additions)
        answer = self._model_work.answer(state, prompt, len(shown), len(known.shown))
        drafts = [
            draft
            for draft in answer.memories
            if not batch.earlier.repeats_an_error(draft, [shown[at].seq for at in draft.sources])
        ]
        # The task stands unmarked in the prompt, so a tool's result must not dictate it.
        task = answer.current_task if batch.tells_the_task else None
        is_dictated = task and batch.vouching.is_from_outside(task)
        return replace(answer, memories=drafts, current_task=None if is_dictated else task)

    def _commit(self, batch: _Batch, answer: Answer | None, known: _Known) -> None:
        """With no answer, the batch is set aside."""
        state, settings = batch.state, batch.state.settings.observation

        def plan(transaction: Transaction) -> None:
            if answer:
                add_observations(transaction, state, answer.memories, batch.vouching, known.shown)
                disputes.settle(transaction, known.disputing, batch.vouching, state.about["id"])
                batch.earlier.retire(transaction)

        said = answer or Answer()
        optional = {
            "title": said.title or None,
            "title_tags": "".join(title_tags(state.place, said.title or "")),
            "task": None if said.current_task is None else jsontext.dump(said.current_task),
            "voice": batch.vouching.voice,
        }
        args: Named = {
            **{name: value for name, value in optional.items() if value is not None},
            **_missed_args(batch, has_failed=not answer),
            "pass": batch.of,
            "observed": batch.start,
            "cursor": batch.end,
            "again_before": state.number("again_before"),
            "has_more": batch.has_more,
            "waits_at": state.number("head") if batch.waits else "",
            "message_tokens": sum(entry.header.tokens for entry in batch.shown),
            "earned": self._model_work.earned_by(batch.shown),
            "memory_tokens": sum(tokens.count(draft.text) for draft in said.memories),
            "reflect_tokens": settings.reflect_tokens,
            "extracts": bool(settings.extractors or state.settings.working_memory.extract),
        }
        # A new observation may also repeat an old one that was forgotten while the model worked.
        memories = [*known.shown, *batch.earlier.observations]
        if "stale" not in self._model_work.commit(
            _COMMIT, state, args, plan, messages=batch.entries, memories=memories
        ):
            taken = [task for label, task in known.other_tasks.items() if label in said.took_over]
            tasks.close(self._model_work.redis, state, taken)


def _pass_for(state: State) -> _Pass:
    if state.is_observed_again:
        return "again"
    stretches = missed.stretches(state)
    is_edited = any(stretch.reason == "edited" for stretch in stretches)
    has_new = state.number("observed") < state.number("head")
    return "missed" if is_edited or (stretches and not has_new) else "new"


def _missed_args(batch: _Batch, *, has_failed: bool) -> Named:
    """How the list of what is set aside changes, and when the job is to come back to it."""
    state, before = batch.state, missed.stretches(batch.state)
    after = missed.without(before, batch.start + 1, batch.end)
    if has_failed:
        after = missed.failed(state, before, batch.entries[0].seq, batch.end)
    # Within one backlog, a success says nothing new about the message that has just failed.
    is_later = all(stretch.since_ms < state.number("updated_at") for stretch in after)
    has_worked = not has_failed and (batch.of == "missed" or is_later)
    new = (stretch for stretch in after if stretch not in before)
    return {
        "caught_up": [stretch.member for stretch in before if stretch not in after],
        "set_aside": [word for one in new for word in (one.since_ms, one.member)],
        "missed_at": missed.due_at(state, after, has_worked=has_worked) or "",
    }
