"""A stored message, as routes and tools show it."""

from collections.abc import Sequence

from pydantic import Field

from longthread.features.history.entry import Attachment, Entry
from longthread.features.redaction.masks import masks_in
from longthread.features.redaction.redactor import Redacted
from longthread.features.redaction.withholding import Passage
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
    withheld: Sequence[Passage] = Field(
        default=(),
        exclude_if=lambda passages: not passages,
        description="Passages of the message or its files that no model is shown.",
    )

    @classmethod
    def of(cls, entry: Entry) -> "StoredMessage":
        fields = {
            name: getattr(entry, name)
            for name in ("id", "seq", "metadata", "remember", "agent", "surface")
        }
        header = entry.header
        return cls(
            **fields,
            created_at=header.created_at,
            utc_offset_minutes=clock.offset_minutes(header.created_at),
            tokens=header.tokens,
            attachments=entry.attachments,
            message=entry.sent.raw,
            withheld=entry.passages,
            redacted=masks_in([entry.sent.raw, entry.metadata]),
        )
