"""A stand-in for a hybrid Upstash Vector index: its REST API and its limits."""

import json
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from longthread.local.vector_filter import owner_in, parse_filter
from longthread.local.vector_space import Floats
from longthread.local.vector_table import VectorTable
from longthread.local.web import BODY_BYTES, Request, Response
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject

_MOST = {"vectors in a write": 1_000, "sparse entries": 1_000, "topK": 1_000, "namespaces": 100}
_MOST |= {"dimensions": 3_072, "bytes of metadata": 48 * 1024, "bytes in a request": BODY_BYTES}


class VectorService:
    """Unlike Upstash, each namespace takes its dimension from its first vector."""

    def __init__(self, path: Path, token: str) -> None:
        # To be as strict as Upstash: how late a write becomes visible, and how many of the
        # namespace's nearest a filter looks at. With no budget, only the owner's are searched.
        self.delay_seconds = 0.0
        self.filter_budget: int | None = None
        self._token = token
        self._lock = threading.Lock()
        self._table = VectorTable(path)

    def __call__(self, request: Request) -> Response:
        if not request.carries(self._token):
            return _error(401, "Unauthorized: invalid auth token")
        verb, _, namespace = request.target.removeprefix("/").partition("/")
        verbs: dict[str, Callable[[str, Json], Json]] = {
            "upsert": self._upsert,
            "query": self._query,
            "delete": self._delete,
            "list-namespaces": lambda *_: ["", *self._table.counts],
            "delete-namespace": self._delete_namespace,
            "info": self._info,
        }
        if verb not in verbs:
            return _error(404, f"The stand-in does not serve /{verb}")
        try:
            _require("bytes in a request", request.size)
            payload = request.json() if request.body else None
            with self._lock:
                needs_namespace = verb not in ("upsert", "list-namespaces", "info")
                if needs_namespace and namespace not in self._table.counts:
                    return _error(404, f"Namespace {namespace} for the index does not exist")
                result = verbs[verb](namespace, payload)
        except (ValueError, KeyError, TypeError) as error:
            return _error(422, f"Invalid request: {error}")
        except sqlite3.OperationalError as error:
            return _error(503, f"The index cannot be written: {error}")
        return Response.of(200, {"result": result})

    def compact(self) -> None:
        try:
            with self._lock:
                self._table.empty_journal()
        except sqlite3.OperationalError as error:
            raise Problem(
                Fault.STORE_UNAVAILABLE, f"The index cannot be written: {error}."
            ) from None

    def close(self) -> None:
        with self._lock:
            self._table.close()

    def _upsert(self, namespace: str, payload: Json) -> str:
        vectors = payload if isinstance(payload, list) else [payload]
        _require("vectors in a write", len(vectors))
        _require("namespaces", len({*self._table.counts, namespace}))
        dimension = self._table.dimension(namespace) or len(vectors[0]["vector"])
        _require("dimensions", dimension)
        for fields in vectors:
            _require("bytes of metadata", len(json.dumps(fields.get("metadata"))))
            _sparse(fields)
        checked = [({**fields, "vector": None}, _dense(fields, dimension)) for fields in vectors]
        self._table.put(namespace, checked, self.delay_seconds)
        return "Success"

    def _query(self, namespace: str, payload: Json) -> Json:
        queries = payload if isinstance(payload, list) else [payload]
        _require("topK", sum(query.get("topK", 10) for query in queries))
        answers = [self._answer(namespace, query) for query in queries]
        return answers[0] if len(answers) == 1 else answers

    def _answer(self, namespace: str, query: JsonObject) -> list[JsonObject]:
        table, where = self._table, query.get("filter") or ""
        top, test = query.get("topK", 10), parse_filter(where)
        if query.get("vector") and query.get("sparseVector"):
            raise ValueError("the stand-in does not fuse; send two queries")
        space = table.space(namespace, None if self.filter_budget else owner_in(where))
        if query.get("sparseVector"):
            among = table.counts[namespace] if query.get("weightingStrategy") == "IDF" else None
            found = space.by_terms(_sparse(query), test, top, idf_among=among)
        else:
            dense = _dense(query, table.dimension(namespace) or len(query["vector"]))
            found = space.by_meaning(dense, test, top, self.filter_budget)
        return [
            {"id": row.id, "score": round(score, 6)}
            | ({"metadata": row.metadata} if query.get("includeMetadata") else {})
            | ({"data": row.data} if query.get("includeData") and row.data else {})
            for row, score in found
        ]

    def _delete(self, namespace: str, payload: JsonObject) -> JsonObject:
        prefix = payload.get("prefix")
        ids = self._table.ids(namespace, prefix) if prefix else payload["ids"]
        return {"deleted": self._table.delete(namespace, ids)}

    def _delete_namespace(self, namespace: str, _: Json) -> str:
        self._table.drop(namespace)
        return "Success"

    def _info(self, *_: Json) -> JsonObject:
        """The dimension is 0, since the index as a whole has none."""
        dense, counts = {"dimension": 0, "similarityFunction": "COSINE"}, self._table.counts
        return dense | {
            "vectorCount": counts.total(),
            "pendingVectorCount": len(self._table.pending),
            "indexSize": 0,
            "indexType": "HYBRID",
            "denseIndex": dense | {"embeddingModel": ""},
            "sparseIndex": {"embeddingModel": ""},
            "namespaces": {
                name: {"vectorCount": count, "pendingVectorCount": 0}
                for name, count in counts.items()
            },
        }


def _dense(fields: JsonObject, dimension: int) -> Floats:
    if (length := len(fields.get("vector") or ())) != dimension:
        raise ValueError(f"vector dimension {length}, expected {dimension}")
    return np.array(fields["vector"], np.float32)


def _sparse(fields: JsonObject) -> dict[int, float]:
    if not (sparse := fields.get("sparseVector")) or not sparse["indices"]:
        raise ValueError("a hybrid index needs a sparse vector too")
    _require("sparse entries", len(sparse["indices"]))
    if not all(isinstance(index, int) and 0 <= index < 2**31 for index in sparse["indices"]):
        raise ValueError("a sparse index is not an int32")
    return dict(zip(sparse["indices"], map(float, sparse["values"]), strict=True))


def _require(what: str, count: int) -> None:
    if count > _MOST[what]:
        raise ValueError(f"{count} {what}; the limit is {_MOST[what]}")


def _error(status: int, reason: str) -> Response:
    return Response.of(status, {"error": reason, "status": status})
