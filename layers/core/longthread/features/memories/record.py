"""One record type for observations, reflections, facts, skills and the profile's lines."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from longthread.features.memories.line import Line, metadata_tags, remarks_on
from longthread.features.redaction import secrets
from longthread.features.redaction.withholding import Passage, veiled
from longthread.runtime import tokens
from longthread.storage import listing
from longthread.values import clock, jsontext, limits, markup
from longthread.values.address import THREAD_MARK, Place, message_item, split_item
from longthread.values.jsontext import JsonObject
from longthread.values.wire import LocalTime, Model, Time, omitted_when_empty

MemoryKind = Literal["observation", "reflection", "fact", "skill", "profile"]
Priority = Literal["low", "medium", "high"]
MemoryStatus = Literal["active", "superseded", "archived"]
# Whose word a memory rests on. authority.py says which may retire which.
Voucher = Literal["tool", "file", "assistant", "user"]
VOUCHERS: tuple[Voucher, ...] = get_args(Voucher)
# Anyone may have written these.
OUTSIDERS: tuple[Voucher, ...] = ("tool", "file")
MEMORY_KINDS: tuple[MemoryKind, ...] = get_args(MemoryKind)
PRIORITIES: tuple[Priority, ...] = get_args(Priority)

# The item of an imported source whose message did not come.
LOST_SOURCE = message_item("0", 0)
# Opens the reason of a memory that was archived because it has passed.
LAPSED = "no longer holds: "
EXPIRED = LAPSED + "it has expired"
OBSERVED_AGAIN = "replaced by observing again"
# The listing of the memories that were known before their date, such as plans.
FORETOLD = ("dated", "ahead")
_BY_THREAD = ("thread", "memory_thread")
_SKILL_LINE_CHARACTERS = 200
_WIDEST_CHARACTER_BYTES = 7


class Source(Model):
    thread: str
    id: str


class Anchor(Source):
    """A source, with the item that finds it even after its id is used again."""

    item: str

    @property
    def seq(self) -> int:
        return split_item(self.item)[1] or 0


class StatusChange(Model):
    status: MemoryStatus
    at: Time
    reason: str


class Record(Model):
    """A memory as it is stored, with its lineage and the history of its status."""

    # The order of creation within the resource. First, so that a script can check it as a prefix.
    number: int
    item: str
    id: str
    kind: MemoryKind
    # What anyone may be shown: its secrets are masked, and what is withheld is gone.
    text: str
    priority: Priority
    thread: str | None
    thread_generation: str | None
    # When it happened or will happen. Without a date of its own, that is when it was said.
    occurred_at: LocalTime
    said_at: LocalTime
    created_at: Time
    # Who stored it, or in whose thread it was observed. Reflection is no one agent's.
    agent: str | None = None
    # Its owners: all the agents and hidden threads that it was drawn from. See privacy.py.
    agents: tuple[str, ...]
    standing: bool = False
    # None if the application stored it, or it is not known. Both count as the user's word.
    vouched_by: Voucher | None = None
    # Of a user's word that came with a name: its `speaker_digest`, and whether other people speak
    # in the resource too.
    speaker: str | None = None
    in_company: bool = False
    entities: tuple[str, ...] = ()
    metadata: JsonObject
    sources: tuple[Anchor, ...] = ()
    # What its words were drawn from. Deleting one of these deletes it.
    parents: tuple[str, ...] = ()
    # What it says no longer holds. It outlives those of them that are not parents too.
    supersedes: tuple[str, ...] = ()
    # What a model says that it corrects, which waits for the user's own word to bear that out.
    disputes: tuple[str, ...] = ()
    # The memories that name it as a parent, or supersede it.
    children: tuple[str, ...] = ()
    # The items of what it and its ancestors supersede, and of the messages behind that.
    corrects: tuple[str, ...] = ()
    changes: tuple[StatusChange, ...] = ()
    # The threads in whose prompts it stands in for their own observations.
    stands_in: tuple[str, ...] = ()
    # Replaced across the resource, it still serves prompts that are limited to its thread.
    serves_own_thread: bool = False
    # Imported with a source that none of its parents has.
    adds_sources: bool = False
    # How long it lasts unused. Only low-priority memories fade.
    fade_ms: int | None = None
    expires_at: Time | None = None
    # Of a line of the profile.
    section: str | None = None
    # The profile has taken it into account, and speaks for it in other threads.
    profiled: bool = False
    # A reflection that has taken in a fact which the application stored, and is shown as one.
    keeps_fact: bool = omitted_when_empty(False)
    # The text as it was given, if `text` differs.
    original: str = omitted_when_empty("")
    withheld: tuple[Passage, ...] = omitted_when_empty(())

    @classmethod
    def load(cls, stored: str) -> "Record":
        return cls.model_validate(json.loads(stored))

    def dump(self) -> str:
        return jsontext.dump(self.model_dump())

    @property
    def status(self) -> MemoryStatus:
        return self.changes[-1].status if self.changes else "active"

    @property
    def current(self) -> "Record":
        """Archived if it has expired, though the job that stores this may not have run yet."""
        return self.expired_by(clock.now()) if self.expires_at else self

    @property
    def is_view(self) -> bool:
        """A line of the profile that the model drew from other memories, and may write anew."""
        return self.kind == "profile" and self.vouched_by is not None and bool(self.parents)

    @property
    def is_given(self) -> bool:
        """Whether it tells a fact that was stored on purpose, and not on a weaker word."""
        return (self.kind == "fact" or self.keeps_fact) and self.vouched_by in (None, "user")

    @property
    def is_applications(self) -> bool:
        """Whether the application stored it, or what it restates, on its own word."""
        is_drawn = self.kind in ("observation", "reflection") and not self.keeps_fact
        return self.vouched_by is None and not is_drawn

    @property
    def is_outsiders(self) -> bool:
        """Whether only a tool's result or a file says it."""
        return self.vouched_by in OUTSIDERS

    @property
    def given_text(self) -> str:
        return self.original or self.text

    @property
    def withheld_by(self) -> list[str]:
        return list(dict.fromkeys(passage.forgetting for passage in self.withheld))

    @property
    def text_with_secrets(self) -> str:
        return veiled(self.given_text, self.withheld)

    @property
    def words(self) -> tuple[object, ...]:
        """All that forgetting may change, while it stays the same memory."""
        return self.text, self.original, self.entities, self.metadata

    @property
    def details(self) -> tuple[object, ...]:
        """All else that may change, and that its line or its listing shows."""
        times = self.occurred_at, self.expires_at
        return self.priority, self.standing, self.section, self.in_company, times

    @property
    def marks(self) -> set[str]:
        """Of the hidden threads that it was drawn from."""
        return {owner for owner in self.agents if owner.startswith(THREAD_MARK)}

    def is_seen_with(self, other: "Record") -> bool:
        """Whether no hidden thread keeps it from a reader of the other."""
        return self.marks <= other.marks

    @property
    def changed_at(self) -> datetime:
        return self.changes[-1].at if self.changes else self.created_at

    @property
    def has_lapsed(self) -> bool:
        return self.status == "archived" and self.changes[-1].reason.startswith(LAPSED)

    @property
    def predecessors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.parents, *self.supersedes)))

    @property
    def corrected_items(self) -> tuple[str, ...]:
        """What recall may show only with this beside it."""
        if self.status == "superseded" or self.is_view:
            return ()
        # Nothing replaces what has lapsed, so it is its own messages' correction.
        lapsed = (source.item for source in self.sources if self.has_lapsed)
        return (*self.corrects, *lapsed)

    @property
    def remarks(self) -> str:
        """What a reader must know beside its text, or nothing."""
        remarks = remarks_on(self.vouched_by, _day(self.said_at), _day(self.occurred_at), self.text)
        return ", ".join(filter(None, (remarks, "no longer holds" * self.has_lapsed)))

    @property
    def has_own_sources(self) -> bool:
        """If not, deleting a source reaches it through its parents."""
        return not self.parents or self.adds_sources

    def replaces(self, predecessor: "Record") -> bool:
        """A skill or a line of the profile, unlike a reflection, leaves its parents as they are."""
        return self.kind == "reflection" or predecessor.id in self.supersedes

    def as_of(self, moment: datetime) -> "Record":
        past = tuple(change for change in self.changes if change.at <= moment)
        return self.model_copy(update={"changes": past}).expired_by(moment)

    def expired_by(self, moment: datetime) -> "Record":
        if self.status != "active" or not self.expires_at or self.expires_at > moment:
            return self
        at = max(self.expires_at, self.changed_at)
        change = StatusChange(status="archived", at=at, reason=EXPIRED)
        return self.model_copy(update={"changes": (*self.changes, change)})

    def listed(self, place: Place) -> listing.Listed:
        tags = [
            listing.tag(place, "kind", self.kind),
            listing.tag(place, "status", self.status),
            listing.tag(place, "priority", self.priority),
            *(listing.tag(place, by, self.thread) for by in _BY_THREAD if self.thread),
            *(listing.tag(place, "entity", entity.casefold()) for entity in self.entities),
            *(listing.tag(place, "metadata", pair) for pair in self.metadata.items()),
        ]
        if self.occurred_at > self.created_at:
            tags.append(listing.tag(place, *FORETOLD))
        return listing.Listed(self.item, self.occurred_at, tags)

    @property
    def line(self) -> Line:
        text = f"(unresolved) {self.text}" if self.metadata.get("conflict") is True else self.text
        if self.kind == "skill":
            text = markup.one_line(" ".join(text.split("\n")[:2]))[:_SKILL_LINE_CHARACTERS]
        if jsontext.wire_size(jsontext.dump(text)) > limits.MEMBER_BYTES:
            text = text[: limits.MEMBER_BYTES // _WIDEST_CHARACTER_BYTES] + "…"
        is_urgent = self.standing or self.priority == "high" or bool(self.corrects)
        return Line(
            item=self.item,
            kind="fact" if self.keeps_fact else self.kind,
            day=_day(self.occurred_at),
            first_seq=min((source.seq for source in self.sources), default=0),
            text=text,
            tokens=tokens.count(text),
            said_on=_day(self.said_at),
            number=self.number,
            standing=self.standing,
            vouched_by=self.vouched_by,
            is_urgent=is_urgent and not self.is_view,
            agents=self.agents,
            profiled=self.profiled,
            section=self.section or "",
            expires_ms=clock.to_ms(self.expires_at) if self.expires_at else 0,
            tags=metadata_tags(self.metadata),
            speaker=self.speaker or "",
            in_company=self.in_company,
        )


def wording(given: str, withheld: Sequence[Passage] = ()) -> dict[str, object]:
    """The fields of a record that hold its text."""
    text = secrets.masked(veiled(given, withheld))
    return {"text": text, "original": given if text != given else "", "withheld": tuple(withheld)}


def _day(moment: datetime) -> str:
    return moment.date().isoformat()
