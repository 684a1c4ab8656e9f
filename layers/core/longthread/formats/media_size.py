"""How large a picture or a PDF is in the units that providers charge by: pixels and pages."""

import base64
import binascii
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

# A photo's size comes after its camera's data, which holds a thumbnail.
_HEADER_CHARACTERS = 400_000
_RASTER = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|BM|....ftyp", re.DOTALL)
_PAGE = re.compile(rb"/Type\s{0,8}/Page\b")
_OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,400}?stream\r?\n", re.DOTALL)
_MOST_STREAMS, _MOST_INFLATED_BYTES, _DEFLATED_BYTES = 1_000, 8_000_000, 200_000


def pixels(encoded: str) -> tuple[int, int] | None:
    """The width and height of a picture in base64, if its header tells them."""
    import imagesize

    data = _decoded(encoded[:_HEADER_CHARACTERS])
    width, height = imagesize.get(BytesIO(data)) if _RASTER.match(data) else (0, 0)
    return (width, height) if width > 0 and height > 0 else None


def pages(encoded: str) -> int:
    """Of a PDF in base64, or zero if they cannot be told, as in one that is encrypted.

    This runs on every turn that holds the file. A PDF library takes longer to load than the rest of
    the turn takes, and its time on a damaged file has no bound.
    """
    data = _decoded(encoded)
    return sum(len(_PAGE.findall(objects)) for objects in (data, *_packed_objects(data)))


def _packed_objects(data: bytes) -> Iterator[bytes]:
    """Since version 1.5, a PDF may keep its pages' descriptions compressed."""
    room = _MOST_INFLATED_BYTES
    for count, stream in enumerate(_OBJECT_STREAM.finditer(data)):
        if count == _MOST_STREAMS or room <= 0:
            return
        # One that is encrypted or damaged has no pages that could be counted.
        with suppress(zlib.error):
            deflated = data[stream.end() : stream.end() + _DEFLATED_BYTES]
            objects = zlib.decompressobj().decompress(deflated, room)
            room -= len(objects)
            yield objects


def _decoded(encoded: str) -> bytes:
    """Empty if it is not base64. It may be cut short, broken into lines, or in a data URL."""
    text = encoded[encoded.find(",", 0, 200) + 1 :].replace("\n", "").replace("\r", "")
    try:
        return base64.urlsafe_b64decode(text[: len(text) // 4 * 4])
    except (binascii.Error, ValueError):
        return b""
