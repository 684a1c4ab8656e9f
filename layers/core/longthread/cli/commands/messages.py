"""`longthread messages`."""

from collections.abc import Iterator

import click

from longthread.cli import inputs, output
from longthread.cli.call import Call, request
from longthread.cli.declaring import Actions
from longthread.cli.failure import CommandError, Exit
from longthread.cli.inspector.transcript import transcribed
from longthread.cli.options import AGENT, PAGED, RESOURCE, THREAD, YES
from longthread.values.address import DEFAULT_THREAD
from longthread.values.jsontext import JsonObject

_COLUMNS: output.Columns = {
    "seq": "seq",
    "id": "id",
    "time": "created_at",
    "message": lambda stored: "{speaker}: {text}".format_map(transcribed(stored["message"])),
}

messages = Actions("Read, add and delete a thread's messages.")


@messages.action("list", RESOURCE, THREAD, PAGED)
def _list(call: Call) -> None:
    """List the newest messages, oldest first."""
    found = call.first(_newest_first(call))
    call.show_list(found[::-1], _COLUMNS, "messages")


def _newest_first(call: Call) -> Iterator[JsonObject]:
    for page in call.pages("GET", "messages"):
        if page["address"]["thread"] == "new":
            call.require_resource()
            line = (
                f"There is no thread {call.thread or DEFAULT_THREAD!r}. See {call.hint('threads')}."
            )
            raise CommandError(line, Exit.NOT_FOUND)
        yield from reversed(page["items"])


@messages.action("show", RESOURCE, THREAD)
@click.argument("id")
def _show(call: Call) -> None:
    """Show one message whole."""
    stored = call.send("GET", "messages")["items"][0]
    said = transcribed(stored["message"])
    fields = stored | {"message": None, "speaker": said["speaker"]}
    call.answer(stored, f"{output.labelled(fields)}\n\n{said['text']}")


@messages.action("add", RESOURCE, THREAD, AGENT)
@click.argument("text", type=inputs.text, help="or - for standard input")
@click.option("--role", type=click.Choice(("user", "assistant")), default="user")
@click.option("--id", help="replaces the message that has it")
def _add(call: Call) -> None:
    """Append a message."""
    envelope = {"id": call.id, "message": {"role": call.role, "content": call.text}}
    reply = request(
        "POST", "messages", **call.given("resource", "thread", "agent"), messages=[envelope]
    )
    call.answer(reply, f"Stored {reply['items'][0]['id']!r} in {reply['thread']!r}.")


@messages.action("delete", RESOURCE, THREAD, YES)
@click.argument("id", nargs=-1, required=True)
def _delete(call: Call) -> None:
    """Delete messages, and the memories drawn from them."""
    call.send("GET", "messages")
    messages = output.counted(len(set(call.id)), "message")
    call.confirm(f"delete {messages}, with any memory that came of it")
    call.answer(call.send("DELETE", "messages"), f"Deleted {messages}.")
