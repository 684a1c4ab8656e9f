"""Reflecting across a resource: new memories beside the older ones that resemble them.

It runs when enough is new or someone asks, in as many batches as it takes. Otherwise it runs once
the resource is idle, and then in one call, so that it costs a light user little.
"""

from dataclasses import dataclass

from longthread.features.memories.record import PRIORITIES, Line, Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import prompting, reflection
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork, State, failure_of
from longthread.features.observation.related import RelatedMemories, fitting
from longthread.features.observation.replies import Answer, read_answer
from longthread.features.schedule.job import Carryover, Claim, Outcome
from longthread.providers.models import BadReply
from longthread.storage import keys
from longthread.storage.creation import place_args
from longthread.storage.scripts import Named, Script
from longthread.values import clock

_COMMIT = Script(__file__, "consolidate.lua")
_WAIT = Script(__file__, "wait_for_idle.lua")
_NEW_AT_ONCE, _NEW_WHEN_IDLE = 40, 400
_NEW_TOKENS, _OLDER_TOKENS = 8_000, 3_000
_TRIES = 2


@dataclass(frozen=True)
class _Queued:
    """The front of the queue of new memories, as far as it is for one audience."""

    audience: Audience
    new: list[Record]
    # The items that leave the queue with it.
    considered: list[str]
    has_other_audience: bool


