"""What a clone takes of its source, and as what."""

from longthread.features.transfer.records import (
    MemoryRecord,
    ObservedTitle,
    RecordedOrigin,
    ThreadRecord,
)
from longthread.features.transfer.selection import Chosen
from longthread.values import limits
from longthread.values.address import Address, Place, digest
from longthread.values.wire import Model, Time


class ClonePlan(Model):
    """Fixed when a clone begins, and stored with it until it is whole."""

    # The source's digests and generation.
    resource: str
    thread: str
    generation: str
    chosen: Chosen
    is_whole: bool
    # The observer's work counts only as far as it had come.
    observed: int
    last_memory: int
    # Of a clone from the start up to some message: when the last that it takes was written.
    ends_at: Time | None = None
    # Nothing that was drawn from the source's memories will be seen beside the clone's.
    stands_alone: bool = False

    def source(self, target: Address) -> Place:
        return Place(target.place.vault, self.resource, self.thread)

    def leaves_resource(self, target: Address) -> bool:
        return self.resource != target.place.resource

    def thread_of(
        self, original: ThreadRecord, source: Address, target: Address, title: str | None
    ) -> ThreadRecord:
        # A title that the model drew from messages must go when they do, here too.
        drawn = None if title is not None or original.title else original.observed_title
        name = drawn.text if drawn else original.title or original.id
        title = f"Clone of {name}"[: limits.TITLE_CHARACTERS] if title is None else title
        return ThreadRecord(
            type="thread",
            id=target.thread,
            agent=original.agent,
            title=None if drawn else title,
            observed_title=drawn and ObservedTitle(text=title, seq=max(drawn.seq, self.chosen.low)),
            metadata=original.metadata,
            remember=original.remember and (not original.branch or original.branch.in_view),
            ttl_seconds=original.ttl_seconds,
            cloned_from=RecordedOrigin(resource=source.resource, thread=source.thread),
            # These may be drawn from any of the messages.
            current_task=original.current_task if self.is_whole else "",
            extractions=original.extractions if self.is_whole else [],
        )

    def takes(self, record: MemoryRecord) -> bool:
        """A memory without its sources may tell of any part of the thread that came before it."""
        is_placed = record.sources and not any(source.gone for source in record.sources)
        is_own = all(source.thread == record.thread for source in record.sources)
        is_early = self.ends_at and record.created_at and record.created_at <= self.ends_at
        return is_own and bool(is_placed or self.is_whole or is_early)

    def copy_of(self, record: MemoryRecord, target: Address, generation: str) -> MemoryRecord:
        def new_id(original: str) -> str:
            return "mem_" + digest(generation, original, length=16)

        stands_alone = self.stands_alone or self.leaves_resource(target)
        # What a reflection across the resource replaced stays replaced within that resource.
        stays = record.serves_own_thread and not stands_alone
        is_replaced = record.changes and record.changes[-1].status == "superseded" and not stays
        changes = {
            "id": new_id(record.id),
            "thread": target.thread,
            "sources": [
                source.model_copy(update={"thread": target.thread}) for source in record.sources
            ],
            "parents": list(map(new_id, record.parents)),
            "supersedes": list(map(new_id, record.supersedes)),
            # Active again, unless what replaced it comes too.
            "changes": record.changes[:-1] if is_replaced else record.changes,
            "serves_own_thread": stays,
            "profiled": record.profiled and not stands_alone,
            "consolidated": not stands_alone,
        }
        return record.model_copy(update=changes)
