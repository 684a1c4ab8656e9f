"""Lua scripts that take their keys and arguments by name."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

Value: TypeAlias = str | int | float
Named: TypeAlias = Mapping[str, Value | Sequence[Value]]

_FRAGMENTS = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^--include (\S+)\n", re.MULTILINE)


class Mode(Enum):
    """How a script is sent. The value is what that adds to the flags on its first line."""

    WRITING = ""
    READ_ONLY = "no-writes,"
    EVEN_IF_FULL = "allow-oom,"


@dataclass(frozen=True)
class Source:
    text: str
    sha: str


class Script:
    """A `.lua` file beside its caller. A line `--include name` brings in `lua/name`, once."""

    def __init__(self, beside: str, name: str) -> None:
        self._path = Path(beside).with_name(name)
        self._sources: dict[Mode, Source] = {}

    @cached_property
    def _body(self) -> str:
        seen: set[str] = set()

        def include(match: re.Match[str]) -> str:
            if match[1] in seen:
                return ""
            seen.add(match[1])
            return _INCLUDE.sub(include, (_FRAGMENTS / match[1]).read_text())

        return _INCLUDE.sub(include, "--include prelude.lua\n" + self._path.read_text())

    def source(self, mode: Mode) -> Source:
        if mode not in self._sources:
            # Without `allow-key-locking`, Upstash locks the whole database for the script.
            text = f"#!lua flags={mode.value}allow-key-locking\n{self._body}"
            sha = hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()
            self._sources[mode] = Source(text, sha)
        return self._sources[mode]

    @cached_property
    def key_names(self) -> frozenset[str]:
        return frozenset(re.findall(r"\bkey\.([a-z_]+)", self._body))

    @cached_property
    def _arg_names(self) -> frozenset[str]:
        return frozenset(re.findall(r"\barg\.([a-z_]+)", self._body))

    def operands(self, keys: Named, args: Named) -> list[Value]:
        """What follows the script in EVAL. Only keys that it mentions are declared, and locked."""
        key_layout, key_values = _flatten({n: k for n, k in keys.items() if n in self.key_names})
        arg_layout, arg_values = _flatten({n: a for n, a in args.items() if n in self._arg_names})
        return [len(key_values), *key_values, key_layout, arg_layout, *arg_values]


@dataclass
class Writes:
    """Commands planned in Python, which a script applies once its checks have passed."""

    _keys: dict[str, int] = field(default_factory=dict)
    _words: list[Value] = field(default_factory=list)
    _expected: dict[tuple[str, str], str] = field(default_factory=dict)

    def expect(self, key: str, value: str, field: str = "") -> None:
        """For `writes_hold`: that a string, or a hash's field, has this value. "" means absent."""
        self._expected[key, field] = value

    def add(self, command: str, key: str, *operands: Value) -> None:
        self._words += [command, self._declare(key), len(operands), *operands]

    def add_each(self, command: str, key: str, operands: Iterable[Value]) -> None:
        """Add a variadic command, unless it would have nothing to do."""
        if listed := list(operands):
            self.add(command, key, *listed)

    def score(self, key: str, scores: Mapping[str, Value]) -> None:
        """Add members to a sorted set."""
        self.add_each("ZADD", key, (word for pair in scores.items() for word in pair[::-1]))

    def put(self, key: str, value: str) -> None:
        self.add("PUT", key, value)

    def drop(self, *keys: str) -> None:
        for key in keys:
            self.add("DROP", key)

    @property
    def keys(self) -> Named:
        return {"written": list(self._keys), "expected": [key for key, _ in self._expected]}

    @property
    def args(self) -> Named:
        return {
            "writes": self._words,
            "expected_fields": [name for _, name in self._expected],
            "expected_values": list(self._expected.values()),
        }

    def _declare(self, key: str) -> int:
        return self._keys.setdefault(key, len(self._keys) + 1)


def _flatten(named: Named) -> tuple[str, list[str]]:
    layout: list[str] = []
    values: list[str] = []
    for name, value in named.items():
        if isinstance(value, (str, int, float)):
            layout.append(name)
            values.append(str(int(value) if isinstance(value, bool) else value))
        else:
            layout.append(f"{name}*{len(value)}")
            values += map(str, value)
    return " ".join(layout), values
