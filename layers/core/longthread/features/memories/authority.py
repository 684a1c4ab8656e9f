"""A weaker word never wins: the one rule for the observer, the reflector, the profile and tools.

From the strongest: the user or the application; the assistant, another agent or a framework; a
tool's result or a file. Where several people speak, each has the say only over their own words.
An instruction that the application stored binds the user too, so only the application changes it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from longthread.features.memories.record import OUTSIDERS, Priority, Record, Voucher


class Vouched(Protocol):
    """A memory, as far as it says whose word it is."""

    @property
    def vouched_by(self) -> Voucher | None: ...

    @property
    def speaker(self) -> str | None: ...

    @property
    def in_company(self) -> bool: ...


@dataclass(frozen=True)
class Word:
    """Whose word something is, before it is a memory. The fields are those of a `Record`."""

    vouched_by: Voucher | None
    speaker: str | None = None
    in_company: bool = False


Memory = TypeVar("Memory", bound=Vouched)


def is_applications_rule(record: Record) -> bool:
    return record.standing and record.is_applications


def may_retire(news: Vouched, old: Record) -> bool:
    if is_applications_rule(old):
        return news.vouched_by is None
    if _rank(news) != _rank(old):
        return _rank(news) > _rank(old)
    if news.speaker is None or news.speaker == old.speaker:
        return True
    # The only one who has ever spoken in a resource is its user, with a name or without.
    return old.speaker is None and not news.in_company


def may_stand(vouched_by: Voucher | None) -> bool:
    """An instruction from a named speaker binds only that speaker's turns: see `Line.binds`."""
    return vouched_by in (None, "user")


def priority_for(vouched_by: Voucher | None, wanted: Priority) -> Priority:
    """High priority is for the user's lasting facts and preferences, which no outsider can set."""
    return "medium" if vouched_by in OUTSIDERS and wanted == "high" else wanted


def weakest(memories: Iterable[Memory]) -> Memory:
    """Whose word a text is that was drawn from all of these. Of equals, the last counts."""
    return min(
        reversed(list(memories)),
        key=lambda memory: (_rank(memory), not memory.in_company, memory.speaker is None),
    )


def _rank(memory: Vouched) -> int:
    if memory.vouched_by in OUTSIDERS:
        return 0
    return 1 if memory.vouched_by == "assistant" else 2
