"""Showing a reply: as JSON for a script, and otherwise as text."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence

from longthread.cli import hints
from longthread.cli.declaring import Arguments
from longthread.cli.terminal import printable, show, show_json, tell
from longthread.values.jsontext import Json

# By title: a field's name, or how to make the cell.
Columns = Mapping[str, str | Callable[[Json], Json]]

_LINES_PER_ROW = 3
# For a pipe, a row is one line with tabs between its cells, and nothing is cut.
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def answer(arguments: Arguments, reply: Json, text: str) -> None:
    warn(reply)
    if arguments.json:
        show_json(reply)
    else:
        show(text)


def warn(reply: Json) -> None:
    for warning in reply.get("warnings", ()) if isinstance(reply, dict) else ():
        tell(f"warning: {hints.runnable(warning['detail'])}")


def show_list(arguments: Arguments, items: Sequence[Json], columns: Columns, noun: str) -> None:
    if arguments.json:
        show_json(items)
    elif not items:
        tell(f"No {noun}.")
    else:
        show_table(items, columns)


def show_table(items: Sequence[Json], columns: Columns, most_lines: int = _LINES_PER_ROW) -> None:
    rows = [[_cell(item, source) for source in columns.values()] for item in items]
    if not sys.stdout.isatty():
        show("\n".join("\t".join(cell.translate(_ESCAPES) for cell in row) for row in rows))
        return
    from longthread.cli import table

    rows = [[printable(cell, sys.stdout) for cell in row] for row in rows]
    titles, room = [title.upper() for title in columns], shutil.get_terminal_size().columns
    show("\n".join(table.for_terminal(titles, rows, room, most_lines)))


def labelled(fields: Mapping[str, Json]) -> str:
    """A line for each field that has a value."""
    cells = {name: _as_text(it) for name, it in fields.items() if it not in (None, "", [], {})}
    indent = max(map(len, cells), default=0) + 2
    return "\n".join(
        name.ljust(indent) + cell.replace("\n", "\n" + " " * indent) for name, cell in cells.items()
    )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def minute(time: str) -> str:
    return re.sub(r"T(\d\d:\d\d).*", r" \1", time)


def _cell(item: Json, source: str | Callable[[Json], Json]) -> str:
    if not isinstance(source, str):
        return _as_text(source(item))
    text = _as_text(item.get(source))
    return minute(text) if source.endswith("_at") and sys.stdout.isatty() else text


def _as_text(value: Json) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
