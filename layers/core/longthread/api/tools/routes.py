"""/v1/tools."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from longthread.api import reading
from longthread.api.routing import Addressed, Call, Routes
from longthread.api.tools import memories, search, skills, working_memory
from longthread.api.tools.definitions import Format, definition
from longthread.api.tools.tool import Tool, Use, parse_object
from longthread.features.agents import privacy
from longthread.features.redaction.redactor import Redacted, Redactor
from longthread.formats.abridging import abridge
from longthread.runtime import tokens
from longthread.values import jsontext, limits, markup
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject
from longthread.values.wire import Id, Model, Page, Scope, Shared, either, omitted_when_empty

route = Routes()

TOOLS = {
    tool.name: tool
    for tools in (search.tool, memories.tool, skills.tool, working_memory.tool)
    for tool in tools.table
}
# Offered only by name. An editor's model has no use for an operator's chores, and where the
# conversation is recorded, skills are learnt from it.
_UNOFFERED_OVER_MCP, _UNOFFERED_ELSEWHERE = (
    ("memory_status", "request_reflection"),
    ("store_skill",),
)
# What other arguments could mend. The rest is for the calling code to handle.
_MODELS_MISTAKES = (400, 404, 413, 422)
# Arguments that name what is stored. Ids are never masked, so neither are these.
_REFERENCES = ("id", "ids", "thread", "cursor", "supersedes", "resource")


class Scoped(Addressed):
    scope: Scope = Field(default="resource", description="`thread`: reach nothing outside it.")
    shared: Shared = None


class ToolsRequest(Scoped):
    format: Format = "chat"
    name: list[Id] = Field(default=[], max_length=100, description="Only these.")
    strict: bool | None = Field(default=None, description="By default, for chat and responses.")


class Binding(Scoped):
    """What the calling code fixes."""

    max_tokens: int = Field(default=2_000, ge=limits.LEAST_TOOL_TOKENS, le=limits.RECALL_TOKENS)


class CallRequest(Binding):
    name: Id
    arguments: Annotated[str | JsonObject | None, either(str, JsonObject | None)] = Field(
        default=None, description="As the model gave them: an object, or JSON text."
    )


class ToolResult(Redacted):
    text: str = Field(description="For the model, within max_tokens.")
    tokens: int
    is_error: bool = Field(description="The name or arguments were refused; `text` says why.")
    code: str | None = omitted_when_empty()


@route("GET", "/v1/tools", "read")
def list_tools(call: Call, request: ToolsRequest) -> Page[JsonObject]:
    """The tools that the key may use, ready for a provider."""
    if request.resource:
        call.caller.reach(request.resource)
    has_shared = bool(call.caller.reach_shared(request.shared, request.resource))
    unoffered = _UNOFFERED_OVER_MCP if request.format == "mcp" else _UNOFFERED_ELSEWHERE
    names = dict.fromkeys(request.name) or [name for name in TOOLS if name not in unoffered]
    named = list(map(_tool, names))
    settings = call.services.agents.get(call.caller.vault, request.agent).working_memory
    return Page[JsonObject](
        items=[
            definition(tool, request.format, request.strict, settings, has_shared=has_shared)
            for tool in named
            if call.caller.may(tool.access)
        ]
    )


@route("POST", "/v1/tools/call", "read", may_write=True)
def call_tool(call: Call, request: CallRequest) -> ToolResult:
    """Run a tool. One that writes needs write access."""
    address = call.sharing(call.address(request), request.shared, request.scope)
    place, agent = call.seen_by(request.agent, address.place)
    privacy.require_visible(call.services.redis, place, [address.thread])
    is_confined = request.scope == "thread"
    use = Use(call, replace(address, place=place), agent, is_confined, request.max_tokens)
    redactor = Redactor(agent.redact)
    try:
        tool = _tool(request.name)
        call.caller.require(tool.access)
        text, code = tool.function(use, _arguments(tool, request.arguments, redactor)), None
    except Problem as problem:
        fault = problem.fault
        if fault.status not in _MODELS_MISTAKES or fault is Fault.IDEMPOTENCY_KEY_REUSED:
            raise
        text, code = markup.inert(jsontext.well_formed(problem.detail)), fault.code
    # Only ids and names near their limits can be too long by now.
    text = abridge(text, request.max_tokens)
    return ToolResult(
        text=text,
        tokens=tokens.count(text),
        is_error=bool(code),
        code=code,
        redacted=redactor.counts,
    )


def _tool(name: str) -> Tool:
    if name not in TOOLS:
        detail = f"There is no tool {jsontext.dump(name)}. There are {', '.join(TOOLS)}."
        raise Problem(Fault.NOT_FOUND, detail)
    return TOOLS[name]


def _arguments(tool: Tool, given: str | JsonObject | None, redactor: Redactor) -> Model:
    if isinstance(given, str):
        given = parse_object("arguments", given.strip() or "{}")
    fields = tool.schema["properties"]
    lists = {name for name, field in fields.items() if field["type"] == "array"}
    read = {
        name: _as_list(name, value) if name in lists else value
        for name, value in (given or {}).items()
    }
    # A model that must fill every field sends null, or something empty, for those it would omit.
    meant = {name: value for name, value in read.items() if value not in (None, "", [])}
    masked = {
        name: value if name in _REFERENCES else redactor.data(value)
        for name, value in meant.items()
    }
    return reading.validated(tool.arguments, masked)


def _as_list(field: str, value: Json) -> Json:
    """Models, and some MCP clients, write a list as JSON text, or give its one item alone."""
    if not (value and isinstance(value, str | dict)):
        return value
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        # Text that only looks like JSON is an item, such as the tag "[draft]".
        with suppress(Problem):
            value = parse_object(field, f'{{"list": {value}}}')["list"]
    return value if isinstance(value, list) else [value]
