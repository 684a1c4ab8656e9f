"""`longthread resources`."""

import click

from longthread.cli import calls, hints, inputs, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.options import (
    PAGED,
    YES,
)

_COLUMNS = {"resource": "id", "created": "created_at", "active": "updated_at"}


command = Actions("List whose memory is here, merge two, or erase one.")


@command.action("list", PAGED)
def _list(arguments: Arguments) -> None:
    """List the resources that the key reaches."""
    found = calls.listed(arguments, "GET", "resources")
    found.sort(key=lambda resource: resource["id"])
    output.show_list(arguments, found, _COLUMNS, "resources")


@command.action("merge", YES)
@click.argument("resource")
@click.argument("into")
def _merge(arguments: Arguments) -> None:
    """Move all of a resource into another, and then erase it."""
    calls.require_resource(arguments)
    what = f"{arguments.resource!r} into {arguments.into!r}"
    inputs.confirm(arguments, f"merge {what}")
    reply = calls.send(arguments, "POST", "resources/merge", "into")
    status = hints.command("status", resource=arguments.resource)
    lines = [f"Merged {what}." if reply["done"] else f"Merging {what}. `{status}` shows the job."]
    lines += [
        f"Both had the {one['of'].replace('_', ' ')} {one['name']!r}{' at ' * bool(one['path'])}"
        f"{one['path'] or ''}: the other is now {one['moved_to']!r}."
        for one in reply["conflicts"]
    ]
    output.answer(arguments, reply, "\n".join(lines))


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
