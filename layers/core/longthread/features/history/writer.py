"""Appending, replacing, restoring and removing messages."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pydantic import Field

from longthread.features.agents.store import default_numbers, parse_settings, redaction_mark
from longthread.features.history import draft as drafting
from longthread.features.history.draft import Draft, Envelope
from longthread.features.history.entry import Entry, ref_of
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.transaction import Plan, Transaction
from longthread.features.redaction.redactors import Redactors
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.formats import own_text
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import creation_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Value, Writes
from longthread.values import clock, jsontext, limits
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Model

_APPEND = Script(__file__, "append.lua")
_REPLACE = Script(__file__, "replace.lua")
_RESTORE = Script(__file__, "restore.lua")
_LOCATE = Script(__file__, "locate.lua")
_CITING = Script(__file__, "citing.lua")
_EXPIRED_AT_ONCE = 200
_MEMORIES_AT_ONCE = 500

# Takes what was forgotten out of some drafts. Forgetting builds on history, so it hands this in.
Sift = Callable[[Place, Sequence[Draft]], list[Draft]]
Result = TypeVar("Result")


class Receipt(Model):
    id: str
    seq: int
    deleted: bool = Field(
        default=False,
        exclude_if=lambda deleted: not deleted,
        description="It was deleted earlier, when it had this seq, and has not been stored again.",
    )


class Restored(NamedTuple):
    added: int
    deleted_before: int


@dataclass(frozen=True)
class Removal:
    """Which messages go: those named, all after one, the last, or a batch of the expired."""

    ids: Sequence[str] = ()
    after: str | None = None
    last: bool = False
    until_ms: int | None = None
    keeps_memories: bool = False

    @property
    def is_fixed(self) -> bool:
        """Whether it means the same messages whatever is appended meanwhile."""
        return bool(self.ids) or self.until_ms is not None

    @property
    def args(self) -> Named:
        if self.until_ms is not None:
            return {"until_ms": self.until_ms, "most": _EXPIRED_AT_ONCE}
        if self.after is not None:
            return {"after": ref_of(self.after), "most": limits.MESSAGES_PER_WRITE}
        return {"last": 1} if self.last else {"refs": list(map(ref_of, self.ids))}


@dataclass(frozen=True)
class Written:
    nonce: str
    seqs: list[int]
    # Whether an earlier request, not this one, did the work.
    repeated: bool
    popped: Entry | None = None


class _RedactionChanged(Exception):
    """Carries the agent's settings as they are now. Nothing was stored."""


class _Unsifted(Exception):
    """Carries the positions of drafts that may hold forgotten words. Nothing was stored."""


@dataclass(frozen=True)
class _Write:
    """What append.lua and replace.lua are both given."""

    address: Address
    operation: Operation
    nonce: str
    keys: Named
    args: Named

    @classmethod
    def of(
        cls,
        address: Address,
        drafts: Sequence[Draft],
        operation: Operation,
        nonce: str,
        guards: Named,
    ) -> "_Write":
        args: Named = {**_draft_args(address, drafts, recap=True), **guards, "nonce": nonce}
        return cls(address, operation, nonce, _draft_keys(address, drafts), args)

    def require_guards(self, reply: Reply) -> None:
        if "settings" in reply:
            raise _RedactionChanged(reply["settings"])
        if "unsifted" in reply:
            raise _Unsifted(reply["unsifted"])
        if (last := reply.get("last_seq")) is not None:
            detail = f"if_seq is {self.args['if_seq']}, but the thread's last seq is {last}."
            raise Problem(Fault.STALE_SEQ, detail, last_seq=last)


