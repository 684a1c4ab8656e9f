"""Which threads wrote each part of a document, so that a thread can take its parts with it.

A **part** is a field, an item of a list or a line of text, and its **slot** is where it stands. A
line's slot is its label, so "City: Oslo" and "City: Rome" are two values of one slot.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from longthread.values import jsontext
from longthread.values.address import digest
from longthread.values.jsontext import Json

_WRITES_KEPT, _EMPTY_SLOTS_KEPT = 4, 200


class Slot(NamedTuple):
    path: tuple[str, ...]
    # Of an item or a line: what it is known by, and how many of the same came before it.
    label: str = ""
    repeat: int = 0

    @property
    def is_line(self) -> bool:
        return not self.path

    @property
    def key(self) -> str:
        return digest(*self.path, self.label, str(self.repeat), length=10)


class Write(NamedTuple):
    """One thread's changes of a slot, with no other's between them."""

    # Empty if the application wrote it without naming a thread.
    thread: str
    # The revision that has what stood there before.
    before: int
    is_hidden: bool = False


Parts = dict[Slot, Json]
# By the key of each slot, oldest first.
Origins = dict[str, list[Write]]


def parts_of(value: Json) -> Parts:
    if isinstance(value, str):
        lines = value.split("\n") if value else []
        return dict(_counted((), [(line.partition(":")[0] + ":", line) for line in lines]))
    return dict(_fields((), value or {}))


def assembled(parts: Parts, *, is_text: bool) -> Json:
    if is_text:
        return "\n".join(parts.values())
    root: dict[str, Json] = {}
    for slot, value in parts.items():
        parent, (*folders, name) = root, slot.path
        for folder in folders:
            parent = _container(parent, folder, dict)
        if slot.label:
            _container(parent, name, list).append(value)
        else:
            parent.setdefault(name, type(value)() if isinstance(value, dict | list) else value)
    return root


def after_write(origins: Origins, old: Json, new: Json, write: Write) -> Origins:
    before, after, origins = parts_of(old), parts_of(new), dict(origins)
    for slot in before.keys() | after.keys():
        if slot in before and slot in after and before[slot] == after[slot]:
            continue
        writes = origins.get(slot.key, [])
        if (writes or write.thread) and not (writes and _is_same_run(writes[-1], write)):
            first, *rest = [*writes, write][-_WRITES_KEPT:]
            # What stood before the first may be the words of a thread that is no longer listed.
            is_cut = len(writes) == _WRITES_KEPT
            origins[slot.key] = [first._replace(before=0) if is_cut else first, *rest]
    # A slot that a thread has emptied is listed for a while, so that hiding it fills that again.
    empty = origins.keys() - {slot.key for slot in after}
    spare = [key for key in empty if not any(one.is_hidden and one.thread for one in origins[key])]
    for key in sorted(spare, key=lambda key: -origins[key][-1].before)[_EMPTY_SLOTS_KEPT:]:
        del origins[key]
    return origins


def last_in_view(writes: list[Write]) -> int:
    """The position of the write whose value stands, or -1 if it is from before them all."""
    return max((at for at, write in enumerate(writes) if not write.is_hidden), default=-1)


def _is_same_run(last: Write, write: Write) -> bool:
    return last.thread == write.thread and not last.is_hidden


def _fields(path: tuple[str, ...], fields: dict[str, Json]) -> Iterator[tuple[Slot, Json]]:
    for name, value in fields.items():
        here = (*path, name)
        # An object or a list is a part too, apart from what is in it.
        yield Slot(here), type(value)() if isinstance(value, dict | list) else value
        if isinstance(value, dict):
            yield from _fields(here, value)
        elif isinstance(value, list):
            yield from _counted(here, [(jsontext.canonical(item), item) for item in value])


def _counted(
    path: tuple[str, ...], labelled: list[tuple[str, Json]]
) -> Iterator[tuple[Slot, Json]]:
    seen = Counter[str]()
    for label, value in labelled:
        yield Slot(path, label, seen[label]), value
        seen[label] += 1


def _container(parent: dict[str, Json], name: str, kind: type) -> Json:
    if not isinstance(parent.get(name), kind):
        parent[name] = kind()
    return parent[name]
