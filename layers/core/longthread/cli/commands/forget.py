"""`longthread forget`."""

import click

from longthread.cli import calls, hints, inputs, output
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import (
    JSON,
    RESOURCE,
    YES,
)
from longthread.cli.terminal import tell
from longthread.values.jsontext import JsonObject

_KINDS = {
    "messages": ("message", "messages"),
    "memories": ("memory", "memories"),
    "threads": ("thread's description", "threads' descriptions"),
    "extractions": ("extraction", "extractions"),
    "working_memory": ("working memory", "working memories"),
    "documents": ("document", "documents"),
}
_ITEMS_SHOWN = 20


@declare(RESOURCE, YES, JSON)
@click.argument(
    "text",
    required=False,
    type=inputs.text,
    help="a phrase, or - for standard input, which keeps it out of the shell's history",
)
@click.option("--memory", "memories", multiple=True, metavar="ID", help="repeatable")
@click.option("--dry-run", is_flag=True, help="only say what would go")
def command(arguments: Arguments) -> None:
    """Take a phrase, or memories and the words behind them, out of a resource."""
    if (arguments.text is None) == (arguments.memories is None):
        raise CommandError("Give either a phrase or --memory.", Exit.USAGE)
    trial = calls.send(arguments, "POST", "forget", "text", "memories", dry_run=True)
    if arguments.dry_run or (trial["complete"] and not any(trial["found"].values())):
        output.answer(arguments, trial, _preview(trial))
        return
    tell(_preview(trial))
    inputs.confirm(arguments, "forget this for good")
    reply = calls.send(arguments, "POST", "forget", "text", "memories")
    so_far = "" if reply["complete"] else " so far"
    status = hints.command("status", resource=arguments.resource)
    lines = [
        f"Forgot it in {_listed(reply['found'])}{so_far}. `{status}` shows the rest.",
        *(warning["detail"] for warning in reply.get("warnings", [])),
    ]
    output.answer(arguments, reply, "\n".join(lines))


def _preview(trial: JsonObject) -> str:
    partly = "" if trial["complete"] else ", in the part that there was time to look through"
    lines = [f"Found in {_listed(trial['found'])}{partly}."]
    for item in trial["items"][:_ITEMS_SHOWN]:
        where = f" in {item['thread']!r}" if item["thread"] and item["kind"] != "thread" else ""
        kind = item["kind"].replace("_", " ")
        lines.append(f"  {kind} {item['id']!r}{where} would be {item['change']}")
    return "\n".join(lines + ["  …"] * (len(trial["items"]) > _ITEMS_SHOWN))


def _listed(found: JsonObject) -> str:
    counts = (output.counted(found[kind], *names) for kind, names in _KINDS.items() if found[kind])
    return ", ".join(counts) or "nothing"
