"""Changing documents: read, change here, compare and set."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace

from longthread.features.documents import name as names
from longthread.features.documents.document import Stored
from longthread.features.documents.reader import (
    DocumentReader,
    document_keys,
    documents_in,
    require,
)
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys
from longthread.storage.commit import require_revision, until_committed
from longthread.storage.creation import creation_args, place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, Place

_SWAP = Script(__file__, "swap.lua")
_RESTORE = Script(__file__, "restore.lua")
_EXPIRE = Script(__file__, "expire.lua")
_EXPIRE_BATCH = 50


class DocumentWriter:
    """Stores, deletes and expires documents, and has their index entries follow."""

    def __init__(self, redis: Redis, reader: DocumentReader, schedule: Schedule) -> None:
        self._redis = redis
        self._reader = reader
        self._schedule = schedule

    def update(
        self,
        address: Address,
        name: str,
        rewrite: Callable[[Stored | None], Stored | None],
        operation: Operation,
        if_revision: int | None = None,
    ) -> tuple[Stored | None, int]:
        """Store what `rewrite` makes of the document; None deletes.

        Answers it and the revision made. A repeat answers the document as it is by then.
        """
        place, ref = address.place.whole_resource, names.ref_of(name)
        reply = self._reader.before_write(place, ref, operation)

        def attempt() -> tuple[Stored | None, int] | None:
            nonlocal reply
            if "outcome" in reply:
                return next(self._reader.by_refs(place, [ref])), int(reply["outcome"].split()[0])
            [current] = documents_in(reply)
            revision, value = (current.revision, current.body.value) if current else (0, None)
            require_revision(if_revision, revision, value)
            new, nonce = rewrite(current), secrets.token_hex(4)
            if new:
                jsontext.require_document("The document", new.body.value)
            args: Named = {
                **_creation(address),
                **(_saving([new]) if new else {"refs": [ref], "names": [name]}),
                "version": current.version if current else "",
                "attempt": nonce,
            }
            reply = self._redis.run(_SWAP, document_keys(place, [ref]), args, operation=operation)
            if reply.get("outcome", "").endswith(nonce):
                self._schedule.hint([Job("index", place)])
                revision = int(reply["outcome"].split()[0])
                return new and replace(new, revision=revision), revision
            return None

        return until_committed(attempt)

    def delete(self, address: Address, name: str, operation: Operation) -> None:
        def nothing(current: Stored | None) -> None:
            require(current)

        self.update(address, name, nothing, operation)

    def restore(self, address: Address, documents: Sequence[Stored], operation: Operation) -> int:
        """Store those that are not there, and say how many that was."""
        args, revisions = _saving(documents), [stored.revision for stored in documents]
        named = document_keys(address.place.whole_resource, args["refs"])
        every: Named = {**args, **_creation(address), "revisions": revisions}
        return int(self._redis.run(_RESTORE, named, every, operation=operation)["outcome"])

    def expire(self, place: Place) -> None:
        operands = ("-inf", clock.now_ms(), "LIMIT", 0, _EXPIRE_BATCH)
        due = self._redis.read("ZRANGEBYSCORE", keys.of(place)["expiring"], *operands)
        lines = self._redis.get_many([keys.document(place, ref) for ref in due])
        found = [Stored.load(line).body.name for line in lines if line]
        refs = [names.ref_of(name) for name in found]
        args: Named = {**place_args(place), "refs": refs, "names": found}
        self._redis.run(_EXPIRE, document_keys(place, refs), args)


def _creation(address: Address) -> Named:
    return {**creation_args(address), "thread": ""}


def _saving(documents: Sequence[Stored]) -> dict[str, list[str]]:
    found = [stored.body.name for stored in documents]
    return {
        "names": found,
        "refs": [names.ref_of(name) for name in found],
        "bodies": [stored.body.dump() for stored in documents],
        "ttls": [str(stored.ttl_ms) for stored in documents],
        "expiries": [str(stored.expires_ms) for stored in documents],
    }
