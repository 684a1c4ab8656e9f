"""What rests on a memory without replacing it: lines of the profile, and the assistant's advice.

When the memory turns out to be wrong, they leave the prompts in the same transaction. A line's
other sources then wait for the profile again, and prompts show them meanwhile.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol

from longthread.features.memories.record import MemoryStatus, Record
from longthread.language.stems import stems

_UNFOUNDED = "what it rested on no longer holds"
# Every memory names these, so they show nothing about what it says.
_SUBJECTS = frozenset(("user", "assist"))


class Records(Protocol):
    """A transaction, as far as this module needs one."""

    def load_ids(self, ids: Iterable[str]) -> list[Record]: ...

    def citing_the_same(self, record: Record) -> list[Record]: ...

    def amend(self, record: Record, **changes: object) -> None: ...

    def set_status(self, item: str, status: MemoryStatus, reason: str) -> None: ...


def telling_terms(text: str) -> set[str]:
    return set(stems(text)) - _SUBJECTS


def withdraw(records: Records, wrong: Sequence[Record], spared: Sequence[Record]) -> None:
    """Archive what rests on the wrong memories, but for what is new in the same transaction."""
    new = {record.id for record in spared}
    advice = [it for record in wrong for it in _advice_on(records, record) if it.id not in new]
    for record in advice:
        records.set_status(record.item, "archived", _UNFOUNDED)
    lines = lines_on(records, _restated(records, [*wrong, *advice]))
    withdraw_lines(records, [line for line in lines if line.id not in new])
    # A line expires together with any of its sources, and the others still hold.
    ids = {record.id for record in wrong}
    release_sources(records, (it for it in wrong if it.is_view and ids.intersection(it.parents)))


def lines_on(records: Records, sources: Iterable[Record]) -> list[Record]:
    ids = {source.id: source.children for source in sources}
    return [
        child
        for child in records.load_ids(id for children in ids.values() for id in children)
        if (child.kind, child.status) == ("profile", "active") and ids.keys() & child.parents
    ]


def withdraw_lines(records: Records, lines: Sequence[Record]) -> None:
    for line in lines:
        records.set_status(line.item, "archived", _UNFOUNDED)
    release_sources(records, lines)


def release_sources(records: Records, lines: Iterable[Record]) -> None:
    """The lines are gone, so the profile no longer speaks for what they were drawn from."""
    for source in heirs(records, records.load_ids(id for line in lines for id in line.parents)):
        records.amend(source, profiled=False)


def heirs(records: Records, level: Sequence[Record]) -> list[Record]:
    """The active memories that these are, or have been merged into or corrected by."""
    seen: dict[str, Record] = {}
    while level := [record for record in level if record.id not in seen]:
        seen |= {record.id: record for record in level}
        retired = [record for record in level if record.status == "superseded"]
        records.load_ids(id for record in retired for id in record.children)
        level = [
            child
            for parent in retired
            for child in records.load_ids(parent.children)
            if child.replaces(parent)
        ]
    return [record for record in seen.values() if record.status == "active"]


def source_of(records: Records, line: Record, correction: str) -> list[Record]:
    """Which of a line's sources a correction of the line is about, if that is plain."""
    sources, terms = records.load_ids(line.parents), telling_terms(correction)
    shared = [len(terms & telling_terms(source.text)) for source in sources]
    closest = [it for it, count in zip(sources, shared, strict=True) if count == max(shared)]
    return closest if len(closest) == 1 else []


def _restated(records: Records, level: Sequence[Record]) -> list[Record]:
    """With all that they merged, since a line may be older than the merge."""
    seen: dict[str, Record] = {}
    while level := [record for record in level if record.id not in seen]:
        seen |= {record.id: record for record in level}
        merges = (record for record in level if record.kind == "reflection")
        level = records.load_ids(id for merge in merges for id in merge.parents)
    return list(seen.values())


def _advice_on(records: Records, fact: Record) -> list[Record]:
    """The observer cites, for a piece of advice, the message that gave the fact behind it."""
    if fact.vouched_by != "user" or fact.kind == "profile":
        return []
    terms = telling_terms(fact.text)
    return [
        record
        for record in records.citing_the_same(fact)
        if (record.kind, record.vouched_by, record.status) == ("observation", "assistant", "active")
        if not terms.isdisjoint(telling_terms(record.text))
    ]
