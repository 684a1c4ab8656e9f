"""`longthread mcp`."""

import signal
import sys
from functools import partial
from pathlib import Path

import click

from longthread.cli import hints, options
from longthread.cli.call import Call, request
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError
from longthread.cli.hooks.project import project_of
from longthread.cli.options import AGENT, RESOURCE, SCOPES, SHARED, THREAD
from longthread.cli.output import tell
from longthread.client import Longthread, LongthreadError
from longthread.values import limits
from longthread.values.jsontext import JsonObject


@declare(RESOURCE, THREAD, AGENT, SHARED)
@click.option("--project", is_flag=True, help="the resource is this folder's, as for the hooks")
@click.option("--tool", multiple=True, metavar="NAME", help="offer only these; repeatable")
@click.option("--scope", type=SCOPES, help="thread: reach nothing outside it")
@options.number(
    "--max-tokens",
    low=limits.LEAST_TOOL_TOKENS,
    high=limits.RECALL_TOKENS,
    help="of each result; default: 2000",
)
def mcp(call: Call) -> None:
    """Serve the memory tools to an MCP client, on standard input and output."""
    if call.project and not call.resource:
        call.resource = project_of(Path.cwd()).resource
    with Longthread() as service:
        address = call.given("resource", "thread", "agent", "shared")
        memory, bounds = service.resource(**address), call.given("scope", "max_tokens")

        def call_tool(name: str, given: JsonObject) -> tuple[str, bool]:
            result = memory.tools.run(name, given, **bounds)
            return result.text, result.is_error

        # A wrong URL, key or resource is for the person to see now, not the model later.
        call_tool("memory_status", {})
        try:
            from longthread.api.mcp.server import BRIEFING, Memory, server_for
            from longthread.api.mcp.transports import serve_stdio
        except ModuleNotFoundError as error:
            raise CommandError(f"This needs {error.name}: {hints.install('mcp')}") from None
        if sys.stdin.isatty():
            tell("Waiting for an MCP client. Put this command in its settings; Ctrl-D ends it.")
        # The SDK's reader cannot be interrupted, and there is nothing here to save.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

        preview = partial(request, "POST", "context", **address, scope=call.scope, **BRIEFING)
        offered = partial(memory.tools.definitions, "mcp", names=call.tool)
        serve_stdio(server_for(Memory(offered, call_tool, preview, LongthreadError), greets=True))
