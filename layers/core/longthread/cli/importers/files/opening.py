"""From a path to text: a file, standard input, gzip or zip."""

import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import filterfalse
from pathlib import Path
from typing import IO, Any

from longthread.cli.failure import Unreadable
from longthread.cli.files import Text
from longthread.cli.importers.staging import Staging

_HEAD_BYTES = 4_096
_SQLITE = b"SQLite format 3\0"
# What ChatGPT, Claude and OpenMemory put in their archives, beside much else.
_EXPORTED = re.compile(r"(.*/)?(conversations(-\d+)?|memories)\.json")
_NOT_A_FILE = re.compile(r"^__MACOSX/|/$")
# By how such a file starts.
_NOT_READ = {
    _SQLITE: "a database must be a file of its own, not packed or piped",
    rb"%PDF-": "this is a PDF, which is not read; export the chat as JSON or CSV",
    rb"PAR1\x15|ARROW1": "this is Parquet or Arrow, which is not read; save it as JSON Lines",
    rb"\xd0\xcf\x11\xe0": "this is a workbook or a Word file; save it as CSV",
    rb"(?i)\W*<(!doctype html|html)": "this is an HTML page, which is not read; export JSON",
    rb'(?s)\W*sessionId".{0,80}"projectHash"': "this is a log of Gemini CLI, which is not read",
    rb'\{"id".*\n\{"record_type"': "this is a log of Codex in its earliest form, which is not read",
    rb"\W*<\?xml": "this is XML, which is not read; convert it to JSON or CSV",
    rb"\W*\d+[./-]\d+[./-]\d+,? \d+[:.]\d\d[^,;\t\n]{0,12}(\]| -) .*(: |end-to-end)": (
        "this is a WhatsApp chat, which is not read; convert it to CSV"
    ),
}
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
_ADVICE = "name the file's encoding, as in --encoding cp1252, or save it as UTF-8"


def is_sqlite(path: str) -> bool:
    # Looking into a pipe would use up its start.
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def texts(path: str, staging: Staging) -> Iterator[Text]:
    """The file, or those in it that hold an export."""
    name = name_of(path)
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as given:
        file = io.BufferedReader(given)  # type: ignore[type-var]
        members: Iterable[tuple[str, Any]] = [(name, file)]
        if file.peek(2).startswith(b"\x1f\x8b"):
            members = [(name, gzip.GzipFile(fileobj=file))]
        elif file.peek(4).startswith(b"PK\x03\x04"):
            members = _members(name, file, staging)
        for inner, member in members:
            start = member.peek(_HEAD_BYTES)
            for signature, cause in _NOT_READ.items():
                if re.match(signature, start):
                    raise Unreadable(inner, cause)
            yield Text(inner, member, staging.options.encoding, staging.advance, _ADVICE)


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Around all reading of a file, since damage to a packed one may show at any point."""
    try:
        yield
    except _DAMAGE as error:
        raise Unreadable(name_of(path), f"the file is damaged or cut short ({error})") from None
    except OSError as error:
        raise Unreadable(name_of(path), error.strerror or str(error)) from None


def _members(name: str, file: IO[bytes], staging: Staging) -> Iterator[tuple[str, IO[bytes]]]:
    if not file.seekable():
        raise Unreadable(name, "a zip archive cannot come through a pipe; give its path")
    with zipfile.ZipFile(file) as archive:
        names = sorted(filterfalse(_NOT_A_FILE.search, archive.namelist()))
        if "xl/workbook.xml" in names:
            raise Unreadable(name, "this is a workbook; save its sheet as CSV")
        found = list(filter(_EXPORTED.fullmatch, names))
        # Claude's archive has a memories.json too, which is not a list of memories.
        wanted = [member for member in found if "conversations" in Path(member).name] or found
        if not wanted and len(names) != 1:
            raise Unreadable(name, "it holds no conversations.json; unpack it and name the files")
        for member in names:
            if wanted and member not in wanted:
                staging.note("Other files in the archive, left out", where=f"{name}: {member}")
                continue
            try:
                opened = archive.open(member)
            except RuntimeError:
                raise Unreadable(name, "it is encrypted or oddly packed; unpack it") from None
            with opened:
                yield f"{name}: {member}", opened
