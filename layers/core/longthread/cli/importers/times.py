"""Times as exports and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from longthread.cli.failure import quoted
from longthread.cli.importers.options import Options
from longthread.values.jsontext import Json

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_NUMBER = re.compile(r"(?P<digits>\d+([.,]\d+)?)(?P<exponent>E\+?\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) *(\d\d?)[-/. ] *(\d{4}|\d\d)(?![\d:])")
# dateutil would make one date of a range of days, or of six digits in any order.
_UNCLEAR = re.compile(r"(?<![\d:./-])\d\d?[A-Z]{0,2} ?(-|AND) ?\d\d?(?![\d:])|^\d{6}\b")
# Common spellings that dateutil refuses or misreads, and what it is given in their place.
_RESPELLINGS = (
    # JavaScript's `GMT+0100 (CET)`. dateutil reads that sign backwards, as POSIX does.
    (r"(?:(?:GMT|UTC) ?)?([+-][\d:]+)(?: \(.*\))?$", r"\1"),
    (r"[][()]|, |(?<=\d)(ST|ND|RD|TH) OF|\b(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*", " "),
    (r"(?<=[\d ])([AP])\.M\.?", r"\1M"),
    (r"(?<![\d:])((1[3-9]|2\d):[\d:.,]+) ?PM", r"\1"),
    (r"(?<![\d:])(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)[.日]?", r" \1-\2-\3 "),
)
# What a text leaves out comes from these, so the two readings of a partial date differ.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
_ADVICE = "write it like 2026-03-01T09:00:00Z"


class _English(parser.parserinfo):
    def month(self, name: str) -> int | None:
        """However it is shortened."""
        number = super().month(name[:3])
        return number if number and self.MONTHS[number - 1][-1].upper().startswith(name) else None

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own rule moves with today's date, and would change an import's result."""
        return year if year >= 100 else year + (2000 if year < 70 else 1900)


_ENGLISH = _English()


class Times:
    """Reads one source's times. `spellings` gives all of them, to settle 01/02/2026."""

    def __init__(self, options: Options, spellings: Callable[[], Iterable[Json]] = tuple) -> None:
        self._zone, self._dates = options.zone, options.dates
        self._spellings = spellings
        self._orders: set[bool] | None = None

    def read(self, value: Json) -> datetime | None:
        """In UTC."""
        moment = self.read_local(value)
        return moment and moment.astimezone(UTC)

    def read_local(self, value: Json) -> datetime | None:
        """On the speaker's clock: with the offset that it states, or else that of the zone."""
        if value is None:
            return None
        try:
            moment = self._parse(_plain(value))
            moment = moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
            # A time in UTC says nothing about where the speaker was.
            return moment.astimezone(UTC).astimezone(
                moment.tzinfo if moment.utcoffset() else self._zone
            )
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"the time {quoted(value)} cannot be read: {error}") from None

    def _parse(self, text: str) -> datetime:
        if number := _NUMBER.fullmatch(text):
            return _from_number(number)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        for spelling, plainer in _RESPELLINGS:
            text = re.sub(spelling, plainer, text)
        if _UNCLEAR.search(text := _YEAR_LAST.sub(self._year_first, text)):
            raise ValueError(f"it is not one clear date; {_ADVICE}")
        try:
            one, other = (
                parser.parse(text, _ENGLISH, default=default, tzinfos=_zone)
                for default in _DEFAULTS
            )
        except parser.ParserError:
            raise ValueError(f"it is no real day and hour; {_ADVICE}") from None
        if one != other:
            raise ValueError(f"it lacks a year, a month or a day; {_ADVICE}")
        return one

    def _year_first(self, date: re.Match[str]) -> str:
        """Left to itself, dateutil would guess the order, and not the same one for each date."""
        first, second, year = int(date[1]), int(date[3]), _ENGLISH.convertyear(int(date[4]))
        is_day_first = first == second or self._is_day_first(date)
        month, day = (second, first) if is_day_first else (first, second)
        return f" {year:04}-{month}-{day} "

    def _is_day_first(self, date: re.Match[str]) -> bool:
        if self._dates:
            return self._dates == "day-first"
        if (own := _evident_order(date)) is not None:
            return own
        if self._orders is None:
            dates = (_YEAR_LAST.search(_plain(spelling)) for spelling in self._spellings())
            self._orders = {
                order for found in dates if found and (order := _evident_order(found)) is not None
            }
        if len(self._orders) != 1:
            raise ValueError("it has two readings; add --dates day-first or --dates month-first")
        return True in self._orders


def _plain(value: Json) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(value)).upper().split())


def _evident_order(date: re.Match[str]) -> bool | None:
    if int(date[3]) > 12:
        return False
    return True if int(date[1]) > 12 or date[2] == "." else None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise ValueError(f"{name} may be several zones; write an offset, or use --timezone")
    return None if offset is None else timezone(timedelta(seconds=offset))


def _from_number(found: re.Match[str]) -> datetime:
    if found["exponent"] and len(found["digits"]) <= len("1.77244"):
        raise ValueError("a spreadsheet has rounded it; save the column with all its digits")
    number = float(found[0].replace(",", "."))
    if 20_000 <= number < 80_000:
        return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    if len(found[0]) == len("20260301") and found[0].isdecimal():
        return datetime.fromisoformat(found[0])
    if len(found[0]) == len("20260301090000") and found[0].isdecimal():
        return datetime.fromisoformat(f"{found[0][:8]}T{found[0][8:]}")
    # Seconds down to nanoseconds: between 1973 and 2286 no two of them overlap.
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < 10**10:
            return _EPOCH + timedelta(seconds=number / per_second)
    raise ValueError("it is neither a Unix time nor a spreadsheet's date")
