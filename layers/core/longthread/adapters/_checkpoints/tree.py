"""A serialized value as a tree of parts, and back.

A part is named by its digest, so what a step left unchanged is stored already. Texts are kept
beside the shape, where the service can forget a phrase in them without breaking the value.

A shape is JSON. Numbers, booleans and null stand for themselves, and "" for the next text.
A list opens with a tag that says what the rest of it is.
"""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import EXT_DELTA_SNAPSHOT

from longthread.client.replies import JsonObject

_WORD, _BYTES, _LIST, _DICT, _OBJECT, _PART, _JOINED = "w", "b", "l", "d", "o", "p", "j"
# Anything larger becomes a part, and a longer list or dict is split into runs.
_INLINE_SIZE, _RUN = 256, 16
# Short enough for an entry even if every character must be escaped.
_PIECE = 200_000
# These say what kind of thing an object is, and must survive any forgetting.
_KINDS = ("type", "role")
_FIELD_NAME = re.compile(r"[a-z_][a-z0-9_]{0,63}")


class _Object(NamedTuple):
    """An instance of a class, packed: mostly its module, its name and its fields."""

    code: int
    packed: bytes


@dataclass
class Node:
    """A value, or some of one, with the parts that it refers to."""

    shape: Any
    texts: list[tuple[str, str]] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    size: int = 8

    @property
    def entry(self) -> JsonObject:
        shape = json.dumps(self.shape, separators=(",", ":"))
        return {"shape": shape, "texts": self.texts, "uses": self.uses}


class Splitter:
    """Turns values into nodes, and collects their parts, each after those that it uses."""

    def __init__(self, earlier: Mapping[bytes, Node]) -> None:
        self.parts: dict[str, JsonObject] = {}
        # The objects by digest, so that the next step need not take them apart again.
        self.objects: dict[bytes, Node] = {}
        self._earlier = earlier

    def serialized(self, name: str, typed: tuple[str, bytes]) -> Node:
        kind, data = typed
        try:
            readable = kind == "msgpack" and self._node(_unpacked(data), name)
        except _OddKey:
            readable = False
        return self.group([self.word(kind), readable]) if readable else self.opaque(typed)

    def opaque(self, typed: tuple[str, bytes]) -> Node:
        return self.group([self.word(typed[0]), Node(None), self._node(bytes(typed[1]), "")])

    def group(self, nodes: Sequence[Node]) -> Node:
        return self._runs(_LIST, nodes)

    def _node(self, value: Any, name: str) -> Node:
        match value:
            case str() if not value or (name in _KINDS and len(value) <= _RUN * 2):
                return self.word(value)
            case str():
                pieces = [Node("", [(name, text)], size=len(text) + 8) for text in _pieces(value)]
                return self._whole(pieces)
            case bytes():
                slices = (value[at : at + _PIECE] for at in range(0, len(value) or 1, _PIECE))
                texts = (base64.b64encode(piece).decode() for piece in slices)
                return self._whole([Node([_BYTES, text], size=len(text) + 8) for text in texts])
            case _Object():
                return self._object(value, name)
            case list():
                return self.group([self._node(item, name) for item in value])
            case dict():
                return self._runs(_DICT, [*chain.from_iterable(map(self._field, value.items()))])
        return Node(value)

    def _object(self, value: _Object, name: str) -> Node:
        digest = hashlib.blake2b(value.packed, digest_size=16, salt=b"%d" % value.code).digest()
        if not (node := self._earlier.get(digest)):
            match _unpacked(value.packed):
                case [str(module), str(kind), fields, *method] if value.code != EXT_DELTA_SNAPSHOT:
                    named = [self.word(module), self.word(kind), self._node(fields, name)]
                    rest = [self.word(m) if type(m) is str else self._node(m, "") for m in method]
                    content = self.group(named + rest)
                case other:
                    content = self._node(other, name)
            node = self._sealed(self._joined(_OBJECT, [Node(value.code), content]))
        self.objects[digest] = node
        return node

    def _field(self, pair: tuple[Any, Any]) -> tuple[Node, Node]:
        key, value = pair
        if not isinstance(key, str | int | float | None):
            raise _OddKey
        # A key that could be a field's name is the program's. Any other may be the user's data.
        name = key if isinstance(key, str) and _FIELD_NAME.fullmatch(key) else ""
        return self.word(name) if name else self._node(key, ""), self._node(value, name)

    def word(self, word: str) -> Node:
        return Node([_WORD, word], size=len(word) + 8)

    def _whole(self, pieces: Sequence[Node]) -> Node:
        return self._sealed(pieces[0]) if len(pieces) == 1 else self._runs(_JOINED, pieces)

    def _runs(self, tag: str, nodes: Sequence[Node]) -> Node:
        """Runs are counted from the front, so that adding at the end changes only the last."""
        run = _RUN * 2 if tag == _DICT else _RUN
        if len(nodes) <= run:
            return self._joined(tag, nodes)
        runs = [self._joined(tag, nodes[at : at + run]) for at in range(0, len(nodes), run)]
        return self._runs(_JOINED, runs)

    def _joined(self, tag: str, nodes: Sequence[Node]) -> Node:
        joined = Node([tag])
        for node in map(self._sealed, nodes):
            joined.shape.append(node.shape)
            joined.texts += node.texts
            joined.uses += node.uses
            joined.size += node.size
        return joined

    def _sealed(self, node: Node) -> Node:
        if node.size <= _INLINE_SIZE:
            return node
        entry = node.entry
        name = hashlib.blake2b(json.dumps(entry).encode(), digest_size=12).hexdigest()
        self.parts[name] = {"kind": "part", "id": name, **entry}
        return Node([_PART], uses=[name], size=32)


