"""Threads with their extent, their cuts, and how far the observer has come."""

from pydantic import Field

from longthread.features.context.cuts import OLDER, Cut
from longthread.features.history.entry import load_time
from longthread.features.threads.store import Thread
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Place
from longthread.values.wire import Time

_READ = Script(__file__, "timeline.lua")


class Track(Thread):
    """A thread as the timeline draws it."""

    messages: int
    observed_seq: int = Field(description="The observer has read up to this seq.")
    last_message_at: Time | None
    cuts: list[Cut] = Field(description="The latest 50 or so, oldest first.")
    has_older_cuts: bool = Field(description="There were more cuts, which are no longer kept.")


def read_tracks(redis: Redis, place: Place, threads: list[Thread]) -> list[Track]:
    each = [keys.of(place.in_thread(thread.id)) for thread in threads]
    names = {"listed": "thread", "logs": "log", "tails": "tail"}
    found = redis.run(
        _READ, {plural: [named[name] for named in each] for plural, name in names.items()}
    )
    return [
        Track(
            **vars(thread),
            messages=messages,
            observed_seq=observed,
            last_message_at=load_time(last_at) if last_at else None,
            cuts=[Cut.load(word, place.hidden, gone) for word in cuts.lstrip(OLDER).split()],
            has_older_cuts=cuts.startswith(OLDER),
        )
        for thread, (messages, observed, last_at, cuts, gone) in zip(
            threads, found["threads"], strict=True
        )
    ]
