"""`longthread mcp`."""

import signal
import sys

import click

from longthread.cli import hints, options
from longthread.cli.calls import picked
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError
from longthread.cli.options import (
    AGENT,
    RESOURCE,
    SCOPES,
    SHARED,
    THREAD,
)
from longthread.cli.terminal import tell
from longthread.client import Longthread, LongthreadError
from longthread.values import limits
from longthread.values.jsontext import JsonObject


@declare(RESOURCE, THREAD, AGENT, SHARED)
@click.option("--scope", type=SCOPES, help="thread: reach nothing outside it")
@options.number(
    "--max-tokens",
    low=limits.LEAST_TOOL_TOKENS,
    high=limits.RECALL_TOKENS,
    help="of each result; default: 2000",
)
def command(arguments: Arguments) -> None:
    """Serve the memory tools to an MCP client, on standard input and output."""
    with Longthread() as service:
        memory = service.resource(**picked(arguments, "resource", "thread", "agent", "shared"))
        bounds = picked(arguments, "scope", "max_tokens")

        def call_tool(name: str, given: JsonObject | None) -> tuple[str, bool]:
            result = memory.tools.run(name, given or {}, **bounds)
            return result.text, result.is_error

        # A wrong URL, key or resource is for the person to see now, not the model later.
        call_tool("memory_status", None)
        try:
            from longthread.api.mcp.server import server_for
            from longthread.api.mcp.transports import serve_stdio
        except ModuleNotFoundError as error:
            raise CommandError(f"This needs {error.name}: {hints.install('mcp')}") from None
        if sys.stdin.isatty():
            tell("Waiting for an MCP client. Put this command in its settings; Ctrl-D ends it.")
        # The SDK's reader cannot be interrupted, and there is nothing here to save.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        serve_stdio(server_for(lambda: memory.tools.definitions("mcp"), call_tool, LongthreadError))
