"""What a forgetting found. What is stored of it is counts and ids, and never the words."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pydantic import Field

from longthread.features.memories.record import MemoryKind
from longthread.features.redaction.withholding import Passage
from longthread.values.errors import Caveat
from longthread.values.wire import Model, Notice, Time, omitted_when_empty

Kind: TypeAlias = Literal[
    "message", "memory", "thread", "extraction", "working_memory", "document", "checkpoint"
]
Change: TypeAlias = Literal["edited", "withheld", "deleted", "released"]

_LISTED = 100
_COUNTED_AS = {"memory": "memories", "working_memory": "working_memory"}


class Location(Model):
    kind: Kind
    thread: str | None
    id: str = Field(description="Of working memory, its agent. Of a document, its key.")


class Holder(Location):
    """Something that holds the words."""

    change: Change = "edited"
    # What is newly withheld in it.
    passages: Sequence[Passage] = Field(default=(), exclude=True)


class WithheldText(Location):
    """Words that were only found. To erase them too, forget them as a phrase."""

    text: str


class Found(Model):
    messages: int = 0
    withheld_messages: int = Field(
        default=0, description="Those of `messages` in which something is withheld, and not erased."
    )
    memories: int = 0
    threads: int = Field(default=0, description="Their titles, metadata or current tasks.")
    extractions: int = 0
    working_memory: int = 0
    documents: int = 0
    checkpoints: int = omitted_when_empty(0)


class ForgottenMemory(Model):
    id: str
    kind: MemoryKind


class Forgetting(Model):
    id: str
    at: Time
    of: Literal["text", "memories", "undoing"]
    memories: list[ForgottenMemory] = Field(description="Those that the request named.")
    found: Found
    complete: bool = Field(
        description="Whether the whole resource has been looked through, and the background "
        "model, if there is one, has judged what may tell a fact in other words."
    )
    done: bool = Field(description="Whether the job has ended.")


class Report(Forgetting):
    """A forgetting as it is stored."""

    # The private agents that it does not count. It is shown only to whom no others are hidden.
    hidden: Sequence[str] = ()
    passes: int = 0

    @classmethod
    def load(cls, stored: str) -> "Report":
        return cls.model_validate(json.loads(stored))

    @property
    def tally(self) -> "Tally":
        return Tally(Counter(dict(self.found)))


class Forgotten(Model):
    id: str | None = Field(description="Its entry in GET /v1/forget. Null for a dry run.")
    dry_run: bool
    complete: bool = Field(description="If not, a job goes on, and `found` counts only a part.")
    found: Found
    items: list[Holder] = Field(default=[], description="For a dry run, the first 100.")
    withheld: list[WithheldText] = Field(
        default=[], description="The first 100 passages that were only withheld."
    )
    warnings: list[Notice] = omitted_when_empty([])


@dataclass
class Tally:
    """What one request or piece of work has found."""

    counts: Counter[str] = field(default_factory=Counter)
    items: list[Holder] = field(default_factory=list)
    withheld: dict[WithheldText, None] = field(default_factory=dict)
    # A dry run changes nothing, so it can meet the same words twice.
    _seen: set[str] = field(default_factory=set)

    def add(self, holders: Mapping[str, Holder]) -> None:
        """Each by a key that tells it from all others."""
        for key, holder in holders.items():
            for passage in holder.passages[: _LISTED - len(self.withheld)]:
                where = holder.model_dump(include=set(Location.model_fields))
                self.withheld[WithheldText(**where, text=passage.text[:2_000])] = None
            if key not in self._seen:
                self.counts[_COUNTED_AS.get(holder.kind, f"{holder.kind}s")] += 1
                self.counts["withheld_messages"] += holder.kind == "message" and any(
                    holder.passages
                )
                self.items += [holder] if len(self.items) < _LISTED else []
        self._seen.update(holders)

    @property
    def found(self) -> Found:
        return Found(**self.counts)

    def answer(self, id: str | None, *, complete: bool) -> Forgotten:
        """Without an id, for a dry run."""
        is_withholding = self.counts["withheld_messages"]
        return Forgotten(
            id=id,
            dry_run=id is None,
            complete=complete,
            found=self.found,
            items=[] if id else self.items,
            withheld=list(self.withheld),
            warnings=[Notice.of(Caveat.MESSAGES_WITHHELD)] if is_withholding else [],
        )
