"""JSON as text: strict on the way in, lossless on the way out."""

import json
import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeAlias

from longthread.values import limits
from longthread.values.errors import Fault, Problem

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]


def dump(value: Json, *, sort_keys: bool = False) -> str:
    text = _encoder(sort_keys).encode(value)
    # Half a surrogate pair, as from a stream cut mid-emoji, has no UTF-8 form but has a JSON one.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


@cache
def _encoder(sort_keys: bool) -> json.JSONEncoder:
    return json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=sort_keys
    )


def canonical(value: Json) -> str:
    """Equal for equal values; unlike `==`, it tells 1 from true."""
    return dump(value, sort_keys=True)


def parse_request(body: bytes, nesting_slack: int = 0) -> JsonObject:
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        _require_few_values(text)
        value = json.loads(text, parse_float=_finite, parse_constant=_finite, object_hook=_narrow)
    except RecursionError:
        limit = limits.NESTING_LEVELS
        detail = f"The body has far more than {limit} levels of nesting, which is the limit."
        raise Problem(Fault.TOO_LARGE, detail, limit=limit) from None
    except ValueError as error:
        raise Problem(Fault.UNREADABLE, f"The body is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Problem(Fault.UNREADABLE, "The body must be a JSON object.")
    require_shallow("The body", value, nesting_slack)
    return value


def require_shallow(what: str, value: Json, slack: int = 0) -> None:
    depth, level = -slack, [value]
    while level := [node for node in level if isinstance(node, dict | list)]:
        depth += 1
        level = [
            child for node in level for child in (node.values() if isinstance(node, dict) else node)
        ]
    limits.require_within(what, depth, limits.NESTING_LEVELS, "levels of nesting")


def require_document(what: str, value: Json) -> None:
    """The bounds of a working memory, and of a value in the store."""
    limits.require_within(what, wire_size(dump(value)), limits.DOCUMENT_BYTES)
    require_shallow(what, value)


def wire_size(text: str) -> int:
    """The bytes that JSON text takes inside a JSON string, as Lambda and Upstash carry it."""
    return len(text.encode(errors="replace")) + text.count('"') + text.count("\\")


def well_formed(text: str) -> str:
    """The text without lone surrogates, for libraries and services that refuse them."""
    # Each becomes U+FFFD, which is also what it counts as in tokens.
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def with_strings(value: Json, changed: Callable[[str], str]) -> Json:
    """A copy in which each string is changed, and each field's name too."""
    if isinstance(value, str):
        return changed(value)
    if isinstance(value, dict):
        return {changed(name): with_strings(member, changed) for name, member in value.items()}
    return (
        [with_strings(element, changed) for element in value] if isinstance(value, list) else value
    )


def pointer(steps: Iterable[str | int]) -> str:
    """The JSON Pointer (RFC 6901) that leads through these names and positions."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def steps_of(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def values_at_most(text: str) -> int:
    """Exact but for the commas and brackets inside strings."""
    return sum(map(text.count, ",[{"))


def _require_few_values(text: str) -> None:
    """Before it is parsed, since two bytes of JSON can take eighty of memory."""
    if values_at_most(text) > limits.REQUEST_VALUES:
        unescaped = text.replace("\\\\", "").replace('\\"', "")
        values = values_at_most("".join(unescaped.split('"')[::2]))
        limits.require_within("The body", values, limits.REQUEST_VALUES, "values")


def _narrow(fields: JsonObject) -> JsonObject:
    limits.require_within("An object", len(fields), limits.OBJECT_FIELDS, "fields")
    return fields


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{literal[:20]} is not a finite number")
    return number
