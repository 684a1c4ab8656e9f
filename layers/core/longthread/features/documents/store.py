"""What a caller can do with the store: get, put, patch and search its documents."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, TypeAlias

from pydantic import Field

from longthread.features.documents import name as names
from longthread.features.documents import search
from longthread.features.documents.document import Body, Stored, StoreDocument, Ttl, ttl_ms
from longthread.features.documents.name import Labels
from longthread.features.documents.paths import Indexing
from longthread.features.documents.reader import DocumentReader, require
from longthread.features.documents.search import FoundDocument, Position
from longthread.features.documents.writer import DocumentWriter
from longthread.features.redaction.redactor import Redacted, Redactor
from longthread.features.redaction.redactors import Redactors
from longthread.values import clock
from longthread.values.address import Address, Operation, Place
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Count, Id, Model, Page

# From a place, a namespace prefix and a query to the score of each near document, by ref.
Scoring: TypeAlias = Callable[[Place, Sequence[str], str], dict[str, float]]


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


class DocumentStore:
    """The store as callers use it: reading and writing, with redaction and search."""

    def __init__(
        self, reader: DocumentReader, writer: DocumentWriter, redactors: Redactors, score: Scoring
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._redactors = redactors
        self._score = score

    def get(self, place: Place, name: str, *, refresh: bool) -> StoreDocument:
        [stored] = self._reader.by_refs(place, [names.ref_of(name)], refresh=refresh)
        return StoreDocument.of(require(stored))

    def put(
        self, address: Address, write: DocumentWrite, value: JsonObject, operation: Operation
    ) -> WrittenDocument:
        return self._write(address, write, lambda old: write.stored(value, old, None), operation)

    def patch(
        self,
        address: Address,
        write: DocumentWrite,
        change: Callable[[JsonObject], JsonObject],
        operation: Operation,
    ) -> WrittenDocument:
        def rewrite(old: Stored | None) -> Stored:
            return write.stored(change(old.body.value if old else {}), old, old)

        return self._write(address, write, rewrite, operation)

    def search(
        self,
        place: Place,
        namespace: Sequence[str],
        query: str,
        wanted: JsonObject,
        start: Position,
        limit: int,
        *,
        refresh: bool,
    ) -> Page[FoundDocument]:
        scores = self._score(place, namespace, query.strip()) if query.strip() else {}
        page = search.find_documents(self._reader, place, namespace, wanted, scores, start, limit)
        return self._refreshed(place, page) if refresh else page

    def _refreshed(self, place: Place, page: Page[FoundDocument]) -> Page[FoundDocument]:
        """Only what the page shows lives longer, and not all that the search looked at."""
        refs = [names.ref_of(names.encode(found.namespace, found.key)) for found in page.items]
        renewed = zip(page.items, self._reader.by_refs(place, refs, refresh=True), strict=True)
        items = [
            found.model_copy(update={"expires_at": StoreDocument.of(stored).expires_at})
            for found, stored in renewed
            if stored
        ]
        return page.model_copy(update={"items": items})

    def _write(
        self,
        address: Address,
        write: DocumentWrite,
        rewrite: Callable[[Stored | None], Stored],
        operation: Operation,
    ) -> WrittenDocument:
        redactor = self._redactors.current(address)

        def masked(old: Stored | None) -> Stored:
            nonlocal redactor
            new, redactor = rewrite(old), Redactor(redactor.redact)
            return replace(new, body=redactor.fields(new.body, "value"))

        stored, revision = self._writer.update(
            address, write.name, masked, operation, write.if_revision
        )
        # A repeat may find it deleted since. A 404 would say that the write was never made.
        stored = stored or replace(write.stored({}, None, None), revision=revision)
        return WrittenDocument(**StoreDocument.fields_of(stored), redacted=redactor.counts)
