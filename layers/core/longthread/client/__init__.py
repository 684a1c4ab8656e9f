"""The Python client. It knows only the HTTP API. Import its names from `longthread`."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from longthread.client.errors import (
    Conflict,
    Forbidden,
    Invalid,
    LongthreadError,
    NotConfigured,
    NotFound,
    Refused,
    Throttled,
    TimedOut,
    TooLarge,
    Unauthorized,
    Unavailable,
    Unreachable,
)

__all__ = [
    "Appended",
    "AsyncLongthread",
    "AsyncResourceClient",
    "Conflict",
    "Context",
    "ContextOptions",
    "Forbidden",
    "Invalid",
    "Longthread",
    "LongthreadError",
    "NotConfigured",
    "NotFound",
    "Refused",
    "ResourceClient",
    "Throttled",
    "TimedOut",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
    "replies",
]

if TYPE_CHECKING:
    from longthread.client import replies
    from longthread.client.prompt import Appended, Context, ContextOptions
    from longthread.client.resource import AsyncResourceClient, ResourceClient
    from longthread.client.service import AsyncLongthread, Longthread
else:
    # httpx would load a command line of its own, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)

    _HOMES = {
        **dict.fromkeys(("Appended", "Context", "ContextOptions"), "prompt"),
        **dict.fromkeys(("AsyncResourceClient", "ResourceClient"), "resource"),
        **dict.fromkeys(("AsyncLongthread", "Longthread"), "service"),
    }

    # Resolved on first use: most commands need no pydantic, and a hook no httpx either.
    def __getattr__(name):
        if name == "replies":
            return import_module(f"{__name__}.replies")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
