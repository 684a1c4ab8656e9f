"""A tool's definition, in each provider's shape."""

from typing import Literal

from longthread.api.tools import schemas, working_memory
from longthread.api.tools.tool import Tool
from longthread.api.tools.working_memory_change import Amendment
from longthread.features.agents.settings import WorkingMemorySettings
from longthread.values.jsontext import JsonObject

Format = Literal["chat", "responses", "anthropic", "converse", "mcp"]

_OPENAI = ("chat", "responses")


def definition(
    tool: Tool,
    format: Format,
    strict: bool | None,
    settings: WorkingMemorySettings,
    *,
    has_shared: bool,
) -> JsonObject:
    # Anthropic caps the optional fields of all a request's strict tools together, the caller's
    # own included. So there strict mode must be asked for, and leaves a user's schema as text.
    is_strict = format in _OPENAI if strict is None else strict
    all_required = format not in ("anthropic", "converse")
    schema = tool.schema
    if tool.arguments is Amendment:
        schema = working_memory.fitted(schema, settings, typed=all_required or not is_strict)
    if not has_shared:
        fields = {name: field for name, field in schema["properties"].items() if name != "resource"}
        schema = {**schema, "properties": fields}
    if is_strict:
        schema = schemas.strict(schema, all_required=all_required)
    named = {"name": tool.name, "description": tool.description}
    flag = {"strict": True} if is_strict else {}
    match format:
        case "chat":
            return {"type": "function", "function": {**named, "parameters": schema, **flag}}
        case "responses":
            return {"type": "function", **named, "parameters": schema, "strict": is_strict}
        case "anthropic":
            return {**named, "input_schema": schema, **flag}
        case "converse":
            return {"toolSpec": {**named, "inputSchema": {"json": schema}, **flag}}
        case "mcp":
            title = tool.name.replace("_", " ").capitalize()
            return {**named, "title": title, "inputSchema": schema, "annotations": _hints(tool)}


def _hints(tool: Tool) -> JsonObject:
    return {
        "readOnlyHint": tool.access == "read",
        "destructiveHint": tool.is_destructive,
        "openWorldHint": False,
    }
