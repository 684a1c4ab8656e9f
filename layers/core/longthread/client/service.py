"""`Longthread` and `AsyncLongthread`."""

from collections.abc import Iterable
from typing import Any, Self

from longthread.client.connection import Connection
from longthread.client.encoding import listed
from longthread.client.replies import Checkup, JsonObject, Page
from longthread.client.resource import ResourceRoutes
from longthread.client.routes import Address, Listing, Routes
from longthread.client.sync_async import Awaited, Blocking, Mode, call
from longthread.client.vault import Agents, Index, Keys, Migration, Resources


class Service(Routes[Mode]):
    """The calls of both clients: the blocking one and the asynchronous one."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 35,
        retries: int = 3,
    ) -> None:
        """By default: LONGTHREAD_URL and LONGTHREAD_API_KEY, else the running `longthread serve`.

        `timeout` is in seconds, for each attempt; the service gives up on a request before that.
        """
        connection, mode = Connection(url, api_key, timeout, retries), self._mode
        address = Address()
        super().__init__(connection, mode, address)
        self.url, self.api_key = connection.url, connection.key
        self.resources: Resources[Mode] = Resources(connection, mode, address)
        self.agents: Agents[Mode] = Agents(connection, mode, address)
        self.keys: Keys[Mode] = Keys(connection, mode, address)
        self.index: Index[Mode] = Index(connection, mode, address)
        self.migration: Migration[Mode] = Migration(connection, mode, address)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def resource(
        self,
        resource: str | None = None,
        *,
        thread: str | None = None,
        agent: str | None = None,
        shared: str | Iterable[str] | None = None,
    ) -> ResourceRoutes[Mode]:
        """The memory of a user, team or project. A key that is fixed to one need not name it.

        Its contexts, searches and tools also draw on the `shared` resources, read-only.
        """
        address = Address(resource, thread, agent, listed(shared))
        return ResourceRoutes(self._connection, self._mode, address)

    @call
    async def health(self) -> JsonObject:
        """Whether the service answers. It says nothing of the key or the stores."""
        return await self._json("GET", "health")

    @call
    async def doctor(self) -> Checkup:
        """Check the stores, the queues and the providers. It takes the root key."""
        return await self._send(Checkup, "GET", "doctor")

    @call
    async def request(self, method: str, path: str, /, **fields: Any) -> JsonObject:
        """Send any route, such as `request("GET", "threads", resource="alice")`.

        Fields that are None are left out, and `idempotency_key` becomes the header.
        """
        return await self._json(method, path, **fields)

    def paginate(self, method: str, path: str, /, **fields: Any) -> Listing[Mode, Any]:
        """The items of every page of any route that lists. `limit` is their number in all."""
        return self._list(Page[Any], method, path, **fields)

    @call
    async def close(self) -> None:
        """Close idle sockets. A later call opens new ones."""
        await self._connection.close()


class Longthread(Service[Blocking]):
    """The client. One serves a whole program, from any number of threads."""

    _mode = Blocking

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncLongthread(Service[Awaited]):
    """The same client for asyncio: await its calls, and go through its lists with `async for`."""

    _mode = Awaited

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
