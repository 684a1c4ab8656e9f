"""`longthread working-memory`."""

import click

from longthread.cli import inputs, options, output
from longthread.cli.call import Call
from longthread.cli.declaring import Actions
from longthread.cli.failure import CommandError, Exit
from longthread.cli.inspector.revisions import changes
from longthread.cli.options import AGENT, IF_REVISION, PAGED, RESOURCE, SCOPES, THREAD, YES
from longthread.cli.output import show, show_json, tell
from longthread.values.jsontext import JsonObject

_PATH = "working-memory"
_DOCUMENT = options.together(
    RESOURCE,
    THREAD,
    AGENT,
    click.option("--scope", type=SCOPES, help="default: thread with -t, else the agent's"),
)

working_memory = Actions("Read and change an agent's working memory.")


def _scope(call: Call) -> str | None:
    """Someone who names a thread means its document, and not the one that all threads share."""
    return call.scope or ("thread" if call.thread else None)


@working_memory.action("show", _DOCUMENT)
def _show(call: Call) -> None:
    """Print the document."""
    document = call.send("GET", _PATH, scope=_scope(call))
    if document["value"] is None:
        call.require_resource()
    _answer(call, document)


@working_memory.action("set", _DOCUMENT, IF_REVISION)
@click.argument("value", type=inputs.object_or_text, help="a JSON object, text, or -")
def _set(call: Call) -> None:
    """Replace the document."""
    _answer(call, call.send("PUT", _PATH, scope=_scope(call)))


@working_memory.action("patch", _DOCUMENT, IF_REVISION)
@click.argument("patch", required=False, type=inputs.json_object, help="JSON; null removes")
@click.option("--remove", multiple=True, metavar="/PATH")
@options.assignments("--append", "such as /tags=vegan; a list adds each item")
@options.assignments("--increment", "such as /visits=1")
@click.option("--edit", "edits", nargs=2, multiple=True, metavar="OLD NEW", help="for text")
def _patch(call: Call) -> None:
    """Change part of it, without losing a parallel change."""
    for name in ("remove", "append", "increment"):
        for path in getattr(call, name) or ():
            if not path.startswith("/"):
                raise CommandError(f"--{name}: a path starts with a slash: /{path}.", Exit.USAGE)
    if not call.given("patch", "remove", "append", "increment", "edits"):
        raise CommandError("Give a patch, --remove, --append, --increment or --edit.", Exit.USAGE)
    for path, added in (call.append or {}).items():
        call.append[path] = added if isinstance(added, list) else [added]
    edits = call.edits and [{"old": old, "new": new} for old, new in call.edits]
    _answer(call, call.send("PATCH", _PATH, scope=_scope(call), edits=edits))


@working_memory.action("history", _DOCUMENT, PAGED)
def _history(call: Call) -> None:
    """Show what each revision changed, the newest first."""
    # All of them, since the oldest that is shown is compared with the one before it.
    every = Call(**vars(call) | {"all": True})
    revisions = every.listed("GET", f"{_PATH}/history", scope=_scope(call))
    shown = call.first(revisions)
    if call.json or not shown:
        return call.show_list(shown, {}, "revisions")
    sections = (
        "\n".join([f"Revision {kept['revision']}, {output.minute(kept['created_at'])}", *lines])
        for kept, lines in zip(shown, changes(revisions), strict=False)
    )
    return show("\n\n".join(sections))


@working_memory.action("clear", _DOCUMENT, YES)
def _clear(call: Call) -> None:
    """Clear the document and its history."""
    call.require_resource()
    call.confirm("clear this working memory and its history")
    cleared = call.send("DELETE", _PATH, scope=_scope(call))
    call.answer(cleared, "Cleared.")


def _answer(call: Call, document: JsonObject) -> None:
    output.warn(document.get("warnings", ()))
    if call.json:
        show_json(document)
    elif document["value"] is None:
        tell("It is empty.")
    elif isinstance(document["value"], str):
        show(document["value"])
    else:
        show_json(document["value"])
