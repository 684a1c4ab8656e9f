"""The word lists of lists.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path

from longthread.language import scripts


@cache
def in_order(name: str) -> tuple[str, ...]:
    return tuple(_all()[name].split())


@cache
def named(name: str) -> frozenset[str]:
    return frozenset(in_order(name))


@cache
def pattern(*names: str) -> re.Pattern[str]:
    """Finds any word of these lists, in any case, and not within a longer word."""
    listed = sorted({word for name in names for word in in_order(name)}, key=len, reverse=True)
    spaced = "|".join(re.escape(word) for word in listed if not scripts.has_unspaced(word))
    whole = f"(?<![{scripts.LETTER}])(?:{spaced})(?![{scripts.LETTER}])"
    return re.compile("|".join((whole, *filter(scripts.has_unspaced, listed))), re.IGNORECASE)


@cache
def _all() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
