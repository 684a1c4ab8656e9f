"""Pages of documents and of namespaces. A page looks at only so many, and may end short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from pydantic import Field

from longthread.features.documents import conditions
from longthread.features.documents import name as names
from longthread.features.documents.document import Stored, StoreDocument
from longthread.features.documents.reader import DocumentReader
from longthread.runtime import deadline
from longthread.values import jsontext, limits
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Page

Item = TypeVar("Item")

CURSOR = r"^[0-9]{1,15}:([0-9]{7}[0-9a-f]{20}|~|):" + names.PATTERN + "$"
ANY_LABEL = "*"
_LOOKED_AT_MOST = 10_000
_NAMESPACES_AT_ONCE = 1_000
_RESERVE_SECONDS = 10


class FoundDocument(StoreDocument):
    score: float | None = Field(description="The cosine with the query, if it was ranked.")


@dataclass(frozen=True)
class Position:
    """Where a page goes on. As text, it is the cursor."""

    # Matches still to pass over, for an offset.
    skip: int = 0
    # The last of the ranked documents that is done, and then the last name.
    rank: str = ""
    after: str = ""

    @classmethod
    def of(cls, cursor: str | None, offset: int) -> "Position":
        skip, rank, after = (cursor or f"{offset}::").split(":")
        return cls(int(skip), rank, after)

    def dump(self) -> str:
        return f"{self.skip}:{self.rank}:{self.after}"


# How far a walk has come, and the match there with its size, if there is one.
Walk = Iterator[tuple[Position, tuple[Item, int] | None]]


def find_documents(
    reader: DocumentReader,
    place: Place,
    namespace: Sequence[str],
    wanted: JsonObject,
    scores: dict[str, float],
    start: Position,
    limit: int,
) -> Page[FoundDocument]:
    """Those with scores, which are by ref, best first, and then the rest by name."""

    def match(stored: Stored | None, score: float | None) -> tuple[FoundDocument, int] | None:
        if not stored or not conditions.admit(wanted, stored.body.value):
            return None
        found = FoundDocument(**StoreDocument.fields_of(stored), score=score)
        return found, jsontext.wire_size(stored.body.dump())

    def walk() -> Walk[FoundDocument]:
        ranks = {_rank(score, ref): ref for ref, score in scores.items()}
        left = sorted(rank for rank in ranks if rank > start.rank)
        ranked = reader.by_refs(place, [ranks[rank] for rank in left])
        for rank, stored in zip(left, ranked, strict=True):
            yield Position(rank=rank), match(stored, scores[ranks[rank]])
        first_batch = min(start.skip + limit + 1, limits.PAGE_ITEMS)
        for name, stored in reader.walk(place, namespace, start.after, first_batch):
            unranked = None if names.ref_of(name) in scores else match(stored, None)
            yield Position(rank=names.AND_BEYOND, after=name), unranked

    items, cursor = _page(walk(), start, limit)
    return Page[FoundDocument](items=items, next_cursor=cursor)


def refreshed(
    reader: DocumentReader, place: Place, page: Page[FoundDocument]
) -> Page[FoundDocument]:
    """Only what the page shows lives longer, and not all that the search looked at."""
    refs = [names.ref_of(names.encode(found.namespace, found.key)) for found in page.items]
    renewed = zip(page.items, reader.by_refs(place, refs, refresh=True), strict=True)
    items = [
        found.model_copy(update={"expires_at": StoreDocument.of(stored).expires_at})
        for found, stored in renewed
        if stored
    ]
    return page.model_copy(update={"items": items})


def find_namespaces(
    reader: DocumentReader,
    place: Place,
    prefix: Sequence[str],
    suffix: Sequence[str],
    max_depth: int | None,
    start: Position,
    limit: int,
) -> Page[list[str]]:
    fixed = prefix[: prefix.index(ANY_LABEL)] if ANY_LABEL in prefix else prefix

    def walk() -> Walk[list[str]]:
        after = start.after
        while True:
            found = reader.namespaces(place, fixed, after, _NAMESPACES_AT_ONCE)
            for encoded in (name for name in found if name > after):
                labels, after = names.decode_namespace(encoded), encoded
                fits = _opens_with(labels, prefix) and _opens_with(labels[::-1], suffix[::-1])
                if fits and max_depth and len(labels) >= max_depth:
                    labels = labels[:max_depth]
                    after = names.encode_namespace(labels) + names.AND_BEYOND
                yield Position(after=after), (labels, len(encoded) * 4) if fits else None
            if len(found) < _NAMESPACES_AT_ONCE:
                return

    items, cursor = _page(walk(), start, limit)
    return Page[list[str]](items=items, next_cursor=cursor)


def _rank(score: float, ref: str) -> str:
    """Sorts the best first, and keeps its place when other documents come and go."""
    return f"{round(max(1 - score, 0) * 1e6):07d}{ref}"


def _opens_with(labels: Sequence[str], pattern: Sequence[str]) -> bool:
    fits = (wanted in (ANY_LABEL, label) for wanted, label in zip(pattern, labels, strict=False))
    return len(labels) >= len(pattern) and all(fits)


def _page(walk: Walk[Item], done: Position, limit: int) -> tuple[list[Item], str | None]:
    items: list[Item] = []
    skip, size = done.skip, 0
    for position, match in islice(walk, _LOOKED_AT_MOST):
        if match and skip:
            skip -= 1
        elif match:
            size += match[1]
            if len(items) == limit or size > limits.PAGE_BYTES:
                return items, done.dump()
            items.append(match[0])
        done = replace(position, skip=skip)
        if deadline.remaining() < _RESERVE_SECONDS:
            break
    return items, done.dump() if next(walk, None) else None
