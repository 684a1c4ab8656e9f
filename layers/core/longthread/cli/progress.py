"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from tqdm import tqdm

from longthread.cli.output import tell

_IN_A_LOG: dict[str, Any] = {
    "delay": 5,
    "mininterval": 5,
    "bar_format": "{desc}: {n:,}{unit}",
    # Each state on a line of its own, without the returns by which a bar is drawn over.
    "file": SimpleNamespace(write=lambda state: tell(state.strip()) if state.strip() else None),
}


def progress(
    doing: str, unit: str, total: int | None = None, items: Iterable[Any] | None = None
) -> "tqdm[Any]":
    form = {"unit_scale": True} if sys.stderr.isatty() else _IN_A_LOG
    return tqdm(items, desc=doing, unit=f" {unit}", total=total, leave=False, **form)
