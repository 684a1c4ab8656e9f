"""`longthread store`."""

import shlex

import click

from longthread.cli import calls, inputs, options, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.options import (
    AGENT,
    IF_REVISION,
    PAGED,
    RESOURCE,
    TTL_SECONDS,
    YES,
)
from longthread.cli.terminal import show_json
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
_WRITING = options.together(
    RESOURCE,
    AGENT,
    TTL_SECONDS,
    IF_REVISION,
    options.switch("--no-index", help="hide it from queries"),
)

command = Actions("Read and write the documents that a resource's agents share.")


@command.action("list", RESOURCE, PAGED)
@click.argument("namespace", nargs=-1, metavar="[LABEL]...", help="the start of a namespace")
@click.option("-q", "--query", help="the best matches first")
@click.option("--filter", type=inputs.json_object, metavar="JSON", help="on the value")
def _list(arguments: Arguments) -> None:
    """List or search documents."""
    found = calls.listed(arguments, "POST", "store/search", "query", "filter", "namespace")
    output.show_list(arguments, found, _COLUMNS, "documents")


@command.action("namespaces", RESOURCE, PAGED)
@click.argument("prefix", nargs=-1, metavar="[LABEL]...", help="* is any label")
@options.number("--max-depth", low=1, high=1_000)
def _namespaces(arguments: Arguments) -> None:
    """List namespaces."""
    found = calls.listed(arguments, "POST", "store/namespaces", "max_depth", "prefix")
    output.show_list(arguments, found, {"namespace": shlex.join}, "namespaces")


@command.action("show", _NAME, RESOURCE)
def _show(arguments: Arguments) -> None:
    """Print a document's value."""
    # Looking at a document must not keep it alive.
    _answer(arguments, _send(arguments, "GET", refresh_ttl=False))


@command.action("set", _NAME, _WRITING)
@click.argument("value", type=inputs.json_object, metavar="JSON", help="an object, or -")
def _set(arguments: Arguments) -> None:
    """Create or replace a document."""
    _write(arguments, "PUT", "value")


@command.action("patch", _NAME, _WRITING)
@click.argument("patch", type=inputs.json_object, metavar="JSON", help="an object, or -")
def _patch(arguments: Arguments) -> None:
    """Merge into a document; null removes a field."""
    _write(arguments, "PATCH", "patch")


@command.action("delete", _NAME, RESOURCE, YES)
def _delete(arguments: Arguments) -> None:
    """Delete a document."""
    _send(arguments, "GET", refresh_ttl=False)
    inputs.confirm(arguments, f"delete the document {arguments.key!r}")
    output.answer(arguments, _send(arguments, "DELETE"), f"Deleted {arguments.key!r}.")


def _write(arguments: Arguments, method: str, field: str) -> None:
    hidden = {"index": False} if arguments.no_index else {}
    _answer(arguments, _send(arguments, method, field, "ttl_seconds", "if_revision", **hidden))


def _send(arguments: Arguments, method: str, *names: str, **fields: bool) -> JsonObject:
    return calls.send(arguments, method, "store", "namespace", "key", *names, **fields)


def _answer(arguments: Arguments, document: JsonObject) -> None:
    show_json(document if arguments.json else document["value"])
