"""Token estimates for images and files, whose base64 text says little about their cost."""

import math
import re

from longthread.formats import media_size
from longthread.formats.parts import first_text
from longthread.runtime import tokens
from longthread.values import markup
from longthread.values.jsontext import Json

MARK = "[attachment]"
# The types of block that hold one, in any shape.
TYPES = frozenset(
    {"image", "image_url", "input_image", "computer_screenshot", "media"}
    | {"image-data", "image-url", "image-file-id", "image-file-reference"}
    | {"file-data", "file-url", "file-id", "file-reference"}
    | {"file", "input_file", "document", "document_url"}
    | {"audio", "input_audio", "output_audio", "audio_url", "video", "video_url"}
)
# Providers scale a large image down, so that it costs about this much at most.
IMAGE_TOKENS = 1_600
_LEAST_IMAGE_TOKENS, _PIXELS_PER_TOKEN, _LONGEST_EDGE_PIXELS = 85, 750, 1_568
# A model is given each page of a PDF both as an image and as text.
_PAGE_TOKENS = IMAGE_TOKENS + 700
_PDF_OPENING = "JVBERi0"
_LINKED_FILE_TOKENS = 1_600
_LONGEST_LINK = 2_000
_TEXT_BYTES_PER_TOKEN = 4
_BINARY_BYTES_PER_TOKEN = 20
_BASE64 = re.compile(r"(data:[^,]*,)?[A-Za-z0-9+/=_\r\n-]*")
# A media type, or how the base64 of a PNG or a JPEG begins.
_IMAGE_LABELS = ("image/", "iVBORw0KGg", "/9j/")
_TEXT_FORMATS = ("txt", "md", "csv", "html", "text")
_TEXT_TYPES = ("text/", "application/json", "application/xml")


def estimate(kind: str, block: Json) -> int:
    strings = strings_in(block)
    payload = max(strings, key=len, default="")
    labels = [string[:64].removeprefix("data:") for string in strings]
    if (
        "image" in kind
        or "screenshot" in kind
        or any(label.startswith(_IMAGE_LABELS) for label in labels)
    ):
        return _image_tokens(payload)
    if payload.startswith(("http", "s3:", "gs:", "file")) and len(payload) <= _LONGEST_LINK:
        return _LINKED_FILE_TOKENS
    if not _BASE64.fullmatch(payload[-1_000:]):
        return sum(map(tokens.count, strings))
    if _PDF_OPENING in payload[:200] and (pages := media_size.pages(payload)):
        return pages * _PAGE_TOKENS
    size = len(payload) * 3 // 4
    has_text = any(is_text(label) or label.rpartition(".")[2] in _TEXT_FORMATS for label in labels)
    return 1 + size // (_TEXT_BYTES_PER_TOKEN if has_text else _BINARY_BYTES_PER_TOKEN)


def _image_tokens(payload: str) -> int:
    if not (size := media_size.pixels(payload)):
        return IMAGE_TOKENS
    scale = min(_LONGEST_EDGE_PIXELS / max(size), 1)
    charged = math.ceil(math.prod(size) * scale**2 / _PIXELS_PER_TOKEN)
    return min(max(charged, _LEAST_IMAGE_TOKENS), IMAGE_TOKENS)


def is_text(media_type: str) -> bool:
    return media_type.startswith(_TEXT_TYPES)


def words_in(block: Json) -> str:
    """The text of a document that is given as text, and not as bytes or a link."""
    match block:
        case {"text": str(text)} | {"type": "text", "data": str(text)} | {"content": str(text)}:
            return text
        case {"content": list(passages)}:
            return "\n".join(filter(None, map(words_in, passages)))
        case {"document": inner} | {"source": inner} | {"data": inner}:
            return words_in(inner)
    return ""


def name_in(block: Json) -> str:
    if not isinstance(block, dict):
        return ""
    inner = (name_in(block.get(wrapper)) for wrapper in ("file", "document"))
    return first_text(block, "filename", "title", "name") or next(filter(None, inner), "")


def labelled(name: str, words: str) -> str:
    """An attachment as text."""
    return markup.lines(f"[attachment: {markup.one_line(name)}]" if name else MARK, words)


def strings_in(value: Json) -> list[str]:
    if isinstance(value, dict):
        # A Converse document may be renamed after it has been counted.
        value = [child for name, child in value.items() if name != "name"]
    if isinstance(value, list):
        return [string for child in value for string in strings_in(child)]
    return [value] if isinstance(value, str) else []
