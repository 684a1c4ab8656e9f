"""What earlier threads left unfinished, so that a thread which takes the work over can say so.

Otherwise new threads would go on being handed a task that was finished elsewhere.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from longthread.features.observation.model_work import ModelWork
from longthread.storage import keys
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


def left_before(work: ModelWork) -> list[Task]:
    """The tasks of the agent's latest other threads that fell silent before this one."""
    place, span = work.place, (work.number("updated_at"), "-inf", "LIMIT", 0, _THREADS)
    threads = work.redis.read("ZREVRANGEBYSCORE", keys.of(place)["threads"], *span)
    places = (replace(place, thread=thread) for thread in threads if thread != place.thread)
    others = [keys.of(other)["thread"] for other in places]
    stored = _run(work, others, []) if others else []
    return [task for task in map(Task, others, stored) if task.stored][:_SHOWN]


def close(work: ModelWork, tasks: Sequence[Task]) -> None:
    if tasks:
        _run(work, [task.key for task in tasks], [task.stored for task in tasks])


def _run(work: ModelWork, threads: list[str], closing: list[str]) -> list[str]:
    args: Named = {"agent": work.fields["agent"], "closing": closing}
    named = {"others": threads, "copies": list(map(keys.task_of, threads))}
    return list(work.redis.run(_TASKS, named, args)["tasks"])
