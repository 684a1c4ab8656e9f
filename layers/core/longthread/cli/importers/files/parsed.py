"""A parsed file, with its lists kept on disk: any length can be read, and read again."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from longthread.values.jsontext import Json


@dataclass(frozen=True)
class StoredList:
    """Stands in a value for one of its lists."""

    number: int


@dataclass(frozen=True)
class Node:
    """A value of a file, and where it is there."""

    where: str
    value: Json
    # Its place on disk, once it has been read back.
    row: int | None = None

    @property
    def lists(self) -> list[StoredList]:
        values = self.value.values() if isinstance(self.value, dict) else [self.value]
        return [held for held in values if isinstance(held, StoredList)]


class ParsedFile:
    """A tree of nodes in a temporary database. `top` holds the file's own values."""

    def __init__(self) -> None:
        # With no name, SQLite makes a private temporary file that cannot outlive the process.
        self._database = sqlite3.connect("")
        self._database.executescript(
            "create table nodes (list, node); create index by_list on nodes (list)"
        )
        self._numbers = count()
        self._top = self.new_list()
        self.top = Node("", self._top)

    def close(self) -> None:
        self._database.close()

    def new_list(self) -> StoredList:
        return StoredList(next(self._numbers))

    def put(self, node: Node, onto: StoredList | None = None) -> None:
        row = ((onto or self._top).number, pickle.dumps((node.where, node.value)))
        self._database.execute("insert into nodes values (?, ?)", row)

    def list_of(self, values: Iterable[Json], where: str) -> StoredList:
        made = self.new_list()
        for value in values:
            self.put(Node(where, value), made)
        return made

    def replace(self, node: Node, value: Json) -> None:
        row = (pickle.dumps((node.where, value)), node.row)
        self._database.execute("update nodes set node = ? where rowid = ?", row)

    def children(self, node: Node) -> Iterator[Node]:
        query = "select node, rowid from nodes where list = ? order by rowid"
        for stored_list in node.lists:
            for stored, row in self._database.execute(query, [stored_list.number]):
                where, value = pickle.loads(stored)
                yield Node(where, value, row)

    def walk(self, node: Node | None = None) -> Iterator[Node]:
        """Every node, each before its children."""
        for child in self.children(node or self.top):
            yield child
            if child.lists:
                yield from self.walk(child)

    def leaves(self) -> Iterator[Node]:
        return (node for node in self.walk() if not node.lists)

    def whole(self, value: Json) -> Json:
        """The value with its lists back in place."""
        if isinstance(value, StoredList):
            return [self.whole(child.value) for child in self.children(Node("", value))]
        if isinstance(value, dict):
            return {name: self.whole(held) for name, held in value.items()}
        return value
