"""Telling a text file from any other by its bytes, and editing one that is held as base64."""

import base64
import binascii
import codecs
import re
from collections.abc import Callable

_SNIFFED_BYTES = 600
_BINARY = re.compile(rb"\A%PDF-|[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_ENCODED = re.compile(r"(data:[^,\s]*;base64,)?([A-Za-z0-9+/\r\n]{8,}+=*)\s*")


def decoded(contents: bytes) -> str | None:
    """None unless it is text."""
    encoding = _encoding(contents)
    return contents.decode(encoding, errors="replace").lstrip("\ufeff") if encoding else None


def edited(encoded: str, edit: Callable[[str], str]) -> str:
    """The same object if it is no text file in base64, or the edit changes nothing."""
    opening = _ENCODED.fullmatch(encoded[:_SNIFFED_BYTES])
    try:
        # Only the opening at first, since most are pictures.
        data = "".join(opening[2].split()) if opening else ""
        if not (opening and _encoding(base64.b64decode(data[: len(data) // 4 * 4]))):
            return encoded
        label = opening[1] or ""
        contents = base64.b64decode(encoded.removeprefix(label) + "==")
    except binascii.Error:
        return encoded
    if (old := decoded(contents)) is None or (new := edit(old)) == old:
        return encoded
    return label + base64.b64encode(new.encode(_encoding(contents), errors="replace")).decode()


def _encoding(contents: bytes) -> str:
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if not contents or _BINARY.search(contents[:_SNIFFED_BYTES]):
        return ""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(contents)
    except UnicodeDecodeError:
        # As older programs on Windows save it, if it is mostly ASCII.
        opening = contents[:_SNIFFED_BYTES]
        return "cp1252" if sum(byte > 127 for byte in opening) * 8 < len(opening) else ""
    return "utf-8"
