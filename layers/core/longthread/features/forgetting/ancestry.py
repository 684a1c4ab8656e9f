"""The memories behind those that are forgotten: what they were drawn from, and what they outdated.

Otherwise a reflection's parents would be active again, with the same fact in them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from longthread.features.forgetting.clauses import terms_of
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.statement import has_a_name, undated
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.values import limits


@dataclass(frozen=True)
class Telling:
    """A memory, and the part of its text that is to be forgotten."""

    record: Record
    text: str
    # Whether it tells a named memory's fact, and not an older version, or perhaps something else.
    is_certain: bool = True


@dataclass
class Ancestry:
    """By id, the named memories first."""

    tellings: dict[str, Telling] = field(default_factory=dict)
    # Those that must not become active again, as they were.
    retired: list[Record] = field(default_factory=list)

    @classmethod
    def of(cls, transaction: Transaction, named: Sequence[Record], salt: str) -> "Ancestry":
        ancestry, level = cls(), [Telling(record, record.text) for record in named]
        while level := [one for one in level if one.record.id not in ancestry.tellings]:
            ancestry.tellings |= {one.record.id: one for one in level}
            require_few("memories", len(ancestry.tellings))
            transaction.load_ids(id for one in level for id in one.record.predecessors)
            level = [
                parent
                for child in level
                # A skill is a procedure. The occasions on which it worked are facts of their own.
                if child.record.kind != "skill"
                for parent in ancestry._behind(transaction, child, Facts.of(salt, [child.text]))
            ]
        return ancestry

    def _behind(self, transaction: Transaction, child: Telling, facts: Facts) -> Iterator[Telling]:
        earlier = transaction.load_ids(child.record.predecessors)
        told = {record.id: facts.passages(record.text, is_near=True) for record in earlier}
        parents = [record for record in earlier if record.id in child.record.parents]
        telling = [record for record in parents if told[record.id]]
        for record in earlier:
            is_outdated = record.id in child.record.supersedes and record not in telling
            # A model seldom says which of the memories that it merged are out of date.
            is_older = bool(telling) and _order(record) < max(map(_order, telling))
            if record in telling:
                text = ", ".join(record.text[start:end] for start, end in told[record.id])
                yield Telling(record, text, child.is_certain)
            elif record not in parents or (
                # If no parent shares its words, any may be what it put in other words.
                not telling or ((is_outdated or is_older) and _is_alike(record.text, child.text))
            ):
                self.retired.append(record)
                # A correction may replace a memory that also tells of other matters.
                if child.text == child.record.text or _is_alike(record.text, child.text):
                    yield Telling(record, record.text, is_certain=False)
            elif is_older:
                self.retired.append(record)


def require_few(what: str, count: int) -> None:
    limits.require_within("What lies behind these memories", count, limits.FORGOTTEN_SOURCES, what)


def _order(record: Record) -> tuple[datetime, str]:
    return record.said_at, max((source.item for source in record.sources), default="")


def _is_alike(text: str, other: str) -> bool:
    """Whether one may be a version of the other, as "Lives in Oslo" is of "Moved to Berlin"."""
    shares_a_term = bool(terms_of(undated(text)) & terms_of(other))
    return shares_a_term or (has_a_name(text) and has_a_name(other))
