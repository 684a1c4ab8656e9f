"""Revising the profile from its present lines and what is new, at a cost that does not grow."""

from longthread.features.memories import profile
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import profile_lines, prompting, reflection
from longthread.features.observation.model_work import ModelWork, another_try, failure_of
from longthread.features.observation.queued import Queued
from longthread.features.observation.replies import Answer
from longthread.features.schedule.job import Carryover, Outcome
from longthread.providers.models import BadReply
from longthread.storage.scripts import Named, Script

# What the resource's job carries once its reflection is done.
PROFILING = Carryover(done=("reflect",))

_COMMIT = Script(__file__, "profile.lua")
_NEW_TOKENS = 4_000


def revise(work: ModelWork, carryover: Carryover) -> Outcome:
    """The last stage of the resource's `reflect` job, a model call at a time."""

    def room(work: ModelWork) -> int:
        left = work.room - work.settings.profile.max_tokens
        return min(_NEW_TOKENS, left * 2 // 3)

    queued = Queued.read(work, work.fields["unprofiled"][: carryover.span], room)
    work, settings = queued.work, queued.work.settings
    new = list(filter(profile.may_draw_on, queued.new)) if settings.observation.enabled else []
    # What will soon not matter has no place in a picture of the person.
    telling = reflection.in_order_said([record for record in new if record.priority != "low"])
    shown, answer = list[Record](), Answer()
    if telling and settings.profile.sections:
        lines = profile_lines.of_audience(work.transaction(), queued)
        written = [line for line in lines if line.is_view]
        given, shown = [line for line in lines if not line.is_view], [*written, *telling]
        additions = settings.observation.instructions
        prompt = prompting.profile(written, given, telling, settings.profile, additions)
        try:
            answer = work.answer(prompt, len(shown))
        except BadReply as error:
            size = len(queued.considered) if len(queued.new) > 1 else 1
            if not (again := another_try(carryover, size)):
                work.commit(_COMMIT, {"considered": [], "postponed": new[0].item})
            return Outcome(again, failure_of(error))

    def plan(transaction: Transaction) -> None:
        if new:
            profile_lines.revise(transaction, queued, shown, answer)

    args: Named = {"considered": queued.considered}
    if "goes_on" not in work.commit(_COMMIT, args, plan, rewritten=shown):
        return Outcome()
    return Outcome(Carryover(done=PROFILING.done, span=carryover.span and carryover.span * 2))
