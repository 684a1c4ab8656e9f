"""What a source cannot say for itself."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

from longthread.values.address import DEFAULT_THREAD


@dataclass(frozen=True)
class Options:
    thread: str = DEFAULT_THREAD
    agent: str | None = None
    merge: bool = False
    assistants: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    encoding: str | None = None
    day_first: bool | None = None
    zone: tzinfo = UTC
    skip_invalid: bool = False
