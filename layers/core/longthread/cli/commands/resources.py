"""`longthread resources`."""

import click

from longthread.cli import calls, hints, inputs, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.options import (
    PAGED,
    YES,
)

_COLUMNS = {"resource": "id", "created": "created_at", "active": "updated_at"}


command = Actions("List whose memory is here, or erase one.")


@command.action("list", PAGED)
def _list(arguments: Arguments) -> None:
    """List the resources that the key reaches."""
    found = calls.listed(arguments, "GET", "resources")
    found.sort(key=lambda resource: resource["id"])
    output.show_list(arguments, found, _COLUMNS, "resources")


@command.action("erase", YES)
@click.argument("resource")
def _erase(arguments: Arguments) -> None:
    """Erase all of a resource."""
    calls.require_resource(arguments)
    name = repr(arguments.resource)
    inputs.confirm(arguments, f"erase every thread, memory, document and key of {name}")
    reply = calls.send(arguments, "DELETE", "resources")
    status = hints.command("status", resource=arguments.resource)
    output.answer(arguments, reply, f"Erased {name}. `{status}` shows the purge.")
