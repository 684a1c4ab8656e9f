"""Changes to a resource's memories, planned here and applied by a script as one step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime

from longthread.features.agents import privacy
from longthread.features.memories import authority, dependents, hiding
from longthread.features.memories.changeset import Changeset
from longthread.features.memories.corrections import update_corrections
from longthread.features.memories.graph import Graph
from longthread.features.memories.record import (
    LOST_SOURCE,
    OBSERVED_AGAIN,
    Anchor,
    MemoryKind,
    Priority,
    Record,
    Voucher,
    wording,
)
from longthread.features.redaction.withholding import Passage
from longthread.storage import keys
from longthread.storage.commit import current_writer
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import clock
from longthread.values.address import Place, agent_digest, digest, memory_item
from longthread.values.jsontext import JsonObject

_RESERVE = Script(__file__, "reserve.lua")
_VERSION_FIELDS = (
    "generation",
    "hidings",
    "memories_version",
    "memories_made",
    "memories_numbered",
)
_CONFLICTS_BORNE = 2
# How long a writer that has died can hold the others off.
_RESERVED_MS = 10_000
# So that a record does not grow with every generation. The oldest give way.
_MOST_CORRECTED = 200


@dataclass(frozen=True)
class NewMemory:
    """What a transaction makes a `Record` from."""

    kind: MemoryKind
    text: str
    priority: Priority
    occurred_at: datetime | None
    thread: str | None = None
    thread_generation: str | None = None
    entities: Sequence[str] = ()
    sources: Sequence[Anchor] = ()
    metadata: JsonObject = field(default_factory=dict)
    id: str | None = None
    stands_in: Sequence[str] = ()
    fade_ms: int | None = None
    said_at: datetime | None = None
    standing: bool = False
    vouched_by: Voucher | None = None
    # Ids. Adding the memory links them, and leaves their status to the caller.
    supersedes: Sequence[str] = ()
    agent: str | None = None
    # Digests of the agents of its threads. Its own agent and its parents' are added to them.
    agents: Sequence[str] = ()
    withheld: Sequence[Passage] = ()
    speaker: str | None = None
    in_company: bool = False
    disputes: Sequence[str] = ()
    expires_at: datetime | None = None
    section: str | None = None
    profiled: bool = False

    @classmethod
    def like(cls, record: Record) -> "NewMemory":
        same = {field.name: getattr(record, field.name) for field in fields(cls)}
        return replace(cls(**same), text=record.given_text)

    @property
    def fades(self) -> bool:
        return self.priority == "low" and not self.standing and not self.expires_at


@dataclass(frozen=True)
class Plan:
    """What a script needs to check a transaction and to apply it."""

    args: Named
    writes: Writes


class Transaction(Graph):
    """Changes to memories, and the plan that stores them.

    A plan holds only while nobody else has changed a memory of the resource. The exception is a
    plan that only adds memories, under numbers that it was given beforehand. Those do not depend
    on each other, so any number can be committed side by side.
    """

    def __init__(
        self,
        redis: Redis,
        place: Place,
        reflect_tokens: int = 0,
        *,
        is_slow: bool = False,
        numbered: Sequence[str | None] | None = None,
    ) -> None:
        """With `reflect_tokens`, that much in new memories makes a reflection due.

        A transaction that `is_slow` to plan, or whose writer keeps losing, reserves the resource's
        next change. `numbered` is what `take_numbers` in memory_transaction.lua has answered.
        """
        self._reflect_tokens = reflect_tokens
        self._writer, named = current_writer(), keys.of(place)
        if numbered:
            stored = numbered
        elif self._writer and (is_slow or self._writer.conflicts >= _CONFLICTS_BORNE):
            token = {"writer": self._writer.token}
            self._writer.release = lambda: redis.run(_RESERVE, named, token)
            stored = redis.run(_RESERVE, named, {**token, "lasts_ms": _RESERVED_MS})["version"]
        else:
            stored = redis.read("HMGET", named["resource"], *_VERSION_FIELDS)
        super().__init__(redis, place, stored[0] or "")
        self._hidings, self._version, *counters = (int(field or 0) for field in stored[1:])
        self._made, self._is_numbered = max(counters), bool(numbered)
        # By name, the mark of each hidden thread that has been looked up, and none for the others.
        self._marks: dict[str, list[str]] = {}
        self._forgotten: list[Anchor] = []
        # The items of those that it has made.
        self._new: list[str] = []

    def marks_of(self, threads: Iterable[str | None]) -> list[str]:
        """Of those that are hidden. Asking for many at once saves a request for each."""
        named = {thread for thread in threads if thread and self._hidings}
        if unread := named - self._marks.keys():
            owners = privacy.thread_owners(self._redis, self._place, unread)
            self._marks |= {thread: owners.get(thread, [])[1:] for thread in unread}
        return [mark for thread in named for mark in self._marks[thread]]

    def add(self, new: NewMemory, parents: Sequence[Record] = ()) -> Record:
        made_id = self._next_id()
        memory_id = new.id or made_id
        now, outdated = clock.now(), self.load_ids(new.supersedes)
        occurred_at = new.occurred_at or new.said_at or now
        agents = {*new.agents, *(agent for parent in parents for agent in parent.agents)}
        agents.update([agent_digest(new.agent)] if new.agent else ())
        agents.update(self.marks_of([new.thread, *(source.thread for source in new.sources)]))
        merged = parents if new.kind == "reflection" else ()
        record = Record.model_validate(
            {
                **vars(new),
                **wording(new.text, new.withheld),
                "number": self._made,
                "item": memory_item(self.generation, memory_id),
                "id": memory_id,
                "agents": sorted(agents),
                "created_at": now,
                "occurred_at": occurred_at,
                "said_at": new.said_at or min(occurred_at, now),
                "supersedes": [old.id for old in outdated],
                "corrects": _corrected_by(merged, outdated),
                "parents": [parent.id for parent in parents],
                "keeps_fact": any(one.is_given for one in merged if one.id not in new.supersedes),
                "fade_ms": new.fade_ms if new.fades else None,
            }
        )
        self._before.setdefault(record.item, None)
        self._after[record.item] = record
        self._new.append(record.item)
        for parent in self.load_ids(record.predecessors):
            self.amend(parent, children=(*parent.children, memory_id))
        return record

    def set_apart(self, record: Record) -> Record:
        """Give a memory a new id, with all its links, so that another can have its own."""
        id = self._next_id()
        item = memory_item(self.generation, id)
        renamed = {record.id: id, record.item: item}
        for other in self.load_ids((*record.predecessors, *record.children)):
            for links in ("parents", "supersedes", "children", "corrects"):
                moved = tuple(renamed.get(to, to) for to in getattr(other, links))
                self.amend(*self.load([other.item]), **{links: moved})
        self._before[item], self._after[record.item] = None, None
        self._after[item] = former = record.model_copy(update={"id": id, "item": item})
        return former

    def correct(self, new: NewMemory, parents: Sequence[Record] = ()) -> Record:
        """Add a memory, and retire those that it supersedes with all that carries them on."""

        def carries_on(old: Record, child: Record) -> bool:
            # One reply may split a memory among several reflections.
            is_sibling = child.item in self._new and bool(child.parents)
            # An active memory's merge is in a hidden thread, and would come back with the error.
            is_reached = old.status == "superseded" or authority.may_retire(new, child)
            # A merge that was retired for another memory's error leads to that one's correction.
            others = {*child.parents} - {old.id, *child.supersedes}
            is_anothers = any(
                others & {*heir.supersedes} and old.id not in heir.supersedes
                for heir in self.replacing(child)
            )
            return child.replaces(old) and is_reached and not (is_sibling or is_anothers)

        found = self.walk(self.load_ids(new.supersedes), lambda old: old.children, carries_on)
        wrong = {old.id: old for old in found}
        record = self.add(replace(new, supersedes=[*wrong]), parents)
        reason = f"replaced by {record.id}"
        for old in found:
            # A thread's own prompts may go on showing what a merge replaced, but not what is wrong.
            self.set_status(old.item, "superseded", reason, serves_own_thread=False)
        # A merge that took in a wrong memory took in others too, which are as true as they were.
        merges = (old for old in found if old.id not in new.supersedes)
        others = (id for old in merges for id in old.parents if id not in (*wrong, *old.supersedes))
        for other in self.load_ids(others):
            self.restore(other, "what replaced it was corrected", despite=wrong)
        return record

    def delete(self, items: Iterable[str]) -> None:
        """Delete these and all descended from them. A parent left unreplaced is active again."""
        found = self.walk(
            self.load(items), lambda one: one.children, lambda one, child: one.id in child.parents
        )
        deleted = {record.id: record for record in found}
        self._after |= dict.fromkeys(record.item for record in found)
        for heir in self.load_ids(id for record in found for id in record.children):
            # It takes over what a deleted one had corrected, which is no truer than it was.
            outdated = tuple(dict.fromkeys(_outdated_by(heir, deleted)))
            self.amend(*self.load([heir.item]), supersedes=outdated)
            for old in self.load_ids(outdated):
                self.amend(old, children=tuple(dict.fromkeys((*old.children, heir.id))))
        earlier = [id for record in found for id in record.predecessors]
        for old in self.load_ids(earlier):
            self.amend(old, children=tuple(id for id in old.children if id not in deleted))
        for old in self.load_ids(earlier):
            self.restore(old, "what replaced it was deleted")
        # A line that was itself named is not to be written anew from the same memories.
        lines = (one for one in found if (one.kind, one.status) == ("profile", "active"))
        dependents.release_sources(self, (line for line in lines if deleted.keys() & line.parents))

    @property
    def forgotten_item(self) -> str:
        """Stands among a message's citations for an observation that was deleted on purpose."""
        # No memory has the empty id.
        return memory_item(self.generation, "")

    def keep_forgotten(self, records: Iterable[Record]) -> None:
        """Mark the observations' messages, so that observing again does not bring them back."""
        observations = (record for record in records if record.kind == "observation")
        self._forgotten += (source for record in observations for source in record.sources)

    def _added_only(self) -> Named:
        """What lets the plan pass other changes: see `memories_moved`."""
        if not (self._is_numbered and self.only_adds):
            return {}
        added = [new for _, new in self.changes if new]
        urgent = min((record.number for record in added if record.line.is_urgent), default="")
        return {"added_under": f"{self.generation} {self._hidings}", "first_urgent": urgent}

    def _next_id(self) -> str:
        self._made += 1
        return "mem_" + digest(self.generation, str(self._made), length=16)

    def _follow_dependents(self) -> None:
        """Whoever planned a change, what rested on a memory goes once that no longer holds."""
        reworded = [new for old, new in self.changes if old and new and old.text != new.text]
        new = self.load(self._new)
        resting = dependents.lines_on(self, reworded)
        views = [line for line in resting if line.is_view and line not in new]
        dependents.release_sources(self, views)
        self.delete(view.item for view in views)
        outdated = {id for record in new for id in record.supersedes}
        wrong = [
            record
            for old, record in self.changes
            if record and record.status not in ("active", old and old.status)
            # The former words of an edited memory are a record that is new, and retired already.
            if record.id in outdated
            or (old and (record.has_lapsed or record.changes[-1].reason == OBSERVED_AGAIN))
        ]
        dependents.withdraw(self, wrong, spared=new)

    @property
    def only_adds(self) -> bool:
        return all(old is None for old, _ in self.changes)

    def plan(self) -> Plan:
        self._follow_dependents()
        marked = (
            new for old, new in self.changes if new and new.marks != (old.marks if old else set())
        )
        hiding.follow(self, list(marked))
        changeset = Changeset(self._place, self.changes)
        writes = changeset.writes
        update_corrections(self._redis, self._place, changeset.changes, writes)
        for source in self._forgotten:
            if seq := source.seq:
                cites = keys.of(self._place.in_thread(source.thread))["cites"]
                writes.add("ZADD", cites, seq, f"{seq} {self.forgotten_item}")
        args: Named = {
            **changeset.args,
            "transaction": f"{self.generation} {self._hidings} {self._version}",
            **self._added_only(),
            "writer": self._writer.token if self._writer else "",
            "memories_made": self._made,
            "memories_reflect_tokens": self._reflect_tokens,
        }
        return Plan(args, writes)


def _outdated_by(record: Record, deleted: Mapping[str, Record]) -> Iterator[str]:
    waiting, passed = list(record.supersedes), set[str]()
    for id in waiting:
        if id not in deleted:
            yield id
        elif id not in passed:
            passed.add(id)
            waiting += deleted[id].supersedes


def _corrected_by(restated: Sequence[Record], outdated: Sequence[Record]) -> list[str]:
    inherited = (item for record in (*restated, *outdated) for item in record.corrects)
    messages = (source.item for record in outdated for source in record.sources)
    items = dict.fromkeys((*inherited, *messages, *(record.item for record in outdated)))
    return [item for item in items if item != LOST_SOURCE][-_MOST_CORRECTED:]
