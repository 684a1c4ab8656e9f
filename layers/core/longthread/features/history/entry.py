"""A stored message, and the one line of text that holds it.

The line is `generation seq ref fingerprint created_at kind tokens size body`. Scripts read the
words before the body, and treat the body, which is JSON, as opaque. `created_at` ends in the
line's first Z, which context/read.lua looks for, so an offset from UTC stands before it, in
minutes: `-480@2026-03-04T03:30:00Z`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field, with_config
from typing_extensions import TypedDict

from longthread.features.history.withheld import Withheld
from longthread.features.redaction import secrets
from longthread.features.redaction.withholding import Passage, veiled
from longthread.formats.files import File, files_in
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from longthread.values import clock, limits, markup
from longthread.values.address import digest, message_item
from longthread.values.jsontext import JsonObject

# Opens the body of a copy, in the thread's tail, of a message too large to stand there whole.
PARTIAL = "~"
_DECODER = json.JSONDecoder()


@with_config(extra="forbid")
class Attachment(TypedDict):
    """The words of a file that a message holds or links to."""

    name: Annotated[str, Field(max_length=limits.TITLE_CHARACTERS)]
    text: str


Attachments = Annotated[list[Attachment], Field(max_length=limits.ATTACHMENTS_PER_MESSAGE)]


def has_files(message: Message, attachments: Sequence[Attachment]) -> bool:
    """Unlike `Entry.files`, this reads none of them."""
    return bool(attachments or message.of_kind(Kind.ATTACHMENT))


def ref_of(message_id: str) -> str:
    return digest(message_id, length=20)


def dump_time(moment: datetime) -> str:
    offset = clock.offset_minutes(moment)
    return f"{offset}@{clock.rfc3339(moment)}" if offset else clock.rfc3339(moment)


def load_time(word: str) -> datetime:
    if "@" not in word:
        return datetime.fromisoformat(word)
    offset, utc = word.split("@")
    return clock.at_offset(datetime.fromisoformat(utc), int(offset))


@dataclass(slots=True)
class Header:
    generation: str
    seq: int
    ref: str
    fingerprint: str
    created_at: datetime
    tokens: int
    size: int

    @classmethod
    def split(cls, line: str) -> tuple["Header", str]:
        generation, seq, ref, fingerprint, created_at, _, tokens, size, body = line.split(" ", 8)
        created = load_time(created_at)
        return cls(generation, int(seq), ref, fingerprint, created, int(tokens), int(size)), body

    @property
    def item(self) -> str:
        return message_item(self.generation, self.seq)

    @property
    def earlier_fingerprints(self) -> str:
        """Those from before words were forgotten in it, each after a ~."""
        return "".join(self.fingerprint.partition("~")[1:])

    @property
    def version(self) -> str:
        """The start of the line, which changes whenever the message does."""
        return f"{self.generation} {self.seq} {self.ref} {self.fingerprint} "


@dataclass(slots=True)
class Entry:
    """A stored message, and the one place that says who may see how much of it.

    - `sent` is for the application: listings, exports and clones.
    - `message` is for its own thread's prompt. What is withheld is gone from it.
    - `text` and `words` are for all that is derived, or leaves the thread. They also lack
      reasoning and our own text, and secrets are masked in them.
    """

    header: Header
    id: str
    message: Message
    metadata: JsonObject = field(default_factory=dict)
    remember: bool = True
    agent: str | None = None
    surface: str | None = None
    withheld: Withheld | None = None
    # The words of files, as the application gave them.
    attachments: Sequence[Attachment] = ()

    @classmethod
    def load(cls, header: Header, body: str) -> "Entry":
        fields = _DECODER.raw_decode(body)[0]
        # Spelt out, since `**fields` is slower and a prompt loads hundreds.
        return cls(
            header,
            fields["id"],
            Message.read(fields["message"]),
            fields.get("metadata") or {},
            fields.get("remember", True),
            fields.get("agent"),
            fields.get("surface"),
            _withheld(fields) if "withheld" in fields else None,
            fields.get("attachments", ()),
        )

    @property
    def seq(self) -> int:
        return self.header.seq

    @property
    def sent(self) -> Message:
        return Message.read(self.withheld.sent) if self.withheld else self.message

    @property
    def passages(self) -> Sequence[Passage]:
        return self.withheld.passages if self.withheld else ()

    @property
    def words(self) -> str:
        """What the speaker wrote, without tool traffic or files."""
        return secrets.masked(self.message.words)

    @property
    def text(self) -> str:
        """All that search and the background model see of it."""
        return secrets.masked(self.text_with_secrets)

    @property
    def text_with_secrets(self) -> str:
        return markup.lines(self.message.text, *(file.described for file in self.files))

    @property
    def files(self) -> list[File]:
        """What is attached. A file's words are not the speaker's."""
        given = [File(**attachment) for attachment in self.attachments]
        named = {File(file.name, "") for file in given}
        files = [file for file in files_in(self.sent) if file not in named] + given
        return [File(*(veiled(text, self.passages) for text in file)) for file in files]

    @property
    def is_memorable(self) -> bool:
        """Whether search, the observer and the recap may see it."""
        has_content = bool(self.attachments) or not self.message.is_blank
        return self.remember and self.message.role != "system" and has_content


def _withheld(fields: JsonObject) -> Withheld:
    if "passages" not in fields:
        return Withheld.whole(fields["withheld"])
    return Withheld(fields["withheld"], [Passage(**passage) for passage in fields["passages"]])
