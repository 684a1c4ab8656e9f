"""Records on their way in. They wait on disk, so that nothing is sent until all of it is sound."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.importers import records
from longthread.cli.importers.options import Options
from longthread.cli.output import tell
from longthread.values import clock, jsontext
from longthread.values.address import digest
from longthread.values.errors import Problem
from longthread.values.jsontext import Json, JsonObject

UNNAMED = ""
# How the name of a thread opens, if its conversation has no id.
MADE_UP = "chat_"
_SCHEMA = """
create table records (
  resource, stage, thread, moment, position, time, identity, transcript, origin, body
);
create index in_order on records (resource, stage, thread, moment, position);
create unique index by_identity on records (resource, identity);
"""
# Each kind comes after what it refers to. An export's records, in stage 0, keep their own order.
_STAGES = {"thread": 1, "message": 2, "working_memory": 3, "document": 4, "memory": 5}
_YEAR_ONE = clock.parse("0001-01-01")
# `Staging.note`, for code that needs no more of the staging.
Noting = Callable[..., None]


class Staged(NamedTuple):
    where: str
    record: JsonObject
    size: int


@dataclass
class Note:
    first: str
    count: int = 0


class Staging:
    """Holds all sources' records in the order of sending, and the notes for the report."""

    def __init__(self, options: Options) -> None:
        self.options = options
        # Hears of the characters that are read.
        self.advance: Callable[[int], object] = int
        self.agents: list[tuple[str, JsonObject]] = []
        self.notes: dict[str, Note] = {}
        # For a thread whose name was made up: those that it may have had before, likeliest first.
        self.former_names: dict[str, list[str]] = {}
        # Those threads, and any with a message that has no id.
        self.without_ids: set[str] = set()
        # The place of the record that is being read.
        self.where = ""
        self._observed_until: dict[tuple[str, str], int] = {}
        self._transcript = 0
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def begin_transcript(self) -> None:
        """What follows may repeat what came before, as a second file can."""
        self._transcript += 1

    def note(self, what: str, count: int = 1, *, where: str = "") -> None:
        """Count something that is left out or changed, by default of the record being read."""
        if count:
            self.notes.setdefault(what, Note(where or self.where)).count += count

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        """Around the reading of one record, to give its faults and notes their place."""
        outer, self.where = self.where, where
        try:
            yield
        except ValidationError as error:
            fault = error.errors()[0]
            field, cause = ".".join(map(str, fault["loc"])), fault["msg"]
            self.refuse(where, f"{field}: {cause.removeprefix('Value error, ')}".lstrip(": "))
        except (ValueError, Problem) as error:
            self.refuse(where, str(error))
        except RecursionError:
            self.refuse(where, "it is nested too deeply")
        finally:
            self.where = outer

    def refuse(self, where: str, cause: str) -> None:
        fault = Unreadable(where, cause)
        if not self.options.skip_invalid:
            raise fault from None
        tell(f"Skipped {fault}")
        self.note("Invalid records left out", where=where)

    def add(
        self,
        resource: str | None,
        record: JsonObject,
        *,
        by_time: bool = False,
        position: int = 0,
        may_repeat: bool = False,
    ) -> None:
        """A record from another system. Its time is a datetime, and None is for absent.

        With `by_time`, a message takes its place in its thread by its time, and then by its
        `position`. With `may_repeat`, an earlier record of its id is the same, even if they differ.
        """
        if self.options.agent and record["type"] != "document":
            record = {**record, "agent": record.get("agent") or self.options.agent}
        if self.options.merge and resource and record["type"] in ("message", "memory"):
            record = {**record, "metadata": {"user_id": resource, **(record.get("metadata") or {})}}
        resource, stage = self._name(resource), _STAGES[record["type"]]
        thread = {"thread": record.get("id"), "message": record.get("thread")}.get(
            record["type"], ""
        )
        if record["type"] in ("thread", "message"):
            records.require_id("thread", thread)
            if thread in self.former_names or not record.get("id"):
                self.without_ids.add(str(thread))
        time = record.get("created_at") and _microseconds(record["created_at"])
        moment = time if by_time and time else self._last_moment(resource, stage, thread)
        for fitted in records.fitted(record, self.note):
            self._insert((resource, stage, thread, moment, position, time), fitted, may_repeat)

    def restore(self, resource: str | None, record: JsonObject) -> None:
        """A record of an export, which is sent as it is."""
        self._insert((self._name(resource), 0, "", 0, 0, None), record)

    def mark_observed(self, resource: str | None, thread: str, until: datetime) -> None:
        self._observed_until[self._name(resource), thread] = _microseconds(until)

    def resources(self) -> list[str]:
        query = "select distinct resource from records order by resource"
        return [name for (name,) in self._database.execute(query)]

    def threads(self, resource: str) -> list[str]:
        query = "select thread from records where resource = ? and stage = 1"
        return [name for (name,) in self._database.execute(query, [resource])]

    def count(self, resource: str) -> int:
        query = "select count(*) from records where resource = ?"
        return int(self._database.execute(query, [resource]).fetchone()[0])

    def adopt_unnamed(self) -> None:
        """A reply's row often lacks the user that the other rows of its thread name."""
        owners = """
            select thread, min(resource) from records where stage = 2 and resource != ''
            and thread in (select thread from records where resource = '' and stage = 2)
            group by thread having count(distinct resource) = 1
        """
        for thread, resource in self._database.execute(owners).fetchall():
            self._database.execute(
                "update or ignore records set resource = ? "
                "where resource = '' and stage in (1, 2) and thread = ?",
                [resource, thread],
            )

    def complete_threads(self) -> None:
        """Give each thread a record, and a date: that of its first message."""
        self._database.execute(
            "create table firsts as select resource, thread, min(time), origin, body "
            "from records where stage = 2 group by resource, thread"
        )
        its_record = "from records where resource = ? and stage = 1 and thread = ?"
        for resource, thread, time, where, body in self._database.execute("select * from firsts"):
            first, key = json.loads(body), [resource, thread]
            drawn = {name: first[name] for name in ("created_at", "agent") if name in first}
            (given,) = self._database.execute(f"select max(body) {its_record}", key).fetchone()
            record = {"type": "thread", "id": thread, **drawn, **json.loads(given or "{}")}
            self._database.execute(f"delete {its_record}", key)
            with self.reading(json.loads(where)):
                self._insert((resource, 1, thread, 0, 0, time), record)

    def of(self, resource: str | None, only_thread: str | None = None) -> Iterator[Staged]:
        resource = self._name(resource)
        within = "and stage in (1, 2) and thread = :thread" if only_thread else ""
        query = (
            "select transcript, time, origin, body from records "
            f"where resource = :resource {within} order by stage, thread, moment, position, rowid"
        )
        rows = self._database.execute(query, {"resource": resource, "thread": only_thread})
        thread, namers = None, defaultdict[int, _Namer](_Namer)
        for transcript, time, where, body in rows:
            record = json.loads(body)
            if record["type"] == "message":
                if thread != (thread := record["thread"]):
                    namers.clear()
                namers[transcript].complete(record)
                if time and time <= self._observed_until.get((resource, thread), 0):
                    record["observed"] = True
            yield Staged(json.loads(where), record, jsontext.wire_size(body))

    def _name(self, resource: str | None) -> str:
        if self.options.merge or not resource:
            return UNNAMED
        records.require_id("resource", resource)
        return resource

    def _last_moment(self, resource: str, stage: int, thread: Json) -> int:
        query = "select max(moment) from records where resource = ? and stage = ? and thread = ?"
        return self._database.execute(query, [resource, stage, thread]).fetchone()[0] or 0

    def _insert(
        self, place: tuple[Json, ...], record: JsonObject, may_repeat: bool = False
    ) -> None:
        body, identity = records.checked(record), records.identity(record)
        if record.get("id_may_be_reused"):
            # It must be unique only in its own file. The service tells the rest apart.
            identity = f"{identity}:{self._transcript}"
        try:
            row = (*place, identity, self._transcript, jsontext.dump(self.where), body)
            self._database.execute("insert into records values (?,?,?,?,?,?,?,?,?,?)", row)
        except sqlite3.IntegrityError:
            query = "select origin, body from records where resource = ? and identity = ?"
            first, earlier = self._database.execute(query, [place[0], identity]).fetchone()
            if earlier != body and not may_repeat and record["type"] not in ("thread", "resource"):
                name = record.get("id", record.get("key"))
                what = (
                    f"{record['type']} {quoted(name)}" if name else "working memory of that scope"
                )
                raise ValueError(f"another {what} is at {json.loads(first)}") from None
            self.note("Records that are there twice, taken once")


def _microseconds(time: datetime) -> int:
    return (time - _YEAR_ONE) // timedelta(microseconds=1)


class _Namer:
    """Gives a thread's messages the dates they lack, and ids that are the same on every run."""

    def __init__(self) -> None:
        self._time: datetime | None = None
        self._previous = ""

    def complete(self, record: JsonObject) -> None:
        time = clock.parse(record["created_at"]) if record.get("created_at") else None
        # Within one moment an id depends on the one before, so a second "ok" is not the first.
        # A later moment starts afresh, so files that overlap agree.
        if time and (not self._time or time > self._time):
            self._time, self._previous = time, ""
        if not time and self._time:
            record["created_at"] = clock.with_offset(self._time)
        if "id" not in record:
            # In UTC, so that an id does not depend on how its time was written.
            moment = time or self._time
            said = jsontext.canonical([moment and clock.rfc3339(moment), record["message"]])
            record["id"] = "msg_" + digest(self._previous, said, length=20)
        self._previous = record["id"]
