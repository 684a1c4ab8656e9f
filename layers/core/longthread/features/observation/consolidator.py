"""Reflecting across a resource: new memories beside the older ones that resemble them.

It runs when enough is new or someone asks, in as many batches as it takes. Otherwise it runs once
the resource is idle, and then in one call. The same job goes on to revise the profile.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from longthread.features.memories.dependents import telling_terms
from longthread.features.memories.line import Line
from longthread.features.memories.record import PRIORITIES, Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import profiler, prompting, reflection, related
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork, another_try, failure_of
from longthread.features.observation.queued import Queued
from longthread.features.observation.related import fitting
from longthread.features.observation.replies import Answer
from longthread.features.recall.index import SearchIndex
from longthread.features.schedule.job import Carryover, Outcome
from longthread.providers.models import BadReply, InputCut
from longthread.runtime import tokens
from longthread.storage.scripts import Named, Script
from longthread.values import clock

_COMMIT = Script(__file__, "consolidate.lua")
_WAIT = Script(__file__, "wait_for_idle.lua")
_NEW_AT_ONCE, _NEW_WHEN_IDLE = 40, 400
_NEW_TOKENS, _SKILL_TOKENS = 8_000, 800
_LEAST_OLDER_TOKENS, _OLDER_TOKENS = 600, 3_000
# So few memories cost little more than the instructions do.
_FEW_MEMORIES = 12
# About what a reflection and the profile's revision take, apart from the new memories.
_FIXED_TOKENS = 2_000
# Short sittings never pay for a reflection, and what the observer missed must not stand for ever.
_LONGEST_WAIT = timedelta(days=30)


def consolidate(work: ModelWork, carryover: Carryover, index: Callable[[], SearchIndex]) -> Outcome:
    """A piece of the resource's `reflect` job: one call of the model."""
    if carryover.done == profiler.PROFILING.done and not work.must_reflect:
        return profiler.revise(work, carryover)
    queued = _queued(work)
    work = queued.work
    idle = {"idle_ms": work.idle_ms}
    if not work.must_reflect and "waits" in work.redis.run_at(work.place, _WAIT, idle):
        return Outcome()
    done: Named = {"considered": queued.considered, "goes_on": queued.has_other_audience}
    if not queued.new or not work.settings.observation.enabled:
        return _commit(queued, [], Answer(), done)

    shown, plans_checked = _to_show(queued, carryover.carried, index)
    try:
        is_worth_a_call = len(shown) > 1 or any(map(_is_passed_plan, shown))
        answer = _ask(queued, shown) if is_worth_a_call else Answer()
    except BadReply as error:
        may_retry = work.must_reflect or isinstance(error, InputCut)
        if may_retry and (again := another_try(carryover)):
            return Outcome(again, failure_of(error))
        # When idle, the memories stay queued for the next idle period.
        given_up: Named = done if work.must_reflect else {"considered": []}
        return replace(_commit(queued, [], Answer(), given_up), failure=failure_of(error))
    # A private agent's batch has not looked at the plans that all agents see.
    checked = {} if queued.audience.private_agents else {"plans_checked": plans_checked}
    return _commit(queued, shown, answer, {**done, **checked})


