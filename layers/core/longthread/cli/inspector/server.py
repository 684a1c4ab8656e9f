"""Serves the page on loopback, and asks the service on its behalf.

The browser never holds the key, and can only read. It holds a token for this server instead.
"""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from longthread.cli import hints
from longthread.cli.failure import CommandError
from longthread.cli.inspector.reads import READS
from longthread.client import Longthread, LongthreadError, Refused
from longthread.local.web import Request, Response, Server
from longthread.values import jsontext
from longthread.values.errors import Problem
from longthread.values.jsontext import Json

_PAGE = Path(__file__).with_name("page")
_USUAL_PORT = 8786
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_IMPORT_MAP = re.findall(rb'"importmap">(.*?)<', (_PAGE / "index.html").read_bytes())[0]
_IMPORT_MAP_HASH = base64.b64encode(hashlib.sha256(_IMPORT_MAP).digest()).decode()
_HEADERS = {
    # Trusted types make the browser refuse to parse any string as HTML.
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self' 'sha256-{_IMPORT_MAP_HASH}'; style-src 'self'; "
        "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def inspecting(
    service: Longthread, port: int = 0, *, token: str | None = None, command: str | None = None
) -> Iterator[str]:
    """Runs the server, and gives the link that opens its page.

    `command` starts this server again with the same link. The page names it while it is stopped.
    """
    token = token or secrets.token_urlsafe(18)
    try:
        server = Server(_Inspector(service, token, command), port=port, threads=8)
    except OSError as error:
        line = f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
        raise CommandError(line) from None
    try:
        yield f"{server.url}/#token={token}"
    finally:
        server.stop()


@contextmanager
def inspecting_as_before(service: Longthread, data: Path, command: str) -> Iterator[str]:
    """For `serve`, whose link outlasts a restart: on its data folder's first port, if free."""
    # Derived, so that a new root key ends the old links.
    token = hmac.digest(service.api_key.encode(), b"inspector", "sha256").hex()[:32]
    record = data / "inspector-port"
    recorded = record.read_text().strip() if record.exists() else ""
    port = int(recorded) if recorded.isdecimal() else _USUAL_PORT
    with ExitStack() as running:
        try:
            link = running.enter_context(inspecting(service, port, token=token, command=command))
        except CommandError:
            link = running.enter_context(inspecting(service, token=token, command=command))
        if not recorded:
            record.write_text(str(urlsplit(link).port))
        yield link


class _Inspector:
    """Serves the page's files to anyone, and the reads to whoever has the token."""

    def __init__(self, service: Longthread, token: str, command: str | None) -> None:
        self._service, self._token = service, token
        about = {"url": service.url, "command": command, "program": hints.program()}
        self._reads = {**READS, "about": lambda *_: about}
        files = (file for file in _PAGE.rglob("*") if file.suffix in _TYPES)
        self._files = {f"/{file.relative_to(_PAGE).as_posix()}": file for file in files}
        self._files["/"] = _PAGE / "index.html"

    def __call__(self, request: Request) -> Response:
        path = request.target.partition("?")[0]
        if request.method == "GET" and (file := self._files.get(path)):
            return _response(200, file.read_bytes(), _TYPES[file.suffix])
        read = self._reads.get(path.removeprefix("/ask/"))
        if request.method != "POST" or not read:
            return _json(404, {"detail": "The inspector has no such page."})
        if not request.carries(self._token):
            detail = "Open the link that `longthread ui` or `serve` printed last."
            return _json(401, {"detail": detail, "cause": "token"})
        try:
            return _json(200, read(self._service, jsontext.parse_request(request.body)))
        except Problem as problem:
            return _json(problem.fault.status, {"detail": problem.detail})
        except Refused as error:
            cause = "stores" if error.status >= 500 else None
            return _json(error.status, {"detail": str(error), "cause": cause})
        except LongthreadError as error:
            return _json(502, {"detail": str(error), "cause": "service"})


def _json(status: int, value: Json) -> Response:
    return _response(status, jsontext.dump(value).encode(), "application/json")


def _response(status: int, body: bytes, kind: str) -> Response:
    return Response(status, body, {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8"})
