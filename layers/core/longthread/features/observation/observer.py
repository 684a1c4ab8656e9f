"""Distilling a thread's messages into observations, one batch at a time."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from longthread.features.history.entry import Entry
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import batch_size, disputes, missed, prompting, related, tasks
from longthread.features.observation.again import NOTHING_EARLIER, Earlier
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork, another_try, failure_of
from longthread.features.observation.observations import add_observations
from longthread.features.observation.reflection import in_order_said
from longthread.features.observation.replies import Answer
from longthread.features.observation.vouching import Vouching
from longthread.features.recall.index import SearchIndex
from longthread.features.schedule.job import Carryover, Failure, Outcome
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
# Work that can wait does, while a resource has spent more than this for each token of its
# messages. These are counted with their framing, so it comes to under 3 for each token of text.
_TOKENS_EARNED = 2.3

# New messages; all from the start, on request; or those that were edited or set aside.
_Pass = Literal["new", "again", "missed"]


@dataclass(frozen=True)
class _Batch:
    """The messages of one model call."""

    work: ModelWork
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
        fields = self.work.fields
        return Vouching(self.shown, fields["resource_id"], fields.get("voice"))

    @property
    def tells_the_task(self) -> bool:
        return self.of == "new" or (self.of == "missed" and self.end >= self.work.number("head"))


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


def observe(work: ModelWork, carryover: Carryover, index: Callable[[], SearchIndex]) -> Outcome:
    """A piece of a thread's `observe` job."""
    batch = _next_batch(work, carryover.span)
    answer, known = Answer(), _NOTHING_KNOWN
    if batch.shown:
        known = _known(batch, index)
        try:
            answer = _ask(batch, known)
        except TimedOut as problem:
            if not batch.can_split:
                raise
            failure = Failure(problem.fault.code, problem.detail)
            return Outcome(Carryover(span=len(batch.entries) // 2), failure)
        except BadReply as error:
            size = len(batch.entries) if batch.can_split else 1
            if not (again := another_try(carryover, size)):
                _commit(batch, None, _NOTHING_KNOWN)
                again = Carryover(span=1) if batch.has_more else None
            return Outcome(again, failure_of(error))
    _commit(batch, answer, known)
    # Widen again by steps, in case the message that failed is still ahead.
    span = carryover.span
    return Outcome(Carryover(span=span * 2) if span and batch.has_more else None)


def _next_batch(work: ModelWork, span: int | None) -> _Batch:
    of, start, head = _pass_for(work), work.number("observed"), work.number("head")
    if of == "again":
        start, head = work.number("again_observed"), work.number("again_until")
    elif of == "missed":
        first, head = missed.next_seqs(work)
        start = first - 1
    is_idle = clock.now_ms() - work.number("updated_at") >= work.idle_ms
    may_wait = of == "new" and not is_idle
    taken, end, waits = batch_size.take(work, start + 1, head, span, may_wait=may_wait)
    earlier = Earlier.read(work, start + 1, end) if of == "again" and taken else NOTHING_EARLIER
    return _Batch(work, of, taken, start, end, end < head and not waits, waits, earlier)


def _known(batch: _Batch, index: Callable[[], SearchIndex]) -> _Known:
    """The thread's latest memories, and others of the resource that the batch may bear on."""
    work = batch.work
    share = max(int(sum(map(prompting.cost, batch.shown)) * _KNOWN_SHARE), _LEAST_KNOWN_TOKENS)
    room = min(share, _MOST_KNOWN_TOKENS, work.room // 8)
    # A model that saw the observations which it is to replace would leave out what they say.
    replaced_up_to = work.number("again_before") if batch.of == "again" else 0
    lines = [line for line in work.own_lines if line.number > replaced_up_to]
    lines.sort(key=lambda line: -line.first_seq)
    latest = [line.item for line in related.fitting(lines, room)]
    audience, transaction = Audience(work), work.transaction()
    disputing = disputes.open_ones(transaction, work.resource_lines, audience)
    disputed = transaction.load_ids(id for fact in disputing for id in fact.disputes)
    said = (entry.words for entry in reversed(batch.shown) if entry.message.role == "user")
    texts = [tokens.head(words, _QUERY_TOKENS) for words in said if words.strip()][:_QUERIES]
    texts[:0] = (record.text for record in disputed if record.status == "active")
    besides = [line.item for line in work.own_lines] if batch.of == "again" else latest
    # News from a tool or a file may bring up to date what an earlier one said.
    has_outsiders = any(new.message.tool_outputs or new.attachments for new in batch.shown)
    others = related.find(work, index, audience, texts, besides, room, with_outsiders=has_outsiders)
    own = audience.admit(transaction.load(latest))
    left_open = tasks.left_before(work) if batch.tells_the_task else []
    labelled = {f"T{at}": task for at, task in enumerate(left_open, start=1)}
    return _Known(in_order_said(own), in_order_said(others), disputing, labelled)


def _ask(batch: _Batch, known: _Known) -> Answer:
    work, shown = batch.work, batch.shown
    task = json.loads(work.fields.get("task", '""')) if batch.tells_the_task else ""
    transcript = prompting.transcript(shown, work.room * 2 // 3)
    additions = work.settings.observation.instructions
    others = {label: other.text for label, other in known.other_tasks.items()}
    prompt = prompting.observe(transcript, known.own, known.related, task, others, additions)
    answer = work.answer(prompt, len(shown), len(known.shown))
    drafts = [
        draft
        for draft in answer.memories
        if not batch.earlier.repeats_an_error(draft, [shown[at].seq for at in draft.sources])
    ]
    # The task stands unmarked in the prompt, so a tool's result must not dictate it.
    task = answer.current_task if batch.tells_the_task else None
    is_dictated = task and batch.vouching.is_from_outside(task)
    return replace(answer, memories=drafts, current_task=None if is_dictated else task)


def _commit(batch: _Batch, answer: Answer | None, known: _Known) -> None:
    """With no answer, the batch is set aside."""
    work, settings = batch.work, batch.work.settings.observation

    def plan(transaction: Transaction) -> None:
        if answer:
            add_observations(transaction, work, answer.memories, batch.vouching, known.shown)
            disputes.settle(transaction, known.disputing, batch.vouching, work.about["id"])
            batch.earlier.retire(transaction)

    said = answer or Answer()
    optional = {
        "title": said.title or None,
        "title_tags": "".join(title_tags(work.place, said.title or "")),
        "task": None if said.current_task is None else jsontext.dump(said.current_task),
        "voice": batch.vouching.voice,
    }
    args: Named = {
        **{name: value for name, value in optional.items() if value is not None},
        **_missed_args(batch, has_failed=not answer),
        "pass": batch.of,
        "observed": batch.start,
        "cursor": batch.end,
        "again_before": work.number("again_before"),
        "has_more": batch.has_more,
        "waits_at": work.number("head") if batch.waits else "",
        "message_tokens": sum(entry.header.tokens for entry in batch.shown),
        "earned": int(_TOKENS_EARNED * sum(map(prompting.cost, batch.shown))),
        "memory_tokens": sum(tokens.count(draft.text) for draft in said.memories),
        "reflect_tokens": settings.reflect_tokens,
        "extracts": bool(settings.extractors or work.settings.working_memory.extract),
    }
    # A new observation may also repeat an old one that was forgotten while the model worked.
    memories = [*known.shown, *batch.earlier.observations]
    if "stale" not in work.commit(_COMMIT, args, plan, messages=batch.entries, memories=memories):
        taken = [task for label, task in known.other_tasks.items() if label in said.took_over]
        tasks.close(work, taken)


def _pass_for(work: ModelWork) -> _Pass:
    if "again_until" in work.fields:
        return "again"
    stretches = missed.stretches(work)
    is_edited = any(stretch.reason == "edited" for stretch in stretches)
    has_new = work.number("observed") < work.number("head")
    return "missed" if is_edited or (stretches and not has_new) else "new"


def _missed_args(batch: _Batch, *, has_failed: bool) -> Named:
    """How the list of what is set aside changes, and when the job is to come back to it."""
    work, before = batch.work, missed.stretches(batch.work)
    after = missed.without(before, batch.start + 1, batch.end)
    if has_failed:
        after = missed.failed(work, before, batch.entries[0].seq, batch.end)
    # Within one backlog, a success says nothing new about the message that has just failed.
    is_later = all(stretch.since_ms < work.number("updated_at") for stretch in after)
    has_worked = not has_failed and (batch.of == "missed" or is_later)
    new = (stretch for stretch in after if stretch not in before)
    return {
        "caught_up": [stretch.member for stretch in before if stretch not in after],
        "set_aside": [word for one in new for word in (one.since_ms, one.member)],
        "missed_at": missed.due_at(work, after, has_worked=has_worked) or "",
    }
