"""/v1/store."""

from functools import partial
from typing import Annotated

from pydantic import Field

from longthread.api.messages import Deleted
from longthread.api.routing import ByAgent, Call, OfResource, Routes
from longthread.features.documents import search
from longthread.features.documents.conditions import Conditions
from longthread.features.documents.document import StoreDocument
from longthread.features.documents.name import Labels
from longthread.features.documents.search import FoundDocument, Position
from longthread.features.documents.store import (
    DocumentName,
    DocumentWrite,
    NewValue,
    WrittenDocument,
    store_document,
)
from longthread.features.working_memory.change import Change, apply
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Count, Limit, Model, Page

route = Routes()


class NamedRequest(DocumentName, OfResource):
    pass


class Refreshing(Model):
    refresh_ttl: bool = Field(
        default=False, description="Start the life of what is read anew. Needs write access."
    )


class GetDocumentRequest(Refreshing, NamedRequest):
    pass


class PutDocumentRequest(DocumentWrite, ByAgent):
    value: JsonObject


class PatchDocumentRequest(Change, DocumentWrite, ByAgent):
    pass


class Browsing(OfResource):
    limit: Limit = 50
    offset: Annotated[Count, Field(lt=10**15)] = 0
    cursor: str | None = Field(
        default=None, pattern=search.CURSOR, description="It stands for the offset too."
    )

    @property
    def start(self) -> Position:
        return Position.of(self.cursor, self.offset)


class SearchDocumentsRequest(Refreshing, Browsing):
    namespace: Labels = Field(default=[], description="A prefix.")
    query: str | None = None
    filter: Conditions | None = None


class NamespacesRequest(Browsing):
    prefix: Labels = Field(default=[], description="Here and in `suffix`, * is any one label.")
    suffix: Labels = Field(default=[])
    max_depth: Limit | None = None


@route("GET", "/v1/store", "read")
def get_document(call: Call, request: GetDocumentRequest) -> StoreDocument:
    """One document."""
    reader, refresh = call.services.document_reader, _refreshes(call, request)
    return StoreDocument.of(reader.get(call.place(request), request.name, refresh=refresh))


@route("PUT", "/v1/store", "write")
def put_document(call: Call, request: PutDocumentRequest) -> WrittenDocument:
    """Create or replace a document, with its expiry and indexing."""
    return _store(call, request, request.value)


@route("PATCH", "/v1/store", "write")
def patch_document(call: Call, request: PatchDocumentRequest) -> WrittenDocument:
    """Change part of a document, or create it, without losing a parallel change."""
    return _store(call, request, partial(apply, request))


@route("DELETE", "/v1/store", "write")
def delete_document(call: Call, request: NamedRequest) -> Deleted:
    """Delete a document."""
    call.services.document_writer.delete(
        call.address_in(request, None), request.name, call.operation
    )
    return Deleted(deleted=1)


@route("POST", "/v1/store/search", "read")
def search_documents(call: Call, request: SearchDocumentsRequest) -> Page[FoundDocument]:
    """The documents under a namespace: the nearest to `query` first, then the rest by name."""
    place, reader = call.place(request), call.services.document_reader
    refresh, query = _refreshes(call, request), (request.query or "").strip()
    scores = call.services.index.nearest_documents(place, request.namespace, query) if query else {}
    page = search.find_documents(
        reader, place, request.namespace, request.filter or {}, scores, request.start, request.limit
    )
    return search.refreshed(reader, place, page) if refresh else page


@route("POST", "/v1/store/namespaces", "read")
def list_namespaces(call: Call, request: NamespacesRequest) -> Page[list[str]]:
    """The namespaces that hold a document, in order."""
    return search.find_namespaces(
        call.services.document_reader,
        call.place(request),
        request.prefix,
        request.suffix,
        request.max_depth,
        request.start,
        request.limit,
    )


def _store(
    call: Call, write: PutDocumentRequest | PatchDocumentRequest, value: NewValue
) -> WrittenDocument:
    address, writer = call.address_in(write, None, write.agent), call.services.document_writer
    redactor = call.services.redactors.current(address)
    return store_document(writer, redactor, address, write, value, call.operation)


def _refreshes(call: Call, request: Refreshing) -> bool:
    if request.refresh_ttl:
        call.caller.require("write")
    return request.refresh_ttl
