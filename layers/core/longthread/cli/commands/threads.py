"""`longthread threads`."""

import json

import click

from longthread.cli import hints, options, output
from longthread.cli.call import Call
from longthread.cli.declaring import Actions
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import AGENT, PAGED, RESOURCE, YES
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

threads = Actions("List, describe, clone, branch and delete threads.")


@threads.action("list", RESOURCE, PAGED)
@click.option("--cloned-from", metavar="THREAD", help="only the clones of this one")
@click.option("--query", help="only those with these words in the title or a message")
@options.assignments("--metadata", "repeatable; only those with these fields")
@click.option("--branches-of", metavar="THREAD", help="only the branches that began in this one")
def _list(call: Call) -> None:
    """List threads, the latest first."""
    found = call.listed("GET", "threads", metadata=call.metadata and json.dumps(call.metadata))
    call.show_list(found, _COLUMNS, "threads")


@threads.action("show", _THREAD, RESOURCE)
def _show(call: Call) -> None:
    """Show one thread."""
    _answer(call, call.send("GET", "threads")["items"][0])


@threads.action("create", _THREAD, RESOURCE, AGENT, _DESCRIPTION)
def _create(call: Call) -> None:
    """Create an empty thread."""
    _answer(call, call.send("POST", "threads"))


@threads.action("update", _THREAD, RESOURCE, _DESCRIPTION)
def _update(call: Call) -> None:
    """Change a thread's title, metadata or lifetime, or hide it."""
    if not call.given("title", "metadata", "remember", "ttl_seconds"):
        raise CommandError("Give --remember, --ttl-seconds, --title or --metadata.", Exit.USAGE)
    _answer(call, call.send("PATCH", "threads"))


@threads.action("clone", _THREAD, RESOURCE)
@click.option("--to", "new_thread", metavar="THREAD", help="default: a new name")
@click.option("--to-resource", "new_resource", metavar="RESOURCE")
@click.option("--title")
@options.number("--last", low=1, high=10**9, help="only the last N")
@options.times("since", "until")
def _clone(call: Call) -> None:
    """Copy a thread, or part of it."""
    clone = call.send("POST", "threads/clone")
    status = hints.command("status", resource=clone["resource"])
    later = "" if clone["ready"] else f" It appears once `{status}` has nothing pending."
    call.answer(clone, f"Cloned to {clone['id']!r} of {clone['resource']!r}.{later}")


@threads.action("fork", _THREAD, click.argument("at", metavar="MESSAGE"), RESOURCE)
@click.option("--to", "new_thread", metavar="THREAD", help="default: a new name")
def _fork(call: Call) -> None:
    """Begin a new branch at a message, and put the old one out of view."""
    _answer(call, call.send("POST", "threads/fork"))


@threads.action("switch", _THREAD, RESOURCE)
def _switch(call: Call) -> None:
    """Bring a branch into view."""
    _answer(call, call.send("POST", "threads/switch"))


@threads.action("delete", _THREAD, RESOURCE, YES)
@click.option("--keep-memories", is_flag=True, help="keep those drawn from it")
def _delete(call: Call) -> None:
    """Delete a thread."""
    call.send("GET", "threads", keep_memories=None)
    memories = "" if call.keep_memories else " and the memories drawn from it"
    what = f"the thread {call.thread!r}{memories}"
    call.confirm(f"delete {what}")
    reply = call.send("DELETE", "threads")
    call.answer(reply, f"Deleted {what}.")


def _answer(call: Call, thread: JsonObject) -> None:
    call.answer(thread, output.labelled(thread | {"id": None}))
