"""SQLite's binary JSON, in which libSQL keeps metadata. SQLite before 3.45 cannot read it."""

import json

from longthread.cli.shapes import as_object
from longthread.values.jsontext import Json

_CONSTANTS = {0: None, 1: True, 2: False}
_INTEGERS, _FLOATS, _PLAIN_TEXT, _ESCAPED_TEXT = (3, 4), (5, 6), (7, 10), (8, 9)
_ARRAY, _OBJECT = 11, 12
# A size up to 11 is in the header's first byte. These say how many more bytes hold it.
_SIZE_BYTES = {12: 1, 13: 2, 14: 4, 15: 8}


def decode(blob: bytes) -> Json:
    values = _elements(blob)
    if len(values) != 1:
        raise ValueError("the JSONB does not hold one value")
    return values[0]


def _elements(blob: bytes) -> list[Json]:
    values, at = [], 0
    while at < len(blob):
        size, kind = divmod(blob[at], 16)
        start = at + 1 + _SIZE_BYTES.get(size, 0)
        if size in _SIZE_BYTES:
            size = int.from_bytes(blob[at + 1 : start], "big")
        if (at := start + size) > len(blob):
            raise ValueError("the JSONB is cut short")
        values.append(_value(kind, blob[start:at]))
    return values


def _value(kind: int, payload: bytes) -> Json:
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if kind in _INTEGERS:
        return int(payload, 0)
    if kind in _FLOATS:
        return float(payload)
    if kind in _PLAIN_TEXT:
        return payload.decode()
    if kind in _ESCAPED_TEXT:
        return json.loads(f'"{payload.decode()}"', strict=False)
    if kind == _ARRAY:
        return _elements(payload)
    if kind == _OBJECT:
        flat = _elements(payload)
        return as_object(zip(map(str, flat[::2]), flat[1::2], strict=True))
    raise ValueError(f"the JSONB has an element of the unknown type {kind}")
