"""What can be read of the files that a message holds or links to: their names and their words."""

import base64
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from longthread.formats import attachments, pdf, plain_text
from longthread.formats.message import Message
from longthread.formats.outputs import read_output
from longthread.formats.parts import Kind, Part
from longthread.values.jsontext import JsonObject


class File(NamedTuple):
    """An attachment, as search and the background model see it."""

    name: str
    text: str

    @property
    def described(self) -> str:
        return attachments.labelled(self.name, self.text)


def files_in(message: Message) -> list[File]:
    """Slow if one is a PDF."""
    found = [file for part in message.parts for file in files_of(part)]
    # Mastra may have a file in both places.
    return found + [file for file in map(_read, message.listed_files) if file not in found]


def files_of(part: Part) -> Iterator[File]:
    for block in _blocks(part):
        file = _read(block)
        file = file._replace(text=file.text or (part.words if part.kind is Kind.ATTACHMENT else ""))
        # A tool's screenshot has nothing to add to the tool's text.
        if part.kind is Kind.ATTACHMENT or any(file):
            yield file


def _blocks(part: Part) -> list[JsonObject]:
    if part.kind is Kind.ATTACHMENT and not part.is_speech:
        return [part.block]
    return list(read_output(part.output).attachments) if part.output and part.estimate else []


def _read(block: JsonObject) -> File:
    # Not at the top, since a turn reads no file, and conversion stays out of its cold start.
    from longthread.formats.conversion.media import PDF, read_media

    media = read_media(block)
    # Source code and the like seldom come with a type that says they are text.
    data = "" if media.is_image and "svg" not in media.type else media.data
    text = media.text or plain_text.decoded(base64.b64decode(data))
    if text is None and media.type == PDF and media.data:
        text = pdf.text_of(media.data)
    return File(media.name or _name_in(media.link), text or "")


def _name_in(link: str) -> str:
    try:
        name = unquote(urlsplit(link).path.rpartition("/")[2])[:200]
    except ValueError:
        return ""
    return name if "." in name else ""
