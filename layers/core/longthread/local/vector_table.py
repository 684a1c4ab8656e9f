"""The stand-in's vectors on disk, and in memory those of the owners who searched last."""

import json
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from longthread.local.vector_filter import OWNER_FIELDS
from longthread.local.vector_space import Floats, Space
from longthread.values.jsontext import JsonObject

_OWNER_PATHS = (f"json_extract(rest, '$.metadata.{field}')" for field in OWNER_FIELDS)
_OWNER = f"coalesce({', '.join(_OWNER_PATHS)})"
_SCHEMA = f"""
pragma journal_mode = wal; pragma synchronous = full; pragma secure_delete = on;
create table if not exists vectors (
    namespace text, id text, dense blob, rest text, primary key (namespace, id)
);
create index if not exists by_owner on vectors (namespace, {_OWNER});
"""
_LOADED_BYTES = 1_000_000_000


class VectorTable:
    """Nothing is loaded at the start, and a search loads only its owner's. Not thread-safe."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.executescript(_SCHEMA)
        counted = self._database.execute("select namespace, count(*) from vectors group by 1")
        # Its keys are the namespaces that exist.
        self.counts: Counter[str] = Counter(dict(counted))
        # Stored, but not yet searchable: when each will be, and its namespace.
        self.pending: deque[tuple[float, str, JsonObject, Floats]] = deque()
        # By namespace and owner, the last used last. With no owner, the whole namespace.
        self._loaded: dict[tuple[str, str | None], Space] = {}

    def close(self) -> None:
        self._database.close()

    def empty_journal(self) -> None:
        """It keeps pages from before a deletion."""
        self._database.execute("pragma wal_checkpoint(truncate)")

    def dimension(self, namespace: str) -> int | None:
        statement = "select length(dense) / 4 from vectors where namespace = ? limit 1"
        row = self._database.execute(statement, (namespace,)).fetchone()
        return int(row[0]) if row else None

    def space(self, namespace: str, owner: str | None) -> Space:
        self._show_what_is_due()
        space = self._loaded.pop((namespace, owner), None)
        if space is None or space.is_mostly_gaps:
            space = self._load(namespace, owner)
            room = _LOADED_BYTES - space.bytes - sum(kept.bytes for kept in self._loaded.values())
            while room < 0 and self._loaded:
                room += self._loaded.pop(next(iter(self._loaded))).bytes
        self._loaded[namespace, owner] = space
        return space

    def put(
        self, namespace: str, vectors: Sequence[tuple[JsonObject, Floats]], delay_seconds: float
    ) -> None:
        rows = {
            fields["id"]: (namespace, fields["id"], dense.tobytes(), json.dumps(fields))
            for fields, dense in vectors
        }
        with self._database:
            replaced = self._delete_rows(namespace, list(rows))
            self._database.executemany("insert into vectors values (?, ?, ?, ?)", rows.values())
        self.counts[namespace] += len(rows) - replaced
        visible_at = time.monotonic() + delay_seconds
        self.pending.extend((visible_at, namespace, *vector) for vector in vectors)
        self._show_what_is_due()

    def ids(self, namespace: str, prefix: str) -> list[str]:
        statement = "select id from vectors where namespace = ? and id >= ? and id < ?"
        rows = self._database.execute(statement, (namespace, prefix, prefix + "\U0010ffff"))
        return [id for (id,) in rows]

    def delete(self, namespace: str, ids: Sequence[str]) -> int:
        with self._database:
            deleted = self._delete_rows(namespace, ids)
        self.counts[namespace] -= deleted
        gone = {(namespace, id) for id in ids}
        self.pending = deque(due for due in self.pending if (due[1], due[2]["id"]) not in gone)
        for (loaded_from, _), space in self._loaded.items():
            for id in ids if loaded_from == namespace else ():
                space.remove(id)
        return deleted

    def drop(self, namespace: str) -> None:
        self.delete(namespace, self.ids(namespace, ""))
        del self.counts[namespace]

    def _delete_rows(self, namespace: str, ids: Sequence[str]) -> int:
        statement = "delete from vectors where namespace = ? and id = ?"
        return max(
            self._database.executemany(statement, [(namespace, id) for id in ids]).rowcount, 0
        )

    def _load(self, namespace: str, owner: str | None) -> Space:
        statement, space = "select id, dense, rest from vectors where namespace = ?", Space()
        unseen = {fields["id"] for _, name, fields, _ in self.pending if name == namespace}
        if owner is None:
            rows = self._database.execute(f"{statement} order by rowid", (namespace,))
        else:
            rows = self._database.execute(f"{statement} and {_OWNER} = ?", (namespace, owner))
        for id, dense, rest in rows:
            if id not in unseen:
                space.put(from_json(rest), np.frombuffer(dense, np.float32))
        return space

    def _show_what_is_due(self) -> None:
        while self.pending and self.pending[0][0] <= time.monotonic():
            _, namespace, fields, dense = self.pending.popleft()
            metadata = fields.get("metadata") or {}
            for owner in {None, *map(metadata.get, OWNER_FIELDS)}:
                if space := self._loaded.get((namespace, owner)):
                    space.put(fields, dense)
