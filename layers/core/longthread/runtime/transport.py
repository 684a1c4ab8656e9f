"""HTTP clients whose every request ends inside the invocation's remaining time."""

import math
import re
import ssl
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from functools import cache

import httpx

from longthread.runtime import deadline

# Turns are further apart than httpx's five seconds, and a new TLS session costs two round trips.
_LIMITS = httpx.Limits(keepalive_expiry=55)
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_LONGEST_WAIT_SECONDS = 3_600
# A model may take minutes to answer, but a host that is up accepts a connection at once.
_CONNECT_SECONDS = 5


def client(
    longest_seconds: float, check: Callable[[httpx.Response], None] | None = None
) -> httpx.Client:
    def bound(request: httpx.Request) -> None:
        seconds = deadline.timeout(longest_seconds)
        timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        request.extensions["timeout"] = timeout.as_dict()

    return httpx.Client(
        verify=_certificates(),
        limits=_LIMITS,
        event_hooks={"request": [bound], "response": [check] if check else []},
    )


def send(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """Lambda drops a frozen function's connections, which only the next request finds out."""
    try:
        return client.send(request)
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
        return client.send(request)


def wait_asked_in(headers: Mapping[str, str]) -> dict[str, int]:
    """A reply's Retry-After, in any of its forms, as a problem's `retry_after_seconds`."""
    stated = headers.get("retry-after", "").strip()
    if _NUMBER.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        seconds = float(milliseconds) / 1000
    elif _NUMBER.fullmatch(stated):
        seconds = float(stated)
    else:
        try:
            seconds = parsedate_to_datetime(stated).timestamp() - time.time()
        except (ValueError, OverflowError):
            return {}
    return {"retry_after_seconds": math.ceil(min(max(seconds, 1), _LONGEST_WAIT_SECONDS))}


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
