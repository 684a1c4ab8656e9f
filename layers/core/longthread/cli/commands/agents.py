"""`longthread agents`."""

import click

from longthread.cli import inputs, output
from longthread.cli.call import Call, request
from longthread.cli.declaring import Actions
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import PAGED
from longthread.cli.output import show_json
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

agents = Actions("Read and change agents' settings.")


@agents.action("list", PAGED)
def _list(call: Call) -> None:
    """List the agents that have settings of their own."""
    call.show_list(call.listed("GET", "agents/list"), _COLUMNS, "agent has settings of its own")


@agents.action("show")
@click.argument("agent", required=False)
def _show(call: Call) -> None:
    """Print an agent's settings."""
    show_json(call.send("GET", "agents"))


@agents.action("update")
@click.argument("agent")
@click.argument(
    "changes",
    nargs=-1,
    required=True,
    type=inputs.assignment,
    metavar="NAME=VALUE...",
    help="such as context.max_tokens=8000; null restores the default",
)
def _update(call: Call) -> None:
    """Change some settings, and keep the rest."""
    for tries_left in reversed(range(_TRIES)):
        settings = request("GET", "agents", agent=call.agent)
        for name, value in call.changes:
            _assign(settings, name, value)
        try:
            _replace(call, {**settings, "if_revision": settings["revision"]})
            return
        except Refused as error:
            # Someone else changed a setting meanwhile, so apply these to theirs.
            if error.code != "stale_revision" or not tries_left:
                raise


@agents.action("set")
@click.argument("agent")
@click.argument("settings", type=inputs.json_object, metavar="JSON", help="an object, or -")
def _set(call: Call) -> None:
    """Replace all settings. Those left out become the defaults, but privacy ends only by name."""
    _replace(call, call.settings)


def _replace(call: Call, settings: JsonObject) -> None:
    # What `show` printed for one agent may be given to another.
    reply = request("PUT", "agents", **settings | {"agent": call.agent})
    call.answer(reply, f"Saved the settings of {call.agent!r}.")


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
