"""Calling the service with the standard library alone, for hooks and commands.

The typed client takes longer to load than all the rest of a command.
"""

import math
import os
import ssl
import time
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib import request

from longthread.client import discovery, errors, payload
from longthread.values.jsontext import JsonObject

# The service gives up on a request before this.
REQUEST_SECONDS = 35


class Service:
    """Makes each request once, and none past its deadline."""

    def __init__(self, url: str = "", key: str = "", deadline: float = math.inf) -> None:
        self.url, self._key, is_local = discovery.find(url, key)
        self.deadline = deadline
        # With no handler for redirects, which would carry the key elsewhere.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(request.ProxyHandler({} if is_local else None))
        self._opener.add_handler(request.UnknownHandler())
        self._opener.add_handler(request.HTTPHandler())
        if self.url.lower().startswith("https"):
            trust = ssl.create_default_context(**_certificates())
            self._opener.add_handler(request.HTTPSHandler(context=trust))

    def send(self, method: str, path: str, operation: str = "", /, **fields: Any) -> JsonObject:
        """Fields that are None are left out. A write is made once for each `operation`."""
        given = {name: value for name, value in fields.items() if value is not None}
        url, body = f"{self.url}/v1/{path}", None
        headers = {"Authorization": f"Bearer {self._key}"}
        if method in ("GET", "DELETE"):
            url += f"?{payload.query(given)}"
        else:
            body, headers["Content-Type"] = payload.body(given), "application/json"
        if operation:
            headers["Idempotency-Key"] = operation
        seconds = min(max(self.deadline - time.monotonic(), 0.001), REQUEST_SECONDS)
        try:
            asked = request.Request(url, body, headers, method=method)
            with self._opener.open(asked, timeout=seconds) as response:
                return payload.reply(self.url, response.status, response.reason, response.read())
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            kind = errors.TimedOut if isinstance(cause, TimeoutError) else errors.Unreachable
            raise kind(f"No Longthread answered at {self.url} ({cause}).") from None


def _certificates() -> dict[str, Any]:
    """Where the trusted ones are. Reading a bundle takes a quarter of a hook's time, but a folder,
    as most Linux systems have, is read only as far as it is needed."""
    if bundle := os.environ.get("SSL_CERT_FILE"):
        return {"cafile": bundle}
    if (folder := ssl.get_default_verify_paths().capath) and any(Path(folder).glob("*.0")):
        return {"capath": folder}
    import certifi

    return {"cafile": certifi.where()}
