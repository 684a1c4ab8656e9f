"""Reading and changing working memory: read, change here, compare and set."""

import json
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, cast

from longthread.features.agents.settings import Redact, WorkingMemorySettings
from longthread.features.agents.store import parse_settings
from longthread.features.redaction.redactor import Redacted, Redactor
from longthread.features.working_memory.change import removes_something
from longthread.features.working_memory.document import (
    SCOPES,
    Stored,
    document_keys,
    require_acceptable,
    schema_warnings,
    scope_warnings,
    shown_field,
)
from longthread.features.working_memory.origins import Write, after_write
from longthread.runtime import telemetry
from longthread.storage import keys
from longthread.storage.commit import require_revision, until_committed
from longthread.storage.creation import creation_args
from longthread.storage.full import Full
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, agent_digest
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject
from longthread.values.wire import Count, Model, Notice, Page, Scope, Time, omitted_when_empty

REVISIONS_KEPT = 50

_READ = Script(__file__, "read.lua")
_SWAP = Script(__file__, "swap.lua")
_SHOWN = Script(__file__, "shown.lua")
_SHOWN_SECONDS = 24 * 60 * 60

log = logging.getLogger(__name__)

Rewrite = Callable[[Json, WorkingMemorySettings], Json]
# A model's change, which is also given the value that the model saw last.
ModelRewrite = Callable[[Json, Json, WorkingMemorySettings], Json]
# Who writes: the application, the application in a thread that it names, or that thread's model.
Author = Literal["application", "thread", "model"]


class Document(Redacted):
    value: JsonObject | str | None
    revision: int
    warnings: list[Notice] = omitted_when_empty([])


class Revision(Model):
    revision: Count
    value: JsonObject | str
    created_at: Time

    @classmethod
    def load(cls, line: str) -> "Revision":
        revision, at, value = line.split(" ", 2)
        return cls(revision=int(revision), created_at=clock.parse(at), value=json.loads(value))

    def dump(self) -> str:
        return f"{self.revision} {clock.rfc3339(self.created_at)} {jsontext.dump(self.value)}"


@dataclass(frozen=True)
class Reading:
    """An agent's documents and settings, as one request found them."""

    settings: WorkingMemorySettings
    redact: tuple[Redact, ...]
    documents: dict[Scope, Stored]
    outcome: str | None
    # The revisions that the thread's model saw last, where that is known.
    shown: dict[Scope, int]


def written_keys(address: Address, scope: Scope) -> dict[str, str]:
    document = keys.working_memory(address.place, scope, agent_digest(address.agent))
    return {**keys.of(address.place), "document": document, "revisions": keys.log_of(document)}


def writer_of(address: Address) -> str:
    """How a document's origins name the thread."""
    return address.place.thread[:12]


