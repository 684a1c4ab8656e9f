"""What a search may be limited to, said once for Vector, for listings and for a card in hand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

from longthread.features.memories.record import MEMORY_KINDS, Priority
from longthread.features.recall.card import Card
from longthread.features.recall.traits import Traits
from longthread.storage import listing
from longthread.values import clock, jsontext
from longthread.values.address import THREAD_MARK, Place, thread_mark
from longthread.values.jsontext import JsonObject

# Whose secrets a reader is shown: those of the thread with this name, or all, or none.
SecretsOf: TypeAlias = str | bool

IS_REPLY, IS_NO_REPLY = "tags CONTAINS 'reply'", "tags NOT CONTAINS 'reply'"


@dataclass(frozen=True)
class Filters:
    """Which cards one search or note may show, and with whose secrets."""

    thread: str | None = None
    kinds: tuple[str, ...] = ()
    priorities: tuple[Priority, ...] = ()
    entity: str | None = None
    metadata: JsonObject | None = None
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    # Whose search it is. All other private agents are hidden from it.
    agent: str | None = None
    secrets_of: SecretsOf = False

    def unmasked(self, card: Card) -> Card:
        """With its secrets, if this reader may see them. A shared resource's are never shown."""
        is_entitled = not card.shared and self.secrets_of in (True, card.thread or True)
        return card.revealed() if is_entitled else card

    def tag_groups(self, place: Place) -> list[list[str]]:
        """A match has a tag from each group. The group likely to match least comes first."""
        groups: list[Sequence[tuple[str, object]]] = [
            [("metadata", pair)] for pair in (self.metadata or {}).items()
        ]
        named: list[Sequence[tuple[str, object]]] = [
            [("entity", self.entity.casefold())] if self.entity else [],
            [("priority", priority) for priority in self.priorities],
            [("thread", self.thread)] if self.thread else [],
            [("kind", kind) for kind in self.kinds],
        ]
        if self.kinds and "message" not in self.kinds:
            named[2:] = reversed(named[2:])
        return [[listing.tag(place, *tag) for tag in tags] for tags in (*groups, *named) if tags]

    @property
    def latest(self) -> datetime | None:
        """A memory that was known by `as_of` may be dated later: see `listed.foretold`."""
        return min(filter(None, (self.until, self.as_of)), default=None)

    def listed_under(self, place: Place) -> list[str]:
        every_kind = [listing.tag(place, "kind", kind) for kind in ("message", *MEMORY_KINDS)]
        return next(iter(self.tag_groups(place)), every_kind)

    def for_vector(self, place: Place) -> str:
        """Only digests and numbers go in, since the filter language has no escaping."""
        clauses = [f"resource = '{place.resource}'"]
        for group in self.tag_groups(place):
            clauses.append("(" + " OR ".join(f"tags CONTAINS '{tag}'" for tag in group) + ")")
        # Cards are checked again. This keeps hidden ones from taking the others' places.
        hidden = (listing.tag(place, "agent", agent) for agent in sorted(place.hidden.agents))
        clauses += [f"tags NOT CONTAINS '{tag}'" for tag in hidden]
        if place.hidden.threads:
            marks = (THREAD_MARK, thread_mark(place.thread))
            any_hidden, own = (listing.tag(place, "agent", mark) for mark in marks)
            clauses.append(f"(tags NOT CONTAINS '{any_hidden}' OR tags CONTAINS '{own}')")
        bounds = (("at >=", self.since), ("at <=", self.until), ("learnt <=", self.as_of))
        clauses += [f"{test} {_seconds(moment)}" for test, moment in bounds if moment]
        return " AND ".join(clauses)

    def admits(self, card: Card) -> bool:
        """As a hit. A line of the profile is none, since it only restates other memories."""
        return not (card.memory and card.memory.is_view) and self.covers(card)

    def covers(self, card: Card) -> bool:
        memory = card.memory
        return (
            self.thread in (None, card.thread)
            and (not self.kinds or card.kind in self.kinds)
            and (not self.priorities or (memory is not None and memory.priority in self.priorities))
            and (not self.entity or self.entity.casefold() in card.entities)
            and (not self.metadata or has_fields(card.metadata, self.metadata))
            and (not self.since or card.at >= self.since)
            and (not self.until or card.at <= self.until)
            and (not self.as_of or _learnt(card) <= self.as_of)
        )


def within_any(spans: Sequence[tuple[datetime, datetime]]) -> str:
    clauses = (f"(at >= {_seconds(start)} AND at <= {_seconds(end)})" for start, end in spans)
    return f"({' OR '.join(clauses)})"


def by_speaker(place: Place, name: str) -> str:
    return f"tags CONTAINS '{listing.tag(place, 'name', name)}'"


def by_wording(wordings: Iterable[int]) -> tuple[str, str]:
    """Clauses for the points that have one of these wordings, and for all the others."""
    tags = [f"'w{wording:x}'" for wording in sorted(wordings)]
    among = " OR ".join(f"tags CONTAINS {tag}" for tag in tags)
    return f"({among})", " AND ".join(f"tags NOT CONTAINS {tag}" for tag in tags)


def vector_metadata(card: Card, place: Place, owners: Sequence[str], traits: Traits) -> JsonObject:
    owners = owners or card.agents
    return {
        "resource": place.resource,
        "tags": [
            *card.listed(place).tags,
            *(listing.tag(place, "agent", owner) for owner in owners),
            *{listing.tag(place, "agent", THREAD_MARK) for owner in owners if THREAD_MARK in owner},
            *([listing.tag(place, "name", card.speaker)] if card.name_term else ()),
            f"w{traits.wording:x}",
            *(["reply"] if traits.is_reply else ()),
        ],
        "at": _seconds(card.at),
        "learnt": _seconds(_learnt(card)),
    }


def has_fields(metadata: JsonObject, wanted: JsonObject) -> bool:
    return all(
        name in metadata and jsontext.canonical(metadata[name]) == jsontext.canonical(value)
        for name, value in wanted.items()
    )


def _learnt(card: Card) -> datetime:
    return card.memory.created_at if card.memory else card.at


def _seconds(moment: datetime) -> int:
    return max(clock.to_ms(moment) // 1000, 0)
