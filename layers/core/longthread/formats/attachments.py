"""Token estimates for images and files, whose base64 text says little about their cost."""

import re

from longthread.runtime import tokens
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
# About the most that the large providers charge for one image.
IMAGE_TOKENS = 1_600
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
    strings = _strings(block)
    labels = [string[:64].removeprefix("data:") for string in strings]
    if (
        "image" in kind
        or "screenshot" in kind
        or any(label.startswith(_IMAGE_LABELS) for label in labels)
    ):
        return IMAGE_TOKENS
    payload = max(strings, key=len, default="")
    if payload.startswith(("http", "s3:", "gs:", "file")) and len(payload) <= _LONGEST_LINK:
        return _LINKED_FILE_TOKENS
    if not _BASE64.fullmatch(payload[-1_000:]):
        return sum(map(tokens.count, strings))
    size = len(payload) * 3 // 4
    has_text = any(is_text(it) or it.rpartition(".")[2] in _TEXT_FORMATS for it in labels)
    return 1 + size // (_TEXT_BYTES_PER_TOKEN if has_text else _BINARY_BYTES_PER_TOKEN)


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


def _strings(value: Json) -> list[str]:
    if isinstance(value, dict):
        # A Converse document may be renamed after it has been counted.
        value = [child for name, child in value.items() if name != "name"]
    if isinstance(value, list):
        return [string for child in value for string in _strings(child)]
    return [value] if isinstance(value, str) else []
