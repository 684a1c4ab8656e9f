"""Calling the service with the standard library alone, and sending what waits."""

import json
import os
import ssl
import time
from http.client import HTTPException
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib import request
from urllib.parse import urlencode

from longthread.cli.hooks.journal import Journal, Write
from longthread.client import discovery, errors
from longthread.values import limits
from longthread.values.jsontext import JsonObject

_BATCH_BYTES, _BATCH_WRITES = 500_000, limits.MESSAGES_PER_WRITE // 10


def saved_file() -> Path:
    """For an agent that is started with none of the shell's variables, as from a dock."""
    return discovery.home() / "hooks-service.json"


def configured() -> tuple[str, str]:
    """The URL and the key. Both are empty for the `serve` that runs on this machine."""
    saved = json.loads(saved_file().read_text()) if saved_file().exists() else {}
    url = os.environ.get("LONGTHREAD_URL") or saved.get("url", "")
    # The saved key is only ever sent to the saved URL.
    key = os.environ.get("LONGTHREAD_API_KEY") or (saved["key"] if url == saved.get("url") else "")
    return url, key


class Service:
    """Makes each request once, and none past its deadline."""

    def __init__(self, deadline: float) -> None:
        self.url, self._key, is_local = discovery.find(*configured())
        self.deadline = deadline
        # With no handler for redirects, which would carry the key elsewhere.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(request.ProxyHandler({} if is_local else None))
        self._opener.add_handler(request.HTTPHandler())
        if self.url.lower().startswith("https"):
            trust = ssl.create_default_context(**_certificates())
            self._opener.add_handler(request.HTTPSHandler(context=trust))

    def send(self, method: str, path: str, **fields: Any) -> JsonObject:
        url, body = f"{self.url}/v1/{path}", json.dumps(fields).encode()
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        asked = request.Request(url, body, headers, method=method)
        if method == "GET":
            asked = request.Request(f"{url}?{urlencode(fields)}", None, headers)
        try:
            seconds = max(self.deadline - time.monotonic(), 0.001)
            with self._opener.open(asked, timeout=seconds) as response:
                status, reply = response.status, json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise errors.Unreachable(f"No Longthread answered at {self.url} ({cause}).") from None
        match reply:
            case dict() if status < 300:
                return reply
            case {"code": str(code), "detail": str(detail)}:
                raise errors.refusal(status, code, detail)
        raise errors.Unreachable(f"What answered {status} at {self.url} is not Longthread.")

    def send_waiting(self, journal: Journal, resource: str, until: float) -> list[str]:
        """At least one batch, and more while there is time. Answers why any was given up."""
        given_up = []
        waiting = journal.waiting(configured()[0], resource)
        for _, run in groupby(waiting, key=lambda row: row[1][:3]):
            for batch in _batches(list(run)):
                try:
                    given_up += self._send_batch(journal, batch)
                except errors.Forbidden:
                    # Another project's writes may need that project's key.
                    if batch[0][1].resource == resource:
                        raise
                    break
                if time.monotonic() > until:
                    return given_up
        return given_up

    def _send_batch(self, journal: Journal, batch: list[tuple[int, Write]]) -> list[str]:
        # Each item has an id, so one that is sent twice is stored once.
        items = {item["id"]: item for _, write in batch for item in write.items}
        (resource, path, fields, _), given_up = batch[0][1], []
        try:
            self.send("POST", path, resource=resource, **fields, **{path: list(items.values())})
        except errors.Refused as refusal:
            # What will never be taken must not hold up what follows it. That includes a person's
            # rule, when the key is fixed to a project.
            is_beyond_the_key = path == "memories" and isinstance(refusal, errors.Forbidden)
            if not (is_beyond_the_key or isinstance(refusal, errors.Invalid | errors.TooLarge)):
                raise
            if len(batch) > 1:
                return [why for row in batch for why in self._send_batch(journal, [row])]
            given_up = [refusal.detail]
        journal.remove([number for number, _ in batch])
        return given_up


def _batches(rows: list[tuple[int, Write]]) -> list[list[tuple[int, Write]]]:
    batches: list[list[tuple[int, Write]]] = [[]]
    size = 0
    for row in rows:
        if size > _BATCH_BYTES or len(batches[-1]) == _BATCH_WRITES:
            batches, size = [*batches, []], 0
        batches[-1].append(row)
        size += len(str(row))
    return batches


def _certificates() -> dict[str, Any]:
    """Where the trusted ones are. Reading a bundle takes a quarter of a hook's time, but a folder,
    as most Linux systems have, is read only as far as it is needed."""
    if bundle := os.environ.get("SSL_CERT_FILE"):
        return {"cafile": bundle}
    if (folder := ssl.get_default_verify_paths().capath) and any(Path(folder).glob("*.0")):
        return {"capath": folder}
    import certifi

    return {"cafile": certifi.where()}
