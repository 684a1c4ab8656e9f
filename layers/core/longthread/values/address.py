"""Where something lives: by the caller's names, and by the digests that the stores see."""

import hashlib
import itertools
import json
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

DEFAULT_VAULT = "default"
DEFAULT_THREAD = "main"
DEFAULT_AGENT = "default"
THREAD_MARK = "~"


def digest(*parts: str, length: int = 32) -> str:
    """Hex digits that are safe in any key or filter. No two lists of parts share their input."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=length // 2).hexdigest()


def new_generation() -> str:
    return secrets.token_hex(8)


def vault_digest(vault: str) -> str:
    return digest(vault, length=16)


def agent_digest(agent: str) -> str:
    return digest(agent, length=16)


def thread_mark(thread: str) -> str:
    """Stands among the owners of all that is drawn from a thread, while that thread is hidden."""
    return THREAD_MARK + thread[:16]


@dataclass(frozen=True)
class Hidden:
    """Whose threads and memories a reader may not see: see agents/privacy.py."""

    # Private agents, as digests.
    agents: frozenset[str] = frozenset()
    # If none has written to the resource, none of its threads needs looking up.
    have_written: bool = False
    # Threads that are not remembered, but for the one that the reader is in.
    threads: bool = False

    def hides(self, agent: str) -> bool:
        return agent_digest(agent) in self.agents


@dataclass(frozen=True)
class Place:
    """A resource, or one of its threads, as digests. It is all that a job knows."""

    vault: str
    resource: str
    thread: str = ""
    # What is left out of all that is read here.
    hidden: Hidden = field(default=Hidden(), compare=False, kw_only=True)
    # The resources that a context, a search or a tool reads beside this one.
    shared: tuple["Place", ...] = field(default=(), compare=False, kw_only=True)
    # The name of a resource that is itself read as one of those.
    shared_as: str = field(default="", compare=False, kw_only=True)

    def in_thread(self, name: str) -> "Place":
        return replace(self, thread=digest(self.resource, name))

    def hidden_among(self, owners: Iterable[str]) -> frozenset[str]:
        """Those of something's owners that keep it from whoever reads here."""
        hidden, own = self.hidden, thread_mark(self.thread)
        return frozenset(
            owner
            for owner in owners
            if owner in hidden.agents
            or (hidden.threads and owner[:1] == THREAD_MARK and owner != own)
        )

    def hiding_threads(self, hides: bool = True) -> "Place":
        return replace(self, hidden=replace(self.hidden, threads=hides))

    @classmethod
    def whole_vault(cls, vault: str) -> "Place":
        """Where work on all of a vault is owed. No resource's digest is so short."""
        return cls(vault_digest(vault), vault_digest(vault))

    @classmethod
    def whole_database(cls) -> "Place":
        """Where work on all vaults is owed."""
        return cls("0", "0")

    @property
    def whole_resource(self) -> "Place":
        return replace(self, thread="")

    @property
    def with_shared(self) -> tuple["Place", ...]:
        """This and then its shared resources, in which the same agents are hidden."""
        hidden = Hidden(self.hidden.agents, have_written=bool(self.hidden.agents), threads=True)
        return (self, *(replace(place, hidden=hidden) for place in self.shared))


@dataclass(frozen=True)
class Address:
    place: Place
    resource: str
    thread: str
    agent: str
    # False if the caller may not act as a private agent.
    may_be_private: bool = True

    @classmethod
    def of(
        cls, vault: str, resource: str, thread: str = DEFAULT_THREAD, agent: str = DEFAULT_AGENT
    ) -> "Address":
        of_resource = digest(vault, resource)
        place = Place(vault_digest(vault), of_resource, digest(of_resource, thread))
        return cls(place, resource, thread, agent)

    def at(self, thread: str | None, agent: str | None = None) -> "Address":
        """Elsewhere in the same resource."""
        thread = thread or DEFAULT_THREAD
        place = self.place.in_thread(thread)
        return replace(self, place=place, thread=thread, agent=agent or DEFAULT_AGENT)


@dataclass(frozen=True)
class Operation:
    """One write, however many times it is sent."""

    id: str
    fingerprint: str
    keep_seconds: int

    @classmethod
    def keyed(cls, scope: str, key: str, request: str) -> "Operation":
        # Salted, so that the record cannot confirm a guess at what was written.
        return cls(digest(scope, key), digest(key, request), 24 * 60 * 60)

    @classmethod
    def unkeyed(cls) -> "Operation":
        """Only this invocation can repeat it, so its record need not last the day."""
        return cls(secrets.token_hex(16), "-", 15 * 60)

    def nonce(self, now_ms: int) -> str:
        """The same for each try of the write, but not for a later write that reuses its key."""
        return digest(
            self.id, self.fingerprint, str(now_ms // 1000 // self.keep_seconds), length=16
        )

    def steps(self) -> Iterator["Operation"]:
        """For a write that takes several scripts, each of which must happen once."""
        yield self
        yield from (replace(self, id=digest(self.id, str(n))) for n in itertools.count())


def message_item(generation: str, seq: int) -> str:
    """How indexes and views refer to a message. The padding makes items sort in order."""
    return f"{generation}:{seq:010d}"


def memory_item(generation: str, memory_id: str) -> str:
    return f"{generation}:m{digest(memory_id, length=20)}"


def document_item(generation: str, ref: str) -> str:
    return f"{generation}:s{ref}"


def document_ref(item: str) -> str:
    """Empty if the item is not a document of the store."""
    return item.partition(":s")[2]


def is_memory(item: str) -> bool:
    return ":m" in item


def split_item(item: str) -> tuple[str, int | None]:
    """The generation, and the sequence number if the item is a message."""
    generation, _, rest = item.partition(":")
    return generation, None if is_memory(item) else int(rest)
