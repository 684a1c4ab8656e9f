"""`memory.store`: documents that a resource's agents share by name."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, Unpack

from pydantic import BaseModel

from longthread.client.encoding import listed
from longthread.client.errors import NotFound
from longthread.client.replies import Document, FoundDocument, JsonObject, Page
from longthread.client.routes import Listing, Routes, nulled
from longthread.client.sync_async import Mode, call
from longthread.client.working_memory import Change, Condition, merge_patch

# Its labels, or its only one.
Namespace: TypeAlias = str | Sequence[str]


class Keeping(TypedDict, total=False):
    ttl_seconds: float | None
    index: bool | Sequence[str] | None


class PutOptions(Keeping, Condition):
    pass


class PatchOptions(Keeping, Change):
    pass


class Store(Routes[Mode]):
    """`memory.store`: JSON documents by namespace and key, which agents share."""

    @call
    async def get(
        self, namespace: Namespace, key: str, *, refresh_ttl: bool | None = None
    ) -> Document | None:
        """The document, or None."""
        fields = self._named(namespace, key) | {"refresh_ttl": refresh_ttl}
        try:
            return await self._send(Document, "GET", "store", **fields)
        except NotFound:
            return None

    @call
    async def put(
        self,
        namespace: Namespace,
        key: str,
        value: Mapping[str, Any] | BaseModel,
        **options: Unpack[PutOptions],
    ) -> Document:
        """Create or replace a document."""
        fields = self._named(namespace, key) | self._as_agent | {"value": value, **options}
        return await self._send(Document, "PUT", "store", **fields)

    @call
    async def patch(
        self,
        namespace: Namespace,
        key: str,
        patch: Mapping[str, Any] | BaseModel | None = None,
        **options: Unpack[PatchOptions],
    ) -> Document:
        """Change part of a document, or create it, without losing a parallel change.

        It keeps its expiry, unless `ttl_seconds` is given: None then means for ever.
        """
        fields = self._named(namespace, key) | self._as_agent | nulled(options, "ttl_seconds")
        return await self._send(Document, "PATCH", "store", **fields, patch=merge_patch(patch))

    @call
    async def delete(self, namespace: Namespace, key: str) -> bool:
        """Delete a document, and say whether there was one."""
        try:
            await self._json("DELETE", "store", **self._named(namespace, key))
        except NotFound:
            return False
        return True

    def search(
        self,
        namespace: Namespace | None = None,
        *,
        query: str | None = None,
        filter: Mapping[str, Any] | None = None,
        offset: int | None = None,
        limit: int | None = None,
        refresh_ttl: bool | None = None,
    ) -> Listing[Mode, FoundDocument]:
        """The documents under a namespace: best first with a query, else in order of name."""
        which = {"namespace": listed(namespace) or None, "query": query, "filter": filter}
        fields = self._resource | which | {"offset": offset, "limit": limit}
        page = Page[FoundDocument]
        return self._list(page, "POST", "store/search", **fields, refresh_ttl=refresh_ttl)

    def namespaces(
        self,
        *,
        prefix: Namespace | None = None,
        suffix: Namespace | None = None,
        max_depth: int | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> Listing[Mode, list[str]]:
        """The namespaces in use, sorted. In a prefix or suffix, `*` is any one label."""
        which = {"prefix": listed(prefix) or None, "suffix": listed(suffix) or None}
        fields = self._resource | which | {"max_depth": max_depth, "offset": offset, "limit": limit}
        return self._list(Page[list[str]], "POST", "store/namespaces", **fields)

    def _named(self, namespace: Namespace, key: str) -> JsonObject:
        return self._resource | {"namespace": listed(namespace), "key": key}
