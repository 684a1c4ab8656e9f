"""Changes to a resource's memories, planned here and applied by a script as one step."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime

from longthread.features.agents import privacy
from longthread.features.memories import dependents, hiding
from longthread.features.memories.changeset import Changeset
from longthread.features.memories.corrections import update_corrections
from longthread.features.memories.record import (
    LOST_SOURCE,
    OBSERVED_AGAIN,
    Anchor,
    MemoryKind,
    MemoryStatus,
    Priority,
    Record,
    StatusChange,
    Voucher,
    wording,
)
from longthread.features.redaction.withholding import Passage
from longthread.storage import keys
from longthread.storage.commit import current_writer
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import clock
from longthread.values.address import Place, agent_digest, digest, memory_item, split_item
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
    args: Named
    writes: Writes


class Transaction:
    """A plan holds only while nobody else has changed a memory of the resource.

    The exception is one that only adds memories under numbers that it was given beforehand. Those
    do not depend on each other, so any number can be committed side by side.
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
        self._redis = redis
        self._reflect_tokens = reflect_tokens
        self._place = place
        self._writer, named = current_writer(), keys.of(place)
        if numbered:
            stored = numbered
        elif self._writer and (is_slow or self._writer.conflicts >= _CONFLICTS_BORNE):
            token = {"writer": self._writer.token}
            self._writer.release = lambda: redis.run(_RESERVE, named, token)
            stored = redis.run(_RESERVE, named, {**token, "lasts_ms": _RESERVED_MS})["version"]
        else:
            stored = redis.read("HMGET", named["resource"], *_VERSION_FIELDS)
        self.generation: str = stored[0] or ""
        self._hidings, self._version, *counters = (int(field or 0) for field in stored[1:])
        self._made, self._is_numbered = max(counters), bool(numbered)
        # By name, the mark of each hidden thread that has been looked up, and none for the others.
        self._marks: dict[str, list[str]] = {}
        self._forgotten: list[Anchor] = []
        # The items of those whose status it has changed, and of those that it has made.
        self._moved: list[str] = []
        self._new: list[str] = []
        self._before: dict[str, Record | None] = {}
        self._after: dict[str, Record | None] = {}

    def load(self, items: Iterable[str]) -> list[Record]:
        """The records that exist, as the plan so far leaves them."""
        # Vector and the trash may still name an erased resource's.
        wanted = [it for it in dict.fromkeys(items) if split_item(it)[0] == self.generation]
        unread = [item for item in wanted if item not in self._after]
        stored = self._redis.get_many([keys.card(item) for item in unread])
        for item, text in zip(unread, stored, strict=True):
            self._before[item] = self._after[item] = Record.load(text) if text else None
        return [record for item in wanted if (record := self._after[item])]

    def load_ids(self, ids: Iterable[str]) -> list[Record]:
        return self.load(memory_item(self.generation, memory_id) for memory_id in ids)

    def citing_the_same(self, record: Record) -> list[Record]:
        """The memories that were drawn straight from any of this one's messages."""
        items: list[str] = []
        for thread in dict.fromkeys(source.thread for source in record.sources):
            seqs = [split_item(it.item)[1] or 0 for it in record.sources if it.thread == thread]
            cites = keys.of(self._place.in_thread(thread))["cites"]
            span = (min(seqs), max(seqs), "LIMIT", 0, _MOST_CORRECTED)
            members = map(str.split, self._redis.read("ZRANGEBYSCORE", cites, *span))
            items += (item for seq, item in members if int(seq) in seqs)
        return [other for other in self.load(items) if set(other.sources) & set(record.sources)]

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
        restated = [
            it for it in parents if new.kind == "reflection" and it.id not in new.supersedes
        ]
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
                "supersedes": [it.id for it in outdated],
                "corrects": _corrected_by(parents if new.kind == "reflection" else (), outdated),
                "parents": [parent.id for parent in parents],
                "keeps_fact": any(parent.is_given for parent in restated),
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
            links = ("parents", "supersedes", "children", "corrects")
            self.amend(
                other,
                **{it: tuple(renamed.get(to, to) for to in getattr(other, it)) for it in links},
            )
        self._before[item], self._after[record.item] = None, None
        self._after[item] = former = record.model_copy(update={"id": id, "item": item})
        return former

    def amend(self, record: Record, **changes: object) -> None:
        self._after[record.item] = record.model_copy(update=changes)

    def set_status(
        self, item: str, status: MemoryStatus, reason: str, *, serves_own_thread: bool = False
    ) -> None:
        for record in self.load([item]):
            if record.status != status:
                self._moved.append(item)
                change = StatusChange(status=status, at=clock.now(), reason=reason)
                self.amend(
                    record, changes=(*record.changes, change), serves_own_thread=serves_own_thread
                )

    def correct(self, new: NewMemory, parents: Sequence[Record] = ()) -> Record:
        """Add a memory, and retire those that it supersedes with all that carries them on."""
        wrong = {it.id: it for it in self.load_ids(new.supersedes)}
        level = [it for it in wrong.values() if it.status == "superseded"]
        while level:
            level = [
                child
                for parent in level
                for child in self.load_ids(parent.children)
                if child.replaces(parent) and child.id not in wrong
            ]
            wrong |= {it.id: it for it in level}
        current = [id for id, it in wrong.items() if it.status != "superseded"]
        record = self.add(replace(new, supersedes=[*new.supersedes, *current]), parents)
        for old in self.load_ids(wrong):
            # A thread's own prompts may go on showing what a merge replaced, but not what is wrong.
            self.amend(old, serves_own_thread=False)
            self.set_status(old.item, "superseded", f"replaced by {record.id}")
        # A merge that took in a wrong memory took in others too, which are as true as they were.
        merges = (it for it in wrong.values() if it.id not in new.supersedes)
        others = (id for it in merges for id in it.parents if id not in (*wrong, *it.supersedes))
        for other in self.load_ids(others):
            self._restore(other, "what replaced it was corrected", despite=wrong)
        return record

    def delete(self, items: Iterable[str]) -> None:
        """Delete these and all descended from them. A parent left unreplaced is active again."""
        deleted: dict[str, Record] = {}
        level = self.load(items)
        while level:
            deleted |= {record.id: record for record in level}
            self._after |= dict.fromkeys(record.item for record in level)
            children = self.load_ids(child for record in level for child in record.children)
            level = [it for it in children if not deleted.keys().isdisjoint(it.parents)]
        for it in self.load_ids(id for record in deleted.values() for id in record.children):
            # It takes over what a deleted one had corrected, which is no truer than it was.
            outdated = tuple(dict.fromkeys(_outdated_by(it, deleted)))
            self.amend(it, supersedes=outdated)
            for old in self.load_ids(outdated):
                self.amend(old, children=tuple(dict.fromkeys((*old.children, it.id))))
        earlier = [id for record in deleted.values() for id in record.predecessors]
        for it in self.load_ids(earlier):
            self.amend(it, children=tuple(id for id in it.children if id not in deleted))
        for it in self.load_ids(earlier):
            self._restore(it, "what replaced it was deleted")
        # A line that was itself named is not to be written anew from the same memories.
        lines = (it for it in deleted.values() if (it.kind, it.status) == ("profile", "active"))
        dependents.release_sources(self, (it for it in lines if deleted.keys() & it.parents))

    @property
    def forgotten_item(self) -> str:
        """Stands among a message's citations for an observation that was deleted on purpose."""
        # No memory has the empty id.
        return memory_item(self.generation, "")

    def keep_forgotten(self, records: Iterable[Record]) -> None:
        """Mark the observations' messages, so that observing again does not bring them back."""
        self._forgotten += (
            it for one in records if one.kind == "observation" for it in one.sources
        )

    def _restore(self, record: Record, reason: str, despite: Container[str] = ()) -> None:
        children = self.load_ids(id for id in record.children if id not in despite)
        is_replaced = any(
            child.replaces(record) and child.is_seen_with(record) for child in children
        )
        if record.status == "superseded" and not is_replaced:
            self.amend(record, profiled=False)
            self.set_status(record.item, "active", reason)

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
        views = [it for it in dependents.lines_on(self, reworded) if it.is_view and it not in new]
        dependents.release_sources(self, views)
        self.delete(view.item for view in views)
        outdated = {id for record in new for id in record.supersedes}
        wrong = [
            record
            for record in self.load(self._moved)
            if record.status != "active"
            if record.id in outdated
            or record.has_lapsed
            or record.changes[-1].reason == OBSERVED_AGAIN
        ]
        dependents.withdraw(self, wrong, spared=new)

    @property
    def changes(self) -> list[tuple[Record | None, Record | None]]:
        """Each record that the plan changes, before and after."""
        pairs = ((self._before[item], after) for item, after in self._after.items())
        return [(old, new) for old, new in pairs if old != new]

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
            if seq := split_item(source.item)[1]:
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
    inherited = (item for it in (*restated, *outdated) for item in it.corrects)
    messages = (source.item for it in outdated for source in it.sources)
    items = dict.fromkeys((*inherited, *messages, *(it.item for it in outdated)))
    return [item for item in items if item != LOST_SOURCE][-_MOST_CORRECTED:]
