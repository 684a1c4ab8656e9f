"""Sending one request: its idempotency key, its retries, and what an error means."""

import os
import random
import ssl
import threading
import time
import uuid
from collections.abc import AsyncGenerator, Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

import httpx

from longthread.client import discovery, errors, payload
from longthread.client.sync_async import is_blocking
from longthread.values.jsontext import JsonObject

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_CONNECT_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8
# Turns are further apart than httpx's five seconds, and a new TLS session costs two round trips.
_LIMITS = httpx.Limits(max_connections=100, max_keepalive_connections=100, keepalive_expiry=55)
# `gateway` is ours, for a 429 or 5xx that came from in front of the service.
_PASSING = {
    *("throttled", "store_unavailable", "provider_unavailable"),
    *("contended", "being_erased", "gateway"),
}

_Lease = AsyncGenerator[httpx.AsyncClient, None]


class Connection:
    """The sockets to one service, shared by all of a client's calls."""

    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        if timeout <= 0 or retries < 0:
            raise errors.NotConfigured("timeout must be above zero, and retries not below it.")
        self.url, self.key, self._is_local = discovery.find(url, key)
        self._timeout, self._retries = timeout, retries
        self._lock = threading.Lock()
        self._blocking: httpx.Client | None = None
        self._process = os.getpid()
        self._by_loop: dict[AbstractEventLoop, tuple[httpx.AsyncClient, _Lease]] = {}

    def __deepcopy__(self, _: object) -> "Connection":
        # Frameworks copy what they are given, and sockets are to be shared.
        return self

    async def send(
        self, method: str, path: str, fields: Mapping[str, Any], idempotency_key: str | None = None
    ) -> JsonObject:
        request = self._request(method.upper(), path, fields, idempotency_key)
        attempt = 0
        while True:
            response = None
            try:
                response = await self._exchange(request)
                status, reason = response.status_code, response.reason_phrase
                return payload.reply(self.url, status, reason, response.content)
            except errors.LongthreadError as error:
                if response and isinstance(error, errors.Refused):
                    error.request_id = response.headers.get("X-Request-Id")
                if attempt == self._retries or not _may_pass(error, response):
                    raise
            await pause(_backoff(attempt, response))
            attempt += 1

    async def close(self) -> None:
        if self._blocking:
            self._blocking.close()
            self._blocking = None
        if not is_blocking.get() and (held := self._by_loop.get(_asyncio().get_running_loop())):
            await held[1].aclose()

    def _request(
        self, method: str, path: str, fields: Mapping[str, Any], key: str | None
    ) -> httpx.Request:
        url = f"{self.url}/v1/{path.removeprefix('/v1/').lstrip('/')}"
        headers = {"Authorization": f"Bearer {self.key}", "Accept-Encoding": "gzip"}
        if method != "GET":
            # An event's id is as often a UUID or a number.
            key = None if key is None else str(key)
            if key and not (key.isascii() and key.isprintable() and key == key.strip()):
                raise errors.invalid("idempotency_key: use printable ASCII, with no outer spaces.")
            # Every attempt carries the same one, so a write whose reply was lost is not repeated.
            headers["Idempotency-Key"] = key or uuid.uuid4().hex
        content = None
        if method not in ("GET", "DELETE"):
            content, headers["Content-Type"] = payload.body(fields), "application/json"
        elif query := payload.query(fields):
            url = f"{url}{'&' if '?' in path else '?'}{query}"
        timeout = httpx.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS))
        try:
            return httpx.Request(
                method,
                url,
                headers=headers,
                content=content,
                extensions={"timeout": timeout.as_dict()},
            )
        except httpx.InvalidURL as error:
            raise errors.invalid(f"The request does not fit in a URL: {error}.") from None

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        try:
            if is_blocking.get():
                return self._blocking_pool().send(request)
            return await (await self._loop_pool()).send(request)
        except httpx.TimeoutException as error:
            raise errors.TimedOut(f"{self.url} did not answer in time.") from error
        except httpx.HTTPError as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise errors.Unreachable(f"No Longthread answered at {self.url} ({cause}).") from error

    def _options(self) -> dict[str, Any]:
        # A proxy named in the environment must not see the key of the server on this machine.
        verify = _certificates() if self.url.lower().startswith("https") else _NO_TRUST
        return {"verify": verify, "limits": _LIMITS, "trust_env": not self._is_local}

    def _blocking_pool(self) -> httpx.Client:
        if self._process != os.getpid():
            # After a fork, a socket shared with the parent would deliver another caller's reply.
            self._lock, self._blocking, self._process = threading.Lock(), None, os.getpid()
        with self._lock:
            self._blocking = self._blocking or httpx.Client(**self._options())
            return self._blocking

    async def _loop_pool(self) -> httpx.AsyncClient:
        """A socket belongs to one loop, and scripts and frameworks start loop after loop."""
        loop = _asyncio().get_running_loop()
        if loop not in self._by_loop:
            lease = self._lease(loop)
            self._by_loop[loop] = await anext(lease), lease
        return self._by_loop[loop][0]

    async def _lease(self, loop: "AbstractEventLoop") -> _Lease:
        # A generator, because a loop that shuts down closes its generators, and so this pool.
        pool = httpx.AsyncClient(**self._options())
        try:
            yield pool
        finally:
            del self._by_loop[loop]
            await pool.aclose()


async def pause(seconds: float) -> None:
    if is_blocking.get():
        time.sleep(seconds)
    else:
        await _asyncio().sleep(seconds)


def _asyncio() -> ModuleType:
    """Whoever awaits a call has loaded it already. A command starts faster without it."""
    return import_module("asyncio")


def _may_pass(error: errors.LongthreadError, response: httpx.Response | None) -> bool:
    return error.code in _PASSING if isinstance(error, errors.Refused) else response is None


def _backoff(attempt: int, response: httpx.Response | None) -> float:
    asked = response.headers.get("Retry-After", "") if response else ""
    least = float(asked) if asked.isdecimal() else 0
    seconds = least + _FIRST_PAUSE_SECONDS * 2.0 ** min(attempt, 10) * random.uniform(0.5, 1)
    return min(seconds, _LONGEST_PAUSE_SECONDS)


# Loading the certificates takes longer than many requests, and plain HTTP needs none.
_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
