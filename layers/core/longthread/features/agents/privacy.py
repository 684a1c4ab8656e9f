"""Private agents and hidden threads: what belongs to one is hidden from every other reader.

Each card and memory names its **owners**: the agents that it was drawn from, and the mark of each
hidden thread that it was drawn from. `Place.hidden_among` is the one rule for both. Whether an
agent is private is looked up with each read, so the setting applies at once to all that is stored.
A resource can have any number of hidden threads, so their marks are put on and taken off instead.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from longthread.features.agents.store import Agent, default_numbers, parse_settings
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Script
from longthread.values import jsontext
from longthread.values.address import Hidden, Place, agent_digest, thread_mark
from longthread.values.errors import Fault, Problem

_HIDDEN = Script(__file__, "hidden.lua")


class Owned(Protocol):
    @property
    def agents(self) -> Sequence[str]:
        """Its owners: the digests of agents, and the marks of hidden threads."""


Item = TypeVar("Item", bound=Owned)


def seen_by(redis: Redis, place: Place, agent: str | None) -> Place:
    """The place as that agent's prompts see it."""
    reply = redis.run(_HIDDEN, keys.of(place), reader_args(agent))
    return replace(place, hidden=hidden_in(reply))


def with_settings(
    redis: Redis, place: Place, reader: str | None, agent: str
) -> tuple[Place, Agent]:
    """As `seen_by`, with an agent's settings from the same request."""
    args = {**reader_args(reader), "settings_of": agent_digest(agent)}
    reply = redis.run(_HIDDEN, keys.of(place), args)
    return replace(place, hidden=hidden_in(reply)), parse_settings(reply.get("settings"))


def reader_args(agent: str | None) -> dict[str, Any]:
    """What privacy.lua needs to know of who is reading."""
    return {**default_numbers(), "agent": agent_digest(agent) if agent else ""}


def thread_args(place: Place) -> dict[str, Any]:
    """What readable.lua needs to know of where the reader is."""
    return {"hides_threads": place.hidden.threads, "own_thread": place.thread}


def hidden_in(reply: Reply) -> Hidden:
    """What privacy.lua added to a script's reply."""
    return Hidden(frozenset(reply.get("hidden", ())), "hidden_have_written" in reply, threads=True)


def visible(place: Place, items: list[Item]) -> list[Item]:
    return [item for item in items if not place.hidden_among(item.agents)]


def with_same_audience(place: Place, model: Owned, items: Sequence[Item]) -> list[Item]:
    """Those that the same readers may see as may see `model`. `place` hides every private agent.

    Only these may be merged with it or corrected by it. Otherwise a private memory would take a
    public one out of other agents' sight, or a public one would repeat what is private.
    """
    hidden_among = place.whole_resource.hidden_among
    wanted = hidden_among(model.agents)
    return [item for item in items if hidden_among(item.agents) == wanted]


def require_visible(
    redis: Redis, place: Place, threads: Iterable[str] = (), agents: Iterable[str] = ()
) -> None:
    """Refuse a private agent, or its thread. A hidden thread is open to whoever names it."""
    for agent in agents:
        if place.hidden.hides(agent):
            raise Problem(Fault.FORBIDDEN, f"The agent {jsontext.dump(agent)} is private.")
    for thread in _hidden_threads(redis, place.hiding_threads(False), threads):
        detail = f"The thread {jsontext.dump(thread)} belongs to a private agent."
        raise Problem(Fault.FORBIDDEN, detail)


def visible_threads(redis: Redis, place: Place, threads: Sequence[str]) -> set[str]:
    return set(threads).difference(_hidden_threads(redis, place, threads))


def thread_owners(redis: Redis, place: Place, threads: Iterable[str]) -> dict[str, list[str]]:
    """Of each that exists."""
    names = list(set(threads))
    stored = redis.get_many([keys.about(place.in_thread(name).thread) for name in names])
    found = zip(names, stored, strict=True)
    return {name: owners_of_thread(place, about) for name, about in found if about}


def owners_of_thread(place: Place, about: str) -> list[str]:
    """Of its stored description: its agent, and then its mark if it is hidden."""
    described = json.loads(about)
    marks = [thread_mark(place.in_thread(described["id"]).thread)] if "hidden" in described else []
    return [agent_digest(described["agent"]), *marks]


def _hidden_threads(redis: Redis, place: Place, threads: Iterable[str]) -> list[str]:
    may_hide = place.hidden.have_written or place.hidden.threads
    owners = thread_owners(redis, place, threads if may_hide else ())
    return [thread for thread, own in owners.items() if place.hidden_among(own)]
