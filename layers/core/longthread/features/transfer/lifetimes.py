"""Imported threads and memories whose time has run out since they were exported."""

from longthread.features.transfer.records import AnyRecord, MemoryRecord, ThreadRecord
from longthread.values import clock


def has_run_out(record: AnyRecord) -> bool:
    ends_at = None
    if isinstance(record, ThreadRecord) and record.ttl_seconds:
        ends_at = record.expires_at
    elif isinstance(record, MemoryRecord) and record.fade_seconds:
        ends_at = record.fades_at
    return ends_at is not None and ends_at <= clock.now()


def renewed(record: AnyRecord) -> AnyRecord:
    """If it has run out, then with its whole lifetime ahead of it again."""
    end = "expires_at" if isinstance(record, ThreadRecord) else "fades_at"
    return record.model_copy(update={end: None}) if has_run_out(record) else record
