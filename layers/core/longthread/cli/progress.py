"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_IN_A_LOG: dict[str, Any] = {"delay": 5, "mininterval": 5, "bar_format": "{l_bar}{n:,}{unit}\n"}


def progress(
    doing: str, unit: str, total: int | None = None, items: Iterable[Any] | None = None
) -> "tqdm[Any]":
    form = {"unit_scale": True} if sys.stderr.isatty() else _IN_A_LOG
    return tqdm(items, desc=doing, unit=f" {unit}", total=total, leave=False, **form)
