"""What the hooks keep between runs, in one private file. Several may run at once."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from longthread.client.discovery import home
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject

_CHAT_SECONDS = 90 * 86_400
_READ_AT_ONCE = 20
_SCHEMA = """
pragma secure_delete = on;
create table if not exists waiting (
  number integer primary key autoincrement, url, resource, path, fields, items
);
create table if not exists states (name primary key, value, written_at);
"""


class Write(NamedTuple):
    """Messages or memories for one address."""

    resource: str
    path: str
    fields: JsonObject
    items: list[JsonObject]


class Journal:
    """The writes that the service has not taken yet, and what is known of each chat.

    Only those writes hold words. Of a chat there are ids and digests.
    """

    def __init__(self) -> None:
        self.path = home() / "hooks.sqlite"
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)

    @contextmanager
    def state(self, name: str) -> Iterator[JsonObject]:
        """An object to change in place, which no other hook reads meanwhile."""
        with self._open() as database:
            row = database.execute("select value from states where name = ?", [name]).fetchone()
            yield (value := json.loads(row[0]) if row else {})
            if not row:
                expired = time.time() - _CHAT_SECONDS
                database.execute("delete from states where written_at < ?", [expired])
            fields = [name, json.dumps(value), time.time()]
            database.execute("replace into states values (?, ?, ?)", fields)

    def add(self, url: str, write: Write) -> None:
        query = "insert into waiting (url, resource, path, fields, items) values (?, ?, ?, ?, ?)"
        with self._open() as database:
            database.execute(query, [url, *write[:2], *map(json.dumps, write[2:])])

    def waiting(self, url: str, resource: str) -> Iterator[tuple[int, Write]]:
        """This project's writes first. Another's wait if they were meant for another service."""
        query = (
            "select number from waiting "
            "where resource = :resource or url = :url order by resource != :resource, number"
        )
        with self._open() as database:
            numbers = database.execute(query, {"url": url, "resource": resource}).fetchall()
        # Any amount may wait, and a hook has time to send only the start of it.
        query = "select number, resource, path, fields, items from waiting where number = ?"
        for some in batches(numbers, _READ_AT_ONCE):
            with self._open() as database:
                rows = [row for number in some for row in database.execute(query, number)]
            yield from ((row[0], Write(row[1], row[2], *map(json.loads, row[3:]))) for row in rows)

    def count(self) -> int:
        with self._open() as database:
            return int(database.execute("select count(*) from waiting").fetchone()[0])

    def remove(self, rows: list[int]) -> None:
        with self._open() as database:
            database.executemany("delete from waiting where rowid = ?", [[row] for row in rows])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            database.executescript(f"{_SCHEMA} begin immediate;")
            yield database
            database.commit()
