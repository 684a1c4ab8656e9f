"""LangGraph's `BaseStore`, on the shared documents of one resource or many; and its saver."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    validate_op_namespace,
)

from longthread.adapters._checkpoints.saver import LongthreadSaver
from longthread.client import AsyncLongthread, Longthread
from longthread.client.errors import invalid
from longthread.client.replies import Document, FoundDocument
from longthread.client.routes import Address
from longthread.client.store import Store
from longthread.client.sync_async import Awaited, blocking
from longthread.client.vault import Resources

__all__ = ["LongthreadSaver", "LongthreadStore"]

_RESOURCE, _ANY = "{resource}", "*"


class LongthreadStore(BaseStore):
    """A namespace that opens like one of `resources` is kept in the resource that it names.

    With `resources=[("users", "{resource}")]`, erasing alice erases ("users", "alice", ...).
    Every other namespace is kept in `default`. `index` names the fields to search by meaning.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Longthread | AsyncLongthread,
        *,
        resources: Iterable[Sequence[str]] = (),
        default: str = "langgraph",
        index: bool | Sequence[str] = True,
        ttl: TTLConfig | None = None,
    ) -> None:
        if not isinstance(client, Longthread | AsyncLongthread):
            raise invalid(f"Give the store a Longthread client, not {type(client).__name__}.")
        self._patterns = [tuple(pattern) for pattern in resources]
        if any(pattern.count(_RESOURCE) != 1 for pattern in self._patterns):
            raise invalid('resources: give a list of patterns such as ("users", "{resource}").')
        self._connection, self._default, self._index = client._connection, default, index
        self.ttl_config = ttl

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads come first, and then the last write of each key."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        results = [None if isinstance(op, PutOp) else await self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            await self._write(put)
        return results

    batch = blocking(abatch)

    async def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, SearchOp):
            return [
                SearchItem(**_fields(found), score=found.score) for found in await self._search(op)
            ]
        if isinstance(op, ListNamespacesOp):
            return await self._namespaces(op)
        store = self._store(self._owner(op.namespace))
        found = op.namespace and await store.get(op.namespace, op.key, refresh_ttl=op.refresh_ttl)
        return Item(**_fields(found)) if found else None

    async def _write(self, op: PutOp) -> None:
        store = self._store(self._owner(op.namespace))
        if op.value is None:
            await store.delete(op.namespace, op.key)
            return
        index = self._index if op.index is None else op.index
        ttl_seconds = None if op.ttl is None else op.ttl * 60
        await store.put(op.namespace, op.key, op.value, index=index, ttl_seconds=ttl_seconds)

    async def _search(self, op: SearchOp) -> list[FoundDocument]:
        prefix = op.namespace_prefix
        which: dict[str, Any] = {"query": op.query or None, "filter": op.filter or None}
        if owner := self._sole_owner(prefix, has_wildcards=False):
            page: dict[str, Any] = {"offset": op.offset, "limit": op.limit}
            listing = self._store(owner).search(prefix, **which, **page, refresh_ttl=op.refresh_ttl)
            return [found async for found in listing]

        found = []
        for owner in await self._all_resources():
            # A resource may hold documents that were put there some other way.
            listing, own = self._store(owner).search(prefix, **which, refresh_ttl=False), 0
            async for document in listing:
                if self._owner(document.namespace) == owner:
                    found.append(document)
                    if (own := own + 1) >= op.offset + op.limit:
                        break
        found.sort(key=lambda hit: (hit.score is None, -(hit.score or 0), hit.namespace, hit.key))
        found = found[op.offset : op.offset + op.limit]
        for document in found:
            if op.refresh_ttl and document.expires_at:
                await self._read(GetOp(tuple(document.namespace), document.key))
        return found

    async def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = _common(
            [condition.path for condition in conditions if condition.match_type == "prefix"]
        )
        ending = _common(
            [condition.path[::-1] for condition in conditions if condition.match_type == "suffix"]
        )
        if prefix is None or ending is None:
            return []
        which: dict[str, Any] = {"prefix": prefix, "suffix": ending[::-1]}
        if owner := self._sole_owner(prefix, has_wildcards=True):
            page: dict[str, Any] = {"offset": op.offset, "limit": op.limit}
            listing = self._store(owner).namespaces(**which, **page, max_depth=op.max_depth)
            return [tuple(labels) async for labels in listing]
        found = {
            tuple(namespace[: op.max_depth])
            for owner in await self._all_resources()
            async for namespace in self._store(owner).namespaces(**which)
            if self._owner(namespace) == owner
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _store(self, resource: str) -> Store[Awaited]:
        return Store(self._connection, Awaited, Address(resource))

    async def _all_resources(self) -> list[str]:
        return [
            resource.id async for resource in Resources(self._connection, Awaited, Address()).list()
        ]

    def _owner(self, namespace: Sequence[str]) -> str:
        for pattern in self._patterns:
            if len(pattern) <= len(namespace) and _may_match(pattern, namespace, None):
                return namespace[pattern.index(_RESOURCE)]
        return self._default

    def _sole_owner(self, prefix: Sequence[str], *, has_wildcards: bool) -> str | None:
        """The resource that holds all that is under a prefix, if the prefix settles that."""
        wildcard = _ANY if has_wildcards else None
        for pattern in self._patterns:
            if _may_match(pattern, prefix, wildcard):
                is_open = len(prefix) < len(pattern) or wildcard in prefix[: len(pattern)]
                return None if is_open else prefix[pattern.index(_RESOURCE)]
        return self._default


def _may_match(pattern: Sequence[str], labels: Sequence[str], wildcard: str | None) -> bool:
    pairs = zip(pattern, labels, strict=False)
    return all(wanted in (_RESOURCE, _ANY, label) or label == wildcard for wanted, label in pairs)


def _common(paths: Sequence[Sequence[str]]) -> list[str] | None:
    """The one path that asks what all of these do. None if they disagree."""
    choices = [set(labels) - {_ANY} for labels in zip_longest(*paths, fillvalue=_ANY)]
    if any(len(labels) > 1 for labels in choices):
        return None
    return [min(labels, default=_ANY) for labels in choices]


def _fields(document: Document) -> dict[str, Any]:
    names = ("key", "value", "created_at", "updated_at")
    return {"namespace": tuple(document.namespace)} | {
        name: getattr(document, name) for name in names
    }
