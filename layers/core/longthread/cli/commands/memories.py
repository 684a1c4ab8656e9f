"""`longthread memories`."""

from collections.abc import Iterator

import click

from longthread.cli import calls, inputs, options, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.inspector.transcript import transcribed
from longthread.cli.options import (
    ANY_THREAD,
    PAGED,
    RESOURCE,
    THREAD,
    YES,
)
from longthread.values import markup
from longthread.values.jsontext import JsonObject

KINDS = ("observation", "reflection", "fact", "skill", "profile")
PRIORITIES = ("low", "medium", "high")

_STATUSES = ("active", "superseded", "archived", "all")
_QUOTED_CHARACTERS = 200
_COLUMNS: output.Columns = {
    "id": "id",
    "kind": "kind",
    "priority": "priority",
    "day": lambda memory: memory["occurred_at"][:10],
    "text": lambda memory: _status(memory) + memory["text"],
}
_SECTION = click.option("--section", metavar="NAME", help="of a line of the profile")
_EXPIRES_AT = click.option("--expires-at", metavar="TIME", help="it is archived from then on")


command = Actions("List, add, edit and forget memories, and trace their lineage.")


@command.action("list", RESOURCE, ANY_THREAD, PAGED)
@click.option("--kind", "kinds", multiple=True, type=click.Choice(KINDS), help="repeatable")
@click.option("--status", type=click.Choice(_STATUSES), help="default: active")
@click.option("--entity", metavar="NAME", help="only those that name it")
@options.times("as-of", "since")
def _list(arguments: Arguments) -> None:
    """List memories, the most recent first."""
    found = calls.listed(
        arguments, "GET", "memories", "kinds", "status", "entity", "as_of", "since"
    )
    output.show_list(arguments, found, _COLUMNS, "memories")


@command.action("show", RESOURCE)
@click.argument("id")
def _show(arguments: Arguments) -> None:
    """Show one memory whole."""
    memory = calls.send(arguments, "GET", "memories", "id")["items"][0]
    fields = output.labelled(memory | {"text": None})
    output.answer(arguments, memory, f"{fields}\n\n{memory['text']}")


@command.action("add", RESOURCE, ANY_THREAD)
@click.argument("text", type=inputs.text, help="or - for standard input")
@click.option("--id", help="replaces the memory that has it")
@click.option("--kind", type=click.Choice(KINDS), help="default: fact")
@click.option("--priority", type=click.Choice(PRIORITIES), help="default: medium")
@options.switch("--standing", help="an instruction for every turn")
@click.option("--supersedes", multiple=True, metavar="ID", help="one that it corrects; repeatable")
@click.option("--entity", "entities", multiple=True, metavar="NAME")
@options.assignments("--metadata", "repeatable")
@_SECTION
@_EXPIRES_AT
def _add(arguments: Arguments) -> None:
    """Store a fact."""
    details = ("id", "kind", "priority", "standing", "supersedes", "entities", "metadata")
    given = calls.picked(arguments, "text", "section", "expires_at", *details)
    memory = calls.send(arguments, "POST", "memories", memories=[given])["items"][0]
    output.answer(arguments, memory, f"Stored the {memory['kind']} {memory['id']!r}.")


@command.action("edit", RESOURCE)
@click.argument("id")
@click.argument("text", type=inputs.text, required=False, help="a correction, or - to read one")
@click.option("--priority", type=click.Choice(PRIORITIES))
@click.option("--standing/--no-standing", default=None, help="an instruction for every turn")
@options.assignments("--metadata", "replaces all of it; repeatable")
@_SECTION
@_EXPIRES_AT
def _edit(arguments: Arguments) -> None:
    """Change a memory, and keep all that is not named."""
    changes = ("text", "priority", "standing", "metadata", "section", "expires_at")
    memory = calls.send(arguments, "PATCH", "memories", "id", *changes)
    output.answer(arguments, memory, f"Changed the {memory['kind']} {memory['id']!r}.")


@command.action("forget", RESOURCE, YES)
@click.argument("id", nargs=-1, required=True)
def _forget(arguments: Arguments) -> None:
    """Delete memories and their descendants. What tells the same is withheld from models."""
    found = calls.send(arguments, "GET", "memories", "id")["items"]
    memories = output.counted(len(set(arguments.id)), "memory", "memories")
    named = repr(_brief(found[0]["text"])) if len(found) == 1 else memories
    inputs.confirm(arguments, f"forget {named}, and all that was derived from that")
    output.answer(
        arguments, calls.send(arguments, "DELETE", "memories", "id"), f"Forgot {memories}."
    )


@command.action("entities", RESOURCE, PAGED)
def _entities(arguments: Arguments) -> None:
    """List what the memories name."""
    columns: output.Columns = {
        "entity": "name",
        "memories": "count",
        "related": lambda entity: ", ".join(entity["related"]),
    }
    output.show_list(arguments, calls.listed(arguments, "GET", "entities"), columns, "entities")


@command.action("extractions", RESOURCE, THREAD)
def _extractions(arguments: Arguments) -> None:
    """Show the latest value of each extractor in a thread."""
    found = calls.send(arguments, "GET", "extractions")["items"]
    if not found:
        calls.require_resource(arguments)
    columns = {"name": "name", "updated": "updated_at", "error": "error", "value": "value"}
    output.show_list(arguments, found, columns, "extractions")


@command.action("lineage", RESOURCE)
@click.argument("id")
def _lineage(arguments: Arguments) -> None:
    """Show where a memory came from, down to the messages, and what came of it."""
    lineage = calls.send(arguments, "GET", "memories/lineage", "id")
    lines = list(_Tree(lineage).of(lineage["memory"]))
    if lineage["children"]:
        lines += ["", "It went into:", *map(_line, lineage["children"])]
    if not lineage["complete"]:
        lines += ["", "There is more: ask for the lineage of one of these."]
    output.answer(arguments, lineage, "\n".join(lines))


class _Tree:
    def __init__(self, lineage: JsonObject) -> None:
        self._memories = {it["id"]: it for it in lineage["ancestors"]}
        self._messages = {(it["thread"], it["id"]): it for it in lineage["messages"]}
        self._drawn: set[str] = set()

    def of(self, memory: JsonObject, depth: int = 0) -> Iterator[str]:
        yield "  " * depth + _line(memory)
        # Two memories may share a parent, whose own past is then drawn once.
        if memory["id"] in self._drawn:
            return
        self._drawn.add(memory["id"])
        parents = [self._memories[id] for id in memory["parents"] if id in self._memories]
        for parent in parents:
            yield from self.of(parent, depth + 1)
        for source in memory["sources"]:
            is_inherited = any(source in parent["sources"] for parent in parents)
            if not is_inherited and (
                stored := self._messages.get((source["thread"], source["id"]))
            ):
                said = transcribed(stored["message"])
                where = f"{said['speaker']} in {stored['thread']!r}, {stored['created_at'][:10]}"
                yield "  " * (depth + 1) + f"{where}: {_brief(said['text'])}"


def _line(memory: JsonObject) -> str:
    return markup.one_line(f"{memory['kind']} {memory['id']}: {_status(memory)}{memory['text']}")


def _status(memory: JsonObject) -> str:
    return "" if memory["status"] == "active" else f"({memory['status']}) "


def _brief(text: str) -> str:
    line = markup.one_line(text)
    return line if len(line) <= _QUOTED_CHARACTERS else line[:_QUOTED_CHARACTERS] + "…"
