"""Reading a tool's output: its text, and the images and files in it, however they are wrapped."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from longthread.formats import attachments
from longthread.formats.parts import Part, as_text, first_text
from longthread.values.jsontext import Json, JsonObject

DENIED = "The user did not approve this tool call."

_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_TEXT_FIELDS = {
    *("type", "text", "cache_control", "citations", "annotations"),
    *("providerOptions", "prompt_cache_breakpoint"),
}
_PAYLOAD_FIELDS = {
    *("source", "data", "url", "file", "image_url", "audio_url", "input_audio"),
    *("file_id", "file_data", "file_url", "fileId", "providerReference"),
}
_MCP_FIELDS = {"content", "isError", "structuredContent", "_meta", "meta"}
_TYPE_FIELDS = ("mimeType", "mime_type", "mediaType", "media_type")
_MEDIA_TYPES = ("image/", "audio/", "video/", "application/pdf")
_DATA_FIELDS = ("data", "blob", "base64")
# How a PNG, a JPEG, a GIF, a RIFF file and a PDF begin, in base64.
_OPENINGS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "JVBERi0")
_SIGNS_OF_MEDIA = (";base64,", *_TYPE_FIELDS, *_OPENINGS)
_ENCODED = re.compile(r"(data:[\w.+-]+/[\w.+-]+(?:;[^;,]*)*?;base64,)?[A-Za-z0-9+/=_\r\n-]+")
# As Markdown and HTML hold a picture.
_IN_TEXT = re.compile(r"data:(?:image/[\w.+-]+|application/pdf);base64,[A-Za-z0-9+/]{64,}=*")
_SHORTEST_UNLABELLED = 64
_DEEPEST = 32


class Output(NamedTuple):
    """What a tool answered: its words, and its images and files apart from them."""

    text: str
    attachments: Sequence[JsonObject] = ()
    # Some of them stand inside text or JSON, where a model would be given their base64 to read.
    has_embedded: bool = False

    @property
    def estimate(self) -> int:
        return sum(max(attachments.estimate(_kind_of(file), file), 1) for file in self.attachments)


def read_output(output: Json) -> Output:
    match output:
        case {"type": "text" | "json" | "error-text" | "error-json" | "content", "value": value}:
            # The AI SDK's wrapper.
            if output.keys() <= {"type", "value", "providerOptions"}:
                return read_output(value) if output["type"] == "content" else _read_data(value)
        case {"type": "execution-denied"}:
            return Output(denial(output.get("reason")))
        case {"type": "computer_screenshot"}:
            return Output("", [output])
        case list() if _is_content(output):
            return _read_content(output)
    return _read_data(output)


def denial(reason: Json) -> str:
    return f"{DENIED} {as_text(reason)}".strip()


def has_adapters_files(message: JsonObject) -> bool:
    """Whether an adapter has marked a tool's result as holding audio, video or the like."""
    beside = message.get("provider_specific_fields")
    return isinstance(beside, dict) and "files_for" in beside


def has_embedded_media(part: Part) -> bool:
    return bool(part.estimate) and read_output(part.output).has_embedded


def _is_content(blocks: list[Json]) -> bool:
    """As against rows of data that happen to have a field called "text" or "image"."""
    return all(isinstance(block, dict) for block in blocks) and (
        all(map(_is_text, blocks)) or any(map(_is_attachment, blocks))
    )


def _is_text(block: JsonObject) -> bool:
    if "type" not in block:
        return block.keys() in ({"text"}, {"json"})
    return block["type"] in _TEXT_TYPES and block.keys() <= _TEXT_FIELDS


def _is_attachment(block: JsonObject) -> bool:
    if _kind_of(block) not in attachments.TYPES:
        return False
    if "type" in block:
        # A row of a listing has a link too, but beside fields of its own and no media type.
        is_row = "url" in block and "-" not in block["type"] and len(block) > 2
        is_row = is_row and block.keys().isdisjoint((*_TYPE_FIELDS, "source_type"))
        return not (is_row or _PAYLOAD_FIELDS.isdisjoint(block))
    return len(block) == 1 and isinstance(block[_kind_of(block)], dict)


def _kind_of(block: JsonObject) -> str:
    return as_text(block.get("type", next(iter(block), "")))


def _read_content(blocks: list[JsonObject]) -> Output:
    outputs = list(map(_read_block, blocks))
    text = "\n".join(output.text for output in outputs if output.text or not output.attachments)
    files = [file for output in outputs for file in output.attachments]
    return Output(text, files, any(output.has_embedded for output in outputs))


def _read_block(block: JsonObject) -> Output:
    if _is_attachment(block):
        return Output("", [block])
    return _read_data(block.get("text", block.get("json")) if _is_text(block) else block)


def _read_data(value: Json) -> Output:
    """What the provider is to be given as text."""
    text = as_text(value)
    if not any(sign in text for sign in _SIGNS_OF_MEDIA):
        return Output(text)
    found: list[JsonObject] = []
    rest = _lifted(_parsed(value), found, _DEEPEST)
    if not found:
        return Output(text)
    match rest:
        case {"content": list(blocks)} if rest.keys() <= _MCP_FIELDS:
            data = rest.get("structuredContent")
            pieces = [*blocks, *([data] if data else [])]
        case _:
            pieces = rest if isinstance(rest, list) and attachments.MARK in rest else [rest]
    said = (piece.get("text", piece) if _is_text_piece(piece) else piece for piece in pieces)
    texts = (as_text(piece) for piece in said if piece != attachments.MARK)
    return Output("\n".join(texts), found, True)


def _is_text_piece(piece: Json) -> bool:
    return isinstance(piece, dict) and piece.get("type") == "text"


def _parsed(value: Json) -> Json:
    """Chat Completions takes only text from a tool, so callers write their JSON out."""
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return value
    try:
        parsed = json.loads(value)
        as_text(parsed)
    except (ValueError, RecursionError):
        return value
    return parsed


def _lifted(value: Json, found: list[JsonObject], depth: int) -> Json:
    """The value with a mark in place of each image or file, which goes to `found`."""
    if file := _embedded(value):
        found.append(file)
        described = ("type", "annotations", "_meta", "meta", *_TYPE_FIELDS, *_DATA_FIELDS)
        fields = value.items() if isinstance(value, dict) else ()
        beside = {name: child for name, child in fields if name not in described}
        return {**beside, "data": attachments.MARK} if beside else attachments.MARK
    if isinstance(value, str):
        found += ({"type": "file", "mediaType": "", "data": uri} for uri in _IN_TEXT.findall(value))
        return _IN_TEXT.sub(attachments.MARK, value)
    if depth and isinstance(value, list):
        return [_lifted(child, found, depth - 1) for child in value]
    if depth and isinstance(value, dict):
        return {name: _lifted(child, found, depth - 1) for name, child in value.items()}
    return value


def _embedded(value: Json) -> JsonObject | None:
    media_type, data = "", value
    if isinstance(value, dict):
        media_type, data = first_text(value, *_TYPE_FIELDS), first_text(value, *_DATA_FIELDS)
        # A `data` that is said to be text may be plain words, even if they could be base64.
        if "/" not in media_type or (attachments.is_text(media_type) and "blob" not in value):
            return None
    if not (isinstance(data, str) and (encoded := _ENCODED.fullmatch(data))):
        return None
    is_long = len(data) >= _SHORTEST_UNLABELLED
    is_labelled = encoded[1] or media_type.startswith(_MEDIA_TYPES)
    if not (is_labelled or (is_long and (media_type or data.startswith(_OPENINGS)))):
        return None
    return {"type": "file", "mediaType": media_type, "data": data}
