"""A clock that a test moves ahead, for itself and for the functions of a stack driven by hand.

Only forked functions follow it: see forking.py.
"""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_double
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from longthread.values import clock

# The functions that have this in their environment follow the calendar.
VARIABLE = "TEST_CALENDAR"
SECONDS_AHEAD = multiprocessing.RawValue(c_double)


def follow(seconds_ahead: c_double) -> None:
    clock.now = lambda: datetime.now(UTC) + timedelta(seconds=seconds_ahead.value)
    clock.now_for = lambda earlier: clock.now().astimezone(earlier.tzinfo if earlier else UTC)


class Calendar:
    def wait(self, **duration: float) -> None:
        """Takes the arguments of `timedelta`, and no time."""
        SECONDS_AHEAD.value += timedelta(**duration).total_seconds()


@contextmanager
def calendar() -> Iterator[Calendar]:
    with patch.object(clock, "now"), patch.object(clock, "now_for"):
        follow(SECONDS_AHEAD)
        try:
            yield Calendar()
        finally:
            SECONDS_AHEAD.value = 0
