"""Finding the service: from arguments, from the environment, or from a running `serve`.

A coding agent's hook imports this on every prompt, so it needs only the standard library.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from longthread.client.errors import NotConfigured


def home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "longthread"


@contextmanager
def announced(url: str, key: str) -> Iterator[bool]:
    """Let clients on this machine find a server while it runs. False if they find another."""
    # Here, since clients also run on Windows, which has no such module and no `serve`.
    import fcntl

    path = home() / "server.json"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The lock ends with its process, so a server that was killed holds nobody off.
    with path.with_suffix(".lock").open("w") as lock, ExitStack() as announcement:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_first = False
        else:
            is_first = True
            announcement.callback(path.unlink, missing_ok=True)
            path.touch(mode=0o600)
            path.write_text(json.dumps({"url": url, "key": key}))
        yield is_first


def find(url: str | None, key: str | None) -> tuple[str, str, bool]:
    """The URL, the key, and whether they are those of the server on this machine."""
    url = (url or os.environ.get("LONGTHREAD_URL", "")).strip()
    key = (key or os.environ.get("LONGTHREAD_API_KEY", "")).strip()
    url = url and _base_url(url)
    # The local key is only ever sent to the local server.
    local = None if url and key else _announcement()
    if local and url in ("", local[0]):
        return local[0], _usable(key or local[1]), True
    if not url:
        raise NotConfigured(
            "Start `longthread serve`, or set LONGTHREAD_URL and LONGTHREAD_API_KEY."
        )
    if not key:
        raise NotConfigured(f"There is no key for {url}. Set LONGTHREAD_API_KEY.")
    return url, _usable(key), urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def _announcement() -> tuple[str, str] | None:
    path = home() / "server.json"
    try:
        server = json.loads(path.read_text())
        return str(server["url"]), str(server["key"])
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError):
        raise NotConfigured(f"{path} cannot be read. Start `longthread serve` again.") from None


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    # Any of these may hold a secret, so such a URL is not repeated.
    if re.search(r"[@?#]", url):
        raise NotConfigured("The URL must have no user name, password, query or fragment.")
    if not is_usable or not url.isprintable():
        raise NotConfigured(f"{url!r} is not a URL such as https://memory.example.com.")
    return url.rstrip("/").removesuffix("/v1")


def _usable(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key):
        raise NotConfigured("The key has a space, or a character that no key has.")
    return key
