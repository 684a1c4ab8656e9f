"""What a context's explanation says: all that the prompt holds, and why the note holds it."""

from typing import Literal

from pydantic import Field

from longthread.features.memories.record import MemoryStatus
from longthread.features.recall.corrections import Replacement
from longthread.formats.repair import Repair
from longthread.values.wire import Model, Time

Search = Literal["done", "off", "pinned", "no_room", "not_needed", "no_match", "unavailable"]
Outcome = Literal[
    "recalled",
    "recent",
    "in_prompt",
    "restated",
    "replaced",
    "no_room",
    "outranked",
    "weak_match",
    "not_needed",
]

MessageState = Literal["held", "shortened", "omitted"]
Part = Literal["standing", "profile", "skills", "shared", "elsewhere", "here", "new", "recalled"]


class Candidate(Model):
    resource: str | None = Field(default=None, description="Null unless it is a shared one's.")
    kind: str
    thread: str | None
    id: str
    speaker: str | None
    text: str
    at: Time
    outcome: Outcome = Field(
        description="The note holds those that are `recalled` or `recent`, and the rest of the "
        "prompt those `in_prompt`. Of one that is `restated`, it has only other words for the same."
    )
    status: MemoryStatus | None = Field(default=None, description="Of a memory.")
    replaced_by: list[Replacement] = Field(
        default=[], description="The memories that correct it, or have taken its place."
    )
    score: float | None = Field(default=None, description="Relative to the best candidate.")
    signals: dict[str, float] = Field(default={}, description="Each one's share of the score.")
    words: list[str] = Field(default=[], description="The query's words that it holds.")


class Repaired(Model):
    message: str | None = Field(description="Its id. Null for `input` that has none.")
    code: Repair
    detail: str


class HeldMessage(Model):
    id: str | None = Field(description="Null for `input` that has none.")
    seq: int | None = Field(description="Null for `input` that is not stored.")
    state: MessageState = Field(
        description="`omitted` is a system message, what `drop_tools` hides, or one in `repairs`."
    )
    withheld: bool = Field(description="A forgetting keeps some of its words from the model.")


class HeldMemory(Model):
    resource: str | None = Field(description="Null unless it is a shared one's.")
    id: str
    kind: str
    part: Part = Field(description="Only those in `standing` hold as instructions for this turn.")
    status: MemoryStatus
    withheld: bool = Field(description="A forgetting keeps some of its words from the model.")


class Explanation(Model):
    search: Search = Field(description="Whether this call searched and, if it was silent, why.")
    need: float | None = Field(
        default=None, description="After a search, the chance that the turn needs memory."
    )
    query: str | None
    candidates: list[Candidate] = Field(description="The note's items, then the best left out.")
    starts_at: int | None = Field(
        description="The seq of the cut. A message before it is dropped, unless `messages` has it."
    )
    messages: list[HeldMessage] = Field(description="Each from the cut on, and a turn's request.")
    memories: list[HeldMemory] = Field(description="All that `system` and the notes hold.")
    repairs: list[Repaired] = Field(
        description="How the prompt's messages differ from those stored, in the thread's order."
    )
