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
    "checkpoints": ("checkpoint", "checkpoints"),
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
@click.option("--undo", metavar="ID", help="show models again what that forgetting withheld")
def command(arguments: Arguments) -> None:
    """Erase a phrase, or memories and their own words. What is only found is withheld."""
    if sum(map(bool, (arguments.text is not None, arguments.memories, arguments.undo))) != 1:
        raise CommandError("Give either a phrase, --memory or --undo.", Exit.USAGE)
    if arguments.undo:
        if arguments.dry_run:
            raise CommandError("--undo has no dry run.", Exit.USAGE)
        reply = calls.send(arguments, "POST", "forget/undo", id=arguments.undo)
        output.answer(arguments, reply, f"Released it in {_listed(reply['found'])}.")
        return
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
    ]
    if reply["withheld"]:
        undo = hints.command("forget", "--undo", reply["id"], resource=arguments.resource)
        lines.append(f"These are withheld from models, and still stored. `{undo}` releases them.")
        lines += (f"  {passage['text'][:100]!r}" for passage in reply["withheld"][:_ITEMS_SHOWN])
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
    counts = (
        output.counted(found[kind], *names) for kind, names in _KINDS.items() if found.get(kind)
    )
    return ", ".join(counts) or "nothing"
