"""A stored message, as routes and tools show it."""

from collections.abc import Sequence

from pydantic import Field

from longthread.features.history.entry import Attachment, Entry
from longthread.features.redaction.masks import masks_in
from longthread.features.redaction.redactor import Redacted
from longthread.values import clock
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Offset, Time, omitted_when_empty


class StoredMessage(Redacted):
    id: str
    seq: int
    created_at: Time
    utc_offset_minutes: Offset = omitted_when_empty(0)
    tokens: int
    metadata: JsonObject
    remember: bool
    agent: str | None
    surface: str | None
    message: JsonObject
    attachments: Sequence[Attachment] = omitted_when_empty(())
    withheld: JsonObject | None = Field(
        default=None,
        exclude_if=lambda message: message is None,
        description="The message as it was, if it is withheld from models for a forgotten memory.",
    )

    @classmethod
    def of(cls, entry: Entry) -> "StoredMessage":
        fields = {
            name: getattr(entry, name)
            for name in ("id", "seq", "metadata", "remember", "agent", "surface", "withheld")
        }
        header = entry.header
        return cls(
            **fields,
            created_at=header.created_at,
            utc_offset_minutes=clock.offset_minutes(header.created_at),
            tokens=header.tokens,
            attachments=entry.attachments,
            message=entry.message.raw,
            redacted=masks_in([entry.message.raw, entry.metadata]),
        )