class HistoryWriter:
    def __init__(
        self,
        redis: Redis,
        reader: HistoryReader,
        schedule: Schedule,
        redactors: Redactors,
        sift: Sift,
    ) -> None:
        self._redis = redis
        self._reader = reader
        self._schedule = schedule
        self._redactors = redactors
        self._sift = sift

    def append(
        self,
        address: Address,
        envelopes: Sequence[Envelope],
        operation: Operation,
        *,
        after: str | None = None,
        if_seq: int | None = None,
        remember: bool = True,
        surface: str | None = None,
    ) -> tuple[list[Receipt], dict[str, int]]:
        """Also answers how much was masked."""

        def attempt() -> tuple[list[Receipt], dict[str, int]] | None:
            redactor, nonce = self._redactors.last_seen(address), operation.nonce(clock.now_ms())
            masked = [redactor.fields(it, "message", "metadata", "attachments") for it in envelopes]
            drafts = drafting.draft_all(masked, nonce, remember=remember, surface=surface)
            guards: Named = {
                "redaction": redaction_mark(redactor.redact),
                **({} if if_seq is None else {"if_seq": if_seq}),
            }
            try:
                receipts = self._store(address, drafts, operation, nonce, guards, after)
            except _RedactionChanged as change:
                self._redactors.saw(address, parse_settings(*change.args))
                return None
            return receipts, redactor.counts

        return until_committed(attempt)

    def remove(self, address: Address, removal: Removal, operation: Operation) -> Written:
        return self._replace(_Write.of(address, [], operation, secrets.token_hex(8), {}), removal)

    def restore(
        self, address: Address, drafts: Sequence[Draft], operation: Operation, creation: Named
    ) -> Restored:
        """Append those that the thread lacks, and say how many. `creation` is for creation.lua."""

        def write(drafts: Sequence[Draft], more: Named) -> Restored:
            seqs = [draft.seq or 0 for draft in drafts]
            args = {**_draft_args(address, drafts, recap=False), **creation, **more, "seqs": seqs}
            reply = self._redis.run(
                _RESTORE, _draft_keys(address, drafts), args, operation=operation
            )
            if "unsifted" in reply:
                raise _Unsifted(reply["unsifted"])
            added, _, deleted = reply["outcome"].partition(" ")
            return Restored(int(added), int(deleted or 0))

        return self._sifting(address.place, drafts, write)

    def _sifting(
        self,
        place: Place,
        drafts: Sequence[Draft],
        write: Callable[[Sequence[Draft], Named], Result],
    ) -> Result:
        """A write's script says whether its drafts need sifting, so most cost no request for it."""
        try:
            return write(drafts, {})
        except _Unsifted as asked:
            positions = asked.args[0]
        sifted = dict(
            zip(positions, self._sift(place, [drafts[n] for n in positions]), strict=True)
        )
        return write([sifted.get(n, draft) for n, draft in enumerate(drafts)], {"is_sifted": True})

    def _store(
        self,
        address: Address,
        drafts: Sequence[Draft],
        operation: Operation,
        nonce: str,
        guards: Named,
        after: str | None,
    ) -> list[Receipt]:
        # An id given twice takes its first place and its last content.
        unique = list({draft.id: draft for draft in drafts}.values())

        def store(drafts: Sequence[Draft], more: Named) -> Written:
            write = _Write.of(address, drafts, operation, nonce, {**guards, **more})
            if after is None:
                return self._append(write) or self._replace(write, None)
            return self._replace(write, Removal(after=after))

        written = self._sifting(address.place, unique, store)
        seqs = {draft.id: seq for draft, seq in zip(unique, written.seqs, strict=True)}
        return [
            Receipt(
                id=draft.id if draft.has_own_id else drafting.made_id(written.nonce, at),
                seq=abs(seqs[draft.id]),
                deleted=seqs[draft.id] < 0,
            )
            for at, draft in enumerate(drafts)
        ]

    def _append(self, write: _Write) -> Written | None:
        """None if a message would change one that is stored."""
        args = {**write.args, "wait_ms": limits.INDEX_WAIT_MS}
        reply = self._redis.run(_APPEND, write.keys, args, operation=write.operation)
        write.require_guards(reply)
        if "replaces" in reply:
            return None
        if "waits" not in reply:
            self._schedule.hint([Job("index", write.address.place)])
        return _written(reply, write.nonce)

    def _replace(self, write: _Write, removal: Removal | None) -> Written:
        address, place = write.address, write.address.place
        cited: list[int] = []

        def attempt() -> Written | None:
            nonlocal cited
            located = self._locate(address, removal, write.operation) if removal else {}
            if "outcome" in located:
                return _written(located, write.nonce)
            refs = located.get("removed", [])[::2]
            popped = self._reader.by_refs(place, refs) if removal and removal.last else []
            plan = self._plan_memories(address, cited, in_pieces=bool(removal and removal.is_fixed))
            reply = self._redis.run(
                _REPLACE,
                {**write.keys, "removed": [keys.message(place, ref) for ref in refs]},
                {**write.args, **plan.args, **_removal_args(removal, located, cited)},
                operation=write.operation,
                writes=plan.writes,
            )
            write.require_guards(reply)
            if "outcome" in reply:
                jobs = [place, place.whole_resource] if cited else [place]
                self._schedule.hint(Job("index", where) for where in jobs)
                return _written(reply, write.nonce, *popped)
            # Start afresh after a conflict: the messages to change may be others now.
            cited = cited + reply["cited"] if "cited" in reply else []
            return None

        return until_committed(attempt)

    def _locate(self, address: Address, removal: Removal, operation: Operation) -> Reply:
        reply = self._redis.run(_LOCATE, keys.of(address.place), removal.args, operation=operation)
        if "missing" in reply:
            named = [*removal.ids, removal.after or ""]
            missing = next(id for id in named if ref_of(id) == reply["missing"])
            raise Problem(Fault.NOT_FOUND, f"The thread has no message {jsontext.dump(missing)}.")
        count = reply.get("too_many", 0)
        limits.require_within("What `after` drops", count, limits.MESSAGES_PER_WRITE, "messages")
        return reply

    def _plan_memories(self, address: Address, seqs: list[int], *, in_pieces: bool) -> Plan:
        """`in_pieces` lets memories go ahead of their messages, if nothing can spare those."""
        if not seqs:
            return Plan({}, Writes())
        # The transaction first: a memory made after its reading then fails the plan.
        transaction = Transaction(self._redis, address.place)
        citing = self._redis.run(_CITING, keys.of(address.place), {"seqs": seqs})["items"]
        items = [it for it in dict.fromkeys(citing) if it != transaction.forgotten_item]
        is_partial = in_pieces and len(items) > _MEMORIES_AT_ONCE
        transaction.delete(items[:_MEMORIES_AT_ONCE] if is_partial else items)
        plan = transaction.plan()
        return Plan({**plan.args, "more_memories": int(is_partial)}, plan.writes)


