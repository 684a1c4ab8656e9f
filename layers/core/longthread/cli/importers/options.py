"""What a source cannot say for itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Literal

from longthread.values.address import DEFAULT_THREAD


@dataclass(frozen=True)
class Options:
    """The options of `longthread import` that bear on how a source is read."""

    thread: str = DEFAULT_THREAD
    agent: str | None = None
    merge: bool = False
    assistants: Sequence[str] = ()
    users: Sequence[str] = ()
    encoding: str | None = None
    dates: Literal["day-first", "month-first"] | None = None
    zone: tzinfo = UTC
    skip_invalid: bool = False
