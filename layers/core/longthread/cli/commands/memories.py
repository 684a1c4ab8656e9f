"""`longthread memories`."""

from collections.abc import Iterator

import click

from longthread.cli import inputs, options, output
from longthread.cli.call import Call, request
from longthread.cli.declaring import Actions
from longthread.cli.inspector.transcript import transcribed
from longthread.cli.options import ANY_THREAD, PAGED, RESOURCE, THREAD, YES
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

memories = Actions("List, add, edit and forget memories, and trace their lineage.")


@memories.action("list", RESOURCE, ANY_THREAD, PAGED)
@click.option("--kind", "kinds", multiple=True, type=click.Choice(KINDS), help="repeatable")
@click.option("--status", type=click.Choice(_STATUSES), help="default: active")
@click.option("--entity", metavar="NAME", help="only those that name it")
@options.times("as-of", "since")
def _list(call: Call) -> None:
    """List memories, the most recent first."""
    call.show_list(call.listed("GET", "memories"), _COLUMNS, "memories")


@memories.action("show", RESOURCE)
@click.argument("id")
def _show(call: Call) -> None:
    """Show one memory whole."""
    memory = call.send("GET", "memories")["items"][0]
    fields = output.labelled(memory | {"text": None})
    call.answer(memory, f"{fields}\n\n{memory['text']}")


@memories.action("add", RESOURCE, ANY_THREAD)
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
def _add(call: Call) -> None:
    """Store a fact."""
    given = call.given()
    address = {name: given.pop(name, None) for name in ("resource", "thread")}
    [memory] = request("POST", "memories", **address, memories=[given])["items"]
    call.answer(memory, f"Stored the {memory['kind']} {memory['id']!r}.")


@memories.action("edit", RESOURCE)
@click.argument("id")
@click.argument("text", type=inputs.text, required=False, help="a correction, or - to read one")
@click.option("--priority", type=click.Choice(PRIORITIES))
@click.option("--standing/--no-standing", default=None, help="an instruction for every turn")
@options.assignments("--metadata", "replaces all of it; repeatable")
@_SECTION
@_EXPIRES_AT
def _edit(call: Call) -> None:
    """Change a memory, and keep all that is not named."""
    memory = call.send("PATCH", "memories")
    call.answer(memory, f"Changed the {memory['kind']} {memory['id']!r}.")


@memories.action("forget", RESOURCE, YES)
@click.argument("id", nargs=-1, required=True)
def _forget(call: Call) -> None:
    """Delete memories and their descendants. What tells the same is withheld from models."""
    found = call.send("GET", "memories")["items"]
    memories = output.counted(len(set(call.id)), "memory")
    named = repr(_brief(found[0]["text"])) if len(found) == 1 else memories
    call.confirm(f"forget {named}, and all that was derived from that")
    call.answer(call.send("DELETE", "memories"), f"Forgot {memories}.")


@memories.action("entities", RESOURCE, PAGED)
def _entities(call: Call) -> None:
    """List what the memories name."""
    columns: output.Columns = {
        "entity": "name",
        "memories": "count",
        "related": lambda entity: ", ".join(entity["related"]),
    }
    call.show_list(call.listed("GET", "entities"), columns, "entities")


@memories.action("extractions", RESOURCE, THREAD)
def _extractions(call: Call) -> None:
    """Show the latest value of each extractor in a thread."""
    found = call.send("GET", "extractions")["items"]
    columns = {"name": "name", "updated": "updated_at", "error": "error", "value": "value"}
    call.show_list(found, columns, "extractions")


@memories.action("lineage", RESOURCE)
@click.argument("id")
def _lineage(call: Call) -> None:
    """Show where a memory came from, down to the messages, and what came of it."""
    lineage = call.send("GET", "memories/lineage")
    lines = list(_tree(lineage, lineage["memory"], set()))
    if lineage["children"]:
        lines += ["", "It went into:", *map(_line, lineage["children"])]
    if not lineage["complete"]:
        lines += ["", "There is more: ask for the lineage of one of these."]
    call.answer(lineage, "\n".join(lines))


def _tree(lineage: JsonObject, memory: JsonObject, drawn: set[str]) -> Iterator[str]:
    yield _line(memory)
    # Two memories may share a parent, whose own past is then drawn once.
    if memory["id"] in drawn:
        return
    drawn.add(memory["id"])
    parents = [older for older in lineage["ancestors"] if older["id"] in memory["parents"]]
    for parent in parents:
        yield from (f"  {line}" for line in _tree(lineage, parent, drawn))
    inherited = [source for parent in parents for source in parent["sources"]]
    own = {(one["thread"], one["id"]) for one in memory["sources"] if one not in inherited}
    for stored in lineage["messages"]:
        if (stored["thread"], stored["id"]) in own:
            said = transcribed(stored["message"])
            where = f"{said['speaker']} in {stored['thread']!r}, {stored['created_at'][:10]}"
            yield f"  {where}: {_brief(said['text'])}"


def _line(memory: JsonObject) -> str:
    return markup.one_line(f"{memory['kind']} {memory['id']}: {_status(memory)}{memory['text']}")


def _status(memory: JsonObject) -> str:
    return "" if memory["status"] == "active" else f"({memory['status']}) "


def _brief(text: str) -> str:
    line = markup.one_line(text)
    return line if len(line) <= _QUOTED_CHARACTERS else line[:_QUOTED_CHARACTERS] + "…"
