"""A message on its way in: checked, measured and put in the form that drafts.lua reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from longthread.features.history.briefs import stand_in
from longthread.features.history.entry import (
    PARTIAL,
    Attachment,
    Attachments,
    Entry,
    dump_time,
    has_files,
    ref_of,
)
from longthread.features.history.preview import previews
from longthread.features.history.withheld import Withheld
from longthread.features.redaction import secrets
from longthread.features.redaction.withholding import Passage
from longthread.formats.message import Message, why_unreadable
from longthread.values import clock, jsontext, limits, markup
from longthread.values.address import Address, digest
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id, Metadata, Model, Offset, Time

_EXCERPTS_PER_WRITE = 6
_EXCERPT_CHARACTERS = 300
_WHOLE = "="


def _readable(raw: JsonObject) -> JsonObject:
    if reason := why_unreadable(raw):
        raise ValueError(reason)
    return raw


ProviderMessage = Annotated[JsonObject, AfterValidator(_readable)]


class Envelope(Model):
    message: ProviderMessage
    id: Id | None = Field(default=None, description="Sent again changed, it replaces in place.")
    created_at: Time | None = None
    utc_offset_minutes: Offset = 0
    metadata: Metadata | None = None
    remember: StrictBool | None = None
    surface: Id | None = None
    attachments: Attachments = Field(
        default=[], description="Searched and observed as a file's word. No prompt is changed."
    )
    # So that a listed message can be sent back as it came.
    seq: int | None = Field(default=None, description="Ignored.")
    tokens: int | None = Field(default=None, description="Ignored.")
    agent: str | None = Field(default=None, description="Ignored.")
    redacted: JsonObject | None = Field(default=None, description="Ignored.")
    withheld: list[JsonObject] | None = Field(default=None, description="Ignored.")

    @property
    def sent_at(self) -> datetime | None:
        return self.created_at and clock.at_offset(self.created_at, self.utc_offset_minutes)


def _enveloped(element: Any) -> Any:
    is_envelope = isinstance(element, dict) and "message" in element
    if isinstance(element, Envelope) or (is_envelope and not element.keys() & {"role", "type"}):
        return element
    return {"message": element}


def _few_enough(elements: Any) -> Any:
    if isinstance(elements, list):
        limits.require_within("The list", len(elements), limits.MESSAGES_PER_WRITE, "messages")
    return elements


Element = Annotated[
    Envelope, BeforeValidator(_enveloped, json_schema_input_type=Envelope | JsonObject)
]
Elements = Annotated[list[Element], BeforeValidator(_few_enough)]


def read_within_limits(
    position: str, raw: JsonObject, attachments: Sequence[Attachment] = ()
) -> tuple[Message, int]:
    """The message and its size."""
    size = jsontext.wire_size(jsontext.dump(raw))
    attached = jsontext.wire_size(jsontext.dump(attachments)) if attachments else 0
    limits.require_within(position, size + attached, limits.MESSAGE_BYTES)
    message = Message.read(raw)
    limits.require_within(position, len(message.parts), limits.PARTS_PER_MESSAGE, "parts")
    return message, size


@dataclass(frozen=True)
class Draft:
    """A message to store. As in an `Entry`, what is withheld is gone from `message`."""

    id: str
    has_own_id: bool
    message: Message
    created_at: datetime | None
    metadata: JsonObject
    remember: bool
    surface: str | None
    attachments: Sequence[Attachment]
    # Only a message that was stored elsewhere before has these.
    agent: str | None = None
    seq: int | None = None
    observed: bool = False
    withheld: Withheld | None = None
    earlier_fingerprints: str = ""
    # It came before the newest turn of its write, so it may be one that is sent again.
    is_history: bool = False

    @classmethod
    def of(cls, entry: Entry) -> "Draft":
        """To store a message again in its place."""
        same = ("id", "message", "metadata", "remember", "surface", "attachments", "agent")
        fields = {name: getattr(entry, name) for name in (*same, "withheld")}
        return cls(**fields, has_own_id=True, created_at=entry.header.created_at)

    @property
    def sent(self) -> Message:
        return Message.read(self.withheld.sent) if self.withheld else self.message

    @property
    def passages(self) -> tuple[Passage, ...]:
        return tuple(self.withheld.passages) if self.withheld else ()

    @property
    def ref(self) -> str:
        return ref_of(self.id)


def made_id(nonce: str, position: int) -> str:
    """Derived, so that a repeated write can answer the same ids from its recorded nonce."""
    return "msg_" + digest(nonce, str(position), length=20)


def draft_all(
    envelopes: Sequence[Envelope], nonce: str, *, remember: bool, surface: str | None
) -> list[Draft]:
    messages = [
        read_within_limits(f"messages[{at}]", envelope.message, envelope.attachments)[0]
        for at, envelope in enumerate(envelopes)
    ]
    newest = max((at for at, message in enumerate(messages) if message.opens_turn), default=0)
    # Several messages of the user's in a row are one turn.
    while newest and messages[newest - 1].opens_turn:
        newest -= 1
    return [
        Draft(
            id=envelope.id or made_id(nonce, at),
            has_own_id=envelope.id is not None,
            message=messages[at],
            attachments=envelope.attachments,
            created_at=envelope.sent_at,
            metadata=envelope.metadata or {},
            remember=remember and envelope.remember is not False,
            surface=envelope.surface or surface,
            is_history=at < newest,
        )
        for at, envelope in enumerate(envelopes)
    ]


def script_args(
    drafts: Sequence[Draft],
    address: Address,
    *,
    recap: bool = True,
    excerpts: int = _EXCERPTS_PER_WRITE,
) -> dict[str, list[str]]:
    # A reply that comes without a time is on the clock of the message that it answers.
    dated = (draft.created_at for draft in reversed(drafts) if draft.created_at)
    now = clock.now_for(next(dated, None))
    bodies = [_body(draft, draft.message, address) for draft in drafts]
    sizes = [jsontext.wire_size(body) for body in bodies]
    recapped = [draft for draft in drafts if recap and _is_recapped(draft)][-excerpts:]
    by_id = {
        draft.id: _excerpt(draft, address, now, has_files(draft.message, draft.attachments))
        for draft in recapped
    }
    return {
        "heads": [_head(draft, size, now) for draft, size in zip(drafts, sizes, strict=True)],
        "bodies": bodies,
        "dates": [str(clock.to_ms(draft.created_at or now)) for draft in drafts],
        "copies": [
            _WHOLE if size <= limits.MEMBER_BYTES else _partial_copy(draft, address)
            for draft, size in zip(drafts, sizes, strict=True)
        ],
        "excerpts": [by_id.get(draft.id, "") for draft in drafts],
    }


def opening_args(drafts: Sequence[Draft], address: Address) -> dict[str, str | int]:
    """The first turn among them, which stands in for the title of a thread that has no other."""
    for at, draft in enumerate(drafts, 1):
        if draft.message.opens_turn and _is_recapped(draft):
            return {"opening": _excerpt(draft, address, clock.now()), "opening_at": at}
    return {}


def _head(draft: Draft, size: int, now: datetime) -> str:
    message = draft.message
    fingerprint = _fingerprint(message.raw, draft) + draft.earlier_fingerprints
    # So that a client which sends the message again changes nothing.
    if draft.withheld and (as_sent := fingerprint_of(draft)) not in fingerprint:
        fingerprint += f"~{as_sent}"
    flags = "d" * bool(draft.created_at) + "r" * draft.remember + "o" * draft.observed
    flags += "h" * draft.is_history
    created_at = dump_time(draft.created_at or now)
    words = (draft.ref, fingerprint, created_at, _kind(message))
    return " ".join((*words, str(message.count_tokens()), str(size), flags or "-"))


def fingerprint_of(draft: Draft) -> str:
    """Of the message as it was sent."""
    return _fingerprint(draft.sent.raw, draft)


def _fingerprint(raw: JsonObject, draft: Draft) -> str:
    """In two halves, since new metadata changes nothing that was drawn from the message."""
    content = content_fingerprint(raw, draft.remember, draft.attachments)
    return f"{content}.{digest(jsontext.canonical(draft.metadata), length=12)}"


def content_fingerprint(
    raw: JsonObject, remember: bool = True, attachments: Sequence[Attachment] = ()
) -> str:
    """The first half of a fingerprint."""
    return digest(jsontext.canonical([raw, remember, *attachments]), length=12)


def _kind(message: Message) -> str:
    if message.role in ("system", "tool"):
        return "system" if message.role == "system" else "result"
    return "turn" if message.opens_turn else "call" if message.is_tool_traffic else "reply"


def _body(draft: Draft, message: Message, address: Address) -> str:
    optional = {name: getattr(draft, name) for name in ("metadata", "surface", "attachments")}
    body: JsonObject = {
        "id": draft.id,
        "agent": draft.agent or address.agent,
        "message": message.raw,
    }
    body |= {name: value for name, value in optional.items() if value}
    if draft.withheld:
        passages = [passage.model_dump() for passage in draft.passages]
        body |= {"withheld": draft.withheld.sent, "passages": passages}
    return jsontext.dump(body if draft.remember else {**body, "remember": False})


def _partial_copy(draft: Draft, address: Address) -> str:
    # Only a prompt reads it, and that shows neither of these.
    draft = replace(draft, attachments=(), withheld=None)
    for message in previews(draft.message, draft.id):
        preview = _body(draft, message, address)
        if jsontext.wire_size(preview) <= limits.MEMBER_BYTES:
            return PARTIAL + preview
    return PARTIAL


def _is_recapped(draft: Draft) -> bool:
    message = draft.message
    return draft.remember and message.role in ("user", "assistant") and bool(message.words.strip())


def _excerpt(draft: Draft, address: Address, now: datetime, has_more: bool = False) -> str:
    """It ends in … unless it is the whole message, which recall then need not bring again."""
    # Masked before it is cut, since half of a key cannot be recognised.
    words = markup.one_line(secrets.masked(draft.message.words[: _EXCERPT_CHARACTERS * 4]))
    if has_more or len(draft.message.words) > _EXCERPT_CHARACTERS:
        words = words[:_EXCERPT_CHARACTERS] + "…"
    created_at = clock.with_offset(draft.created_at or now)
    message = draft.message
    nobody = stand_in(message.role, draft.metadata or {})
    speaker, role = nobody or message.speaker, nobody or message.role
    fields = [address.thread, draft.id, speaker, created_at, draft.surface, words, role]
    return jsontext.dump(fields)
