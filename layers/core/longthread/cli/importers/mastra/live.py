"""A running Mastra Upstash database. It is sent SCAN and MGET, and nothing else."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

import httpx

from longthread.cli.failure import Unreadable
from longthread.cli.importers.files.parsed import Node, ParsedFile
from longthread.cli.importers.mastra import dump
from longthread.cli.importers.mastra.migration import TABLES
from longthread.cli.importers.staging import Staging
from longthread.values.batching import batches
from longthread.values.jsontext import Json

_SCAN_KEYS = 1_000
_GET_KEYS = 100
_ATTEMPTS = 5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _TooMuch(Unreadable):
    """The reply would be past Upstash's limit."""


def read(url: str, staging: Staging) -> None:
    with closing(_Upstash(url)) as upstash, closing(ParsedFile()) as file:
        for found in upstash.scan("mastra_*"):
            values = dict(upstash.values([key for key in found if key.partition(":")[0] in TABLES]))
            for key in found:
                if (value := values.get(key, "")) is None:
                    staging.note("Keys that were deleted during the reading", where=f"key {key}")
                else:
                    staging.advance(len(value))
                    file.put(Node("Upstash", {"key": key, "value": value}))
        dump.read(file, staging)


class _Upstash:
    def __init__(self, url: str) -> None:
        self._url = _checked(url)
        headers = {"Authorization": f"Bearer {_token(url)}"}
        self._client = httpx.Client(headers=headers, timeout=30)

    def close(self) -> None:
        self._client.close()

    def scan(self, pattern: str) -> Iterator[list[str]]:
        """In batches, and each key once, which SCAN alone does not promise."""
        with closing(sqlite3.connect("")) as seen:
            seen.execute("create table seen (key primary key) without rowid")
            insert, cursor = "insert or ignore into seen values (?)", None
            while cursor != "0":
                reply = self._send("SCAN", cursor or "0", "MATCH", pattern, "COUNT", _SCAN_KEYS)
                cursor = str(reply[0])
                fresh = [key for key in reply[1] if seen.execute(insert, [key]).rowcount]
                yield from batches(fresh, _GET_KEYS)

    def values(self, keys: list[str]) -> Iterator[tuple[str, str | None]]:
        try:
            values = self._send("MGET", *keys) if keys else []
        except _TooMuch:
            if len(keys) == 1:
                raise
            yield from self.values(keys[: len(keys) // 2])
            yield from self.values(keys[len(keys) // 2 :])
        else:
            yield from zip(keys, values, strict=True)

    def _send(self, *command: str | int) -> Json:
        for attempt in range(_ATTEMPTS):
            time.sleep(0.1 * (2**attempt - 1))
            try:
                response = self._client.post(self._url, json=command)
            except httpx.HTTPError as error:
                cause = type(error).__name__
                continue
            if response.status_code != 429 and not response.is_server_error:
                return self._result(response)
            cause = f"HTTP {response.status_code}"
        raise Unreadable(self._url, f"Upstash did not answer ({cause})")

    def _result(self, response: httpx.Response) -> Json:
        try:
            reply = response.json()
        except ValueError:
            reply = None
        match reply:
            case {"result": list(result)}:
                return result
            case {"error": str(error)} if "size exceeded" in error:
                raise _TooMuch(self._url, error)
            case {"error": str(error)}:
                is_denied = response.status_code in (401, 403) or "NOPERM" in error
                advice = "; use the standard token, as the read-only one may not SCAN" * is_denied
                raise Unreadable(self._url, f"Upstash refused: {error[:200]}{advice}")
        raise Unreadable(self._url, f"this is not Upstash's REST API (HTTP {response.status_code})")


def _checked(url: str) -> str:
    """Nothing of a bad URL is repeated, since it may hold a password."""
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    is_private = parts.scheme == "https" or (parts.scheme == "http" and parts.host in _LOOPBACK)
    if not is_private or not parts.host or parts.userinfo or parts.query:
        raise Unreadable("The URL", "expected Upstash's REST URL, like https://name.upstash.io")
    return url.rstrip("/")


def _token(url: str) -> str:
    token = os.environ.get("MASTRA_UPSTASH_TOKEN")
    # That token may be the service's own, so it goes to no other address.
    if not token and os.environ.get("UPSTASH_REDIS_REST_URL", "").rstrip("/") == url.rstrip("/"):
        token = os.environ.get("UPSTASH_REDIS_REST_TOKEN")
    if not token or not (token := token.strip()).isascii() or not token.isprintable():
        raise Unreadable(url, "set MASTRA_UPSTASH_TOKEN to the database's REST token")
    return token
