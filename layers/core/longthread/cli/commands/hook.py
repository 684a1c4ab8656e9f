"""`longthread hook`."""

import json
import os
import shlex
import shutil
import time
from pathlib import Path

import click

from longthread.cli import hints, output
from longthread.cli.call import Call
from longthread.cli.declaring import Actions
from longthread.cli.failure import CommandError, line_for
from longthread.cli.hooks import running
from longthread.cli.hooks.agents import AGENTS
from longthread.cli.hooks.installing import Settings, replace_file
from longthread.cli.hooks.journal import Journal
from longthread.cli.hooks.project import IGNORE_FILE, is_left_out, project_of
from longthread.cli.hooks.sending import configured, saved_file, send_waiting
from longthread.cli.service import Service
from longthread.client import LongthreadError

_AGENT = click.argument("agent", type=click.Choice(AGENTS))
_STATUS_SECONDS = 30

hook = Actions("Give Claude Code, Codex, Cursor or Gemini CLI a memory of each project.")


@hook.action("status")
@click.argument("agent", type=click.Choice(AGENTS), required=False)
def _status(call: Call) -> None:
    """Say whether chats in this folder are remembered, and send the turns that wait."""
    project, journal = project_of(Path.cwd()), Journal()
    trouble = _trouble(journal, project.resource)
    with journal.state("health") as health:
        # So that the next outage is told of again.
        health["trouble"] = trouble and health.get("trouble")
    names = [call.agent] if call.agent else list(AGENTS)
    faults = {name: _fault(name) for name in names}
    is_out = is_left_out(Path.cwd())
    report = {
        **{name: faults[name] or f"installed; {_last_run(health.get(name))}" for name in names},
        "project": f"left out, by {IGNORE_FILE}" if is_out else project.resource,
        "person": project.person,
        "service": trouble or "answers, and the key may write",
        "waiting": journal.count(),
    }
    works = not trouble and not all(faults.values())
    call.answer(report | {"works": works}, output.labelled(report))
    if not works:
        raise CommandError("Chats are not being remembered.")


@hook.action("install", _AGENT)
def _install(call: Call) -> None:
    """Add the hooks to the agent's settings for this user."""
    agent, settings = AGENTS[call.agent], Settings(call.agent)
    changes = settings.install()
    lines = [f"Changed {settings.path}:\n{changes}" if changes else f"{settings.path} has them."]
    if os.environ.get("LONGTHREAD_URL") and all(service := configured()):
        replace_file(saved_file(), json.dumps({"url": service[0], "key": service[1]}))
        lines.append(f"The URL and the key are in {saved_file()}, which only you can read.")
    check = hints.command("hook", "status", call.agent)
    lines.append(f"{agent.after_installing} To check, in a project's folder: `{check}`")
    call.answer({"file": str(settings.path), "changes": changes}, "\n".join(lines))


@hook.action("uninstall", _AGENT)
def _uninstall(call: Call) -> None:
    """Take the hooks out again. What was remembered stays."""
    settings = Settings(call.agent)
    changes = settings.uninstall()
    lines = [f"Changed {settings.path}:\n{changes}" if changes else f"{settings.path} has none."]
    if saved_file().exists() and all(map(_fault, AGENTS)):
        saved_file().unlink()
        lines.append(f"Deleted {saved_file()}.")
    call.answer({"file": str(settings.path), "changes": changes}, "\n".join(lines))


@hook.action("run", _AGENT)
def _run(call: Call) -> None:
    """Handle one event, given as JSON on standard input. The agent runs this."""
    running.run(call.agent)


def _fault(name: str) -> str | None:
    """Why the agent would not run our hooks."""
    install = hints.command("hook", "install", name)
    try:
        commands = Settings(name).commands
    except CommandError as error:
        return str(error)
    if not commands:
        return f"not installed: `{install}`"
    is_there = all(shutil.which(shlex.split(line)[0]) for line in commands.values())
    is_whole = is_there and commands.keys() >= AGENTS[name].events.keys()
    return None if is_whole else f"broken: `{install}`"


def _last_run(time: str | None) -> str:
    return f"last ran {output.minute(time)} UTC" if time else "it has not run yet"


def _trouble(journal: Journal, resource: str) -> str | None:
    try:
        service = Service(*configured(), time.monotonic() + _STATUS_SECONDS)
        if not service.send("GET", "tools", resource=resource, name="store_fact").get("items"):
            return "The key may only read."
        for cause in send_waiting(service, journal, resource, service.deadline - 5):
            output.tell(f"warning: A write was refused: {cause}")
    except LongthreadError as error:
        return line_for(error).removeprefix("longthread: ")
    return None
