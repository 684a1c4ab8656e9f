"""What a caller may ask of a search, and what comes back."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from longthread.features.memories.record import MemoryKind, MemoryStatus, Priority, Source, Voucher
from longthread.features.recall.corrections import Replacement
from longthread.features.recall.filters import Filters, SecretsOf
from longthread.features.recall.finding import Finder, Findings
from longthread.features.recall.hits import Hit
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Searcher
from longthread.values import clock, limits
from longthread.values.address import Address
from longthread.values.jsontext import JsonObject
from longthread.values.wire import (
    EndTime,
    Id,
    Limit,
    Metadata,
    Model,
    Notice,
    Time,
    omitted_when_empty,
)

_DEFAULT_LIMIT = 50
Kind = Literal["message", MemoryKind]
_Few = Field(max_length=100)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class SearchOptions(Model):
    query: str | None = Field(default=None, description="Without one: newest first.")
    thread: Id | None = Field(default=None, description="By default, all threads.")
    agent: Id | None = Field(default=None, description="A private agent, to search its own too.")
    kinds: Annotated[list[Kind], _Few] | None = None
    priority: Annotated[
        Annotated[list[Priority], _Few] | None,
        BeforeValidator(_listed, json_schema_input_type=Priority | list[Priority] | None),
    ] = None
    entity: Id | None = None
    metadata: Metadata | None = Field(default=None, description="Each field must be equal.")
    since: Time | None = None
    until: EndTime | None = None
    as_of: EndTime | None = Field(default=None, description="Only what was known by then.")
    limit: Limit | None = Field(default=None, description="50, unless max_tokens is given.")
    max_tokens: int | None = Field(default=None, ge=1, le=limits.RECALL_TOKENS)
    min_score: float = Field(default=0, ge=0, le=1, description="Only results that score so much.")

    @property
    def filters(self) -> Filters:
        return Filters(
            agent=self.agent,
            thread=self.thread,
            kinds=tuple(dict.fromkeys(self.kinds or ())),
            priorities=tuple(dict.fromkeys(self.priority or ())),
            entity=self.entity,
            metadata=self.metadata,
            since=self.since,
            until=self.until,
            as_of=self.as_of,
        )


class MessageResult(Model):
    resource: str
    shared: bool = omitted_when_empty(False)
    kind: Kind
    id: str
    thread: str | None
    role: str | None
    text: str = Field(description="For a long message, the part that matches.")
    score: float = Field(
        description="How well it matches, from 0 to 1, on one scale for all queries."
    )
    created_at: Time
    metadata: JsonObject
    replaced_by: list[Replacement] = Field(description="The memories that say it is out of date.")


class MemoryResult(MessageResult):
    priority: Priority
    status: MemoryStatus
    standing: bool
    vouched_by: Voucher | None
    occurred_at: Time
    said_at: Time
    entities: list[str]
    sources: list[Source]


class Results(Model):
    results: list[MemoryResult | MessageResult]
    text: str = Field(description="The results as a dated block for a prompt.")
    tokens: int
    warnings: list[Notice]


def search(
    searcher: Searcher, address: Address, options: SearchOptions, secrets_of: SecretsOf
) -> Results:
    query = Query.of(options.query or "", (options.as_of or clock.now()).date())
    limit = options.limit or (None if options.max_tokens else _DEFAULT_LIMIT)
    filters = replace(options.filters, secrets_of=secrets_of)
    finder = Finder(searcher, filters, options.max_tokens, limit, options.min_score)
    found = finder.find(address.place, query if query.text else None)
    packed = found.packed
    results = [_result(hit, found, options, address.resource) for hit in packed.hits]
    return Results(results=results, text=packed.text, tokens=packed.tokens, warnings=found.warnings)


def _result(hit: Hit, found: Findings, options: SearchOptions, own: str) -> MessageResult:
    card, score = hit.card, round(found.scores.get(hit.score, 0), 4)
    fields = {
        name: getattr(card, name) for name in ("kind", "id", "thread", "role", "text", "metadata")
    }
    fields |= {"resource": card.shared or own, "shared": bool(card.shared)}
    fields["replaced_by"] = [
        Replacement(id=later.id, text=later.text)
        for later in found.corrections.of(card)
        if Filters(thread=options.thread, as_of=options.as_of).admits(later)
    ]
    if not (memory := card.memory):
        return MessageResult(**fields, score=score, created_at=card.at)
    return MemoryResult(
        **fields,
        score=score,
        created_at=memory.created_at,
        priority=memory.priority,
        status=memory.status,
        standing=memory.standing,
        vouched_by=memory.vouched_by,
        occurred_at=memory.occurred_at,
        said_at=memory.said_at,
        entities=list(memory.entities),
        sources=[Source(thread=source.thread, id=source.id) for source in memory.sources],
    )
