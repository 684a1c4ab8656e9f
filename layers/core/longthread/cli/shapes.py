"""What the hooks and the importers both make of other programs' JSON."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject


def as_object(members: Iterable[tuple[str, Json]]) -> JsonObject:
    """JSON lets a key stand twice, and a parser would keep only its last value."""
    fields: JsonObject = {}
    for name, value in members:
        if fields.get(name) in (None, ""):
            fields[name] = value
        elif value not in (None, "", fields[name]):
            raise ValueError(f"an object has the key {name[:60]!r} twice, with different values")
    return fields


def loaded(text: str) -> Json:
    return json.loads(text, object_pairs_hook=as_object)


def unwrapped(value: Json, openings: str = "{") -> Json:
    """The object, or with `openings` the list, that a text holds. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(tuple(openings)):
        with suppress(ValueError):
            return loaded(value)
    return value


def as_arguments(given: Json) -> JsonObject:
    return fields if isinstance(fields := unwrapped(given), dict) else {"input": given}


def tool_call(call_id: str, tool: str, arguments: JsonObject) -> JsonObject:
    """As Chat Completions has it. Providers allow few characters in a tool's name."""
    name = re.sub(r"[^\w-]", "_", tool, flags=re.ASCII)[:64] or "tool"
    function = {"name": name, "arguments": jsontext.dump(arguments)}
    return {"id": call_id, "type": "function", "function": function}
