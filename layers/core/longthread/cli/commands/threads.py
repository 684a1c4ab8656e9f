"""`longthread threads`."""

import json

import click

from longthread.cli import calls, hints, inputs, options, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import (
    AGENT,
    PAGED,
    RESOURCE,
    YES,
)
from longthread.values.jsontext import JsonObject

_COLUMNS = {"thread": "id", "agent": "agent", "active": "updated_at", "title": "title"}
_THREAD = click.argument("thread")
_DESCRIPTION = options.together(
    click.option("--title"),
    options.assignments("--metadata", "repeatable; null removes a field"),
    click.option(
        "--remember/--no-remember", default=None, help="whether other threads learn of it"
    ),
    click.option("--ttl-seconds", type=float, help="delete it so long after its last write"),
)
_DESCRIBED = ("title", "metadata", "remember", "ttl_seconds")

command = Actions("List, describe, clone, branch and delete threads.")


@command.action("list", RESOURCE, PAGED)
@click.option("--cloned-from", metavar="THREAD", help="only the clones of this one")
@click.option("--query", help="only those with these words in the title or a message")
@options.assignments("--metadata", "repeatable; only those with these fields")
@click.option("--branches-of", metavar="THREAD", help="only the branches that began in this one")
def _list(arguments: Arguments) -> None:
    """List threads, the latest first."""
    arguments.metadata = json.dumps(arguments.metadata) if arguments.metadata else None
    filters = ("cloned_from", "query", "metadata", "branches_of")
    found = calls.listed(arguments, "GET", "threads", *filters)
    output.show_list(arguments, found, _COLUMNS, "threads")


@command.action("show", _THREAD, RESOURCE)
def _show(arguments: Arguments) -> None:
    """Show one thread."""
    _answer(arguments, calls.send(arguments, "GET", "threads")["items"][0])


@command.action("create", _THREAD, RESOURCE, AGENT, _DESCRIPTION)
def _create(arguments: Arguments) -> None:
    """Create an empty thread."""
    _answer(arguments, calls.send(arguments, "POST", "threads", *_DESCRIBED))


@command.action("update", _THREAD, RESOURCE, _DESCRIPTION)
def _update(arguments: Arguments) -> None:
    """Change a thread's title, metadata or lifetime, or hide it."""
    if not calls.picked(arguments, *_DESCRIBED):
        raise CommandError("Give --remember, --ttl-seconds, --title or --metadata.", Exit.USAGE)
    _answer(arguments, calls.send(arguments, "PATCH", "threads", *_DESCRIBED))


@command.action("clone", _THREAD, RESOURCE)
@click.option("--to", "new_thread", metavar="THREAD", help="default: a new name")
@click.option("--to-resource", "new_resource", metavar="RESOURCE")
@click.option("--title")
@options.number("--last", low=1, high=10**9, help="only the last N")
@options.times("since", "until")
def _clone(arguments: Arguments) -> None:
    """Copy a thread, or part of it."""
    names = ("new_thread", "new_resource", "title", "last", "since", "until")
    clone = calls.send(arguments, "POST", "threads/clone", *names)
    status = hints.command("status", resource=clone["resource"])
    later = "" if clone["ready"] else f" It appears once `{status}` has nothing pending."
    output.answer(arguments, clone, f"Cloned to {clone['id']!r} of {clone['resource']!r}.{later}")


@command.action("fork", _THREAD, click.argument("at", metavar="MESSAGE"), RESOURCE)
@click.option("--to", "new_thread", metavar="THREAD", help="default: a new name")
def _fork(arguments: Arguments) -> None:
    """Begin a new branch at a message, and put the old one out of view."""
    _answer(arguments, calls.send(arguments, "POST", "threads/fork", "at", "new_thread"))


@command.action("switch", _THREAD, RESOURCE)
def _switch(arguments: Arguments) -> None:
    """Bring a branch into view."""
    _answer(arguments, calls.send(arguments, "POST", "threads/switch"))


@command.action("delete", _THREAD, RESOURCE, YES)
@click.option("--keep-memories", is_flag=True, help="keep those drawn from it")
def _delete(arguments: Arguments) -> None:
    """Delete a thread."""
    calls.send(arguments, "GET", "threads")
    memories = "" if arguments.keep_memories else " and the memories drawn from it"
    what = f"the thread {arguments.thread!r}{memories}"
    inputs.confirm(arguments, f"delete {what}")
    reply = calls.send(arguments, "DELETE", "threads", "keep_memories")
    output.answer(arguments, reply, f"Deleted {what}.")


def _answer(arguments: Arguments, thread: JsonObject) -> None:
    output.answer(arguments, thread, output.labelled(thread | {"id": None}))
