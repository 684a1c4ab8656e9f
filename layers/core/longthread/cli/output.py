"""Printing. Stored text must not be able to drive the terminal."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TextIO

from longthread.cli import hints
from longthread.values.jsontext import Json, JsonObject

# By title: a field's name, or how to make the cell.
Columns = Mapping[str, str | Callable[[Json], Json]]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINES_PER_ROW = 3
# For a pipe, a row is one line with tabs between its cells, and nothing is cut.
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def show(text: str) -> None:
    print(_printable(text, sys.stdout), flush=True)


def tell(text: str, end: str = "\n") -> None:
    """For the person and not for the pipe: on standard error."""
    print(_printable(text, sys.stderr), end=end, file=sys.stderr, flush=True)


def warn(warnings: Iterable[JsonObject]) -> None:
    for warning in warnings:
        tell(f"warning: {hints.runnable(warning['detail'])}")


def show_json(value: Json) -> None:
    """With JSON's own escapes for what `show` would escape, so that it reads back the same."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    show(text if _printable(text, sys.stdout) == text else json.dumps(value, indent=2))


def show_table(items: Sequence[Json], columns: Columns, most_lines: int = _LINES_PER_ROW) -> None:
    rows = [[_cell(item, source) for source in columns.values()] for item in items]
    if not sys.stdout.isatty():
        show("\n".join("\t".join(cell.translate(_ESCAPES) for cell in row) for row in rows))
        return
    from longthread.cli import table

    rows = [[_printable(cell, sys.stdout) for cell in row] for row in rows]
    titles, room = [title.upper() for title in columns], shutil.get_terminal_size().columns
    show("\n".join(table.for_terminal(titles, rows, room, most_lines)))


def labelled(fields: Mapping[str, Json]) -> str:
    """A line for each field that has a value."""
    cells = {
        name: _as_text(held) for name, held in fields.items() if held not in (None, "", [], {})
    }
    indent = max(map(len, cells), default=0) + 2
    return "\n".join(
        name.ljust(indent) + cell.replace("\n", "\n" + " " * indent) for name, cell in cells.items()
    )


def counted(count: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def amounts(counts: Mapping[str, int], kinds: Iterable[str]) -> str:
    """Such as "2 threads and 1 working memory", in the order of `kinds`."""
    phrases = [counted(counts[kind], kind.replace("_", " ")) for kind in kinds if counts.get(kind)]
    *first, last = phrases or ["nothing"]
    return f"{', '.join(first)} and {last}" if first else last


def minute(time: str) -> str:
    return re.sub(r"T(\d\d:\d\d).*", r" \1", time)


def _printable(text: str, stream: TextIO) -> str:
    visible = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def _cell(item: Json, source: str | Callable[[Json], Json]) -> str:
    if not isinstance(source, str):
        return _as_text(source(item))
    text = _as_text(item.get(source))
    return minute(text) if source.endswith("_at") and sys.stdout.isatty() else text


def _as_text(value: Json) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
