"""What each group of calls stands on: an address, typed replies and paging."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from longthread.client.connection import Connection
from longthread.client.encoding import listed
from longthread.client.errors import Unreachable, invalid
from longthread.client.replies import Item, JsonObject, Page
from longthread.client.sync_async import Awaited, Blocking, Mode, Twin, run_blocking

Reply = TypeVar("Reply", bound=BaseModel)

PAGE_ITEMS = 1_000
# A field that is None is left out. One that is this goes as null.
_NULL = object()


@dataclass(frozen=True)
class Delegation:
    """A thread in which another agent has the user's role."""

    thread: str
    by: str


@dataclass(frozen=True)
class Address:
    """None leaves the part to the key, or to the service's default."""

    resource: str | None = None
    thread: str | None = None
    agent: str | None = None
    shared: list[str] | None = None
    delegation: Delegation | None = None


class Listing(Generic[Mode, Item]):
    """Iterate over it, with `for` or `async for`. Each page is fetched when it is reached."""

    def __init__(
        self, fetch: Callable[[int | None, str | None], Awaitable[Page[Item]]], limit: int | None
    ) -> None:
        self._fetch, self._limit = fetch, limit

    def __iter__(self: "Listing[Blocking, Item]") -> Iterator[Item]:
        cursor, left = None, self._limit
        while left != 0:
            items, cursor, left = run_blocking(self._advance(cursor, left))
            yield from items

    async def __aiter__(self: "Listing[Awaited, Item]") -> AsyncIterator[Item]:
        cursor, left = None, self._limit
        while left != 0:
            items, cursor, left = await self._advance(cursor, left)
            for item in items:
                yield item

    async def _advance(
        self, cursor: str | None, left: int | None
    ) -> tuple[list[Item], str | None, int | None]:
        page = await self._fetch(min(left or PAGE_ITEMS, PAGE_ITEMS), cursor)
        items = page.items[:left]
        if page.next_cursor is None:
            return items, None, 0
        return items, page.next_cursor, left and left - len(items)


class Routes(Twin[Mode]):
    """A group of calls at one address."""

    def __init__(self, connection: Connection, mode: type[Mode], address: Address) -> None:
        self._connection, self._address = connection, address
        self._mode: type[Mode] = mode

    def _here(self, thread: str | None = None) -> JsonObject:
        """The whole address, as a request's fields."""
        thread = self._address.thread if thread is None else thread
        return self._as_agent | {"thread": thread}

    def _shared(self, given: str | Iterable[str] | None) -> JsonObject:
        """The field for a request that can draw on shared resources."""
        return {"shared": self._address.shared if given is None else listed(given)}

    @property
    def _resource(self) -> JsonObject:
        return {"resource": self._address.resource}

    @property
    def _as_agent(self) -> JsonObject:
        return self._resource | {"agent": self._address.agent}

    async def _json(self, method: str, path: str, /, **fields: Any) -> JsonObject:
        given = {
            name: None if value is _NULL else value
            for name, value in fields.items()
            if value is not None
        }
        return await self._connection.send(method, path, given, given.pop("idempotency_key", None))

    async def _send(self, reply: type[Reply], method: str, path: str, /, **fields: Any) -> Reply:
        answer = await self._json(method, path, **fields)
        try:
            return reply.model_validate(answer)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            detail = f"What answered at {self._connection.url} is not Longthread (see `{where}`)."
            raise Unreachable(detail) from None

    async def _one(self, page: type[Page[Item]], path: str, by: str, /, **fields: Any) -> Item:
        """The item of a list that the field `by` names. Without it, any item would come first."""
        if fields[by] is None:
            raise invalid(f"{by}: give one, not None.")
        return (await self._send(page, "GET", path, **fields)).items[0]

    def _list(
        self, page: type[Page[Item]], method: str, path: str, /, **fields: Any
    ) -> Listing[Mode, Item]:
        """Here `limit` is the number of items in all."""
        total = fields.pop("limit", None)

        async def fetch(limit: int | None, cursor: str | None) -> Page[Item]:
            # A cursor stands for the offset too.
            onward = {"cursor": cursor, "offset": None} if cursor else {}
            return await self._send(page, method, path, **fields | onward, limit=limit)

        return Listing(fetch, total)


def nulled(fields: Mapping[str, Any], *names: str) -> JsonObject:
    """The fields, of which those named, or else all, are sent even if they are None."""
    nulls = {name: _NULL for name in names or fields if fields.get(name, _NULL) is None}
    return {**fields, **nulls}
