"""Compressing a thread's memories once there are enough new ones."""

from collections.abc import Iterable

from longthread.features.memories.line import Line
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import prompting, reflection
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork, another_try, failure_of
from longthread.features.observation.related import LINE_TOKENS, fitting
from longthread.features.observation.replies import Answer, Draft
from longthread.features.schedule.job import Carryover, Outcome
from longthread.providers.models import BadReply
from longthread.runtime import tokens
from longthread.storage.scripts import Named, Script

_COMMIT = Script(__file__, "reflect.lua")
# What one reply can rewrite.
_BATCH_TOKENS, _BATCH_MEMORIES = 8_000, 300
_COMPRESSED = ("observation", "reflection")
_OUTCOME_SHARE = 1 / 3
_MUST_SHRINK_TO = 0.9


def reflect(work: ModelWork, carryover: Carryover) -> Outcome:
    """A piece of a thread's `reflect` job."""
    lines = [line for line in work.own_lines if line.kind in _COMPRESSED and not line.standing]
    # The reply may be nearly as long as the input.
    batch = _next_batch(lines, min(_BATCH_TOKENS, work.room // 2))
    records = work.transaction().load(line.item for line in batch)
    shown = reflection.in_order_said(Audience(work).admit(records))
    try:
        answer = _ask(work, shown, carryover.bad_replies) if shown else Answer()
    except BadReply as error:
        if not (again := another_try(carryover, tries=len(prompting.STRENGTHS))):
            # Leave the memories as they are until as much again is new.
            _commit(work, [], Answer(), has_more=False)
        return Outcome(again, failure_of(error))
    taken = {line.item for line in batch}
    has_more = any(line.kind == "observation" and line.item not in taken for line in lines)
    _commit(work, shown, answer, has_more=has_more and bool(shown))
    return Outcome()


def _ask(work: ModelWork, shown: list[Record], strength: int) -> Answer:
    prompt = prompting.reflect(shown, strength, work.settings.observation.instructions)
    answer = work.answer(prompt, len(shown))
    after: list[Draft | Record] = [*answer.memories, *(shown[at] for at in answer.keep)]
    if not after and not answer.lapsed:
        raise BadReply("the reflection is empty")
    if len(shown) > 1 and _size(after) > _size(shown) * _MUST_SHRINK_TO:
        raise BadReply("the reflection is no shorter than its input")
    return answer


def _commit(work: ModelWork, shown: list[Record], answer: Answer, *, has_more: bool) -> None:
    settings = work.settings.observation

    def plan(transaction: Transaction) -> None:
        reflection.apply(transaction, shown, answer, settings.fade_ms, across=False)
        reflection.archive_passed_over(transaction, shown, answer)

    consumed = sum(record.line.tokens for record in shown if record.kind == "observation")
    args: Named = {
        "has_more": has_more,
        "consumed": max(consumed, 1),
        "reflect_tokens": settings.reflect_tokens,
    }
    work.commit(_COMMIT, args, plan, rewritten=shown)


def _next_batch(lines: list[Line], room: int) -> list[Line]:
    """The oldest observations, with as many earlier reflections as fit."""
    observations = [line for line in lines if line.kind == "observation"]
    reflections = [line for line in lines if line.kind != "observation"]
    observations.sort(key=lambda line: line.first_seq)
    reflections.sort(key=lambda line: -line.number)
    # The outcome of the batch before always has room, or two that conflict might never meet.
    outcome = fitting(reflections[: int(_BATCH_MEMORIES * _OUTCOME_SHARE)], room * _OUTCOME_SHARE)
    waiting = [*outcome, *observations, *reflections[len(outcome) :]]
    return fitting(waiting[:_BATCH_MEMORIES], room) or waiting[:1]


def _size(memories: Iterable[Draft | Record]) -> int:
    return sum(tokens.count(memory.text) + LINE_TOKENS for memory in memories)