class WorkingMemory:
    """Reads and changes agents' documents. Where `scope` is None, the agent's settings give it."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def get(self, address: Address, scope: Scope | None) -> Document:
        reading = self.read(address)
        return _document(reading, scope or reading.settings.scope)

    def history(
        self, address: Address, scope: Scope | None, limit: int, before: int | None = None
    ) -> Page[Revision]:
        """Newest first."""
        reading = self.read(address)
        scope = scope or reading.settings.scope
        if not reading.documents[scope].revision:
            # Also so for a thread that is hidden, whose log may still be there.
            return Page[Revision](items=[])
        key = keys.working_memory_log(address.place, scope, agent_digest(address.agent))
        kept = map(Revision.load, self._redis.read("LRANGE", key, 0, -1))
        older = [past for past in kept if before is None or past.revision < before]
        items = older[:limit]
        cursor = str(items[-1].revision) if len(older) > limit else None
        return Page[Revision](items=items, next_cursor=cursor)

    def update(
        self,
        address: Address,
        scope: Scope | None,
        rewrite: Rewrite,
        operation: Operation,
        if_revision: int | None = None,
        *,
        by: Author = "application",
        within: str | None = None,
    ) -> Document:
        """Store what `rewrite` makes of the current value. None clears it and its history.

        With `within`, a thread's generation, the write needs that thread to exist still.
        """
        reading = self.read(address, operation)

        def change(current: Stored) -> tuple[Json, Named]:
            require_revision(if_revision, current.revision, current.value)
            return rewrite(current.value, reading.settings), {"within": within} if within else {}

        return self._commit(
            address, scope or reading.settings.scope, reading, change, operation, by
        )

    def show(self, address: Address, scope: Scope | None) -> Document:
        """Get it for the thread's model, whose next change is then taken as made from this."""
        reading = self.read(address, by_model=True)
        scope = scope or reading.settings.scope
        if reading.shown.get(scope) != (revision := reading.documents[scope].revision):
            field = shown_field(address, scope)
            args: Named = {"field": field, "revision": revision, "seconds": _SHOWN_SECONDS}
            try:
                self._redis.run(_SHOWN, keys.of(address.place), args)
            except Full as problem:
                # A full store can still be read. The model's next change is only merged needlessly.
                log.warning("A reading was not noted: %s", problem.detail)
        return _document(reading, scope)

    def update_for_model(
        self, address: Address, scope: Scope | None, rewrite: ModelRewrite, operation: Operation
    ) -> Document:
        """As `update`, for a change that the thread's model made from what it saw last."""
        reading = self.read(address, operation, by_model=True)
        scope = scope or reading.settings.scope
        seen, stored = reading.shown.get(scope), reading.documents[scope]
        shown = stored.value
        if seen not in (None, stored.revision):
            # Of a revision that is no longer kept, the model is taken to know nothing.
            kept = self.history(address, scope, REVISIONS_KEPT).items
            shown = next((past.value for past in kept if past.revision == seen), None)

        def change(current: Stored) -> tuple[Json, Named]:
            base = current.value if seen is None else shown
            is_up_to_date = seen is not None and base == current.value
            noted: Named = {"shown": shown_field(address, scope), "seen": str(seen)}
            return rewrite(current.value, base, reading.settings), noted if is_up_to_date else {}

        return self._commit(address, scope, reading, change, operation, "model")

    def swap(self, address: Address, scope: Scope, old: Stored, new: Stored, within: str) -> bool:
        """Store a document unchecked. False if it is no longer `old`."""
        args: Named = {"within": within, "attempt": ""}
        return "current" not in self._swap(address, scope, old, new, args, Operation.unkeyed())

    def read(
        self, address: Address, operation: Operation | None = None, *, by_model: bool = False
    ) -> Reading:
        named = {**keys.of(address.place), **document_keys(address)}
        shown: Named = {"shown": [shown_field(address, scope) for scope in SCOPES]}
        args = {"agent": agent_digest(address.agent), **(shown if by_model else {})}
        reply = self._redis.run(_READ, named, args, operation=operation)
        settings = parse_settings(reply.get("settings"))
        return Reading(
            settings.working_memory,
            settings.redact,
            {scope: Stored.load(reply[scope]) for scope in SCOPES},
            reply.get("outcome"),
            {scope: int(n) for scope, n in zip(SCOPES, reply.get("shown", ()), strict=False) if n},
        )

    def _commit(
        self,
        address: Address,
        scope: Scope,
        reading: Reading,
        change: Callable[[Stored], tuple[Json, Named]],
        operation: Operation,
        by: Author,
    ) -> Document:
        """`change` gives the new value, and any further arguments of the script."""
        if reading.outcome:
            return self._as_answered(address, reading.outcome)
        current = reading.documents[scope]
        writer = writer_of(address) if scope == "resource" and by != "application" else ""
        guard: Named = {"leaves_thread": True} if writer and by == "model" else {}

        def attempt() -> Document | None:
            nonlocal current
            value, more = change(current)
            redactor, nonce = Redactor(reading.redact), secrets.token_hex(4)
            value = redactor.data(value)
            jsontext.require_document("The document", value)
            new, warnings = current, []
            if jsontext.canonical(value) != jsontext.canonical(current.value):
                new = _revised(current, value, writer, reading.settings.template)
                if value is not None:
                    warnings = require_acceptable(value, current.value, reading.settings)
            args = {"attempt": nonce, **guard, **more}
            reply = self._swap(address, scope, current, new, args, operation)
            if "gone" in reply:
                raise Problem(Fault.NOT_FOUND, "The thread has been deleted.")
            if "hidden" in reply:
                detail = "This conversation is not remembered, so it cannot change working memory."
                raise Problem(Fault.INVALID, detail)
            if "outcome" not in reply:
                telemetry.count("MergeConflicts")
                current = Stored.load(reply["current"])
                return None
            if not reply["outcome"].endswith(nonce):
                return self._as_answered(address, reply["outcome"])
            revision = int(reply["outcome"].split()[0])
            return Document(
                value=value, revision=revision, warnings=warnings, redacted=redactor.counts
            )

        return until_committed(attempt)

    def _swap(
        self,
        address: Address,
        scope: Scope,
        old: Stored,
        new: Stored,
        more: Named,
        operation: Operation,
    ) -> JsonObject:
        args: Named = {
            **creation_args(address),
            **more,
            "scope": scope,
            "agent_id": address.agent,
            "at": clock.rfc3339(clock.now()),
            "kept": REVISIONS_KEPT,
            "revision": old.revision,
            "old": old.text,
            "new": new.text,
            "removals": new.removals,
            "origins": jsontext.dump(new.origins) if new.origins else "",
        }
        return self._redis.run(_SWAP, written_keys(address, scope), args, operation=operation)

    def _as_answered(self, address: Address, outcome: str) -> Document:
        """A repeat's answer: the revision that it made while that is kept, else the current one."""
        revision, scope = int(outcome.split()[0]), cast(Scope, outcome.split()[1])
        for kept in self.history(address, scope, 1, before=revision + 1).items:
            if kept.revision == revision:
                return Document(value=kept.value, revision=revision)
        stored = self.read(address).documents[scope]
        return Document(value=stored.value, revision=stored.revision)


def _revised(current: Stored, value: Json, writer: str, template: str | None) -> Stored:
    origins = current.origins
    if writer or origins:
        write = Write(writer, current.revision)
        origins = after_write(origins, current.value or template, value, write)
    return current.changed(value, origins, removes=removes_something(current.value, value))


def _document(reading: Reading, scope: Scope) -> Document:
    stored, warnings = reading.documents[scope], scope_warnings(reading.documents, scope)
    warnings += schema_warnings(stored.value, reading.settings)
    return Document(value=stored.value, revision=stored.revision, warnings=warnings)
