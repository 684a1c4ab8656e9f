"""Creating, reading and changing a thread."""

import json
from collections.abc import Callable

from pydantic import Field

from longthread.features.redaction.withholding import Passage
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.features.threads.description import Branch, Description
from longthread.features.threads.hiding import Hiding, MoveWorkingMemory
from longthread.storage.commit import until_committed
from longthread.storage.creation import Origin, creation_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model, Time, bounded_metadata

_CREATE = Script(__file__, "create.lua")
_DESCRIBE = Script(__file__, "describe.lua")
_TITLE_CHARACTERS = 60
# Where an excerpt has its words: see history/draft.py.
_EXCERPT_WORDS = 5


class Thread(Model):
    id: str
    thread: str
    agent: str
    title: str | None = Field(description="Yours, else the model's, else the first turn's opening.")
    metadata: JsonObject
    created_at: Time
    updated_at: Time
    cloned_from: Origin | None = None
    remember: bool = True
    ttl_seconds: float | None = None
    branch: Branch | None = None
    withheld: list[Passage] = Field(
        default=[],
        exclude_if=lambda passages: not passages,
        description="Passages of its title that no model is shown.",
    )
    current_task: str | None = Field(
        default=None, description="What was being worked on when it was last observed."
    )

    @classmethod
    def load(cls, stored: Reply) -> "Thread":
        """Of its `about` and `active_at`, and any `title`, `opening` and `task`."""
        about = Description.load(stored["about"])
        shown = {
            "thread": about.id,
            "title": about.title or stored.get("title") or _opening(stored.get("opening")),
            "remember": about.is_remembered,
            "updated_at": clock.from_ms(int(stored["active_at"])),
            "current_task": json.loads(stored.get("task") or "null") or None,
        }
        return cls(**{**dict(about), **shown})


class Threads:
    """A thread's description: its title, metadata and lifetime, and whether it is remembered."""

    def __init__(
        self, redis: Redis, schedule: Schedule, move_working_memory: MoveWorkingMemory
    ) -> None:
        self._redis = redis
        self._schedule = schedule
        self.hiding = Hiding(redis, move_working_memory)

    def create(self, address: Address, given: JsonObject, operation: Operation) -> Thread:
        """`given` holds fields of a `Description`."""
        about = Description(id=address.thread, agent=address.agent, created_at=clock.now(), **given)
        args = {**creation_args(address), **about.script_args(address.place)}
        if "exists" in self._redis.run_at(address.place, _CREATE, args, operation=operation):
            detail = f"The thread {jsontext.dump(address.thread)} exists already."
            raise Problem(Fault.THREAD_EXISTS, detail)
        return self.get(address.place)

    def get(self, place: Place) -> Thread:
        return Thread.load(self._run(place, {}))

    def update(self, place: Place, changes: JsonObject, operation: Operation) -> Thread:
        """Set the fields that are given, and merge metadata field by field; null removes one."""

        def change(about: Description) -> Description:
            patch = changes.get("metadata") or {}
            merged = {**about.metadata, **patch}
            kept = {k: v for k, v in merged.items() if v is not None or k not in patch}
            new = {**changes, "metadata": bounded_metadata(kept)}
            if about.branch and changes.get("remember"):
                new["branch"] = about.branch.model_copy(update={"in_view": True})
            return about.model_copy(update=new)

        return self.describe(place, change, operation)

    def describe(
        self,
        place: Place,
        change: Callable[[Description], Description],
        operation: Operation | None = None,
    ) -> Thread:
        """Change a thread's description by compare-and-set."""
        args: Named = {}

        def attempt() -> Reply | None:
            nonlocal args
            reply = self._run(place, args, operation)
            if "done" in reply:
                return reply
            about = change(Description.load(reply["about"]))
            args = {"old": reply["about"], **about.script_args(place)}
            return None

        reply = until_committed(attempt)
        # Also after a repeat, whose first try may have stopped half way.
        if "hiding" in reply:
            jobs = [Job("index", place), Job("index", place.whole_resource)]
            is_done = self.hiding.see_to(place)
            self._schedule.hint(jobs if is_done else [Job("hide", place), *jobs])
        return Thread.load(reply)

    def _run(self, place: Place, args: Named, operation: Operation | None = None) -> Reply:
        reply = self._redis.run_at(place, _DESCRIBE, args, operation=operation)
        if "about" not in reply:
            raise Problem(Fault.NOT_FOUND, "There is no such thread.")
        return reply


def _opening(stored: str | None) -> str | None:
    """The first words of the first turn, cut between words if that leaves most of them."""
    if not stored:
        return None
    said: str = json.loads(stored.partition(" ")[2])[_EXCERPT_WORDS]
    if len(said) <= _TITLE_CHARACTERS:
        return said
    start = said[:_TITLE_CHARACTERS]
    whole_words = start.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(start) // 2 else start).rstrip(" ,;:") + "…"