class Consolidator:
    def __init__(self, model_work: ModelWork, related: RelatedMemories) -> None:
        self._model_work = model_work
        self._redis = model_work.redis
        self._related = related

    def work(self, claim: Claim) -> Outcome:
        if not (state := self._model_work.state(claim.job, memories=_NEW_WHEN_IDLE)):
            return Outcome()
        queued = self._queued(state)
        state = self._by_settings_for(queued, state)
        if not state.must_reflect and self._waits(state):
            return Outcome()
        done: Named = {"considered": queued.considered, "goes_on": queued.has_other_audience}
        if not queued.new or not state.settings.observation.enabled:
            self._commit(state, queued.audience, [], Answer(), done)
            return Outcome()

        shown, plans_checked = self._to_show(state, queued, claim.carryover.carried)
        try:
            is_worth_a_call = len(shown) > 1 or any(map(_is_passed_plan, shown))
            answer = self._ask(state, shown) if is_worth_a_call else Answer()
        except BadReply as error:
            tries = claim.carryover.bad_replies + 1
            if state.must_reflect and tries < _TRIES:
                carryover = Carryover(bad_replies=tries, carried=claim.carryover.carried)
                return Outcome(carryover, failure_of(error))
            # When idle, the memories stay queued for the next idle period.
            given_up: Named = done if state.must_reflect else {"considered": []}
            self._commit(state, queued.audience, [], Answer(), given_up)
            return Outcome(failure=failure_of(error))
        # A private agent's batch has not looked at the plans that all agents see.
        checked = {} if queued.audience.private_agents else {"plans_checked": plans_checked}
        made = self._commit(state, queued.audience, shown, answer, {**done, **checked})
        if not state.must_reflect or len(queued.considered) >= len(state.fields["fresh"]):
            return Outcome()
        # The index does not have the outcome yet, and the next batch may contradict it.
        return Outcome(Carryover(carried=tuple(it.item for it in (*made, *queued.new))))

    def _queued(self, state: State) -> _Queued:
        items = state.fields["fresh"]
        if not items and "reflect_on_all" in state.fields:
            items = [line.item for line in state.resource_lines]
        items = items[: _NEW_AT_ONCE if state.must_reflect else _NEW_WHEN_IDLE]
        records = Transaction(self._redis, state.place).load(items)
        if not (waiting := [record for record in records if record.status == "active"]):
            return _Queued(Audience.of_agent(self._redis, state.place, ""), [], items, False)
        audience = Audience.of(self._redis, state.place, waiting[0])
        admitted = audience.admit(waiting)
        new = fitting(admitted, _NEW_TOKENS) or admitted[:1]
        postponed = {it.item for it in waiting}.difference(it.item for it in new)
        considered = [item for item in items if item not in postponed]
        return _Queued(audience, new, considered, len(admitted) < len(waiting))

    def _by_settings_for(self, queued: _Queued, state: State) -> State:
        """A private agent's instructions and model are for its own memories, and only those."""
        if private := queued.audience.private_agents:
            return self._model_work.by_settings_of(min(private), state)
        last_observed = state.fields.get("agent")
        if not queued.new or (
            last_observed and last_observed not in queued.audience.place.hidden.agents
        ):
            return state
        return self._model_work.by_settings_of(queued.new[-1].agents[0], state)

    def _waits(self, state: State) -> bool:
        args = {
            **place_args(state.place),
            "idle_ms": state.settings.observation.idle_seconds * 1000,
        }
        return "waits" in self._redis.run(_WAIT, keys.of(state.place), args)

    def _to_show(
        self, state: State, queued: _Queued, carried: tuple[str, ...]
    ) -> tuple[list[Record], str]:
        """The new memories and older ones, and the day before which every plan has been shown."""
        transaction, audience = Transaction(self._redis, state.place), queued.audience
        plans, checked = _passed_plans(state, transaction, audience)
        subjects = [*queued.new, *plans]
        outcome = fitting(audience.admit(transaction.load(carried)), _OLDER_TOKENS)
        shown = {record.item: record for record in (*subjects, *outcome)}
        texts = [it.text for it in sorted(subjects, key=lambda it: -PRIORITIES.index(it.priority))]
        related = self._related.find(state, audience, texts, shown, _OLDER_TOKENS)
        return reflection.in_order_said([*shown.values(), *related]), checked

    def _ask(self, state: State, shown: list[Record]) -> Answer:
        prompt = prompting.consolidate(shown, state.settings.observation.instructions)
        return read_answer(self._model_work.ask(state, prompt), prompt, len(shown))

    def _commit(
        self, state: State, audience: Audience, shown: list[Record], answer: Answer, args: Named
    ) -> list[Record]:
        """Answers the reflections that it wrote."""
        settings, made = state.settings.observation, list[Record]()

        def plan(transaction: Transaction) -> bool:
            if not reflection.are_unchanged(transaction, shown):
                return False
            made[:] = reflection.apply(transaction, shown, answer, settings.fade_ms, across=True)
            for skill in {it.name: it for it in answer.skills}.values():
                known = transaction.load(Line.load(it).item for it in state.fields["skills"])
                reflection.add_skill(transaction, skill, shown, audience.admit(known))
            return True

        seen: Named = {
            "made_before": state.number("memories_made"),
            "idle_ms": settings.idle_seconds * 1000,
        }
        self._model_work.commit(_COMMIT, state, {**seen, **args}, plan)
        return made


def _is_passed_plan(record: Record) -> bool:
    return record.said_at.date() < record.occurred_at.date() < clock.now().date()


def _passed_plans(
    state: State, transaction: Transaction, audience: Audience
) -> tuple[list[Record], str]:
    """The plans whose day has passed since the last look, and the day on which the next starts."""
    checked, today = state.fields.get("plans_checked", ""), clock.now().date().isoformat()
    # A line of format 1 does not say when it was said, so only its record can tell.
    lines = (it for it in state.resource_lines if checked <= it.day < today and it.said_on < it.day)
    records = audience.admit(transaction.load(line.item for line in lines))
    plans = sorted(filter(_is_passed_plan, records), key=lambda plan: plan.occurred_at)
    shown = fitting(plans, _OLDER_TOKENS)
    days_left = (plan.line.day for plan in plans[len(shown) :])
    # Never the same day again, or one with more plans than fit would be looked at for ever.
    return shown, next((day for day in days_left if day > plans[0].line.day), today)
