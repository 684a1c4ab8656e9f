"""`longthread store`."""

import shlex

import click

from longthread.cli import inputs, options, output
from longthread.cli.call import Call
from longthread.cli.declaring import Actions
from longthread.cli.options import AGENT, IF_REVISION, PAGED, RESOURCE, TTL_SECONDS, YES
from longthread.cli.output import show_json
from longthread.values.jsontext import JsonObject

_COLUMNS: output.Columns = {
    "namespace": lambda document: shlex.join(document["namespace"]),
    "key": "key",
    "updated": "updated_at",
    "value": "value",
}
_NAME = options.together(
    click.argument("namespace", nargs=-1, required=True, metavar="LABEL...", help="its namespace"),
    click.argument("key"),
)
_UNINDEXED = options.opposite("--no-index", "index", help="hide it from queries")
_WRITING = options.together(RESOURCE, AGENT, TTL_SECONDS, IF_REVISION, _UNINDEXED)

store = Actions("Read and write the documents that a resource's agents share.")


@store.action("list", RESOURCE, PAGED)
@click.argument("namespace", nargs=-1, metavar="[LABEL]...", help="the start of a namespace")
@click.option("-q", "--query", help="the best matches first")
@click.option("--filter", type=inputs.json_object, metavar="JSON", help="on the value")
def _list(call: Call) -> None:
    """List or search documents."""
    found = call.listed("POST", "store/search")
    call.show_list(found, _COLUMNS, "documents")


@store.action("namespaces", RESOURCE, PAGED)
@click.argument("prefix", nargs=-1, metavar="[LABEL]...", help="* is any label")
@options.number("--max-depth", low=1, high=1_000)
def _namespaces(call: Call) -> None:
    """List namespaces."""
    found = call.listed("POST", "store/namespaces")
    call.show_list(found, {"namespace": shlex.join}, "namespaces")


@store.action("show", _NAME, RESOURCE)
def _show(call: Call) -> None:
    """Print a document's value."""
    # Looking at a document must not keep it alive.
    _answer(call, call.send("GET", "store", refresh_ttl=False))


@store.action("set", _NAME, _WRITING)
@click.argument("value", type=inputs.json_object, metavar="JSON", help="an object, or -")
def _set(call: Call) -> None:
    """Create or replace a document."""
    _answer(call, call.send("PUT", "store"))


@store.action("patch", _NAME, _WRITING)
@click.argument("patch", type=inputs.json_object, metavar="JSON", help="an object, or -")
def _patch(call: Call) -> None:
    """Merge into a document; null removes a field."""
    _answer(call, call.send("PATCH", "store"))


@store.action("delete", _NAME, RESOURCE, YES)
def _delete(call: Call) -> None:
    """Delete a document."""
    call.send("GET", "store", refresh_ttl=False)
    call.confirm(f"delete the document {call.key!r}")
    call.answer(call.send("DELETE", "store"), f"Deleted {call.key!r}.")


def _answer(call: Call, document: JsonObject) -> None:
    show_json(document if call.json else document["value"])
