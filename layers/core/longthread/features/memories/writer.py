"""Changing memories on purpose: storing, editing, forgetting, and archiving what has faded."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat

from longthread.features.agents import privacy
from longthread.features.agents.settings import ObservationSettings
from longthread.features.agents.store import Agent, Agents
from longthread.features.memories import dependents, editing
from longthread.features.memories.authority import may_retire
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.given import Citation, CitedMessage, FindCited, GivenMemory
from longthread.features.memories.record import EXPIRED, PRIORITIES, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import creation_args, place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, Place, agent_digest, digest
from longthread.values.errors import Fault, Problem

_STORE = Script(__file__, "store.lua")
_FADE = Script(__file__, "fade.lua")
_CREATES_NOTHING = {"creates": False, "with_thread": False}
_FADE_BATCH = 200
_SLOW_TO_PLAN = 20
_HOLDS_BORNE = 10
_MOST_DISPUTED = 20


class MemoryWriter:
    """The changes that a caller asks for, each planned as a transaction."""

    def __init__(
        self, redis: Redis, schedule: Schedule, agents: Agents, find_cited: FindCited
    ) -> None:
        self._redis = redis
        self._schedule = schedule
        self._agents = agents
        self._find_cited = find_cited

    def store(
        self,
        address: Address,
        thread: str | None,
        given: Sequence[GivenMemory],
        operation: Operation,
    ) -> list[Record]:
        """Without a thread, they belong to the resource as a whole."""
        agent, place = self._agents.at(address), address.place
        settings, owners = agent.observation, self._thread_agents(address, agent, thread, given)
        corrects = any(memory.supersedes for memory in given)
        audiences = privacy.seen_by(self._redis, place, None) if corrects else place
        citations = [citation for memory in given for citation in memory.sources]
        cited = self._find_cited(place, citations)
        sources = {message.key: message.version for message in cited.values()}

        def ids(nonce: str) -> list[str]:
            made = ("mem_" + digest(nonce, str(at), length=16) for at in range(len(given)))
            return [memory.id or id for memory, id in zip(given, made, strict=True)]

        planned: dict[str, Transaction] = {}

        def plan(transaction: Transaction, nonce: str, thread_generation: str | None) -> None:
            planned[nonce] = transaction
            # All at once, so that no memory needs a request of its own.
            named = transaction.load_ids(
                [*ids(nonce), *(id for memory in given for id in memory.supersedes)]
            )
            self._require_visible(place, named)
            transaction.load_ids(id for old in named for id in (*old.children, *old.predecessors))
            for id, memory in dict(zip(ids(nonce), given, strict=True)).items():
                new = _new_memory(memory, thread, cited, settings.fade_ms)
                drawn_from = {thread, *(citation.thread for citation in memory.sources)}
                agents = [owner for name, owner in owners.items() if name in drawn_from]
                new = replace(new, agent=address.agent, agents=agents)
                _put(transaction, memory, replace(new, id=id, thread_generation=thread_generation))
                self._require_same_audience(
                    audiences, transaction.load_ids([id, *memory.supersedes])
                )

        creation = {"creates": True, "with_thread": thread is not None}
        is_slow, adds = len(given) >= _SLOW_TO_PLAN, 0 if corrects else len(given)
        nonce = self._change(
            address, creation, plan, operation, sources, settings, is_slow=is_slow, adds=adds
        )
        # A repeated request answers what is stored by now.
        return (planned.get(nonce) or Transaction(self._redis, place)).load_ids(ids(nonce))

    def edit(self, address: Address, id: str, edit: editing.Edit, operation: Operation) -> Record:
        place, settings = address.place, self._agents.at(address).observation

        def find(transaction: Transaction) -> Record:
            visible = privacy.visible(place, transaction.load_ids([id]))
            if not (found := Doomed.read(self._redis, place).left_out_of(visible)):
                raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")
            return found[0]

        def plan(transaction: Transaction, *_: object) -> None:
            editing.apply(transaction, find(transaction), edit, settings.fade_ms)

        self._change(address, _CREATES_NOTHING, plan, operation, {}, settings)
        return find(Transaction(self._redis, place)).current

    def fade(self, place: Place) -> None:
        named, transaction = keys.of(place), Transaction(self._redis, place)
        operands = ("-inf", clock.now_ms(), "LIMIT", 0, _FADE_BATCH)
        faded = self._redis.read("ZRANGEBYSCORE", named["fading"], *operands)
        for record in transaction.load(faded):
            reason = EXPIRED if record.expires_at else "faded: low priority, and long unused"
            transaction.set_status(record.item, "archived", reason)
        planned = transaction.plan()
        args = {**place_args(place), **planned.args, "faded": faded}
        self._redis.run(_FADE, named, args, writes=planned.writes)

    def _change(
        self,
        address: Address,
        creation: Mapping[str, bool],
        plan: Callable[[Transaction, str, str | None], None],
        operation: Operation,
        sources: Mapping[str, str],
        settings: ObservationSettings | None,
        *,
        is_slow: bool = False,
        adds: int = 0,
    ) -> str:
        """Answers the nonce of whichever request made the change.

        `adds` says how many memories it adds, if that is likely to be all that it does.
        """
        place, nonce = address.place, secrets.token_hex(8)
        named = keys.of(place)
        reflect_tokens = idle_ms = 0
        if settings and settings.enabled:
            reflect_tokens, idle_ms = settings.reflect_tokens, settings.idle_seconds * 1000
        args: Named = {**creation_args(address), **creation, "idle_ms": idle_ms}
        is_retry, patience = False, repeat(True, _HOLDS_BORNE)

        def attempt() -> str | None:
            nonlocal is_retry, adds
            opening = {**args, "adds": adds, "writer": nonce}
            reply = self._redis.run(_STORE, named, opening, operation=operation)
            if "held" in reply:
                # In the end it queues for the reservation, like those that keep holding it.
                adds *= next(patience, False)
            elif "outcome" not in reply:
                if is_retry and self._have_changed(sources):
                    raise Problem(Fault.CONTENDED, "A source message changed during the request.")
                is_retry = True
                thread = reply.get("thread") if creation["with_thread"] else None
                transaction = Transaction(
                    self._redis,
                    place,
                    reflect_tokens,
                    is_slow=is_slow,
                    numbered=reply.get("numbered"),
                )
                plan(transaction, nonce, thread)
                planned = transaction.plan()
                # Another writer may add a memory of the same id, and this plan not hear of it.
                absent = {
                    keys.card(new.item): "" for old, new in transaction.changes if new and not old
                }
                read, adds = {**sources, **absent}, adds * transaction.only_adds
                guards: Named = {
                    "versions": list(read.values()),
                    "within": thread or "",
                    "disputes": any(new and new.disputes for _, new in transaction.changes),
                }
                reply = self._redis.run(
                    _STORE,
                    {**named, "sources": list(read)},
                    {**args, **planned.args, **guards, "nonce": nonce},
                    operation=operation,
                    writes=planned.writes,
                )
            if "outcome" in reply:
                self._schedule.hint([Job("index", place.whole_resource)])
                return str(reply["outcome"])
            return None

        return until_committed(attempt)

    def _thread_agents(
        self, address: Address, agent: Agent, thread: str | None, given: Sequence[GivenMemory]
    ) -> dict[str, str]:
        """Of the thread and of those that are cited, which the caller must be able to reach."""
        threads = [source.thread for memory in given for source in memory.sources]
        threads += [thread] if thread else []
        privacy.require_visible(self._redis, address.place, threads)
        found = privacy.thread_owners(self._redis, address.place, threads)
        owners = {name: agent for name, (agent, *_) in found.items()}
        if agent.private and owners.get(thread or "") not in (None, agent_digest(address.agent)):
            raise Problem(Fault.FORBIDDEN, "A private agent writes only to its own threads.")
        return owners

    def _require_same_audience(self, place: Place, records: list[Record]) -> None:
        if any(record.marks != records[0].marks for record in records):
            detail = (
                "supersedes: no correction can pass into or out of a thread that is not remembered."
            )
            raise Problem(Fault.INVALID, detail)
        if privacy.with_same_audience(place, records[0], records) != records:
            detail = "supersedes: a memory can correct only one that the same agents may see."
            raise Problem(Fault.FORBIDDEN, detail)

    def _require_visible(self, place: Place, records: list[Record]) -> None:
        if privacy.visible(place, records) != records:
            raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")

    def _have_changed(self, sources: Mapping[str, str]) -> bool:
        stored = zip(self._redis.get_many(list(sources)), sources.values(), strict=True)
        return not all(line and line.startswith(version) for line, version in stored)


def _new_memory(
    given: GivenMemory, thread: str | None, cited: Mapping[Citation, CitedMessage], fade_ms: int
) -> NewMemory:
    return NewMemory(
        **given.model_dump(include={"kind", "text", "priority", "metadata", "section"}),
        expires_at=given.expires_at,
        standing=given.standing,
        vouched_by=given.vouched_by,
        occurred_at=given.occurred_at,
        said_at=given.said_at,
        thread=thread,
        entities=list({name.casefold(): name for name in given.entities}.values()),
        sources=[cited[citation].anchor for citation in dict.fromkeys(given.sources)],
        fade_ms=fade_ms,
    )


def _put(transaction: Transaction, given: GivenMemory, new: NewMemory) -> None:
    old = transaction.load_ids([new.id or ""])
    for id in given.supersedes:
        if not transaction.load_ids([id]):
            raise Problem(Fault.NOT_FOUND, f"supersedes: there is no memory {jsontext.dump(id)}.")
    named = transaction.load_ids(given.supersedes)
    lines = [record for record in named if record.is_view]
    for line in lines:
        named += dependents.source_of(transaction, line, new.text)
    disputed = [
        record.id
        for record in named
        if not all(may_retire(new, holder) for holder in (record, *transaction.heirs([record])))
    ]
    # Rewording a correction must not bring back what it corrected.
    inherited = (id for record in old for id in record.supersedes)
    retired = (record.id for record in named if record.id not in disputed)
    new = replace(new, supersedes=[*retired, *inherited], disputes=disputed[:_MOST_DISPUTED])
    if outdated := transaction.load_ids(new.supersedes):
        if "priority" not in given.model_fields_set:
            priorities = (new.priority, *(old.priority for old in outdated))
            new = replace(new, priority=max(priorities, key=PRIORITIES.index))
        if "standing" not in given.model_fields_set:
            new = replace(new, standing=given.may_stand and any(old.standing for old in outdated))
    if not old or not _says_the_same(old[0], new):
        transaction.delete(record.item for record in old)
        transaction.correct(new)
        dependents.release_sources(transaction, (line for line in lines if line.id not in disputed))


def _says_the_same(record: Record, memory: NewMemory) -> bool:
    """So that storing a memory again, unchanged, does not delete what was drawn from it."""
    compared = ("kind", "priority", "standing", "vouched_by", "thread", "metadata")
    return (
        record.status != "archived"
        and memory.text in (record.text, record.given_text)
        and (record.section, record.expires_at) == (memory.section, memory.expires_at)
        and all(getattr(record, name) == getattr(memory, name) for name in compared)
        and (record.entities, record.sources) == (tuple(memory.entities), tuple(memory.sources))
        and set(record.supersedes) == set(memory.supersedes)
        and memory.occurred_at in (None, record.occurred_at)
        and memory.said_at in (None, record.said_at)
    )
