"""`longthread search`."""

import click

from longthread.cli import options, output
from longthread.cli.call import Call
from longthread.cli.commands.memories import KINDS, PRIORITIES
from longthread.cli.declaring import declare
from longthread.cli.options import AGENT, ANY_THREAD, JSON, RESOURCE, SHARED
from longthread.values import limits

_COLUMNS: output.Columns = {
    "score": lambda result: f"{result['score']:.2f}",
    "id": "id",
    "thread": "thread",
    "day": lambda result: result.get("occurred_at", result["created_at"])[:10],
    "text": lambda result: f"{result['role'] or result['kind']}: {result['text']}",
}


@declare(RESOURCE, ANY_THREAD, AGENT, SHARED, JSON)
@click.argument("query", nargs=-1, help="with none: the newest first")
@options.number("-n", "--limit", low=1, high=limits.PAGE_ITEMS, default=10, help="default: 10")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice(("message", *KINDS)), help="repeatable"
)
@click.option("--priority", multiple=True, type=click.Choice(PRIORITIES), help="repeatable")
@click.option("--entity", metavar="NAME", help="only memories that name it")
@options.assignments("--metadata", "only where that field is equal; repeatable")
@click.option("--min-score", type=click.FloatRange(0, 1), help="only results that score so much")
@options.times("since", "until", "as-of")
def search(call: Call) -> None:
    """Search messages and memories, by meaning and by keyword."""
    reply = call.send("POST", "search", query=" ".join(call.query or ()) or None, limit=call.limit)
    is_mixed = any(result.get("shared") for result in reply["results"])
    columns = {"resource": "resource", **_COLUMNS} if is_mixed else _COLUMNS
    call.show_list(reply["results"], columns, "results")
    output.warn(reply["warnings"])
