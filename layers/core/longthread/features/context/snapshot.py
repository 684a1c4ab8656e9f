"""One consistent reading of a thread, its pin, and the memories that a prompt chooses from."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from longthread.features.agents.privacy import hidden_in
from longthread.features.agents.store import default_numbers, parse_settings
from longthread.features.context.contract import ContextOptions
from longthread.features.context.memory_lines import Memories
from longthread.features.context.pin import Pin, name_of
from longthread.features.context.recap import Excerpt, current_excerpts
from longthread.features.context.tail import Tail, read_tail
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.line import NO_THREAD, THREAD_SCOPE_ONLY, Line, metadata_tags
from longthread.features.recall.card import point_of
from longthread.features.working_memory.document import SCOPES, Stored, document_keys
from longthread.runtime import parallel
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Named, Script
from longthread.values import clock, limits
from longthread.values.address import Address, Place, agent_digest
from longthread.values.jsontext import Json
from longthread.values.wire import AddressStanding, Scope

_READ, _READ_SHARED = Script(__file__, "read.lua"), Script(__file__, "shared.lua")
# Room for the results and the orphans among the last so many messages.
_LAST_MESSAGES_SLACK = 4


@dataclass(frozen=True)
class Stock:
    """A resource's active memories as read.lua answers them, each list with the best first."""

    # It changes whenever the lists would, so a warm function need not be sent them again.
    version: str = ""
    # The thread's own, and the resource's others.
    own: Sequence[Line] = ()
    others: Sequence[Line] = ()
    skills: Sequence[Line] = ()

    @classmethod
    def load(cls, reply: Reply, scope: Scope) -> "Stock":
        # A reflection across the resource stands in for the thread's own, but is not its own.
        unwanted = NO_THREAD if scope == "thread" else THREAD_SCOPE_ONLY
        own = (member for member in reply.get("own_memories", []) if member[0] != unwanted)
        lists = own, reply.get("other_memories", []), reply.get("skills", [])
        return cls(reply["stock"], *(list(map(Line.load, members)) for members in lists))

    @property
    def lines(self) -> list[Line]:
        return [*self.own, *self.others, *self.skills]

    @property
    def size(self) -> int:
        return sum(len(line.text) + 200 for line in self.lines)


class Seen(NamedTuple):
    """What a warm function has kept of its last snapshot. read.lua says whether it still holds."""

    tail: Tail = Tail()
    stock: Stock = Stock()


