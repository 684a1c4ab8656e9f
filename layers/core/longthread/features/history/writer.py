"""Appending, replacing, restoring and removing messages."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from longthread.features.agents.store import parse_settings, redaction_mark
from longthread.features.history import draft as drafting
from longthread.features.history.draft import Draft, Envelope
from longthread.features.history.removal import Removal, replace
from longthread.features.history.write import RedactionChanged, Sift, Write, Written
from longthread.features.redaction.redactors import Redactors
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, limits
from longthread.values.address import Address, Operation, Place
from longthread.values.wire import Model

_APPEND = Script(__file__, "append.lua")
_RESTORE = Script(__file__, "restore.lua")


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
class HistoryWriter:
    """Every change to a thread's messages, but for what a forgetting rewrites."""

    redis: Redis
    schedule: Schedule
    redactors: Redactors
    sift: Sift
    # Takes what has just gone out of the stored results of our tools.
    unquote: Callable[[Place], None]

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
            redactor, nonce = self.redactors.last_seen(address), operation.nonce(clock.now_ms())
            masked = [
                redactor.fields(envelope, "message", "metadata", "attachments")
                for envelope in envelopes
            ]
            drafts = drafting.draft_all(masked, nonce, remember=remember, surface=surface)
            # An id given twice takes its first place and its last content.
            unique = list({draft.id: draft for draft in drafts}.values())
            args: Named = {
                "nonce": nonce,
                "redaction": redaction_mark(redactor.redact),
                **({} if if_seq is None else {"if_seq": if_seq}),
            }
            write = Write(self.redis, self.sift, address, unique, operation, args)
            removal = None if after is None else Removal(after=after)
            try:
                written = (not removal and self._append(write)) or self._replace(write, removal)
            except RedactionChanged as change:
                self.redactors.saw(address, parse_settings(*change.args))
                return None
            return _receipts(drafts, written), redactor.counts

        return until_committed(attempt)

    def remove(self, address: Address, removal: Removal, operation: Operation) -> Written:
        args = {"nonce": secrets.token_hex(8)}
        return self._replace(Write(self.redis, self.sift, address, [], operation, args), removal)

    def restore(
        self, address: Address, drafts: Sequence[Draft], operation: Operation, creation: Named
    ) -> Restored:
        """Append those that the thread lacks, and say how many. `creation` is for creation.lua."""
        write = Write(self.redis, self.sift, address, drafts, operation, creation, recap=False)
        reply = write.run(_RESTORE, {"seqs": [draft.seq or 0 for draft in drafts]})
        added, _, deleted = reply["outcome"].partition(" ")
        return Restored(int(added), int(deleted or 0))

    def _append(self, write: Write) -> Written | None:
        """None if a message would change one that is stored."""
        reply = write.run(_APPEND, {"wait_ms": limits.INDEX_WAIT_MS})
        if "replaces" in reply:
            return None
        if "waits" not in reply:
            self.schedule.hint([Job("index", write.address.place)])
        return write.written(reply)

    def _replace(self, write: Write, removal: Removal | None) -> Written:
        written = replace(self.redis, self.schedule, write, removal)
        if written.is_quoted:
            self.unquote(write.address.place)
        return written


def _receipts(drafts: Sequence[Draft], written: Written) -> list[Receipt]:
    seqs = dict(zip(dict.fromkeys(draft.id for draft in drafts), written.seqs, strict=True))
    return [
        Receipt(
            id=draft.id if draft.has_own_id else drafting.made_id(written.nonce, at),
            seq=abs(seqs[draft.id]),
            deleted=seqs[draft.id] < 0,
        )
        for at, draft in enumerate(drafts)
    ]
