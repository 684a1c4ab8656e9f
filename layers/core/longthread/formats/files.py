"""What can be read of the files that a message holds or links to."""

from typing import NamedTuple

from longthread.formats import attachments, editing
from longthread.formats.conversion.media import read_media
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from longthread.values import markup


class File(NamedTuple):
    name: str
    text: str

    @property
    def described(self) -> str:
        label = f"[attachment: {markup.one_line(self.name)}]" if self.name else attachments.MARK
        return markup.lines(label, self.text)


def files_in(message: Message) -> list[File]:
    blocks = (editing.value_at(message.raw, part.path) for part in message.of_kind(Kind.ATTACHMENT))
    return [File(media.name, media.text) for media in map(read_media, blocks)]
