"""Times: ISO 8601 in, and RFC 3339 in UTC out.

Inside, a time keeps the offset that it came with, so that its `date()` is its speaker's day.
"""

from datetime import UTC, datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_MINUTE = timedelta(minutes=1)


def now() -> datetime:
    return datetime.now(UTC)


def now_for(earlier: datetime | None) -> datetime:
    """Now, on the clock of whoever gave the earlier time."""
    return datetime.now(earlier.tzinfo if earlier else UTC)


def today() -> str:
    """The date in UTC."""
    return now().date().isoformat()


def now_ms() -> int:
    return to_ms(now())


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_ms(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def parse(text: str) -> datetime:
    moment = datetime.fromisoformat(text.upper())
    if not moment.tzinfo:
        return moment.replace(tzinfo=UTC)
    try:
        return at_offset(moment.astimezone(UTC), offset_minutes(moment))
    except OverflowError:
        raise ValueError("the time is outside the years 1 to 9999") from None


def rfc3339(moment: datetime) -> str:
    return with_offset(moment.astimezone(UTC))


def with_offset(moment: datetime) -> str:
    """For storing, where `rfc3339` would lose the speaker's clock."""
    return moment.isoformat().replace("+00:00", "Z")


def offset_minutes(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()) / _MINUTE)


def at_offset(moment: datetime, minutes: int) -> datetime:
    """The same moment on a clock that far ahead of UTC. Zero leaves it on its own clock."""
    try:
        return moment.astimezone(timezone(minutes * _MINUTE)) if minutes else moment
    except OverflowError:
        # The first and last day that can be written have no other day beside them.
        return moment
