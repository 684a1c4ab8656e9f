"""One run of a command: what it was given, its requests, and its answer."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from types import SimpleNamespace
from typing import Any

from longthread import client
from longthread.cli import hints, output
from longthread.cli.failure import CommandError, Exit
from longthread.cli.service import Service
from longthread.values import limits
from longthread.values.jsontext import Json, JsonObject

# These options are for the command. Each other is the request's field of the same name.
_OWN = ("json", "yes", "all", "limit", "wait")
_PAUSE_SECONDS = 0.25


class _Reply(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise client.Unreachable(f"What answered is not Longthread: its reply has no `{name}`.")


class Call(SimpleNamespace):
    """Has a command's arguments by name. A repeatable option that was not given is None."""

    def given(self, *names: str) -> JsonObject:
        """Those of these arguments that were given. By default, of all that a request takes."""
        wanted = names or vars(self).keys() - _OWN
        return {name: value for name in wanted if (value := vars(self).get(name)) is not None}

    def send(self, method: str, path: str, /, **fields: Any) -> JsonObject:
        """With all the arguments. `fields` adds to them, and None takes one away."""
        return request(method, path, **self.given() | fields)

    def pages(self, method: str, path: str, /, **fields: Any) -> Iterator[JsonObject]:
        """Each page of a list, fetched when it is reached."""
        # One more than is shown tells whether there are more.
        size = limits.PAGE_ITEMS if self.all else min(self.limit + 1, limits.PAGE_ITEMS)
        yield (page := self.send(method, path, **fields, limit=size))
        while cursor := page.get("next_cursor"):
            yield (page := self.send(method, path, **fields, limit=size, cursor=cursor))

    def listed(self, method: str, path: str, /, **fields: Any) -> list[Json]:
        pages = self.pages(method, path, **fields)
        return self.first(item for page in pages for item in page["items"])

    def first(self, items: Iterable[Json]) -> list[Json]:
        """As many as --limit or --all asks for."""
        found = list(islice(items, None if self.all else self.limit + 1))
        if not self.all and len(found) > self.limit:
            output.tell(f"There are more than {self.limit:,}: use --limit or --all.")
            found.pop()
        return found

    def require_resource(self) -> None:
        """A slip in its name must not look like an empty memory."""
        if (named := self.given("resource")) and request("GET", "status", **named)[
            "resource"
        ] == "new":
            raise CommandError(f"There is no resource {self.resource!r}.", Exit.NOT_FOUND)

    def confirm(self, deed: str) -> None:
        if self.yes:
            return
        if not sys.stdin.isatty():
            raise CommandError(f"This would {deed}. Add --yes to go ahead.", Exit.USAGE)
        output.tell(f"This will {deed}. It cannot be undone. Go ahead? [y/N] ", end="")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was changed.")

    def hint(self, *words: str) -> str:
        """A command to run next on the same resource, in backquotes."""
        return f"`{hints.command(*words, resource=self.resource)}`"

    def answer(self, reply: JsonObject, text: str) -> None:
        """The reply for --json, and otherwise the text."""
        output.warn(reply.get("warnings", ()))
        if self.json:
            output.show_json(reply)
        else:
            output.show(text)

    def show_list(self, items: Sequence[Json], columns: output.Columns, noun: str) -> None:
        if not items:
            self.require_resource()
        if self.json:
            output.show_json(items)
        elif items:
            output.show_table(items, columns)
        else:
            output.tell(f"No {noun}.")


def request(method: str, path: str, /, **fields: Any) -> JsonObject:
    """Sent once more after a fault that may pass. Someone is waiting, so no more than that."""
    service, operation = Service(), os.urandom(16).hex()
    try:
        return _Reply(service.send(method, path, operation, **fields))
    except client.TimedOut:
        raise
    except (client.Unreachable, client.Unavailable, client.Throttled):
        time.sleep(_PAUSE_SECONDS)
    except client.Conflict as conflict:
        if conflict.code != "contended":
            raise
    return _Reply(service.send(method, path, operation, **fields))


def connect() -> "client.Longthread":
    """The typed client, for a command that makes many requests."""
    return client.Longthread(retries=1)
