"""One consistent reading of a thread, its pin, and the memories that a prompt chooses from."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from longthread.features.agents.privacy import hidden_in
from longthread.features.agents.settings import AgentSettings
from longthread.features.agents.store import default_numbers, parse_settings
from longthread.features.context import shared
from longthread.features.context.contract import ContextOptions
from longthread.features.context.memory_lines import OWN, Memories
from longthread.features.context.pin import Pin, name_of
from longthread.features.context.recap import Excerpt, current_excerpts
from longthread.features.context.shared import SharedResource
from longthread.features.context.stock import Audience, Stock
from longthread.features.context.tail import Tail, TailReader
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.line import (
    Line,
    metadata_tags,
)
from longthread.features.recall.card import point_of
from longthread.features.working_memory.document import SCOPES, Stored, document_keys
from longthread.storage import keys
from longthread.storage.redis import Redis, pairs
from longthread.storage.scripts import Named, Script
from longthread.values import clock, limits
from longthread.values.address import Address, Hidden, agent_digest
from longthread.values.jsontext import Json
from longthread.values.wire import AddressStanding, Scope

_READ = Script(__file__, "read.lua")
# Room for the results and the orphans among the last so many messages.
_LAST_MESSAGES_SLACK = 4


class Seen(NamedTuple):
    """What a warm function has kept of its last snapshot. read.lua says whether it still holds."""

    tail: Tail = Tail()
    stock: Stock = Stock()


@dataclass(frozen=True)
class Snapshot:
    """What Redis held for one context, without what private agents keep from its reader."""

    standing: AddressStanding
    settings: AgentSettings
    budget: int
    # Whether neither the request nor the agent's settings have set another.
    is_budget_default: bool
    audience: Audience
    resource_generation: str
    thread_generation: str
    thread_created_at: datetime | None
    # The number of the resource's newest memory.
    memories_made: int
    has_fading_memories: bool
    # The highest seq that the thread has given out. An entry past it is the caller's input.
    head: int
    # The seq up to which the observer has read.
    observed: int
    # The thread's head when an earlier message last changed, or when it was restored.
    head_at_edit: int
    # What is being worked on, and what was at the last cut.
    task: str
    pinned_task: str
    documents: dict[Scope, Stored]
    # The values of each document by revision: the current one, and those that the pin names.
    revisions: dict[Scope, dict[int, Json]]
    tail: Tail
    # Where history was read from: the pinned cut, or zero if that no longer serves.
    read_from: int
    # The pin that serves requests like this one.
    pin_name: str
    pin: Pin | None
    stock: Stock
    # What of the stock the audience may be shown.
    own_memories: list[Line]
    other_memories: list[Line]
    skills: list[Line]
    shared: list[SharedResource]
    # What was last said on other threads, newest first, and what of that the pin names.
    recent: list[Excerpt]
    pinned_excerpts: list[Excerpt]
    # The last excerpt of each of a few other threads, while this one is young.
    last_said: list[Excerpt]
    # When any thread of the resource was last given a task.
    tasked_at: datetime

    @property
    def hidden(self) -> Hidden:
        return self.audience.place.hidden

    @cached_property
    def resources(self) -> list[str]:
        """Their names, in the order by which a pin refers to them."""
        return [OWN, *(resource.name for resource in self.shared)]

    @property
    def progress(self) -> tuple[tuple[str, int], ...]:
        """For each of `resources`, its generation and how many memories it has made."""
        of_shared = ((resource.generation, resource.memories_made) for resource in self.shared)
        return ((self.resource_generation, self.memories_made), *of_shared)

    @property
    def shared_memories(self) -> Memories:
        return Memories({resource.name: resource.lines for resource in self.shared})

    @cached_property
    def lines(self) -> dict[str, Line]:
        """All the memories that were read, by point."""
        listed = (self.own_memories, self.other_memories, self.skills, self.shared_memories.lines)
        return {point_of(line.item): line for lines in listed for line in lines}

    @cached_property
    def excerpts(self) -> dict[str, Excerpt]:
        """All the excerpts that were read, by point."""
        return {point_of(each.item): each for each in (*self.recent, *self.pinned_excerpts)}


class Snapshots:
    """Takes a snapshot with one script, and one more for each shared resource beside it."""

    def __init__(self, redis: Redis, reader: HistoryReader) -> None:
        self._redis = redis
        self._tails = TailReader(redis, reader)

    def read(self, address: Address, options: ContextOptions, seen: Seen) -> Snapshot:
        await_shared = shared.start_reading(self._redis, address.place)
        pin_name, last = name_of(address, options), options.last_messages
        recall = options.recall_options
        args: Named = {
            **default_numbers(),
            **seen.tail.args,
            "seen_stock": seen.stock.version,
            "tags": metadata_tags(recall.metadata or {}).split() if recall else [],
            **({"max_tokens": options.max_tokens} if options.max_tokens else {}),
            "agent": agent_digest(address.agent),
            "may_be_private": address.may_be_private,
            "pin": pin_name,
            "scope": options.scope,
            "drops_tools": bool(options.drop_tools),
            "bytes": limits.PAGE_BYTES,
            "most_messages": (
                limits.PROMPT_TOKENS
                if last is None or options.drop_tools
                else (last + 4) * _LAST_MESSAGES_SLACK
            ),
        }
        documents = document_keys(address)
        logs = {f"{name}_log": keys.log_of(key) for name, key in documents.items()}
        reply = self._redis.run(_READ, {**keys.of(address.place), **documents, **logs}, args)

        resource, thread = pairs(reply["resource"]), pairs(reply["thread"])
        place = replace(address.place, hidden=hidden_in(reply))
        is_seen = reply["stock"] == seen.stock.version
        stock = seen.stock if is_seen else Stock.load(reply, options.scope)
        items = (line.item for line in (*stock.own, *stock.others, *stock.skills))
        doomed = Doomed(self._redis, place, resource.get("deleting")).among(items)
        audience = Audience(place, recall.metadata if recall else None, doomed)
        pin = Pin.load(reply["pin"]) if "pin" in reply else None
        created_at = thread.get("created_at")
        stored = {scope: Stored.load(reply[f"{scope}_document"]) for scope in SCOPES}
        settings = parse_settings(reply.get("settings"))
        return Snapshot(
            standing=AddressStanding.of(
                resource=resource.get("generation"),
                thread=thread.get("generation"),
                agent=reply.get("agent_known"),
            ),
            settings=settings,
            budget=reply["budget"],
            is_budget_default=not options.max_tokens and settings.context.is_default,
            audience=audience,
            resource_generation=resource.get("generation", ""),
            thread_generation=thread.get("generation", ""),
            thread_created_at=clock.from_ms(int(created_at)) if created_at else None,
            memories_made=int(resource.get("memories_made", 0)),
            has_fading_memories=resource.get("fading") != "0",
            head=int(thread.get("head", 0)),
            observed=int(thread.get("observed", 0)),
            head_at_edit=int(thread.get("disturbed", 0)),
            task=json.loads(thread.get("task", '""')),
            pinned_task=json.loads(thread.get("pinned_task", '""')),
            documents=stored,
            revisions={
                scope: _revisions(stored[scope], reply.get(f"{scope}_revisions", []))
                for scope in SCOPES
            },
            tail=self._tails.read(place, reply, seen.tail, pin),
            read_from=reply.get("cut", 0),
            pin_name=pin_name,
            pin=pin,
            stock=stock,
            own_memories=audience.among(stock.own, is_own=True),
            other_memories=audience.among(stock.others),
            skills=audience.among(stock.skills),
            shared=await_shared(audience),
            recent=current_excerpts(reply.get("recent", []), reply.get("recent_corrections", [])),
            last_said=list(map(Excerpt.load, reply.get("last_said", []))),
            tasked_at=clock.from_ms(int(resource.get("tasked_at", 0))),
            pinned_excerpts=list(map(Excerpt.load, reply.get("pinned_excerpts", []))),
        )


def _revisions(current: Stored, logged: list[str]) -> dict[int, Json]:
    earlier = (line.split(" ", 2) for line in logged)
    values = {int(revision): json.loads(value) for revision, _, value in earlier}
    return values | {current.revision: current.value}
