"""What the observer, the extractors and the reflectors all do: read state, ask, commit."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from longthread.features.agents.settings import AgentSettings
from longthread.features.agents.store import parse_settings
from longthread.features.history.entry import Entry
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.line import Line
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.features.observation.replies import Answer, read_answer
from longthread.features.redaction import secrets
from longthread.features.schedule.job import Carryover, Failure, Job
from longthread.providers.models import BadReply, Completion, InputCut, LanguageModel, Prompt
from longthread.runtime import telemetry, tokens
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock
from longthread.values.address import Operation, Place
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

_STATE = Script(__file__, "state.lua")
_SETTLE = Script(__file__, "settle.lua")
_USAGE = Script(__file__, "usage.lua")
# About what the longest of our own instructions takes.
_INSTRUCTION_TOKENS = 550
# How many memories are read: of a thread for each kind of job, and from a resource's queues.
_THREADS_MEMORIES = {"observe": 500, "vouch": 500, "extract": 1, "reflect": 2_000}
_QUEUED_MEMORIES = 400


@dataclass(frozen=True)
class ModelWork:
    """One piece of a job: what it has read of its thread or, if it has none, of its resource.

    Every call of the background model goes through here, and is counted.
    """

    redis: Redis
    model: Callable[[], LanguageModel]
    place: Place
    fields: Reply

    @classmethod
    def read(cls, redis: Redis, model: Callable[[], LanguageModel], job: Job) -> "ModelWork | None":
        """None, with the job settled, if its subject is gone or the thread is not observed."""
        count = _THREADS_MEMORIES[job.kind] if job.place.thread else _QUEUED_MEMORIES
        fields = redis.run_at(job.place, _STATE, {"kind": job.kind, "count": count})
        work = cls(redis, model, job.place, fields)
        reads_messages = bool(job.place.thread) and job.queue == "model"
        is_off = "hidden" in fields or (reads_messages and not work.settings.observation.enabled)
        if fields and not is_off:
            # Before anything is read or embedded for a call that will not be made.
            if reads_messages:
                work._require_allowance()
            return work
        redis.run_at(job.place, _SETTLE, {"kind": job.kind, "is_off": is_off})
        return None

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
    def own_lines(self) -> list[Line]:
        """The thread's own active memories, the most important and newest first."""
        return [Line.load(one) for one in self.fields["active"] if one.startswith(self.generation)]

    @cached_property
    def resource_lines(self) -> list[Line]:
        """What stands ready for the prompts of all the resource's threads, in the same order."""
        return [Line.load(member) for member in self.fields["resource_active"]]

    @property
    def doomed(self) -> Doomed:
        return Doomed(self.redis, self.place, self.fields.get("deleting"))

    @property
    def must_reflect(self) -> bool:
        """Across the resource, without waiting for it to be idle."""
        return "reflect_now" in self.fields

    def number(self, name: str) -> int:
        return int(self.fields.get(name, 0))

    def transaction(self) -> Transaction:
        return Transaction(self.redis, self.place, self.settings.observation.reflect_tokens)

    def by_settings_of(self, agent: str) -> "ModelWork":
        """`agent` is a digest."""
        settings = self.redis.read("HGET", keys.of(self.place)["agents"], agent)
        return replace(self, fields={**self.fields, "agent": agent, "settings": settings})

    @property
    def room(self) -> int:
        """The most tokens that the model is known to read, besides its instructions."""
        settings = self.settings.observation
        fixed = _INSTRUCTION_TOKENS + tokens.count(settings.instructions)
        return max(self.model().window(settings.model) - fixed, _INSTRUCTION_TOKENS // 2)

    def ask(self, prompt: Prompt) -> Completion:
        self._require_allowance()
        # Working memory and titles may hold secrets too.
        prompt = replace(prompt, user=secrets.masked(prompt.user))
        completion = self.model().complete(prompt, self.settings.observation.model)
        usage: Named = {
            "input": completion.input_tokens,
            "output": completion.output_tokens,
            "day": clock.today(),
            "limit": self.settings.observation.daily_tokens,
        }
        telemetry.count("ModelInputTokens", completion.input_tokens)
        telemetry.count("ModelOutputTokens", completion.output_tokens)
        self.redis.run_at(self.place, _USAGE, usage, operation=Operation.unkeyed())
        if completion.was_cut:
            raise InputCut(f"the model read only {completion.input_tokens} tokens of its input")
        return completion

    def answer(self, prompt: Prompt, shown: int, known: int = 0) -> Answer:
        """The reply, checked against how many numbered items and known memories it was shown."""
        return read_answer(self.ask(prompt), prompt, shown, known)

    def commit(
        self,
        script: Script,
        args: Named,
        plan: Callable[[Transaction], object] = lambda _: None,
        *,
        messages: Sequence[Entry] = (),
        memories: Sequence[Record] = (),
        rewritten: Sequence[Record] = (),
    ) -> Reply:
        """Plan and commit, again if other memories changed meanwhile.

        The model's reply may repeat any of the `messages` and `memories` that it was shown. So if
        one has since been changed or forgotten, the work is dropped. Those that it has `rewritten`
        must also still be active. `plan` too can drop the work, by answering False.
        """
        operation, shown = Operation.unkeyed(), [*memories, *rewritten]
        sources = {"sources": [keys.message(self.place, entry.header.ref) for entry in messages]}
        guards: Named = {
            "generation": self.generation,
            "withdrawals": self.number("withdrawals"),
            "versions": [entry.header.version for entry in messages],
            "made_before": self.number("memories_made"),
            "idle_ms": self.idle_ms,
        }

        def attempt() -> Reply | None:
            transaction = self.transaction()
            current = transaction.load(record.item for record in shown)
            is_same = {(r.item, r.text) for r in current} == {(r.item, r.text) for r in shown}
            active = {record.number for record in current if record.status == "active"}
            is_current = is_same and active.issuperset(record.number for record in rewritten)
            if not is_current or plan(transaction) is False:
                return {"stale": 1}
            planned = transaction.plan()
            named = {**planned.args, **guards, **args}
            reply = self.redis.run_at(
                self.place, script, named, keys=sources, operation=operation, writes=planned.writes
            )
            return None if "moved" in reply else reply

        return until_committed(attempt)

    def _require_allowance(self) -> None:
        """The job backs off as in an outage, so it goes on within minutes of a new day or limit."""
        limit = self.settings.observation.daily_tokens
        if self.fields.get("day") == clock.today() and self.number("day_tokens") >= limit:
            telemetry.count("DailyTokensReached")
            detail = (
                f"The resource has used its observation.daily_tokens ({limit}). Its messages are "
                "kept, and the work goes on after midnight UTC or once the limit is raised."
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
