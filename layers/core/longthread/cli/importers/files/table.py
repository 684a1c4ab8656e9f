"""Parsing CSV and its relatives."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.files import Text
from longthread.cli.importers import fields
from longthread.cli.importers.files.parsed import Node, ParsedFile
from longthread.cli.importers.staging import Staging
from longthread.values import limits

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30


def parse(text: Text, file: ParsedFile, staging: Staging) -> None:
    csv.field_size_limit(limits.REQUEST_BYTES)
    lines = text.lines()
    separator, heading, above = _find_header(text.name, lines, staging)
    rows = csv.reader(
        _unpadded(chain([heading], lines)),
        delimiter=separator,
        skipinitialspace=f"{separator} " in heading,
        strict=True,
    )
    where = f"{text.name}, line {above + 1}"
    try:
        header = _names(next(rows))
        while True:
            where = f"{text.name}, line {above + rows.line_num + 1}"
            if (row := next(rows, None)) is None:
                return
            # Joined files repeat their header, and one copied from a chat has a fence.
            if "".join(row).strip(" \t\x1a`") and _trimmed(row) != header:
                file.put(Node(where, _by_name(header, row, separator)))
    except csv.Error as error:
        cause = f"a quote is not closed, or one inside a cell is not doubled ({error})"
        raise Unreadable(where, str(error) if "limit" in str(error) else cause) from None
    except ValueError as error:
        raise Unreadable(where, str(error)) from None


def _find_header(name: str, lines: Iterator[str], staging: Staging) -> tuple[str, str, int]:
    first = ""
    for above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
        for separator in _SEPARATORS:
            if _is_header(set(map(fields.folded, line.split(separator)))):
                return separator, line, above
        if line.strip(f'{_SEPARATORS}" \n') and not line.strip('"').lower().startswith("sep="):
            staging.note("Lines above the header, left out", where=f"{name}, line {above + 1}")
            first = first or f"{name}, line {above + 1}\n{line.strip()}"
    if not first:
        raise Unreadable(name, "the file is empty")
    where, _, line = first.rpartition("\n")
    expected = "a header with columns such as role and content"
    raise Unreadable(where, f"{quoted(line)} is neither JSON nor {expected}")


def _is_header(names: set[str]) -> bool:
    has_speaker = not names.isdisjoint((*fields.ROLE, *fields.SPEAKER, "type", "user"))
    is_transcript = has_speaker and not names.isdisjoint(fields.CONTENT)
    return is_transcript or "memory" in names or any(map(names.issuperset, fields.TURNS))


def _unpadded(lines: Iterator[str]) -> Iterator[str]:
    """Without the spaces that editors leave at the end of a row."""
    is_quoted = False
    for line in lines:
        is_quoted ^= line.count('"') % 2 == 1
        yield line if is_quoted else line.rstrip("\n").rstrip(" ") + "\n"


def _trimmed(row: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in row]


def _names(row: list[str]) -> list[str]:
    names = _trimmed(row)
    spelt = [fields.folded(name) for name in names]
    for name, folded in zip(names, spelt, strict=True):
        if folded and spelt.count(folded) > 1:
            raise ValueError(f"two columns are named {quoted(name)}")
    return names


def _by_name(header: list[str], row: list[str], separator: str) -> dict[str, str]:
    named = len(header) - next(at for at, name in enumerate(reversed(header)) if name)
    if "".join(row[named:]).strip():
        cause = f"the row has {len(row)} cells and the header {named}"
        raise ValueError(f"{cause}; text that holds {separator!r} needs quotes around it")
    cells = enumerate(zip(header, row, strict=False), start=1)
    return {name or f"column {number}": cell for number, (name, cell) in cells}
