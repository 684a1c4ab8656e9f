"""Mastra's libSQL file, opened only to read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.importers.mastra.migration import MESSAGES, TABLES, Migration
from longthread.cli.importers.staging import Staging
from longthread.values.jsontext import JsonObject

_LOGS = "mastra_observational_memory"
_WAL_MODE = b"\x02\x02"


def read(path: str, staging: Staging) -> None:
    try:
        with closing(_open(Path(path))) as database:

            def rows(table: str, order: str = "rowid") -> Iterator[tuple[str, JsonObject]]:
                query = f"select * from {table} order by {order}"
                for row in map(dict, database.execute(query) if table in tables else ()):
                    staging.advance(
                        sum(len(cell) for cell in row.values() if isinstance(cell, str | bytes))
                    )
                    yield f"{path}, {table} row {quoted(row.get('id'))}", row

            listing = database.execute("select name from sqlite_master where type = 'table'")
            tables = sorted(name for (name,) in listing)
            if MESSAGES not in tables:
                raise Unreadable(path, "this SQLite database has no table mastra_messages")
            migration = Migration(staging)
            for table in TABLES:
                for where, row in rows(table):
                    migration.take(table, where, row)
            generations = rows(_LOGS, "lookupKey, generationCount, createdAt, id")
            migration.finish(
                log for _, log in groupby(generations, lambda found: found[1]["lookupKey"])
            )
            for table in tables:
                if table.startswith("mastra_") and table not in (*TABLES, _LOGS):
                    name = table.replace('"', '""')
                    (count,) = database.execute(f'select count(*) from "{name}"').fetchone()
                    staging.note(
                        "Rows of Mastra's other tables, left out", count, where=f"{path}, {table}"
                    )
    except sqlite3.Error as error:
        raise Unreadable(path, f"SQLite cannot read it: {error}") from None


def _open(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    with path.open("rb") as file:
        is_wal = file.read(20).endswith(_WAL_MODE)
    # Even a reader would make a log beside it, which a read-only folder refuses.
    is_at_rest = is_wal and not Path(f"{path}-wal").exists()
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={is_at_rest:d}", uri=True)
    database.row_factory, database.text_factory = sqlite3.Row, _text
    # One snapshot, in case Mastra is still writing.
    database.execute("begin")
    return database


def _text(cell: bytes) -> str | bytes:
    """What is not UTF-8 is left to its row's reader, so that the fault is that row's alone."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell
