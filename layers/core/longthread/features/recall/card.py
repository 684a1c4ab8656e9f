"""What search reads back from Redis for a hit: a bounded piece of a message, or a memory."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache

from longthread.features.history.briefs import stand_in
from longthread.features.history.entry import Entry
from longthread.features.memories.record import OUTSIDERS, Record
from longthread.features.recall import chunks
from longthread.features.redaction import secrets
from longthread.formats.parts import Kind
from longthread.language.detection import language_of
from longthread.language.stems import stems
from longthread.runtime import tokens
from longthread.storage import listing
from longthread.values import clock, jsontext, markup
from longthread.values.address import Place, agent_digest, digest
from longthread.values.jsontext import JsonObject

_LINE_FRAMING_TOKENS = 8
_PERSON_TOKENS = 120
_FEW_TERMS = 20
_MOST_CALLS = 8
# Past these, a user's message is a paste.
_SPOKEN_CHUNKS = 3
_QUESTION_END, _STOP = re.compile("[?？]"), re.compile(r"[.!。！\n]")
# How a message's text describes a call.
_CALL = re.compile(r"^[\w.:/-]+\(", re.MULTILINE)


@dataclass(slots=True, eq=False)
class Card:
    """A piece of a message, or a memory. The fields up to `constraints` are stored, in order."""

    item: str
    chunk: int
    id: str
    thread: str | None
    role: str | None
    speaker: str
    at: datetime
    text: str
    # Of its line in a prompt.
    tokens: int
    terms: list[str]
    metadata: JsonObject
    chunks: int = 1
    # Digests: see privacy.py.
    agents: Sequence[str] = ()
    # An assistant's message can hold what a tool answered.
    quotes_tool: bool = False
    # Its text as it was said, if a secret is masked in `text`.
    with_secrets: str = ""
    # From 0 for a pleasantry to 100 for a plain fact.
    telling: int = 50
    # Whether it may be in another language than English.
    is_foreign: bool = False
    # Digests of the ids of the calls that its message makes or, as a tool's, answers.
    call_ids: Sequence[str] = ()
    # Its words that every prompt should hold.
    constraints: Sequence[str] = ()
    # While it is being indexed: what the user wrote in its message, apart from files.
    spoken: str = ""
    memory: Record | None = None
    # From 1 when last used to 0 when it is archived, for a memory that fades.
    freshness: float = 1
    # The name of the shared resource that it is from. Empty for the user's own.
    shared: str = ""
    # The stored cards that it was made from, if it is only a part of one or joins several.
    made_from: tuple["Card", ...] = ()
    # The items of the memories that say it is out of date.
    corrected_by: Sequence[str] = ()
    # Its id in the vector index.
    point: str = field(init=False)

    def __post_init__(self) -> None:
        self.point = point_of(self.item, self.chunk)

    @classmethod
    def of_message(cls, entry: Entry, thread: str, agent: str, first: int = 0) -> Iterator["Card"]:
        """Each is made when it is asked for, since a long message has hundreds."""
        message, said = entry.message, entry.text_with_secrets
        pieces = chunks.split(said)
        masked = secrets.masked_pieces(said, pieces)
        outputs = message.tool_outputs if message.role != "tool" else []
        quoting = chunks.overlapping(said, pieces, outputs)
        traffic = message.of_kind(Kind.RESULT if message.role == "tool" else Kind.CALL)
        is_users = message.role == "user" and not stand_in(message.role, entry.metadata)
        spoken = entry.words if is_users else ""
        return (
            cls(
                item=entry.header.item,
                chunk=chunk,
                id=entry.id,
                thread=thread,
                role=message.role,
                speaker=message.speaker,
                at=entry.header.created_at,
                text=text,
                tokens=line_tokens(message.role, message.speaker, text),
                terms=(found := stems(text)),
                metadata=entry.metadata,
                chunks=len(pieces),
                agents=[agent_digest(agent)],
                quotes_tool=chunk in quoting,
                with_secrets=pieces[chunk] if pieces[chunk] != text else "",
                is_foreign=_is_foreign(text, found),
                call_ids=[digest(part.call_id, length=6) for part in traffic[:_MOST_CALLS]],
                spoken=spoken if chunk < _SPOKEN_CHUNKS else "",
            )
            for chunk, text in enumerate(masked[first:], first)
        )

    @classmethod
    def of_memory(cls, record: Record) -> "Card":
        return cls(
            item=record.item,
            chunk=0,
            id=record.id,
            thread=record.thread,
            role=None,
            speaker="",
            at=record.occurred_at,
            text=record.text,
            tokens=tokens.count(markup.entry("", record.text)) + _LINE_FRAMING_TOKENS,
            terms=(found := stems(" ".join((record.text, *record.entities)))),
            metadata=record.metadata,
            agents=record.agents,
            with_secrets=record.original and record.text_with_secrets,
            telling=100,
            is_foreign=_is_foreign(record.text, found),
            memory=record,
        )

    @classmethod
    def load(cls, point: str, stored: str) -> "Card":
        if stored.startswith("{"):
            return cls.of_memory(Record.load(stored).current)
        item, chunk = split_point(point)
        id, thread, role, speaker, at, text, size, found, *rest = json.loads(stored)
        at, found = datetime.fromisoformat(at), found.split()
        return cls(item, chunk, id, thread, role, speaker, at, text, size, found, *rest)

    def dump(self) -> str:
        who = [self.id, self.thread, self.role, self.speaker, clock.with_offset(self.at)]
        what = [self.text, self.tokens, " ".join(self.terms), self.metadata, self.chunks]
        whose = [self.agents, self.quotes_tool, self.with_secrets]
        judged = [self.telling, self.is_foreign, self.call_ids, self.constraints]
        while len(judged) > 1 and not judged[-1]:
            judged.pop()
        return jsontext.dump([*who, *what, *whose, *judged])

    def cut_to(self, part: str) -> "Card":
        """Showing only this part of its text."""
        if part == self.text.strip():
            return self
        size = line_tokens(self.role or "", self.speaker, part)
        count = max(self.chunks, 2)
        return replace(self, text=part, tokens=size, chunks=count, made_from=self.stored)

    def revealed(self) -> "Card":
        """For its own thread, and for an agent that may recall secrets."""
        if not self.with_secrets:
            return self
        more = tokens.count(self.with_secrets) - tokens.count(self.text)
        return replace(self, text=self.with_secrets, tokens=self.tokens + more)

    def as_of(self, moment: datetime | None) -> "Card":
        """With the status that a memory had then."""
        return replace(self, memory=self.memory.as_of(moment)) if moment and self.memory else self

    @property
    def stored(self) -> tuple["Card", ...]:
        """The cards that hold its text, as they were read."""
        return self.made_from or (self,)

    @property
    def original(self) -> tuple[object, ...]:
        """The same for a card and for its copy in a clone of its thread."""
        if self.memory:
            return self.kind, self.memory.created_at, self.text, self.memory.status
        return self.id, self.at, self.text

    @property
    def kind(self) -> str:
        return self.memory.kind if self.memory else "message"

    @property
    def entities(self) -> list[str]:
        """A memory's, in a form that can be compared."""
        return [name.casefold() for name in self.memory.entities] if self.memory else []

    @property
    def said_at(self) -> datetime:
        """A memory's `at` is when it happens, which may be long before or after."""
        return self.memory.said_at if self.memory else self.at

    @property
    def is_from_tool(self) -> bool:
        if self.memory:
            return self.memory.vouched_by in OUTSIDERS
        return self.role == "tool" or self.quotes_tool

    @property
    def is_reply(self) -> bool:
        """A model's or a tool's. One who has a name and is brief may be another person."""
        if self.role in (None, "user"):
            return False
        return self.role == "tool" or self.speaker == self.role or self.tokens > _PERSON_TOKENS

    @property
    def asking(self) -> float:
        """The share of its text that is questions."""
        if "?" not in self.text and "？" not in self.text:
            return 0
        questions = _QUESTION_END.split(self.text)[:-1]
        return sum(len(_STOP.split(text)[-1]) + 1 for text in questions) / len(self.text)

    @property
    def is_call(self) -> bool:
        """Whether it shows a call whose result is another message."""
        return bool(self.call_ids) and self.role != "tool" and bool(_CALL.search(self.text))

    @property
    def before_calls(self) -> str:
        return _CALL.split(self.text, maxsplit=1)[0].strip()

    @property
    def embedded(self) -> str:
        """The text that its vector is made from."""
        return f"{self.speaker}: {self.text}" if self.speaker else self.text

    @property
    def name_term(self) -> str | None:
        """The term by which a query would name its speaker, if they have a name."""
        return _first_term(self.speaker) if self.speaker != self.role else None

    def listed(self, place: Place) -> listing.Listed:
        if self.memory:
            return self.memory.listed(place)
        tags = [listing.tag(place, "kind", "message"), listing.tag(place, "thread", self.thread)]
        tags += [listing.tag(place, "metadata", pair) for pair in self.metadata.items()]
        return listing.Listed(self.item, self.at, tags)


def line_tokens(role: str, speaker: str, text: str) -> int:
    return tokens.count(markup.entry(f"{markup.speaker(role, speaker)}: ", text) + "\n")


def speaker_tag(place: Place, term: str) -> str:
    return listing.tag(place, "speaker", term)


def _is_foreign(text: str, found: Sequence[str]) -> bool:
    language = language_of(text)
    # A long text with no sign of any language is code, or a log.
    return language != "english" and (language != "unknown" or len(found) <= _FEW_TERMS)


@lru_cache(maxsize=1_000)
def _first_term(name: str) -> str | None:
    return next(iter(stems(name)), None)


def point_of(item: str, chunk: int = 0) -> str:
    return f"{item}:{chunk}"


def split_point(point: str) -> tuple[str, int]:
    item, _, chunk = point.rpartition(":")
    return item, int(chunk)
