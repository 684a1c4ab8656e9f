"""A message's content, with its words where a provider and a search will find them."""

from longthread.cli.failure import quoted
from longthread.cli.importers.fields import CONTENT, Fields, is_prose
from longthread.formats.blocks import read_block
from longthread.formats.parts import Kind
from longthread.values import jsontext
from longthread.values.jsontext import Json

_TEXT_TYPES = (None, "text", "input_text", "output_text")
_WORDED = ("title", *CONTENT, "data", "markdown", "transcript", "caption", "description")


def readable(content: Json) -> Json:
    """What a provider takes stays as it is. Words under another name become a text block."""
    if isinstance(content, int | float):
        return jsontext.dump(content)
    if isinstance(content, list):
        return list(map(_block, content))
    if isinstance(content, dict) and "parts" not in content:
        return _text_in(content) or content
    return content


def _block(block: Json) -> Json:
    if not isinstance(block, dict):
        return block
    part = read_block(block)
    if part.kind is Kind.TEXT:
        is_read = bool(part.text) and not isinstance(block.get("text"), dict | list)
    else:
        # A part with no text is for an interface alone.
        is_opaque = part.kind is Kind.OTHER and bool(part.text)
        is_read = not is_opaque or (bool(part.words) and block.get("type") not in _TEXT_TYPES)
    if is_read:
        return block
    if text := _text_in(block):
        return {"type": "text", "text": text}
    unread = [name for name, value in block.items() if is_prose(value)]
    if unread and not part.words:
        raise ValueError(f"a block has its words in {quoted(unread[0])}; name that field text")
    return block


def joined(texts: list[str]) -> str:
    """Without those that an earlier one holds, as exports often give the same words twice."""
    return "\n".join(text for at, text in enumerate(texts) if text not in "\n".join(texts[:at]))


def _text_in(value: Json) -> str | None:
    if isinstance(value, dict):
        fields = Fields(value)
        texts = [_text_in(fields.peek(name)) for name in _WORDED]
        return joined(list(filter(None, texts))) or None
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_in, value))) or None
    return value if isinstance(value, str) else None
