"""`longthread serve`."""

import logging
import os
import shlex
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from longthread.cli import hints, options
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError
from longthread.cli.terminal import show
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
def until_stopped() -> Iterator[None]:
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
def command(arguments: Arguments) -> None:
    """Run the whole service on this machine."""
    from longthread.cli.inspector.lasting_link import inspecting_as_before

    data = arguments.data or home() / "data"
    settings = {name: getattr(arguments, name) for name in ("host", "port", "workers")}
    with (
        local_stack(data, os.environ, **settings) as stack,
        announced(stack.url, stack.root_key) as is_first,
        Longthread(stack.url, stack.root_key, retries=0) as service,
        inspecting_as_before(service, stack.data, _command_line(arguments)) as link,
        until_stopped(),
    ):
        # Warms an instance, and shows a store that does not answer before a user's request does.
        show(_banner(stack, link, service.resource("-").status().model))
        if not is_first:
            show(hints.runnable(_SECOND.format(url=stack.url)))


def _command_line(arguments: Arguments) -> str:
    """What starts this service again, from any folder."""
    words = ["serve"]
    if arguments.data:
        words += ["--data", str(arguments.data.resolve())]
    if arguments.port != _PORT:
        words += ["--port", str(arguments.port)]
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
