"""`longthread working-memory`."""

import click

from longthread.cli import calls, inputs, options, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.failure import CommandError, Exit
from longthread.cli.inspector.revisions import changes
from longthread.cli.options import (
    AGENT,
    IF_REVISION,
    PAGED,
    RESOURCE,
    SCOPES,
    THREAD,
    YES,
)
from longthread.cli.terminal import show, show_json, tell
from longthread.values.jsontext import JsonObject

_PATH = "working-memory"
_DOCUMENT = options.together(
    RESOURCE,
    THREAD,
    AGENT,
    click.option("--scope", type=SCOPES, help="default: thread with -t, else the agent's"),
)

command = Actions("Read and change an agent's working memory.")


def _scope(arguments: Arguments) -> str | None:
    """Someone who names a thread means its document, and not the one that all threads share."""
    return arguments.scope or ("thread" if arguments.thread else None)


@command.action("show", _DOCUMENT)
def _show(arguments: Arguments) -> None:
    """Print the document."""
    document = calls.send(arguments, "GET", _PATH, scope=_scope(arguments))
    if document["value"] is None:
        calls.require_resource(arguments)
    _answer(arguments, document)


@command.action("set", _DOCUMENT, IF_REVISION)
@click.argument("value", type=inputs.object_or_text, help="a JSON object, text, or -")
def _set(arguments: Arguments) -> None:
    """Replace the document."""
    scope = _scope(arguments)
    _answer(arguments, calls.send(arguments, "PUT", _PATH, "value", "if_revision", scope=scope))


@command.action("patch", _DOCUMENT, IF_REVISION)
@click.argument("patch", required=False, type=inputs.json_object, help="JSON; null removes")
@click.option("--remove", multiple=True, metavar="/PATH")
@options.assignments("--append", "such as /tags=vegan; a list adds each item")
@options.assignments("--increment", "such as /visits=1")
@click.option("--edit", nargs=2, multiple=True, metavar="OLD NEW", help="for text")
def _patch(arguments: Arguments) -> None:
    """Change part of it, without losing a parallel change."""
    for name in ("remove", "append", "increment"):
        for path in getattr(arguments, name) or ():
            if not path.startswith("/"):
                raise CommandError(f"--{name}: a path starts with a slash: /{path}.", Exit.USAGE)
    change = calls.picked(arguments, "patch", "remove", "increment")
    if arguments.append:
        added = arguments.append.items()
        change["append"] = {path: it if isinstance(it, list) else [it] for path, it in added}
    if arguments.edit:
        change["edits"] = [{"old": old, "new": new} for old, new in arguments.edit]
    if not change:
        raise CommandError(
            "Give a patch, or --remove, --append, --increment or --edit.", Exit.USAGE
        )
    scope = _scope(arguments)
    _answer(arguments, calls.send(arguments, "PATCH", _PATH, "if_revision", scope=scope, **change))


@command.action("history", _DOCUMENT, PAGED)
def _history(arguments: Arguments) -> None:
    """Show what each revision changed, the newest first."""
    # All of them, since the oldest that is shown is compared with the one before it.
    every = Arguments(**vars(arguments) | {"all": True})
    revisions = calls.listed(every, "GET", f"{_PATH}/history", scope=_scope(arguments))
    shown = calls.first(arguments, iter(revisions))
    if arguments.json or not shown:
        return output.show_list(arguments, shown, {}, "revisions")
    sections = (
        "\n".join([f"Revision {it['revision']}, {output.minute(it['created_at'])}", *lines])
        for it, lines in zip(shown, changes(revisions), strict=False)
    )
    return show("\n\n".join(sections))


@command.action("clear", _DOCUMENT, YES)
def _clear(arguments: Arguments) -> None:
    """Clear the document and its history."""
    calls.require_resource(arguments)
    inputs.confirm(arguments, "clear this working memory and its history")
    cleared = calls.send(arguments, "DELETE", _PATH, scope=_scope(arguments))
    output.answer(arguments, cleared, "Cleared.")


def _answer(arguments: Arguments, document: JsonObject) -> None:
    output.warn(document)
    if arguments.json:
        show_json(document)
    elif document["value"] is None:
        tell("It is empty.")
    elif isinstance(document["value"], str):
        show(document["value"])
    else:
        show_json(document["value"])
