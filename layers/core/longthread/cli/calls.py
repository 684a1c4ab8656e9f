"""Calling the service at the address that a command's arguments give."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from longthread import client
from longthread.cli.declaring import Arguments
from longthread.cli.failure import CommandError, Exit
from longthread.cli.terminal import tell
from longthread.client.connection import Connection
from longthread.client.sync_async import run_blocking
from longthread.values import limits
from longthread.values.jsontext import Json, JsonObject

_ADDRESS = ("resource", "thread", "agent")
# Someone is waiting, and a wrong URL should not take four attempts to show.
_PATIENCE: dict[str, Any] = {"timeout": 35, "retries": 1}


class _Reply(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise client.Unreachable(f"What answered is not Longthread: its reply has no `{name}`.")


def connect() -> "client.Longthread":
    """The typed client. It takes as long to load as all the rest, so prefer `send`."""
    return client.Longthread(**_PATIENCE)


def picked(arguments: Arguments, *names: str) -> JsonObject:
    """Those of the options that were given, as the fields of a request."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def send(arguments: Arguments, method: str, path: str, /, *names: str, **fields: Any) -> JsonObject:
    """`names` are further arguments, which go as the fields of the same names."""
    with _connected() as connection:
        return _exchange(connection, method, path, picked(arguments, *_ADDRESS, *names) | fields)


def pages(
    arguments: Arguments, method: str, path: str, /, *names: str, **fields: Any
) -> Iterator[JsonObject]:
    """Each page of a list, fetched when it is reached."""
    # One more than is shown tells whether there are more.
    size = limits.PAGE_ITEMS if arguments.all else min(arguments.limit + 1, limits.PAGE_ITEMS)
    fields = picked(arguments, *_ADDRESS, *names) | fields | {"limit": size}
    with _connected() as connection:
        while True:
            yield (page := _exchange(connection, method, path, fields))
            if page.get("next_cursor") is None:
                return
            fields["cursor"] = page["next_cursor"]


def listed(
    arguments: Arguments, method: str, path: str, /, *names: str, **fields: Any
) -> list[Json]:
    """As many items as --limit or --all asks for."""
    fetched = pages(arguments, method, path, *names, **fields)
    found = first(arguments, (item for page in fetched for item in page["items"]))
    if not found and hasattr(arguments, "resource"):
        require_resource(arguments)
    return found


def first(arguments: Arguments, items: Iterator[Json]) -> list[Json]:
    if arguments.all:
        return list(items)
    found = list(islice(items, arguments.limit + 1))
    if len(found) > arguments.limit:
        tell(f"There are more than {arguments.limit:,}: use --limit or --all.")
    return found[: arguments.limit]


def require_resource(arguments: Arguments) -> None:
    """A slip in its name must not look like an empty memory."""
    if arguments.resource is None:
        return
    if send(arguments, "GET", "status", thread=None, agent=None)["resource"] == "new":
        raise CommandError(f"There is no resource {arguments.resource!r}.", Exit.NOT_FOUND)


@contextmanager
def _connected() -> Iterator[Connection]:
    connection = Connection(None, None, **_PATIENCE)
    try:
        yield connection
    finally:
        run_blocking(connection.close())


def _exchange(connection: Connection, method: str, path: str, fields: JsonObject) -> JsonObject:
    given = {name: value for name, value in fields.items() if value is not None}
    return _Reply(run_blocking(connection.send(method, path, given)))
