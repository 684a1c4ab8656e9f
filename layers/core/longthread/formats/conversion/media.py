"""An image or a file, read out of any shape's block."""

import base64
import re
from dataclasses import dataclass, replace

from longthread.formats import attachments
from longthread.formats.parts import first_text
from longthread.values import markup
from longthread.values.jsontext import JsonObject

PDF = "application/pdf"
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_OFFICE = "application/vnd.openxmlformats-officedocument"
# By file extension, which is also Converse's name for the format.
TYPES = {
    **{kind.removeprefix("image/"): kind for kind in IMAGE_TYPES},
    **{"pdf": PDF, "doc": "application/msword", "xls": "application/vnd.ms-excel"},
    **{"docx": f"{_OFFICE}.wordprocessingml.document", "xlsx": f"{_OFFICE}.spreadsheetml.sheet"},
    **{"txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html"},
    **{"mp3": "audio/mpeg", "wav": "audio/wav", "flac": "audio/flac", "ogg": "audio/ogg"},
    **{"mp4": "video/mp4", "webm": "video/webm", "mov": "video/quicktime"},
}
_ALIASES = {"image/jpg": "image/jpeg", "audio/mp3": "audio/mpeg", "audio/x-wav": "audio/wav"}
_MAGIC = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    PDF: re.compile(rb"%PDF-"),
}
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")
_LINK = re.compile(r"[a-z][a-z0-9]{1,10}://", re.IGNORECASE)
_WRAPPERS = (
    *("guardContent", "image_url", "video_url", "audio_url", "input_audio"),
    *("file", "image", "document", "audio", "video", "source", "data"),
)
_PAYLOADS = (
    *("data", "base64", "bytes", "file_data", "url", "image_url", "file_url"),
    *("document_url", "audio_url", "video_url", "image", "uri", "result"),
)


@dataclass(frozen=True)
class Media:
    """With no data, link, file id or text, it is something that only its own provider can read."""

    type: str = ""
    name: str = ""
    # Standard base64.
    data: str = ""
    link: str = ""
    openai_file_id: str = ""
    # The contents of a text file.
    text: str = ""

    @property
    def contents(self) -> tuple[str, str, str]:
        return self.data, self.link, self.text

    @property
    def is_image(self) -> bool:
        return self.type.startswith("image/")

    @property
    def format(self) -> str | None:
        return next((name for name, kind in TYPES.items() if kind == self.type), None)

    @property
    def web_link(self) -> str:
        return self.link if self.link.lower().startswith(("http://", "https://")) else ""

    @property
    def data_url(self) -> str:
        return f"data:{self.type};base64,{self.data}" if self.data else ""

    @property
    def image_url(self) -> str:
        """As OpenAI takes an image, if it takes this one."""
        is_taken = self.type in IMAGE_TYPES or self.type == "image/*"
        return (self.web_link or (self.data_url if self.format else "")) if is_taken else ""

    @property
    def filename(self) -> str:
        return self.name or f"file.{self.format}"


def read_media(block: JsonObject) -> Media:
    fields = _flattened(block)
    kind = first_text(block, "type")
    name = first_text(fields, "filename", "title", "name")[:200]
    if text := first_text(fields, "text", "content") or (
        fields.get("type") == "text" and first_text(fields, "data")
    ):
        return Media("text/plain", name, text=markup.lines(first_text(fields, "context"), text))
    payload = first_text(fields, *_PAYLOADS)
    header = _DATA_URL.match(payload)
    link = payload if _LINK.match(payload) else ""
    stated = (header and header[1]) or first_text(
        fields, "media_type", "mediaType", "mimeType", "mime_type", "contentType"
    )
    media = Media(_type(stated, kind, first_text(fields, "format"), name or link), name, link=link)
    if kind in ("file", "input_file") and not payload:
        return replace(media, openai_file_id=first_text(fields, "file_id"))
    return media if link else _with_contents(media, payload[header.end() if header else 0 :])


def is_of_type(encoded: str, stated: str) -> bool:
    """False only if the data is plainly of another type, which providers refuse."""
    if encoded.startswith("data:"):
        return False
    return _with_contents(Media(stated), encoded[:16]).type == stated


def _flattened(block: JsonObject) -> JsonObject:
    """Each shape wraps the same few fields in its own way."""
    fields = dict(block)
    for name in (*_WRAPPERS, "s3Location"):
        if isinstance(inner := fields.get(name), dict):
            fields |= inner
    if isinstance(pieces := fields.get("content"), list):
        texts = (first_text(piece, "text") for piece in pieces if isinstance(piece, dict))
        fields["content"] = "\n".join(texts)
    return fields


def _type(stated: str, kind: str, format: str, name: str) -> str:
    stated = stated.partition(";")[0].strip().lower()
    if stated and stated != "application/octet-stream":
        return _ALIASES.get(stated, stated)
    if "image" in kind or "screenshot" in kind:
        return "image/*"
    if kind.startswith(("video_", "audio_")):
        return f"{kind[:5]}/*"
    extension = name.partition("?")[0].rpartition(".")[2].lower()
    # Anthropic's linked documents are all PDFs.
    return TYPES.get(format or extension) or (PDF if kind.startswith("document") else "")


def _with_contents(media: Media, encoded: str) -> Media:
    data = "".join(encoded.split()).replace("-", "+").replace("_", "/").rstrip("=")
    data += "=" * (-len(data) % 4)
    try:
        contents = base64.b64decode(data, validate=True)
        if attachments.is_text(media.type):
            return replace(media, text=contents.decode("utf-8-sig", errors="replace"))
    except ValueError:
        return media
    # Providers refuse an image that is not of its stated type.
    found = (kind for kind, magic in _MAGIC.items() if magic.match(contents))
    return replace(media, type=next(found, media.type), data=data)
