"""`longthread agents`."""

import click

from longthread.cli import calls, inputs, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import (
    PAGED,
)
from longthread.cli.terminal import show_json
from longthread.client import Refused
from longthread.values.jsontext import Json, JsonObject

_TRIES = 10
# The defaults of the settings that the service leaves as they are, unless they are named.
_KEPT_UNLESS_NAMED: JsonObject = {
    "private": False,
    "redact": [],
    "observation.enabled": True,
    "retention_days": None,
    "retention_keeps_memories": False,
}
_COLUMNS: output.Columns = {
    "agent": "agent",
    "context": lambda agent: agent["context"]["max_tokens"],
    "recall": lambda agent: agent["recall"]["max_tokens"],
    "observe at": lambda agent: agent["observation"]["observe_tokens"],
    "retention days": "retention_days",
}


command = Actions("Read and change agents' settings.")


@command.action("list", PAGED)
def _list(arguments: Arguments) -> None:
    """List the agents that have settings of their own."""
    found = calls.listed(arguments, "GET", "agents/list")
    output.show_list(arguments, found, _COLUMNS, "agent has settings of its own")


@command.action("show")
@click.argument("agent", required=False)
def _show(arguments: Arguments) -> None:
    """Print an agent's settings."""
    show_json(calls.send(arguments, "GET", "agents"))


@command.action("update")
@click.argument("agent")
@click.argument(
    "changes",
    nargs=-1,
    required=True,
    type=inputs.assignment,
    metavar="NAME=VALUE...",
    help="such as context.max_tokens=8000; null restores the default",
)
def _update(arguments: Arguments) -> None:
    """Change some settings, and keep the rest."""
    for tries_left in reversed(range(_TRIES)):
        settings = calls.send(arguments, "GET", "agents")
        for name, value in arguments.changes:
            _assign(settings, name, value)
        try:
            _replace(arguments, {**settings, "if_revision": settings["revision"]})
            return
        except Refused as error:
            # Someone else changed a setting meanwhile, so apply these to theirs.
            if error.code != "stale_revision" or not tries_left:
                raise


@command.action("set")
@click.argument("agent")
@click.argument("settings", type=inputs.json_object, metavar="JSON", help="an object, or -")
def _set(arguments: Arguments) -> None:
    """Replace all settings. Those left out become the defaults, but privacy ends only by name."""
    _replace(arguments, arguments.settings)


def _replace(arguments: Arguments, settings: JsonObject) -> None:
    # What `show` printed for one agent may be given to another.
    reply = calls.send(arguments, "PUT", "agents", **settings | {"agent": arguments.agent})
    output.answer(arguments, reply, f"Saved the settings of {arguments.agent!r}.")


def _assign(settings: Json, name: str, value: Json) -> None:
    *sections, last = name.split(".")
    for section in sections:
        settings = settings.get(section) if isinstance(settings, dict) else None
    if not isinstance(settings, dict) or last not in settings or name in ("agent", "revision"):
        raise CommandError(f"There is no setting {name}. See `longthread agents show`.", Exit.USAGE)
    if name == "context.max_tokens":
        settings["is_default"] = value is None
    if value is None:
        del settings[last]
        if name in _KEPT_UNLESS_NAMED:
            settings[last] = _KEPT_UNLESS_NAMED[name]
    else:
        settings[last] = value
