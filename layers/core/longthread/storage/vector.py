"""Upstash Vector: one hybrid index of references. It holds no text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from upstash_vector import Index
from upstash_vector import Vector as SdkVector
from upstash_vector.errors import UpstashError
from upstash_vector.http import generate_headers
from upstash_vector.types import (
    InfoResult,
    QueryRequest,
    SparseVector,
    WeightingStrategy,
)

from longthread.storage import upstash
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject

Result = TypeVar("Result")

# At 3,072 dimensions this is about 7 MB of JSON.
_UPSERT_BATCH = 100
# Of vectors in one request. Upstash does not say whether a batch is summed, so we assume it is.
_MOST_READ = 1_000
_NO_NAMESPACE = re.compile(r"namespace .* does not exist", re.IGNORECASE)


@dataclass(frozen=True)
class Point:
    id: str
    dense: list[float]
    sparse: dict[int, float]
    metadata: JsonObject
    # Comes back with every match on it.
    data: str = ""


@dataclass(frozen=True)
class Search:
    """For the best points under a filter: by a dense vector, or by the weights of terms."""

    like: list[float] | dict[int, float]
    where: str
    top: int
    # Whether a term counts for more the fewer points have it.
    by_rarity: bool = True


# By point id, its score and its data. The best come first.
Answer: TypeAlias = dict[str, tuple[float, str]]


class _Index(Index):
    """The SDK's index, on our HTTP client. Its own would read all the certificates again."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._headers = url, generate_headers(token, allow_telemetry=False)
        self._client, self._retries, self._retry_interval = upstash.http_client("Vector"), 0, 0


class Vectors:
    """The index's points, by namespace, in requests that keep to Upstash's limits."""

    def __init__(self, url: str, token: str) -> None:
        self._sdk = _Index(url.rstrip("/"), token)

    def upsert(self, namespace: str, points: Sequence[Point]) -> None:
        vectors = [
            SdkVector(
                id=point.id,
                vector=point.dense,
                sparse_vector=_sparse(point.sparse),
                metadata=point.metadata,
                data=point.data or None,
            )
            for point in points
        ]
        for batch in batches(vectors, _UPSERT_BATCH):
            self._send(self._sdk.upsert, batch, namespace)

    def delete_prefix(self, namespace: str, prefix: str) -> None:
        self._send(self._sdk.delete, prefix=prefix, namespace=namespace)

    def query(self, namespace: str, searches: Sequence[Search]) -> list[Answer] | None:
        """In one request where they fit, and unfused: the store's fusion cannot weigh them.

        None if the namespace does not exist.
        """
        answers: list[Answer] = []
        fits = sum(search.top for search in searches) <= _MOST_READ
        for batch in batches(searches, len(searches) if fits else 1):
            queries = list(map(_request, batch))
            lists = self._send(self._sdk.query_many, queries=queries, namespace=namespace)
            if lists is None:
                return None
            for search, results in zip(batch, lists, strict=False):
                # The store maps a cosine onto 0 to 1.
                scale, shift = (1, 0) if isinstance(search.like, dict) else (2, 1)
                answers.append(
                    {hit.id: (hit.score * scale - shift, hit.data or "") for hit in results}
                )
        return answers

    def info(self) -> InfoResult | None:
        return self._send(self._sdk.info)

    def namespaces(self) -> list[str]:
        return self._send(self._sdk.list_namespaces) or []

    def delete_namespace(self, namespace: str) -> None:
        self._send(self._sdk.delete_namespace, namespace)

    def _send(
        self, method: Callable[..., Result], *args: object, **kwargs: object
    ) -> Result | None:
        """None if the namespace does not exist, which it does not until its first write."""
        try:
            return upstash.persist("Vector", lambda: method(*args, **kwargs), attempts=3)
        except UpstashError as error:
            if _NO_NAMESPACE.search(str(error)):
                return None
            raise upstash.refusal("Vector", str(error)) from None


def _request(search: Search) -> QueryRequest:
    request: QueryRequest = {"top_k": search.top, "filter": search.where, "include_data": True}
    if isinstance(search.like, list):
        return {**request, "vector": search.like}
    request["sparse_vector"] = _sparse(search.like)
    return {**request, "weighting_strategy": WeightingStrategy.IDF} if search.by_rarity else request


def _sparse(weights: dict[int, float]) -> SparseVector:
    return SparseVector(list(weights), list(weights.values()))
