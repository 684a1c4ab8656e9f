"""The options that several commands share, each a click decorator."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from longthread.cli import inputs
from longthread.values.jsontext import Json, JsonObject

Option = Callable[[Any], Any]

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def number(*flags: str, low: int, high: int, **settings: Any) -> Option:
    def within_range(given: str | int) -> int:
        if not str(given).isdecimal() or not low <= int(given) <= high:
            raise ValueError(f"must be a number from {low} to {high}")
        return int(given)

    return click.option(*flags, type=within_range, metavar="N", **settings)


def switch(*flags: str, help: str) -> Option:
    """True if it is given, and otherwise None, which leaves the field to the service."""
    return click.option(*flags, is_flag=True, default=None, help=help)


def opposite(flag: str, name: str, help: str) -> Option:
    """Makes the field `name` False. Without it, the field is left to the service."""
    return click.option(flag, name, flag_value=False, default=None, help=help)


def times(*names: str) -> Option:
    example = "such as 2026-03-01, or an age such as 3d"
    return together(
        *(click.option(f"--{name}", type=_moment, metavar="TIME", help=example) for name in names)
    )


def assignments(flag: str, help: str) -> Option:
    """A repeatable NAME=VALUE, gathered into one object."""
    form: dict[str, Any] = {"type": inputs.assignment, "metavar": "NAME=VALUE"}
    return click.option(flag, **form, multiple=True, callback=_gathered, help=help)


def together(*options: Option) -> Option:
    def add(run: Any) -> Any:
        for option in reversed(options):
            run = option(run)
        return run

    return add


def _gathered(_: click.Context, __: click.Parameter, given: Any) -> JsonObject | None:
    gathered: dict[str, Json] = {}
    for name, value in given:
        if name in gathered:
            raise click.BadParameter(f"{name!r} is given twice")
        gathered[name] = value
    return gathered or None


def _moment(given: str) -> str:
    """An age such as 3d becomes a time. Anything else is for the service to read."""
    count, unit = given[:-1], _UNITS.get(given[-1:])
    if not (unit and count.isdecimal()):
        return given
    try:
        return (datetime.now(UTC) - timedelta(**{unit: int(count)})).isoformat()
    except OverflowError:
        raise ValueError(f"{given} ago is before the year 1") from None


RESOURCE = click.option("-r", "--resource", help="whose memory; needed unless the key fixes it")
THREAD = click.option("-t", "--thread", help="default: main")
ANY_THREAD = click.option("-t", "--thread", help="default: all threads")
AGENT = click.option("-a", "--agent", help="default: default")
SHARED = click.option(
    "--shared", multiple=True, metavar="RESOURCE", help="also draw on this, read-only; repeatable"
)
PAGED = together(
    number("-n", "--limit", low=1, high=10**9, default=50, help="default: 50"),
    click.option("--all", is_flag=True, help="with no limit"),
)
YES = click.option("-y", "--yes", is_flag=True, help="do not ask for confirmation")
JSON = click.option("--json", is_flag=True, help="print JSON, for scripts")
IF_REVISION = number("--if-revision", low=0, high=2**53, help="only if current")
TTL_SECONDS = number("--ttl-seconds", low=1, high=10**10, help="until it expires")
SCOPES = click.Choice(("resource", "thread"))
