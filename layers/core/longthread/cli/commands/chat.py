"""`longthread chat`."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import find_spec

import click

from longthread.cli import hints, inputs
from longthread.cli.call import Call, connect
from longthread.cli.chat_agent import ChatAgent
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError, Exit, line_for
from longthread.cli.options import AGENT, SHARED
from longthread.cli.output import tell
from longthread.client import Invalid, ResourceClient
from longthread.providers.protocols import Provider, provider_for
from longthread.runtime.environment import ModelAccess
from longthread.values.errors import Problem

_OWN_RESOURCE = "me"


@declare(AGENT, SHARED)
@click.argument("message", nargs=-1, help="say only this, and exit")
@click.option("-r", "--resource", help=f"default: the key's own, or else {_OWN_RESOURCE}")
@click.option("-t", "--thread", help="default: a new one")
@click.option("-m", "--model", help="such as openai:NAME; default: LONGTHREAD_MODEL")
@click.option("--no-tools", is_flag=True, help="for a model that takes none")
def chat(call: Call) -> None:
    """Talk to a small agent that remembers you."""
    # Not the service's setting: without its URL, that could send memories to another provider.
    if not (setting := call.model or os.environ.get("LONGTHREAD_MODEL")):
        forms = "openai:NAME, anthropic:NAME or bedrock:ID"
        raise CommandError(f"Set LONGTHREAD_MODEL in this shell, or --model: {forms}.", Exit.USAGE)
    agent = ChatAgent(_model(setting), _memory(call), has_tools=not call.no_tools)
    if call.message or not sys.stdin.isatty():
        if not (words := " ".join(call.message or ()) or inputs.piped()).strip():
            raise CommandError("There is no message to send.", Exit.USAGE)
        return agent.take_turn(words)

    whose = f" as {agent.memory.resource!r}" if agent.memory.resource else ""
    tell(f"Talking to {setting}{whose}. /new starts another thread, and /quit ends.")
    for words in _typed():
        if words == "/new":
            agent.memory = agent.memory.at(thread=_new_thread())
            tell("A new thread. What it knows of the others comes from memory.")
            continue
        try:
            agent.take_turn(words)
        except CommandError as error:
            tell(line_for(error))
    return tell(f"To go on from here: `{_resuming(call, agent.memory)}`")


def _resuming(call: Call, memory: ResourceClient) -> str:
    named = call.given("agent", "model") | {"thread": memory.thread}
    words = [f"--{name}={value}" for name, value in named.items()]
    words += [f"--shared={name}" for name in call.shared or ()] + ["--no-tools"] * call.no_tools
    return hints.command("chat", *words, resource=memory.resource)


def _model(setting: str) -> Provider:
    if setting.startswith("bedrock:") and not find_spec("boto3"):
        raise CommandError(f"Bedrock needs boto3: {hints.install('server')}")
    try:
        return provider_for("The model", setting, ModelAccess.of(os.environ))
    except Problem as problem:
        raise CommandError(problem.detail, Exit.USAGE) from None


def _memory(call: Call) -> ResourceClient:
    service, resource = connect(), call.resource
    if resource is None:
        try:
            service.resource().status()
        except Invalid:
            resource = _OWN_RESOURCE
    thread = call.thread or _new_thread()
    return service.resource(resource, thread=thread, agent=call.agent, shared=call.shared)


def _new_thread() -> str:
    return f"chat-{datetime.now(UTC):%Y-%m-%d}-{secrets.token_hex(3)}"


def _typed() -> Iterator[str]:
    # Importing it gives `input` editing and history. Windows has none.
    with suppress(ImportError):
        import readline  # noqa: F401
    with suppress(EOFError):
        while (words := input("\n> ").strip()) != "/quit":
            if words:
                yield words