def _draft_keys(address: Address, drafts: Sequence[Draft]) -> Named:
    place = address.place
    return {**keys.of(place), "messages": [keys.message(place, it.ref) for it in drafts]}


def _draft_args(address: Address, drafts: Sequence[Draft], *, recap: bool) -> Named:
    return {
        **creation_args(address, created_at=drafts[0].created_at if drafts else None),
        **default_numbers(),
        **drafting.script_args(drafts, address, recap=recap),
        **drafting.opening_args(drafts, address),
        "has_own_ids": any(draft.has_own_id for draft in drafts),
        "quoting": [one.ref for one in drafts if any(map(own_text.is_lookup, one.sent.parts))],
        "thread_id": address.thread,
    }


def _removal_args(removal: Removal | None, located: Reply, cited: list[int]) -> Named:
    removed = located.get("removed", [])
    args: dict[str, Value | Sequence[Value]] = {
        "planned_seqs": cited,
        "removed_refs": removed[::2],
        "removed_seqs": removed[1::2],
    }
    if removal:
        args["located"] = located["state"]
        if removal.ids:
            args["for_good"] = 1
        if removal.keeps_memories:
            args["keeps_memories"] = 1
        if removal.until_ms is not None:
            # Expiry is no activity of the thread's.
            args |= {"expires": 1, "active_at": 0}
        if not removal.is_fixed:
            args["located_head"] = located["head"]
    return args


def _written(reply: Reply, own_nonce: str, popped: Entry | None = None) -> Written:
    nonce, *seqs = reply["outcome"].split()
    repeated = nonce != own_nonce
    return Written(nonce, list(map(int, seqs)), repeated, None if repeated else popped)
