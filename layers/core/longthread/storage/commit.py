"""Read, plan, commit if nothing that was read has changed, and otherwise begin again."""

import logging
import random
import secrets
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from longthread.runtime import deadline
from longthread.values import clock
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json

Result = TypeVar("Result")

_SECONDS_TO_ANSWER = 1.5

log = logging.getLogger(__name__)


@dataclass
class Writer:
    """One caller of `until_committed`, over all its attempts."""

    # Sorts by when it began, so that the one who has waited longest can be let through.
    token: str = field(default_factory=lambda: f"{clock.now_ms():015}{secrets.token_hex(4)}")
    conflicts: int = 0
    # Gives back what it has reserved, however it ends.
    release: Callable[[], object] = lambda: None


_writer: ContextVar[Writer | None] = ContextVar("writer", default=None)


def current_writer() -> Writer | None:
    return _writer.get()


def until_committed(attempt: Callable[[], Result | None]) -> Result:
    """Repeat `attempt`, which answers None after a conflict, for as long as there is time."""
    outer = _writer.set(writer := Writer())
    try:
        while (result := attempt()) is None:
            writer.conflicts += 1
            # A pause makes what was read stale, so the attempt after it only refreshes the
            # reading and the next, which follows at once, is the one that can win.
            if writer.conflicts % 2 == 0:
                time.sleep(random.uniform(0, min(0.01 * writer.conflicts, 0.1)))
            if deadline.remaining() <= _SECONDS_TO_ANSWER:
                detail = f"Gave up after {writer.conflicts} conflicts with other writers."
                raise Problem(Fault.CONTENDED, detail)
        return result
    finally:
        _writer.reset(outer)
        try:
            writer.release()
        except Problem as problem:
            log.warning("A reservation is left to expire: %s", problem.detail)


def require_revision(if_revision: int | None, revision: int, value: Json) -> None:
    """The caller's own condition on a document. A refusal tells them what it holds now."""
    if if_revision not in (None, revision):
        detail = f"if_revision is {if_revision}, but the document is at {revision}."
        raise Problem(Fault.STALE_REVISION, detail, value=value, revision=revision)
