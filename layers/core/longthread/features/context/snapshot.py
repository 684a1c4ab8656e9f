"""One consistent reading of a thread, its pin, and the memories that a prompt chooses from."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from longthread.features.agents.privacy import hidden_in
from longthread.features.agents.settings import AgentSettings
from longthread.features.agents.store import default_numbers, parse_settings
from longthread.features.context import shared
from longthread.features.context.contract import ContextOptions
from longthread.features.context.memory_lines import OWN, Memories
from longthread.features.context.pin import Pin, name_of
from longthread.features.context.recap import Excerpt, current_excerpts
from longthread.features.context.shared import SharedResource, visible_lines
from longthread.features.context.steps import result_cap
from longthread.features.history.entry import PARTIAL, PREVIEW_TOKENS, Entry, Header
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.record import NO_THREAD, THREAD_SCOPE_ONLY, Line
from longthread.features.recall.card import point_of
from longthread.features.working_memory.document import SCOPES, Stored, document_keys
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Named, Script
from longthread.values import clock, limits
from longthread.values.address import Address, Hidden, Place, agent_digest
from longthread.values.jsontext import Json
from longthread.values.wire import AddressStanding, Scope

_READ = Script(__file__, "read.lua")
# Room for the results and the orphans among the last so many messages.
_LAST_MESSAGES_SLACK = 4


@dataclass(frozen=True)
class Snapshot:
    """What Redis held for one context, without what private agents keep from its reader."""

    standing: AddressStanding
    settings: AgentSettings
    budget: int
    hidden: Hidden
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
    # Oldest first. From seq `complete_from` on none is missing; before it stands at most the
    # request that opened that turn.
    entries: list[Entry]
    complete_from: int
    # Where history was read from: the pinned cut, or zero if that no longer serves.
    read_from: int
    # The pin that serves requests like this one.
    pin_name: str
    pin: Pin | None
    # The thread's own memories and the resource's others, each with the most important first.
    own_memories: list[Line]
    other_memories: list[Line]
    skills: list[Line]
    shared: list[SharedResource]
    # What was last said on other threads, newest first, and what of that the pin names.
    recent: list[Excerpt]
    pinned_excerpts: list[Excerpt]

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
        self._reader = reader

    def read(self, address: Address, options: ContextOptions) -> Snapshot:
        await_shared = shared.start_reading(self._redis, address.place)
        pin_name, last = name_of(address, options), options.last_messages
        args: Named = {
            **default_numbers(),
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
        pin = Pin.load(reply["pin"]) if "pin" in reply else None
        entries, complete_from = self._history(place, reply, pin)
        created_at = thread.get("created_at")
        stored = {scope: Stored.load(reply[f"{scope}_document"]) for scope in SCOPES}
        # A reflection across the resource stands in for the thread's own, but is not its own.
        unwanted = NO_THREAD if options.scope == "thread" else THREAD_SCOPE_ONLY
        own = [member for member in reply.get("own_memories", []) if member[0] != unwanted]
        return Snapshot(
            standing=AddressStanding.of(
                resource=resource.get("generation"),
                thread=thread.get("generation"),
                agent=reply.get("agent_known"),
            ),
            settings=parse_settings(reply.get("settings")),
            budget=reply["budget"],
            hidden=place.hidden,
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
            entries=entries,
            complete_from=complete_from,
            read_from=reply.get("cut", 0),
            pin_name=pin_name,
            pin=pin,
            own_memories=visible_lines(self._redis, place, own),
            other_memories=visible_lines(self._redis, place, reply.get("other_memories", [])),
            skills=visible_lines(self._redis, place, reply.get("skills", [])),
            shared=await_shared(place.hidden),
            recent=current_excerpts(reply.get("recent", []), reply.get("recent_corrections", [])),
            pinned_excerpts=list(map(Excerpt.load, reply.get("pinned_excerpts", []))),
        )

    def _history(self, place: Place, reply: Reply, pin: Pin | None) -> tuple[list[Entry], int]:
        cut, floor = reply.get("cut", 0), int(pairs(reply["thread"]).get("floor", 0))
        budget = max(reply["budget"], pin.budget if pin else 0)
        lines = reply.get("lines", [])[::-1]
        if "has_more" in reply or floor <= max(cut, 1):
            opener = [reply["opener"]] if "opener" in reply else []
            unread = [reply["opener_ref"]] if "opener_ref" in reply and not opener else []
            entries = self._whole(place, opener + lines, budget, unread)
            return entries, Header.split(lines[0])[0].seq if "has_more" in reply else cut
        return self._below_tail(place, self._whole(place, lines, budget, []), cut, floor, budget)

    def _whole(self, place: Place, lines: list[str], budget: int, refs: list[str]) -> list[Entry]:
        """The lines' messages and those of `refs`, fetching any that the tail has only in part."""
        entries: list[Entry] = []
        for header, body in map(Header.split, lines):
            if body[0] != PARTIAL or (result_cap(budget) <= PREVIEW_TOKENS and body != PARTIAL):
                entries.append(Entry.load(header, body.removeprefix(PARTIAL)))
            else:
                refs = [*refs, header.ref]
        if not refs:
            return entries
        return sorted(entries + self._reader.by_refs(place, refs), key=lambda entry: entry.seq)

    def _below_tail(
        self, place: Place, entries: list[Entry], cut: int, floor: int, budget: int
    ) -> tuple[list[Entry], int]:
        """Read on into the log, for a budget larger than the tail or a tail thinned by removals."""
        start: int | None = floor
        while start and _has_room(entries, budget):
            span = self._reader.span(place, 500, low=cut, high=start - 1, newest_first=True)
            entries, start = span.entries + entries, span.stopped_at
        if entries and not entries[0].message.opens_turn:
            operands = (f"({entries[0].seq}", "-inf", "LIMIT", 0, 1)
            opener = self._redis.read("ZREVRANGEBYSCORE", keys.of(place)["turns"], *operands)
            entries = self._reader.by_refs(place, opener) + entries
        return entries, start or cut


def _has_room(entries: list[Entry], budget: int) -> bool:
    tokens = sum(min(entry.header.tokens, result_cap(budget)) for entry in entries)
    only_results = all(entry.message.role == "tool" for entry in entries)
    size = sum(entry.header.size for entry in entries)
    return (only_results or tokens < budget * 1.25) and size < 4 * limits.PAGE_BYTES


def _revisions(current: Stored, logged: list[str]) -> dict[int, Json]:
    earlier = (line.split(" ", 2) for line in logged)
    values = {int(revision): json.loads(value) for revision, _, value in earlier}
    return values | {current.revision: current.value}
