"""`longthread serve` and `ui`, which run until they are stopped."""

import logging
import os
import shlex
import signal
import threading
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode

import click

from longthread.cli import hints, options
from longthread.cli.call import Call, connect, request
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError
from longthread.cli.inspector.server import inspecting, inspecting_as_before
from longthread.cli.output import show
from longthread.client import Longthread
from longthread.client.discovery import announced, home

if TYPE_CHECKING:
    from longthread.local.stack import Stack

_PORT = 8787
_SECOND = (
    "Another `longthread serve` is running, and clients with no settings stay with that one.\n"
    "For this one, set LONGTHREAD_URL={url}, and LONGTHREAD_API_KEY to its key."
)


def local_stack(data: Path, variables: Mapping[str, str], **settings: Any) -> "Stack":
    try:
        from longthread.local.stack import Stack
    except ModuleNotFoundError as error:
        raise CommandError(f"This needs {error.name}: {hints.install('local')}") from None
    _log_to_terminal()
    return Stack(data, variables, **settings)


def _log_to_terminal() -> None:
    """The package's own logger writes JSON, which is for CloudWatch."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("longthread.local")
    logger.handlers, logger.propagate = [handler], False


@contextmanager
def _until_stopped() -> Iterator[None]:
    """After the block, wait for Ctrl-C or SIGTERM. One that comes during it counts."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    yield
    stop.wait()


@declare()
@options.number("--port", low=0, high=65_535, default=_PORT, help=f"default: {_PORT}")
@click.option("--host", default="127.0.0.1", help="default: loopback only")
@click.option("--data", type=Path, metavar="DIR", help="default: ~/.local/share/longthread/data")
@options.number("--workers", low=1, high=256, default=4, help="requests at once; default: 4")
def serve(call: Call) -> None:
    """Run the whole service on this machine."""
    data = call.data or home() / "data"
    with (
        local_stack(data, os.environ, **call.given("host", "port", "workers")) as stack,
        announced(stack.url, stack.root_key) as is_first,
        Longthread(stack.url, stack.root_key, retries=0) as service,
        inspecting_as_before(service, stack.data, _command_line(call)) as link,
        _until_stopped(),
    ):
        # Warms an instance, and shows a store that does not answer before a user's request does.
        show(_banner(stack, link, service.resource("-").status().model))
        if not is_first:
            show(hints.runnable(_SECOND.format(url=stack.url)))


@declare()
@click.argument("link", default="", help="a link to any inspector: start at the same place")
@click.option("-r", "--resource", help="start at this one")
@options.number("--port", low=0, high=65_535, default=0, help="default: any that is free")
@click.option("--no-open", is_flag=True, help="only print the link")
def ui(call: Call) -> None:
    """Open the inspector: see what an agent remembers, and why."""
    # A wrong URL or key is better said here than in the page.
    request("GET", "resources", limit=1)
    place = [*call.given("resource").items(), *parse_qsl(call.link.partition("#")[2])]
    query = urlencode([field for field in place if field[0] != "token"], errors="replace")
    with connect() as service, inspecting(service, call.port) as link, _until_stopped():
        link += query and f"&{query}"
        show(f"Inspecting {service.url} at\n\n  {link}\n\nCtrl-C stops it.")
        if not call.no_open:
            webbrowser.open(link)


def _command_line(call: Call) -> str:
    """What starts this service again, from any folder."""
    words = ["serve"]
    if call.data:
        words += ["--data", str(call.data.resolve())]
    if call.port != _PORT:
        words += ["--port", str(call.port)]
    return hints.command(*words)


def _banner(stack: "Stack", link: str, model: str | None) -> str:
    key_file = shlex.quote(str(stack.data / "root-key"))
    key = "$LONGTHREAD_ROOT_KEY" if os.environ.get("LONGTHREAD_ROOT_KEY") else f"$(cat {key_file})"
    return (
        f"Longthread is listening on {stack.url}\n"
        f"  inspector     {link}\n"
        f"  MCP           {stack.url}/mcp\n"
        f"  data and log  {stack.data}\n"
        f"  model         {model or 'none: set LONGTHREAD_MODEL for observations'}\n\n"
        f"Try:\n"
        f'  curl {stack.url}/v1/context -H "Authorization: Bearer {key}" \\\n'
        f"""    -d '{{"resource": "alice", "input": "Hello"}}'\n"""
    )
