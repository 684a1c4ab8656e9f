"""A warm function's bounded store of what it has read."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

# What an entry takes beside its contents.
_ENTRY_BYTES = 2_000


class Shelf(Generic[Value]):
    """Keeps the values that were put last, up to about `most_bytes` of them."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._kept: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, name: Hashable, default: Value) -> Value:
        return self._kept.get(name, (default, 0))[0]

    def put(self, name: Hashable, value: Value, size: int = 0) -> None:
        with self._lock:
            if name in self._kept:
                self._room += self._kept.pop(name)[1]
            self._kept[name] = value, size + _ENTRY_BYTES
            self._room -= size + _ENTRY_BYTES
            while self._room < 0:
                self._room += self._kept.popitem(last=False)[1][1]
