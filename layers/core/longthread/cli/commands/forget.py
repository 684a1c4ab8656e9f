"""`longthread forget`."""

import click

from longthread.cli import inputs, output
from longthread.cli.call import Call, request
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import JSON, RESOURCE, YES
from longthread.cli.output import tell
from longthread.values.jsontext import JsonObject

_NOUNS = {
    "messages": "message",
    "memories": "memory",
    "threads": "thread description",
    "extractions": "extraction",
    "working_memory": "working memory",
    "documents": "document",
    "checkpoints": "checkpoint",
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
def forget(call: Call) -> None:
    """Erase a phrase, or memories and their own words. What is only found is withheld."""
    if sum(map(bool, (call.text is not None, call.memories, call.undo))) != 1:
        raise CommandError("Give either a phrase, --memory or --undo.", Exit.USAGE)
    if call.undo:
        if call.dry_run:
            raise CommandError("--undo has no dry run.", Exit.USAGE)
        reply = request("POST", "forget/undo", resource=call.resource, id=call.undo)
        call.answer(reply, f"Released it in {_listed(reply['found'])}.")
        return
    trial = call.send("POST", "forget", dry_run=True)
    if call.dry_run or (trial["complete"] and not any(trial["found"].values())):
        call.answer(trial, _preview(trial))
        return
    tell(_preview(trial))
    call.confirm("forget this for good")
    reply = call.send("POST", "forget")
    so_far = "" if reply["complete"] else " so far"
    lines = [
        f"Forgot it in {_listed(reply['found'])}{so_far}. {call.hint('status')} shows the rest."
    ]
    if reply["withheld"]:
        undo = call.hint("forget", "--undo", reply["id"])
        lines.append(f"These are withheld from models, and still stored. {undo} releases them.")
        lines += (f"  {passage['text'][:100]!r}" for passage in reply["withheld"][:_ITEMS_SHOWN])
    call.answer(reply, "\n".join(lines))


def _preview(trial: JsonObject) -> str:
    partly = "" if trial["complete"] else ", in the part that there was time to look through"
    lines = [f"Found in {_listed(trial['found'])}{partly}."]
    for item in trial["items"][:_ITEMS_SHOWN]:
        where = f" in {item['thread']!r}" if item["thread"] and item["kind"] != "thread" else ""
        kind = item["kind"].replace("_", " ")
        lines.append(f"  {kind} {item['id']!r}{where} would be {item['change']}")
    return "\n".join(lines + ["  …"] * (len(trial["items"]) > _ITEMS_SHOWN))


def _listed(found: JsonObject) -> str:
    counts = (output.counted(found[kind], noun) for kind, noun in _NOUNS.items() if found.get(kind))
    return ", ".join(counts) or "nothing"
