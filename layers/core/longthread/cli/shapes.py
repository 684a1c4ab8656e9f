"""What the hooks and the importers both make of other programs' JSON."""

import json
import re
from contextlib import suppress

from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject


def unwrapped(value: Json, openings: str = "{") -> Json:
    """The object, or with `openings` the list, that a text holds. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(tuple(openings)):
        with suppress(ValueError):
            return json.loads(value)
    return value


def as_arguments(given: Json) -> JsonObject:
    return fields if isinstance(fields := unwrapped(given), dict) else {"input": given}


def tool_call(call_id: str, tool: str, arguments: JsonObject) -> JsonObject:
    """As Chat Completions has it. Providers allow few characters in a tool's name."""
    name = re.sub(r"[^\w-]", "_", tool, flags=re.ASCII)[:64] or "tool"
    function = {"name": name, "arguments": jsontext.dump(arguments)}
    return {"id": call_id, "type": "function", "function": function}
