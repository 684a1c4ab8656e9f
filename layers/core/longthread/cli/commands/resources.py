"""`longthread resources`."""

import click

from longthread.cli.call import Call
from longthread.cli.declaring import Actions
from longthread.cli.options import PAGED, YES

_COLUMNS = {"resource": "id", "created": "created_at", "active": "updated_at"}

resources = Actions("List whose memory is here, merge two, or erase one.")


@resources.action("list", PAGED)
def _list(call: Call) -> None:
    """List the resources that the key reaches."""
    found = call.listed("GET", "resources")
    found.sort(key=lambda resource: resource["id"])
    call.show_list(found, _COLUMNS, "resources")


@resources.action("merge", YES)
@click.argument("resource")
@click.argument("into")
def _merge(call: Call) -> None:
    """Move all of a resource into another, and then erase it."""
    call.require_resource()
    what = f"{call.resource!r} into {call.into!r}"
    call.confirm(f"merge {what}")
    reply = call.send("POST", "resources/merge")
    lines = [
        f"Merged {what}."
        if reply["done"]
        else f"Merging {what}. {call.hint('status')} shows the job."
    ]
    lines += [
        f"Both had the {one['of'].replace('_', ' ')} {one['name']!r}{' at ' * bool(one['path'])}"
        f"{one['path'] or ''}: the other is now {one['moved_to']!r}."
        for one in reply["conflicts"]
    ]
    call.answer(reply, "\n".join(lines))


@resources.action("erase", YES)
@click.argument("resource")
def _erase(call: Call) -> None:
    """Erase all of a resource."""
    call.require_resource()
    name = repr(call.resource)
    call.confirm(f"erase every thread, memory, document and key of {name}")
    reply = call.send("DELETE", "resources")
    call.answer(reply, f"Erased {name}. {call.hint('status')} shows the purge.")
