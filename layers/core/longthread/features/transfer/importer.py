"""Storing a page of records. All are checked before any is stored, and what exists is left."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from longthread.features.agents import privacy
from longthread.features.agents.store import Agents
from longthread.features.checkpoints.store import Checkpoints
from longthread.features.documents.writer import DocumentWriter
from longthread.features.history.draft import Draft
from longthread.features.history.writer import HistoryWriter
from longthread.features.redaction.redactor import Redacted
from longthread.features.redaction.redactors import Redactors
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.features.transfer.checked import Checked
from longthread.features.transfer.deleted import deleted_before
from longthread.features.transfer.lifetimes import has_run_out
from longthread.features.transfer.masking import masked
from longthread.features.transfer.memories import Destination, restore_memories
from longthread.features.transfer.private_agents import NewlyPrivate
from longthread.features.transfer.records import AnyRecord, MemoryRecord
from longthread.features.transfer.reused_ids import memories_told_apart
from longthread.features.transfer.threads import restore_resource, restore_thread
from longthread.features.transfer.working_memory import restore_working_memory
from longthread.storage.redis import Redis
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation
from longthread.values.batching import batches
from longthread.values.errors import Caveat
from longthread.values.wire import Notice, omitted_when_empty

# Small enough that no script holds its keys for long.
MESSAGES_AT_ONCE = 250
_DOCUMENTS_AT_ONCE = 50
_IDS_NAMED = 5
_HOW_TO_RESTORE = f"{Caveat.DELETED_BEFORE.value} To bring it back, import with `restore`."
_HOW_TO_RENEW = f"{Caveat.RAN_OUT.value} To keep it, import with `restore` once it has gone."
# What to warn of, by a memory's id.
_Caveats = dict[str, Caveat]


class Imported(Redacted):
    added: dict[str, int] = Field(description="How many records were stored, by type.")
    existing: dict[str, int] = Field(description="How many were there already, and were left.")
    deleted: dict[str, int] = Field(
        default={},
        exclude_if=lambda counts: not counts,
        description="How many had been deleted from the resource, and were left out.",
    )
    warnings: list[Notice] = omitted_when_empty([])


@dataclass(frozen=True)
class Importer:
    """Stores a page of records, or says what storing it would do."""

    redis: Redis
    writer: HistoryWriter
    documents: DocumentWriter
    schedule: Schedule
    agents: Agents
    redactors: Redactors

    def store(
        self,
        address: Address,
        records: Sequence[AnyRecord],
        operation: Operation,
        *,
        observe: bool,
        revives: bool = True,
        dry_run: bool = False,
        newly_private: NewlyPrivate | None = None,
    ) -> Imported:
        """Unless it `revives`, what was deleted from the resource is not stored again.

        The `newly_private` agents become so only once the page has passed its checks.
        """
        redis, page, gone = self.redis, Checked(), Checked()
        private = [one.agent for one in newly_private.agents] if newly_private else []
        if address.agent in private or self.agents.at(address).private:
            records = [_owned(record, address.agent) for record in records]
        records, redacted = masked(redis, self.redactors, address, records)
        records = memories_told_apart(redis, address.place, records)
        left_out = set() if revives else deleted_before(redis, address.place, records)
        for at, record in enumerate(records):
            (gone if at in left_out else page).take(record, f"records[{at}]", observe=observe)
        agents = (getattr(record, "agent", None) for record in records)
        privacy.require_visible(redis, address.place, page.named_threads, filter(None, agents))
        page.settle_ids(redis, address.place)
        gone.settle_ids(redis, address.place)
        # A deleted thread may have been made again, with the same ids.
        deleted, _ = gone.lacking(redis, address)

        caveats: _Caveats = {}
        if dry_run:
            added, deleted_messages = page.lacking(redis, address)
            deleted_messages = 0 if revives else deleted_messages
            added["message"] -= deleted_messages
        else:
            if newly_private:
                newly_private.save(self.agents)
            added, deleted_messages = self._write(address, page, operation, caveats, revives)
        deleted["message"] += deleted_messages
        existing = Counter[str](record.type for record in records) - added - deleted
        existing -= Counter(memory=[*caveats.values()].count(Caveat.MEMORY_EXPIRED))
        warnings = [_notice(caveat, caveats) for caveat in dict.fromkeys(caveats.values())]
        warnings += [Notice.of(Caveat.DELETED_BEFORE, _HOW_TO_RESTORE)] if +deleted else []
        if any(map(has_run_out, page.threads)) or any(map(has_run_out, page.memories)):
            warnings.append(Notice.of(Caveat.RAN_OUT, _HOW_TO_RENEW))
        return Imported(
            added=+added, deleted=+deleted, existing=existing, redacted=redacted, warnings=warnings
        )

    def _write(
        self,
        address: Address,
        page: Checked,
        operation: Operation,
        caveats: _Caveats,
        revives: bool,
    ) -> tuple[Counter[str], int]:
        """Answers what was added, and how many messages were deleted ones."""
        redis, steps, deleted = self.redis, operation.steps(), 0
        created_at = page.resource and page.resource.created_at
        dated = {"resource_created_at": clock.to_ms(created_at)} if created_at else {}
        is_new = restore_resource(redis, address, dated, next(steps))
        added = Counter({"resource": int(is_new and page.resource is not None)})
        added["thread"] = sum(
            restore_thread(redis, address, thread, next(steps)) for thread in page.threads
        )
        for thread, drafts in page.drafts.items():
            for batch in batches(drafts, MESSAGES_AT_ONCE):
                here = address.at(thread, batch[0].agent)
                creation = {"active_at": _newest_ms(batch), "revives": revives}
                restored = self.writer.restore(here, batch, next(steps), creation)
                added["message"] += restored.added
                deleted += restored.deleted_before
        for document in page.working_memories:
            added[document.type] += restore_working_memory(
                redis, address, document, next(steps), {}
            )
        for thread, entries in page.checkpoints.items():
            here = address.at(thread)
            added["checkpoint"] += Checkpoints(redis).restore(here, entries, next(steps))
        plan = partial(_add_memory, caveats)
        added["memory"] = restore_memories(redis, address.place, page.memories, plan, steps, {})
        for documents in batches([*page.documents.values()], _DOCUMENTS_AT_ONCE):
            added["document"] += self.documents.restore(address, documents, next(steps))

        places = [address.place.in_thread(thread) for thread in page.drafts]
        places += [address.place.whole_resource] if page.memories or page.documents else []
        self.schedule.hint(Job("index", place) for place in places)
        return added, deleted


def _newest_ms(drafts: Sequence[Draft]) -> int:
    """A date in the future is no activity."""
    now = clock.now()
    past = (at for draft in drafts if (at := draft.created_at or now) <= now)
    return max(map(clock.to_ms, past), default=0)


def _add_memory(caveats: _Caveats, destination: Destination, record: MemoryRecord) -> None:
    if destination.has_lineage_of(record):
        # Its batch may have been planned before, with another outcome.
        caveats.pop(record.id, None)
    elif destination.sources.expiring.isdisjoint(source.thread for source in record.sources):
        caveats[record.id] = Caveat.LINEAGE_INCOMPLETE
    else:
        caveats[record.id] = Caveat.MEMORY_EXPIRED
        return
    destination.add(record)


def _owned(record: AnyRecord, agent: str) -> AnyRecord:
    """What a private agent imports is its own, unless the record names another."""
    fields = type(record).model_fields
    is_named = "agent" in record.model_fields_set and getattr(record, "agent", None)
    return (
        record if is_named or "agent" not in fields else record.model_copy(update={"agent": agent})
    )


def _notice(caveat: Caveat, caveats: _Caveats) -> Notice:
    ids = sorted(id for id, own in caveats.items() if own is caveat)
    named = ", ".join(map(jsontext.dump, ids[:_IDS_NAMED]))
    return Notice.of(caveat, f"{caveat.value} This is so of {len(ids)}, such as {named}.")
