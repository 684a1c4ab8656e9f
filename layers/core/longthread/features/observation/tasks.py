"""What earlier threads left unfinished, so that a thread which takes the work over can say so.

Otherwise new threads would go on being handed a task that was finished elsewhere.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from longthread.features.observation.model_work import State
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script

_TASKS = Script(__file__, "tasks.lua")
_THREADS, _SHOWN = 8, 3


class Task(NamedTuple):
    # The key of its thread's hash, and the task as that holds it.
    key: str
    stored: str

    @property
    def text(self) -> str:
        return str(json.loads(self.stored))


def left_before(redis: Redis, state: State) -> list[Task]:
    """The tasks of the agent's latest other threads that fell silent before this one."""
    place, span = state.place, (state.number("updated_at"), "-inf", "LIMIT", 0, _THREADS)
    threads = redis.read("ZREVRANGEBYSCORE", keys.of(place)["threads"], *span)
    places = (replace(place, thread=thread) for thread in threads if thread != place.thread)
    others = [keys.of(other)["thread"] for other in places]
    stored = _run(redis, state, others, []) if others else []
    return [task for task in map(Task, others, stored) if task.stored][:_SHOWN]


def close(redis: Redis, state: State, tasks: Sequence[Task]) -> None:
    if tasks:
        _run(redis, state, [task.key for task in tasks], [task.stored for task in tasks])


def _run(redis: Redis, state: State, threads: list[str], closing: list[str]) -> list[str]:
    args: Named = {"agent": state.fields["agent"], "closing": closing}
    named = {"others": threads, "copies": list(map(keys.task_of, threads))}
    return list(redis.run(_TASKS, named, args)["tasks"])
