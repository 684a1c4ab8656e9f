"""Mastra's threads and messages on disk, since they come in any order and refer to each other."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from longthread.values import clock, jsontext
from longthread.values.jsontext import Json, JsonObject

_SCHEMA = """
create table threads (id primary key, resource, observed_until);
create table messages (thread, id, moment, position, resource, origin, body);
create index in_order on messages (thread, moment, position);
create index by_id on messages (id);
create index by_resource on threads (resource);
"""
_CANDIDATES = 2_000


class IndexedMessage(NamedTuple):
    thread: str
    id: str
    moment: int
    message: JsonObject


class MessageIndex:
    """Finds a message by its id or its time, and a thread's resource."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def add_thread(self, thread: str, resource: str | None, observed: datetime | None) -> None:
        row = [thread, resource, observed and clock.to_ms(observed)]
        self._database.execute("insert or ignore into threads values (?, ?, ?)", row)

    def add_message(
        self, where: str, indexed: IndexedMessage, position: int, resource: str | None
    ) -> None:
        row = [
            *indexed[:3],
            position,
            resource,
            jsontext.dump(where),
            jsontext.dump(indexed.message),
        ]
        self._database.execute("insert into messages values (?, ?, ?, ?, ?, ?, ?)", row)

    def adopt_orphans(self) -> list[str]:
        """Make the threads that only their messages tell of, and answer where those are."""
        orphans = self._database.execute(
            "select thread, max(resource), min(origin) from messages "
            "where thread not in (select id from threads) group by thread"
        ).fetchall()
        for thread, resource, _ in orphans:
            self.add_thread(thread, resource, None)
        return [json.loads(where) for _, _, where in orphans]

    def has_thread(self, thread: str | None) -> bool:
        return bool(self._one("select 1 from threads where id = ?", thread))

    def resource_of(self, thread: str | None) -> str | None:
        resource: str | None = self._one("select resource from threads where id = ?", thread)
        return resource

    def mark_observed(self, thread: str | None, resource: str | None, until: int) -> None:
        """A thread, or else those of the resource that keep no mark of their own."""
        if thread:
            self._database.execute(
                "update threads set observed_until = max(ifnull(observed_until, 0), ?) "
                "where id = ?",
                [until, thread],
            )
        elif not self._one("select max(observed_until) from threads where resource = ?", resource):
            query = "update threads set observed_until = ? where resource = ?"
            self._database.execute(query, [until, resource])

    def messages(self) -> Iterator[tuple[str, str | None, IndexedMessage, bool]]:
        """In order, each with where it was, its resource, and whether it was observed."""
        query = """
            select origin, threads.resource, observed_until, thread, messages.id, moment, body
            from messages cross join threads on threads.id = thread
            order by thread, moment, position, messages.rowid
        """
        for where, resource, until, thread, name, moment, body in self._database.execute(query):
            indexed = IndexedMessage(thread, name, moment, json.loads(body))
            yield json.loads(where), resource, indexed, until is not None and moment <= until

    def locate(self, message_id: str, thread: str | None) -> tuple[str, int] | None:
        query = "select thread, moment from messages where id = ? and thread = ifnull(?, thread)"
        found: tuple[str, int] | None = self._database.execute(
            query, [message_id, thread]
        ).fetchone()
        return found

    def between(self, thread: str, first: int, last: int) -> list[IndexedMessage]:
        query = (
            "select id, moment, body from messages where thread = ? and moment between ? and ? "
            "order by moment desc, position desc, rowid desc limit ?"
        )
        rows = self._database.execute(query, [thread, first, last, _CANDIDATES]).fetchall()
        return [
            IndexedMessage(thread, name, moment, json.loads(body))
            for name, moment, body in rows[::-1]
        ]

    def _one(self, query: str, *values: Json) -> Json:
        row = self._database.execute(query, values).fetchone()
        return row[0] if row else None
