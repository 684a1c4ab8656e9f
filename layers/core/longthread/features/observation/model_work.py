"""What the observer, the extractors and the reflectors all do: read state, ask, commit."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from longthread.features.agents.settings import AgentSettings
from longthread.features.agents.store import parse_settings
from longthread.features.history.entry import Entry
from longthread.features.memories.line import Line
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation import prompting
from longthread.features.observation.replies import Answer, read_answer
from longthread.features.redaction import secrets
from longthread.features.schedule.job import Carryover, Failure, Job
from longthread.providers.models import BadReply, Completion, InputCut, LanguageModel, Prompt
from longthread.runtime import telemetry, tokens
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

_STATE = Script(__file__, "state.lua")
_SETTLE = Script(__file__, "settle.lua")
_USAGE = Script(__file__, "usage.lua")
# Work that can wait does, while a resource has spent more than this for each token of its
# messages. These are counted with their framing, so it comes to under 3 for each token of text.
_TOKENS_EARNED = 2.3
# About what the longest of our own instructions takes.
_INSTRUCTION_TOKENS = 550
_LEAST_BATCH_TOKENS = 6_000


@dataclass(frozen=True)
class State:
    """What a job knows of its thread or, if it has none, of its resource."""

    place: Place
    fields: Reply

    @property
    def generation(self) -> str:
        return str(self.fields["generation"])

    @property
    def settings(self) -> AgentSettings:
        return parse_settings(self.fields.get("settings"))

    @property
    def idle_ms(self) -> int:
        return self.settings.observation.idle_seconds * 1000

    @property
    def about(self) -> JsonObject:
        return dict(json.loads(self.fields["about"]))

    @property
    def address(self) -> Address:
        return Address(
            self.place, self.fields["resource_id"], self.about["id"], self.about["agent"]
        )

    @property
    def own_lines(self) -> list[Line]:
        """The thread's own active memories, the most important and newest first."""
        return [Line.load(one) for one in self.fields["active"] if one.startswith(self.generation)]

    @cached_property
    def resource_lines(self) -> list[Line]:
        """What stands ready for the prompts of all the resource's threads, in the same order."""
        return [Line.load(member) for member in self.fields["resource_active"]]

    @property
    def must_reflect(self) -> bool:
        """Across the resource, without waiting for it to be idle."""
        return "reflect_now" in self.fields

    @property
    def is_observed_again(self) -> bool:
        return "again_until" in self.fields

    def is_to_be_replaced(self, memory_number: int) -> bool:
        return self.is_observed_again and memory_number <= self.number("again_before")

    def number(self, name: str) -> int:
        return int(self.fields.get(name, 0))


