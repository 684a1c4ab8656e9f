"""POST /mcp. The key and the URL's query fix the address, as calling code does for /v1/tools."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import httpx
from pydantic import Field

from longthread.api import authorization, cors, reading
from longthread.api.resolver import json_response, problem_body, refusal_headers, reported, response
from longthread.api.routing import Call
from longthread.api.tools import routes as tools
from longthread.features.access.caller import Caller
from longthread.features.services import Services
from longthread.runtime import tokens
from longthread.storage import upstash
from longthread.values import jsontext
from longthread.values.address import Operation
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

PATH = "/mcp"
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
# Many clients leave these out or get them wrong, and both ways there is only ever JSON.
_KINDS = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
_GREETINGS = ("initialize", "server/discover")


class _Query(tools.Binding):
    tool: list[Id] = Field(default=[], max_length=100, description="Offer only these.")


def respond(services: Callable[[], Services], event: JsonObject) -> JsonObject:
    try:
        with reported():
            headers, origins = (
                authorization.headers_of(event),
                services().environment.longthread_cors_origins,
            )
            # MCP demands it, against a page that has had its own name pointed at this machine.
            if refusal := cors.refusal_of(headers, origins):
                raise refusal
            with authorization.admitting(services(), headers) as caller:
                return _answer(caller, services(), event)
    except Problem as problem:
        return _refusal(services, problem, event)


def _answer(caller: Caller, services: Services, event: JsonObject) -> JsonObject:
    headers = authorization.headers_of(event)
    if event["requestContext"]["http"]["method"] != "POST":
        raise Problem(
            Fault.METHOD_NOT_ALLOWED, f"{PATH} takes POST. It has no sessions or streams."
        )
    binding = reading.validated(_Query, reading.query_of(event, _Query))
    if not (binding.resource or caller.resource):
        detail = f"The key is not fixed to a resource, so the URL must be: {PATH}?resource=NAME."
        raise Problem(Fault.INVALID, detail)
    caller.reach_shared(binding.shared, caller.reach(binding.resource))
    body = reading.body_of(event)
    own = {name: value for name, value in headers.items() if name.startswith("mcp-")}
    sent = [
        (name.encode(), value.encode(errors="replace")) for name, value in (own | _KINDS).items()
    ]
    request = httpx.Request(
        "POST", f"http://function{PATH}", headers=sent, content=jsontext.dump(body)
    )
    # First, so that the SDK fills the 25 MB that loading the vocabulary takes and then frees.
    tokens.load()
    # The SDK is slow to import, so a request that is refused does without it.
    from longthread.api.mcp.transports import answer

    call = Call(caller, Operation.unkeyed(), services).guarded(binding)
    reply = answer(_server(call, binding, greets=body.get("method") in _GREETINGS), request)
    kind = reply.headers.get("content-type")
    return response(reply.status_code, reply.text, {"Content-Type": kind} if kind else {})


def _server(call: Call, binding: _Query, *, greets: bool) -> "Server[Any]":
    from longthread.api.context import ContextRequest, generate_context
    from longthread.api.mcp.server import BRIEFING, Memory, server_for

    address = {name: getattr(binding, name) for name in tools.Scoped.model_fields}

    def list_tools() -> list[JsonObject]:
        with reported():
            request = tools.ToolsRequest(
                agent=binding.agent, shared=binding.shared, format="mcp", name=binding.tool
            )
            return tools.list_tools(call, request).items

    def call_tool(name: str, arguments: JsonObject) -> tuple[str, bool]:
        with reported(), upstash.writing():
            fields = {
                **address,
                "max_tokens": binding.max_tokens,
                "name": name,
                "arguments": arguments,
            }
            result = tools.call_tool(call, reading.validated(tools.CallRequest, fields))
            return result.text, result.is_error

    def preview() -> JsonObject:
        with reported():
            return vars(
                generate_context(call, reading.validated(ContextRequest, address | BRIEFING))
            )

    return server_for(Memory(list_tools, call_tool, preview, Problem), greets=greets)


def _refusal(services: Callable[[], Services], problem: Problem, event: JsonObject) -> JsonObject:
    """As a JSON-RPC error, which is the only kind whose message an MCP client shows."""
    status = problem.fault.status
    code = _INTERNAL_ERROR if status >= 500 else _PARSE_ERROR if status == 400 else _INVALID_REQUEST
    error = {"code": code, "message": problem.detail, "data": problem_body(problem)}
    headers = (
        {"Allow": "POST"} if status == 405 else refusal_headers(services, problem, event, PATH)
    )
    return json_response(status, {"jsonrpc": "2.0", "id": None, "error": error}, headers)
