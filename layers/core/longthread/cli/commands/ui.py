"""`longthread ui`."""

import webbrowser
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlencode

import click

from longthread.cli import calls, options
from longthread.cli.commands.serve import until_stopped
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError
from longthread.cli.terminal import show


@declare()
@click.argument("link", default="", help="a link to any inspector: start at the same place")
@click.option("-r", "--resource", help="start at this one")
@options.number("--port", low=0, high=65_535, default=0, help="default: any that is free")
@click.option("--no-open", is_flag=True, help="only print the link")
def command(arguments: Arguments) -> None:
    """Open the inspector: see what an agent remembers, and why."""
    from longthread.cli.inspector.server import inspecting

    service = calls.connect()
    # A wrong URL or key is better said here than in the page.
    list(service.resources.list(limit=1))
    with ExitStack() as running:
        try:
            link = running.enter_context(inspecting(service, arguments.port))
        except OSError as error:
            line = (
                f"Cannot listen on port {arguments.port}: {error.strerror}. Choose another --port."
            )
            raise CommandError(line) from None
        place = parse_qsl(arguments.link.partition("#")[2])
        if arguments.resource:
            place = [("resource", arguments.resource), *place]
        if place := [field for field in place if field[0] != "token"]:
            link += "&" + urlencode(place, errors="replace")
        with until_stopped():
            show(f"Inspecting {service.url} at\n\n  {link}\n\nCtrl-C stops it.")
            if not arguments.no_open:
                webbrowser.open(link)