class ModelWork:
    """Every call of the background model goes through here, and is counted."""

    def __init__(self, redis: Redis, model: Callable[[], LanguageModel]) -> None:
        self.redis = redis
        self._model = model

    def state(self, job: Job, memories: int) -> State | None:
        """None, with the job settled, if its subject is gone or the thread is not observed."""
        named, args = keys.of(job.place), {**place_args(job.place), "kind": job.kind}
        state = State(job.place, self.redis.run(_STATE, named, {**args, "count": memories}))
        reads_messages = bool(job.place.thread) and job.queue == "model"
        is_off = "hidden" in state.fields or (
            reads_messages and not state.settings.observation.enabled
        )
        if state.fields and not is_off:
            # Before anything is read or embedded for a call that will not be made.
            if reads_messages:
                _require_allowance(state)
            return state
        self.redis.run(_SETTLE, named, {**args, "is_off": is_off})
        return None

    def by_settings_of(self, agent: str, state: State) -> State:
        """`agent` is a digest."""
        settings = self.redis.read("HGET", keys.of(state.place)["agents"], agent)
        return State(state.place, {**state.fields, "agent": agent, "settings": settings})

    def room(self, state: State) -> int:
        """The most tokens that the model is known to read, besides its instructions."""
        settings = state.settings.observation
        fixed = _INSTRUCTION_TOKENS + tokens.count(settings.instructions)
        return max(self._model().window(settings.model) - fixed, _INSTRUCTION_TOKENS // 2)

    def batch_room(self, state: State) -> int:
        """The most tokens of messages for one call."""
        wanted = max(state.settings.observation.observe_tokens * 3 // 2, _LEAST_BATCH_TOKENS)
        return min(wanted, self.room(state) * 3 // 5)

    def earned_by(self, observed: Iterable[Entry]) -> int:
        return int(_TOKENS_EARNED * sum(map(prompting.cost, observed)))

    def ask(self, state: State, prompt: Prompt) -> Completion:
        _require_allowance(state)
        # Working memory and titles may hold secrets too.
        prompt = replace(prompt, user=secrets.masked(prompt.user))
        completion = self._model().complete(prompt, state.settings.observation.model)
        usage: Named = {
            "input": completion.input_tokens,
            "output": completion.output_tokens,
            "day": clock.today(),
            "limit": state.settings.observation.daily_tokens,
        }
        telemetry.count("ModelInputTokens", completion.input_tokens)
        telemetry.count("ModelOutputTokens", completion.output_tokens)
        self.redis.run(_USAGE, keys.of(state.place), usage, operation=Operation.unkeyed())
        if completion.was_cut:
            raise InputCut(f"the model read only {completion.input_tokens} tokens of its input")
        return completion

    def answer(self, state: State, prompt: Prompt, shown: int, known: int = 0) -> Answer:
        """The reply, checked against how many numbered items and known memories it was shown."""
        return read_answer(self.ask(state, prompt), prompt, shown, known)

    def commit(
        self,
        script: Script,
        state: State,
        args: Named,
        plan: Callable[[Transaction], object] = lambda _: None,
        *,
        messages: Sequence[Entry] = (),
        memories: Sequence[Record] = (),
    ) -> Reply:
        """Plan and commit, again if other memories changed meanwhile.

        The model's reply may repeat any of the `messages` and `memories` that it was shown. So if
        one has since been changed or forgotten, or `plan` answers False, the work is dropped.
        """
        place, operation = state.place, Operation.unkeyed()
        sources = [keys.message(place, entry.header.ref) for entry in messages]
        guards: Named = {
            "generation": state.generation,
            "withdrawals": state.number("withdrawals"),
            "versions": [entry.header.version for entry in messages],
            "made_before": state.number("memories_made"),
            "idle_ms": state.idle_ms,
        }

        def attempt() -> Reply | None:
            transaction = Transaction(self.redis, place, state.settings.observation.reflect_tokens)
            current = transaction.load(record.item for record in memories)
            is_changed = {(one.item, one.text) for one in memories} != {
                (one.item, one.text) for one in current
            }
            if is_changed or plan(transaction) is False:
                return {"stale": 1}
            planned = transaction.plan()
            reply = self.redis.run(
                script,
                {**keys.of(place), "sources": sources},
                {**place_args(place), **planned.args, **guards, **args},
                operation=operation,
                writes=planned.writes,
            )
            return None if "moved" in reply else reply

        return until_committed(attempt)


def _require_allowance(state: State) -> None:
    """The job backs off as in an outage, so it goes on within minutes of a new day or limit."""
    limit = state.settings.observation.daily_tokens
    if state.fields.get("day") == clock.today() and state.number("day_tokens") >= limit:
        telemetry.count("DailyTokensReached")
        detail = (
            f"The resource has used its observation.daily_tokens ({limit}). Its messages are kept, "
            "and the work goes on after midnight UTC or once the limit is raised."
        )
        raise Problem(Fault.DAILY_TOKENS, detail)


def failure_of(error: BadReply) -> Failure:
    telemetry.count("BadReplies")
    return Failure("bad_reply", f"The model's reply was not used: {error}.")


def another_try(carryover: Carryover, size: int = 1, tries: int = 2) -> Carryover | None:
    """After a bad reply: ask again, and then halve a batch of that size. None when all is tried."""
    bad_replies = carryover.bad_replies + 1
    if size > 1 and (bad_replies >= tries or carryover.span):
        return carryover.model_copy(update={"span": size // 2, "bad_replies": 0, "outages": 0})
    again = carryover.model_copy(update={"bad_replies": bad_replies, "outages": 0})
    return again if bad_replies < tries else None
