"""`longthread messages`."""

from collections.abc import Iterator

import click

from longthread.cli import calls, hints, inputs, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.failure import CommandError, Exit
from longthread.cli.inspector.transcript import transcribed
from longthread.cli.options import (
    AGENT,
    PAGED,
    RESOURCE,
    THREAD,
    YES,
)
from longthread.values.address import DEFAULT_THREAD
from longthread.values.jsontext import JsonObject

_COLUMNS: output.Columns = {
    "seq": "seq",
    "id": "id",
    "time": "created_at",
    "message": lambda stored: "{speaker}: {text}".format_map(transcribed(stored["message"])),
}


command = Actions("Read, add and delete a thread's messages.")


@command.action("list", RESOURCE, THREAD, PAGED)
def _list(arguments: Arguments) -> None:
    """List the newest messages, oldest first."""
    found = calls.first(arguments, _newest_first(arguments))
    output.show_list(arguments, found[::-1], _COLUMNS, "messages")


def _newest_first(arguments: Arguments) -> Iterator[JsonObject]:
    for page in calls.pages(arguments, "GET", "messages"):
        if page["address"]["thread"] == "new":
            calls.require_resource(arguments)
            name = arguments.thread or DEFAULT_THREAD
            threads = hints.command("threads", resource=arguments.resource)
            raise CommandError(f"There is no thread {name!r}. See `{threads}`.", Exit.NOT_FOUND)
        yield from reversed(page["items"])


@command.action("show", RESOURCE, THREAD)
@click.argument("id")
def _show(arguments: Arguments) -> None:
    """Show one message whole."""
    stored = calls.send(arguments, "GET", "messages", "id")["items"][0]
    said = transcribed(stored["message"])
    fields = stored | {"message": None, "speaker": said["speaker"]}
    output.answer(arguments, stored, f"{output.labelled(fields)}\n\n{said['text']}")


@command.action("add", RESOURCE, THREAD, AGENT)
@click.argument("text", type=inputs.text, help="or - for standard input")
@click.option("--role", type=click.Choice(("user", "assistant")), default="user")
@click.option("--id", help="replaces the message that has it")
def _add(arguments: Arguments) -> None:
    """Append a message."""
    envelope = {"id": arguments.id, "message": {"role": arguments.role, "content": arguments.text}}
    reply = calls.send(arguments, "POST", "messages", messages=[envelope])
    output.answer(arguments, reply, f"Stored {reply['items'][0]['id']!r} in {reply['thread']!r}.")


@command.action("delete", RESOURCE, THREAD, YES)
@click.argument("id", nargs=-1, required=True)
def _delete(arguments: Arguments) -> None:
    """Delete messages, and the memories drawn from them."""
    calls.send(arguments, "GET", "messages", "id")
    messages = output.counted(len(set(arguments.id)), "message")
    inputs.confirm(arguments, f"delete {messages}, with any memory that came of it")
    output.answer(
        arguments, calls.send(arguments, "DELETE", "messages", "id"), f"Deleted {messages}."
    )
