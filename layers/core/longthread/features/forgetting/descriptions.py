"""Forgetting in what describes a thread: its title, metadata, current task and extractions."""

import json

from longthread.features.forgetting.report import Holder
from longthread.features.forgetting.target import Target
from longthread.storage import keys
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Script, Writes
from longthread.values import jsontext, limits
from longthread.values.address import Place

_DESCRIPTION = Script(__file__, "description.lua")


def read(redis: Redis, place: Place) -> Reply:
    """Empty if the thread is gone. It has `cloning` if the thread is still being made."""
    return redis.run(_DESCRIPTION, keys.of(place), place_args(place))


def plan(
    target: Target, place: Place, stored: Reply, *, near: bool
) -> tuple[Writes | None, dict[str, Holder]]:
    named, writes, holders = keys.of(place), Writes(), {}
    about, title, task, pinned_task, *extractions = stored["values"]
    about, task = json.loads(about), json.loads(task or '""')
    new_about = about | {
        "title": target.data(about["title"], limits.TITLE_CHARACTERS, near=near),
        "metadata": target.data(about["metadata"], limits.METADATA_BYTES),
    }
    if new_about != about:
        writes.put(named["about"], jsontext.dump(new_about))
    if (new_title := target.data(title, limits.TITLE_CHARACTERS, near=near)) != title:
        writes.put(named["title"], new_title)
    if (new_task := target.data(task, limits.MEMORY_CHARACTERS, near=near)) != task:
        writes.add("HSET", named["thread"], "task", jsontext.dump(new_task))
    pinned_task = json.loads(pinned_task or '""')
    if is_pinned := target.data(pinned_task, limits.MEMORY_CHARACTERS, near=near) != pinned_task:
        writes.add("HDEL", named["thread"], "pinned_task")
    # Deleting an observation voids the task anyway, so a dry run would count one too many.
    is_task_counted = new_task != task and not near
    if (new_about, new_title) != (about, title) or is_task_counted:
        holders[place.thread] = Holder(kind="thread", thread=about["id"], id=about["id"])
    for extraction in map(json.loads, extractions):
        name, old = extraction["name"], extraction["value"]
        if (value := target.data(old, limits.DOCUMENT_BYTES, near=near)) is not old:
            writes.add(
                "HSET", named["extracted"], name, jsontext.dump(extraction | {"value": value})
            )
            holders[place.thread + name] = Holder(kind="extraction", thread=about["id"], id=name)
    return writes if holders or new_task != task or is_pinned else None, holders


def commit(redis: Redis, place: Place, stored: Reply, writes: Writes) -> bool:
    args = {**place_args(place), "old": "\n".join(stored["values"])}
    return "committed" in redis.run(_DESCRIPTION, keys.of(place), args, writes=writes)
