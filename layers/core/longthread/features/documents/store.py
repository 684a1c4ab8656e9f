"""A caller's write to the store: what it may say, and how it is masked and answered."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, TypeAlias

from pydantic import Field

from longthread.features.documents import name as names
from longthread.features.documents.document import Body, Stored, StoreDocument, Ttl, ttl_ms
from longthread.features.documents.name import Labels
from longthread.features.documents.paths import Indexing
from longthread.features.documents.writer import DocumentWriter
from longthread.features.redaction.redactor import Redacted, Redactor
from longthread.values import clock
from longthread.values.address import Address, Operation
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Count, Id, Model

# A whole value replaces a document. A function patches it, which keeps its expiry and indexing.
NewValue: TypeAlias = JsonObject | Callable[[JsonObject], JsonObject]


class DocumentName(Model):
    namespace: Annotated[Labels, Field(min_length=1)]
    key: Id

    @property
    def name(self) -> str:
        return names.encode(self.namespace, self.key)


class DocumentWrite(DocumentName):
    ttl_seconds: Ttl | None = Field(default=None, description="Counted from each write.")
    index: Indexing | None = Field(
        default=None, description="What to search by meaning: all of it (the default), or paths."
    )
    if_revision: Count | None = Field(default=None, description="0: only if there is none.")

    def stored(self, value: JsonObject, current: Stored | None, kept: Stored | None) -> Stored:
        """What the write does not say of expiry and indexing is as in `kept`."""
        now, index, ttl = clock.now(), self.index, ttl_ms(self.ttl_seconds)
        if kept and "ttl_seconds" not in self.model_fields_set:
            ttl = kept.ttl_ms
        if index is None:
            index = kept.body.index if kept else True
        times = {"created_at": current.body.created_at if current else now, "updated_at": now}
        body = Body(namespace=self.namespace, key=self.key, value=value, index=index, **times)
        return Stored(body, ttl_ms=ttl, expires_ms=ttl and clock.to_ms(now) + ttl)


class WrittenDocument(Redacted, StoreDocument):
    pass


def store_document(
    writer: DocumentWriter,
    redactor: Redactor,
    address: Address,
    write: DocumentWrite,
    value: NewValue,
    operation: Operation,
) -> WrittenDocument:
    def rewrite(old: Stored | None) -> Stored:
        nonlocal redactor
        if callable(value):
            new = write.stored(value(old.body.value if old else {}), old, kept=old)
        else:
            new = write.stored(value, old, kept=None)
        # Only the attempt that commits is counted.
        redactor = Redactor(redactor.redact)
        return replace(new, body=redactor.fields(new.body, "value"))

    stored, revision = writer.update(address, write.name, rewrite, operation, write.if_revision)
    # A repeat may find it deleted since. A 404 would say that the write was never made.
    stored = stored or replace(write.stored({}, None, None), revision=revision)
    return WrittenDocument(**StoreDocument.fields_of(stored), redacted=redactor.counts)
