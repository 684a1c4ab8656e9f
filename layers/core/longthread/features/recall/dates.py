"""The stretch of time that an English query, or a date in figures in any query, points at."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from longthread.language import lists

_MONTH_NAMES, _WEEKDAYS, _NUMBERS = map(lists.in_order, ("months", "weekdays", "numbers"))
_YEARS_BACK = 5
_DAY_LONG = timedelta(days=1)
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = "|".join((*_MONTH_NAMES, "sept", *(name[:3] for name in _MONTH_NAMES)))
_DAY = r"[0-3]?\d"
_ORDINAL = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_ISO = re.compile(rf"\b({_YEAR})-([01]\d)(?:-([0-3]\d))?\b")
_NUMERIC = re.compile(rf"(?<![\w./])({_DAY})([./-])({_DAY})\2({_YEAR})\b")
_SPELLED = re.compile(
    rf"\b(?:(?P<cue>in|during|since|last|this|of|from|early|late|mid)[ -])?"
    rf"(?:(?P<before>{_DAY}){_ORDINAL} (?:of )?)?(?P<month>{_MONTH})\b\.?"
    rf"(?: (?P<after>{_DAY}){_ORDINAL}\b)?(?:,? ?(?P<year>{_YEAR})\b)?"
)
_BARE_YEAR = re.compile(rf"\b(?:in|during|of) ({_YEAR})\b")
_WEEKDAY = re.compile(rf"\b(?:last|on|this past) ({'|'.join(_WEEKDAYS)})\b")
_AGO = re.compile(rf"\b(\d{{1,2}}|a|{'|'.join(_NUMBERS)}) ({'|'.join(_UNIT_DAYS)})s? ago\b")
_TODAY_IN_THE_PAST = re.compile(r"\b(did|was|were|said|happened)\b.{0,80}\btoday\b")
_NAMED = re.compile(
    r"\b(earlier today|this morning|yesterday|last night|"
    r"(?:last|this) (?:weekend|week|month|year))\b"
)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    # "In March" means any March.
    yearly: bool = False

    def spans(self) -> list[tuple[datetime, datetime]]:
        """When it was, and the days just after. If yearly, in each of the last few years."""
        start, end = (datetime.combine(day, time.min, UTC) for day in (self.first, self.last))
        shifts = (
            timedelta(days=365.25 * back) for back in range(_YEARS_BACK if self.yearly else 1)
        )
        return [(start - shift - _DAY_LONG, end - shift + 4 * _DAY_LONG) for shift in shifts]

    def days_after(self, day: date) -> int:
        """How far the day lies after the period: 0 within it, negative before."""
        shift = timedelta(0)
        if self.yearly:
            shift = timedelta(days=round(round((day - self.first).days / 365.25) * 365.25))
        if day - self.first < shift:
            return (day - self.first - shift).days
        return max((day - self.last - shift).days, 0)


def periods(query: str, today: date) -> list[Period]:
    if not 1000 < today.year < 9000:
        return []
    text = " ".join(query.lower().split())
    # Beside a date, "last week" is counted from that date and not from today.
    return list(_absolute(text, today)) or list(_relative(text, today))


def _absolute(text: str, today: date) -> Iterator[Period]:
    spelled = [(int(year), int(month), int(day or 0)) for year, month, day in _ISO.findall(text)]
    for first, _, second, named in _NUMERIC.findall(text):
        # 03/04/2026 is read both ways, since nothing says which the speaker means.
        readings = {(int(named), int(first), int(second)), (int(named), int(second), int(first))}
        spelled += sorted(readings)
    for match in _SPELLED.finditer(text):
        day = int(match["before"] or match["after"] or 0)
        # "May" and "march" are also verbs, so a month alone needs a cue.
        if day or match["year"] or match["cue"]:
            month = [name[:3] for name in _MONTH_NAMES].index(match["month"][:3]) + 1
            spelled.append((int(match["year"] or 0), month, day))
    for year, month, day in spelled:
        if period := _calendar(year or today.year, month, day, yearly=not year):
            yield period
    if not spelled:
        for named in _BARE_YEAR.findall(text):
            yield Period(date(int(named), 1, 1), date(int(named), 12, 31))


def _calendar(year: int, month: int, day: int = 0, *, yearly: bool = False) -> Period | None:
    if not 1 <= month <= 12 or day > (days := calendar.monthrange(year, month)[1]):
        return None
    return Period(date(year, month, day or 1), date(year, month, day or days), yearly)


def _relative(text: str, today: date) -> Iterator[Period]:
    for weekday in _WEEKDAY.findall(text):
        day = today - timedelta(days=(today.weekday() - _WEEKDAYS.index(weekday) - 1) % 7 + 1)
        yield Period(day, day)
    for amount, unit in _AGO.findall(text):
        count = int(amount) if amount.isdigit() else _NUMBERS.index(amount.replace("a", "one")) + 1
        middle = today - timedelta(days=count * _UNIT_DAYS[unit])
        slack = timedelta(days=_UNIT_DAYS[unit] // 2)
        yield Period(middle - slack, middle + slack)
    if _TODAY_IN_THE_PAST.search(text):
        yield Period(today, today)
    for name in _NAMED.findall(text):
        yield _named(name, today)


def _named(name: str, today: date) -> Period:
    monday = today - timedelta(days=today.weekday())
    month, year = today.replace(day=1), today.replace(month=1, day=1)
    day = timedelta(days=1)
    return {
        "earlier today": Period(today, today),
        "this morning": Period(today, today),
        "this week": Period(monday, today),
        "this weekend": Period(monday - 2 * day, today),
        "this month": Period(month, today),
        "this year": Period(year, today),
        "last week": Period(monday - 7 * day, monday - day),
        "last weekend": Period(monday - 2 * day, monday - day),
        "last month": Period((month - day).replace(day=1), month - day),
        "last year": Period(year.replace(year=year.year - 1), year - day),
    }.get(name, Period(today - day, today - day))
