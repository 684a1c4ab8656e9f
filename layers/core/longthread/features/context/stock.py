"""The memories that a prompt chooses from, and which of them it may show at all."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from longthread.features.memories.line import NO_THREAD, THREAD_SCOPE_ONLY, Line
from longthread.storage.redis import Reply
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Scope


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
    def size(self) -> int:
        return sum(len(line.text) + 200 for line in (*self.own, *self.others, *self.skills))


@dataclass(frozen=True)
class Audience:
    """Who reads one prompt, and what the caller has narrowed it to."""

    # It says who is hidden from the reader.
    place: Place
    metadata: JsonObject | None
    # The items of the memories that are about to go with a deleted thread.
    doomed: Container[str] = ()

    def admits(self, line: Line, *, is_own: bool = False) -> bool:
        if line.has_expired or line.item in self.doomed or self.place.hidden_among(line.agents):
            return False
        # An instruction with no metadata holds everywhere, and a thread keeps its own past.
        is_general = not line.tags and (line.standing or is_own)
        return not self.metadata or is_general or line.has_metadata(self.metadata)

    def among(self, lines: Iterable[Line], *, is_own: bool = False) -> list[Line]:
        return [line for line in lines if self.admits(line, is_own=is_own)]