class _OddKey(Exception):
    """A dict has a key, such as a tuple, that would not come back as it was."""


def joined(entry: JsonObject, parts: Mapping[str, JsonObject]) -> Any:
    """The value of an entry, with its objects packed again for LangGraph's serializer."""
    texts, uses = (text for _, text in entry["texts"]), iter(entry["uses"])

    def value(shape: Any) -> Any:
        if not isinstance(shape, list):
            return next(texts) if shape == "" else shape
        if shape[0] == _WORD:
            return shape[1]
        if shape[0] == _BYTES:
            return base64.b64decode(shape[1])
        if shape[0] == _PART:
            return joined(parts[next(uses)], parts)
        return _BUILDERS[shape[0]]([value(inner) for inner in shape[1:]])

    return value(json.loads(entry["shape"]))


def serialized(value: Sequence[Any]) -> tuple[str, bytes]:
    """What `Splitter.serialized` was given, from what `joined` makes of its node."""
    return value[0], _packed(value[1]) if len(value) == 2 else value[2]


def _concatenated(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], dict):
        return {key: value for piece in pieces for key, value in piece.items()}
    if isinstance(pieces[0], list):
        return list(chain.from_iterable(pieces))
    return pieces[0][:0].join(pieces)


def _packed(value: Any) -> bytes:
    return ormsgpack.packb(value, option=ormsgpack.OPT_NON_STR_KEYS)


def _unpacked(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Object, option=ormsgpack.OPT_NON_STR_KEYS)


def _pieces(text: str) -> Iterator[str]:
    """Cut where a phrase is least likely to be, since one that spans a cut cannot be found."""
    start = 0
    while len(text) - start > _PIECE:
        cuts = (text.rfind(mark, start + _PIECE // 2, start + _PIECE) for mark in ("\n", ". ", " "))
        end = next((cut + 1 for cut in cuts if cut > 0), start + _PIECE)
        yield text[start:end]
        start = end
    yield text[start:]


_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    _LIST: list,
    _DICT: lambda flat: dict(zip(flat[::2], flat[1::2], strict=True)),
    _OBJECT: lambda pair: ormsgpack.Ext(pair[0], _packed(pair[1])),
    _JOINED: _concatenated,
}