class Snapshot:
    """What Redis holds for one context, without what its reader may not be shown."""

    def __init__(self, redis: Redis, address: Address, options: ContextOptions, seen: Seen) -> None:
        """It takes one script, and one more for each shared resource at the same time."""
        # The pin that serves requests like this one.
        self.pin_name = name_of(address, options)
        reply, shared = _ask(redis, address, options, self.pin_name, seen)
        resource, thread = pairs(reply["resource"]), pairs(reply["thread"])
        self.pin = Pin.load(reply["pin"]) if "pin" in reply else None

        # Its place hides the private agents that the reader may not see.
        self.address = replace(address, place=replace(address.place, hidden=hidden_in(reply)))
        self.settings = settings = parse_settings(reply.get("settings"))
        secrets_of = settings.recall.secrets or address.thread
        self.filters = replace(options.filters_in(address.thread), secrets_of=secrets_of)
        self.budget: int = reply["budget"]
        self.is_budget_default = not options.max_tokens and settings.context.is_default
        self.standing = AddressStanding.of(
            resource=resource.get("generation"),
            thread=thread.get("generation"),
            agent=reply.get("agent_known"),
        )

        self.thread_generation: str = thread.get("generation", "")
        created_at = thread.get("created_at")
        self.thread_created_at = clock.from_ms(int(created_at)) if created_at else None
        # The highest seq that the thread has given out. An entry past it is the caller's input.
        self.head = int(thread.get("head", 0))
        # The seq up to which the observer has read.
        self.observed = int(thread.get("observed", 0))
        # The thread's head when an earlier message last changed, or when it was restored.
        self.head_at_edit = int(thread.get("disturbed", 0))
        # Where history was read from: the pinned cut, or zero if that no longer serves.
        self.read_from: int = reply.get("cut", 0)
        self.tail = read_tail(redis, address.place, reply, seen.tail, self.pin)

        # What is being worked on, and what was at the last cut.
        self.task: str = json.loads(thread.get("task", '""'))
        self.pinned_task: str = json.loads(thread.get("pinned_task", '""'))
        self.documents = {scope: Stored.load(reply[f"{scope}_document"]) for scope in SCOPES}
        # The values of each document by revision: the current one, and those that the pin names.
        self.revisions = {
            scope: _revisions(stored, reply.get(f"{scope}_revisions", []))
            for scope, stored in self.documents.items()
        }

        # The resources' names, the user's own first, in the order by which a pin refers to them.
        self.resources = [place.shared_as for place in address.place.with_shared]
        # Each one's generation, which is empty if it holds nothing, and its count of memories made.
        self.progress: tuple[tuple[str, int], ...] = tuple(
            (each.get("generation", ""), int(each.get("memories_made", 0)))
            for each in (resource, *shared)
        )
        self.has_fading_memories = resource.get("fading") != "0"
        is_seen = reply["stock"] == seen.stock.version
        self.stock = seen.stock if is_seen else Stock.load(reply, options.scope)
        items = (line.item for line in self.stock.lines)
        # The items of the memories that are about to go with a deleted thread.
        self._doomed = Doomed(redis, self.address.place, resource.get("deleting")).among(items)
        self.own_memories = [line for line in self.stock.own if self.admits(line, is_own=True)]
        self.other_memories = list(filter(self.admits, self.stock.others))
        self.skills = list(filter(self.admits, self.stock.skills))
        shared_lines = (self._shared_lines(each["lines"]) for each in shared)
        self.shared_memories = Memories(dict(zip(self.resources[1:], shared_lines, strict=True)))

        # What was last said on other threads, newest first, and what more of that the pin names.
        recent, corrections = reply.get("recent", []), reply.get("recent_corrections", [])
        self.recent = current_excerpts(recent, corrections[: len(recent)])
        pinned = current_excerpts(reply.get("pinned_excerpts", []), corrections[len(recent) :])
        self.excerpts = {point_of(excerpt.item): excerpt for excerpt in (*self.recent, *pinned)}
        # The last excerpt of each of a few other threads, while this one is young.
        self.last_said = list(map(Excerpt.load, reply.get("last_said", [])))
        # When any thread of the resource was last given a task.
        self.tasked_at = clock.from_ms(int(resource.get("tasked_at", 0)))

    @cached_property
    def lines(self) -> dict[str, Line]:
        """All the memories that the prompt may choose from, by point."""
        listed = (self.own_memories, self.other_memories, self.skills, self.shared_memories.lines)
        return {point_of(line.item): line for lines in listed for line in lines}

    def admits(self, line: Line, *, is_own: bool = False) -> bool:
        """Whether the reader may see a memory, and the caller's filter lets it through."""
        is_going = line.has_expired or line.item in self._doomed
        if is_going or self.address.place.hidden_among(line.agents):
            return False
        # An instruction with no metadata holds everywhere, and a thread keeps its own past.
        is_general = not line.tags and (line.standing or is_own)
        return not self.filters.metadata or is_general or line.has_metadata(self.filters.metadata)

    def _shared_lines(self, stored: Iterable[Line]) -> list[Line]:
        lines = list(filter(self.admits, stored))
        # A profile that the caller's filter has thinned no longer speaks for other memories.
        if not self.filters.metadata and any(line.kind == "profile" for line in lines):
            return [line for line in lines if not line.is_left_to_profile]
        return lines


def _ask(
    redis: Redis, address: Address, options: ContextOptions, pin_name: str, seen: Seen
) -> tuple[Reply, list[Reply]]:
    """The replies for the user's resource and for the shared ones."""
    read_shared = partial(_read_shared, redis.read_only)
    shared = [parallel.start(read_shared, place) for place in address.place.shared]
    last = options.last_messages
    args: Named = {
        **default_numbers(),
        **seen.tail.args,
        "seen_stock": seen.stock.version,
        "tags": metadata_tags(options.metadata).split(),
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
    reply = redis.run(_READ, {**keys.of(address.place), **documents, **logs}, args)
    return reply, [started.result() for started in shared]


def _read_shared(redis: Redis, place: Place) -> Reply:
    reply = redis.run(_READ_SHARED, keys.of(place))
    lines = list(map(Line.load, reply["members"]))
    doomed = Doomed(redis, place, reply.get("deleting")).among(line.item for line in lines)
    return {**reply, "lines": [line for line in lines if line.item not in doomed]}


def _revisions(current: Stored, logged: list[str]) -> dict[int, Json]:
    earlier = (line.split(" ", 2) for line in logged)
    values = {int(revision): json.loads(value) for revision, _, value in earlier}
    return values | {current.revision: current.value}