def _queued(work: ModelWork) -> Queued:
    items = work.fields["fresh"]
    if not items and "reflect_on_all" in work.fields:
        items = [line.item for line in work.resource_lines if line.kind != "profile"]
    items = items[: _NEW_AT_ONCE if work.must_reflect else _NEW_WHEN_IDLE]

    def choose(waiting: list[Record]) -> list[Record]:
        is_overdue = any(clock.now() - one.created_at > _LONGEST_WAIT for one in waiting)
        if is_overdue or _is_thorough(work):
            return waiting
        return [record for record in waiting if record.kind == "fact" or record.supersedes]

    return Queued.read(work, items, lambda work: min(_NEW_TOKENS, work.room * 2 // 5), choose)


def _to_show(
    queued: Queued, carried: tuple[str, ...], index: Callable[[], SearchIndex]
) -> tuple[list[Record], str]:
    """The new memories and older ones, and the day before which every plan has been shown."""
    work, audience = queued.work, queued.audience
    transaction = work.transaction()
    most = min(_OLDER_TOKENS, work.room // 6)
    plans, checked = _passed_plans(work, transaction, audience, most)
    subjects = [*queued.new, *plans]
    outcome = fitting(audience.admit(transaction.load(carried)), most)
    shown = {record.item: record for record in (*subjects, *outcome)}
    # Advice that rested on a corrected memory resembles that, and not its correction.
    corrected = transaction.load_ids(id for record in queued.new for id in record.supersedes)
    ranked = sorted(subjects, key=lambda record: -PRIORITIES.index(record.priority))
    texts = [record.text for record in (*corrected, *ranked)]
    room = min(max(sum(map(tokens.count, texts)), _LEAST_OLDER_TOKENS), most)
    alike = related.find(work, index, audience, texts, shown, room)
    older = (record for record in alike if record.kind != "profile")
    return reflection.in_order_said([*shown.values(), *older]), checked


def _ask(queued: Queued, shown: list[Record]) -> Answer:
    work = queued.work
    skills = _skills(queued, work.transaction())
    room = min(_SKILL_TOKENS, work.room // 8)
    additions = work.settings.observation.instructions
    prompt = prompting.consolidate(shown, _nearest(skills, shown, room), additions)
    return work.answer(prompt, len(shown))


def _commit(queued: Queued, shown: list[Record], answer: Answer, args: Named) -> Outcome:
    work, made = queued.work, list[Record]()

    def plan(transaction: Transaction) -> bool:
        # A new skill may repeat one that the model was shown, and that is now forgotten.
        skills = [Line.load(member).item for member in work.fields["skills"]]
        if answer.skills and len(transaction.load(skills)) < len(skills):
            return False
        fade_ms = work.settings.observation.fade_ms
        made[:] = reflection.apply(transaction, shown, answer, fade_ms, across=True)
        for skill in {skill.name: skill for skill in answer.skills}.values():
            reflection.add_skill(transaction, skill, shown, _skills(queued, transaction))
        return True

    if "profiles" in work.commit(_COMMIT, args, plan, rewritten=shown):
        return Outcome(profiler.PROFILING)
    if not work.must_reflect or len(queued.considered) >= len(work.fields["fresh"]):
        return Outcome()
    # The index does not have the outcome yet, and the next batch may contradict it.
    return Outcome(Carryover(carried=tuple(record.item for record in (*made, *queued.new))))


def _is_thorough(work: ModelWork) -> bool:
    """Whether all that is new is worked on now. If not, only what is pressing is.

    The observer has compared its findings with what was known, so a second look at them can wait
    until the conversations have paid for it, or until enough is new.
    """
    is_paid_for = work.number("credit") >= _FIXED_TOKENS + 3 * work.number("fresh_tokens")
    # What the observer's very first call found has nothing to be compared with.
    are_few = len(work.resource_lines) <= _FEW_MEMORIES and work.number("memories_version") > 1
    return work.must_reflect or is_paid_for or are_few


def _skills(queued: Queued, transaction: Transaction) -> list[Record]:
    items = (Line.load(member).item for member in queued.work.fields["skills"])
    return queued.audience.admit(transaction.load(items))


def _nearest(skills: Sequence[Record], shown: Sequence[Record], room: int) -> list[Record]:
    terms = telling_terms(" ".join(record.text for record in shown))
    nearest = []
    for skill in sorted(skills, key=lambda skill: -len(terms & telling_terms(skill.text))):
        if (size := tokens.count(skill.text)) <= room:
            nearest.append(skill)
            room -= size
    return nearest


def _is_passed_plan(record: Record) -> bool:
    return record.said_at.date() < record.occurred_at.date() < clock.now().date()


def _passed_plans(
    work: ModelWork, transaction: Transaction, audience: Audience, room: int
) -> tuple[list[Record], str]:
    """The plans whose day has passed since the last look, and the day on which the next starts."""
    checked, today = work.fields.get("plans_checked", ""), clock.today()
    lines = (line for line in work.resource_lines if line.said_on < line.day)
    records = transaction.load(line.item for line in lines if checked <= line.day < today)
    plans = list(filter(_is_passed_plan, audience.admit(records)))
    plans.sort(key=lambda plan: plan.occurred_at)
    shown = fitting(plans, room)
    days_left = (plan.line.day for plan in plans[len(shown) :])
    # Never the same day again, or one with more plans than fit would be looked at for ever.
    return shown, next((day for day in days_left if day > plans[0].line.day), today)
