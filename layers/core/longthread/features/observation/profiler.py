"""Revising the profile from its present lines and what is new, at a cost that does not grow."""

from dataclasses import replace

from longthread.features.memories import dependents, profile
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import profile_lines, prompting, reflection
from longthread.features.observation.model_work import ModelWork, State, failure_of
from longthread.features.observation.queued import Queued
from longthread.features.observation.replies import Answer, read_answer
from longthread.features.schedule.job import Carryover, Outcome
from longthread.providers.models import BadReply
from longthread.storage.scripts import Named, Script

# What the resource's job carries once its reflection is done.
PROFILING = Carryover(done=("reflect",))

_COMMIT = Script(__file__, "profile.lua")
_NEW_TOKENS = 4_000
_TRIES = 2


class Profiler:
    """Does the last stage of the resource's `reflect` job, a model call at a time."""

    def __init__(self, model_work: ModelWork) -> None:
        self._model_work = model_work

    def work(self, state: State, carryover: Carryover) -> Outcome:
        items = state.fields["unprofiled"][: carryover.span]
        queued = Queued.read(self._model_work, state, items, self._room)
        state, settings = queued.state, queued.state.settings
        new = list(filter(profile.may_draw_on, queued.new))
        if not new or not settings.observation.enabled:
            return self._commit(queued, [], None)
        # What will soon not matter has no place in a picture of the person.
        telling = reflection.in_order_said([record for record in new if record.priority != "low"])
        lines = profile_lines.of_audience(self._transaction(state), state, queued.audience)
        written = [line for line in lines if line.is_view]
        shown, answer = [*written, *telling], Answer()
        if telling and settings.profile.sections:
            given = [line for line in lines if not line.is_view]
            additions = settings.observation.instructions
            prompt = prompting.profile(written, given, telling, settings.profile, additions)
            try:
                answer = read_answer(self._model_work.ask(state, prompt), prompt, len(shown))
            except BadReply as error:
                return replace(self._after_bad_reply(queued, carryover), failure=failure_of(error))
        return self._commit(queued, shown, answer, span=carryover.span)

    def _room(self, state: State) -> int:
        left = self._model_work.room(state) - state.settings.profile.max_tokens
        return min(_NEW_TOKENS, left * 2 // 3)

    def _transaction(self, state: State) -> Transaction:
        return Transaction(self._model_work.redis, state.place)

    def _after_bad_reply(self, queued: Queued, carryover: Carryover) -> Outcome:
        """Try again, then halve the batch, and at last wait for the next idle period."""
        if not carryover.span and (tries := carryover.bad_replies + 1) < _TRIES:
            return Outcome(PROFILING.model_copy(update={"bad_replies": tries}))
        if len(queued.new) > 1:
            return Outcome(PROFILING.model_copy(update={"span": len(queued.considered) // 2}))
        return self._commit(replace(queued, considered=[]), [], None, postponed=queued.new[0].item)

    def _commit(
        self,
        queued: Queued,
        shown: list[Record],
        answer: Answer | None,
        span: int | None = None,
        **more: str,
    ) -> Outcome:
        state = queued.state

        def plan(transaction: Transaction) -> bool:
            if not reflection.are_unchanged(transaction, shown):
                return False
            if answer:
                strays = profile_lines.strays(transaction, state, queued.audience)
                dependents.withdraw_lines(transaction, strays)
                profile_lines.revise(transaction, queued, shown, answer)
            return True

        args: Named = {
            "considered": queued.considered,
            "made_before": state.number("memories_made"),
            "idle_ms": state.idle_ms,
            **more,
        }
        if "goes_on" not in self._model_work.commit(_COMMIT, state, args, plan):
            return Outcome()
        return Outcome(PROFILING.model_copy(update={"span": span and span * 2}))
