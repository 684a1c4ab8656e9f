"""A memory as a caller gives it, and the messages that it cites."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

from pydantic import Field, StrictBool, model_validator

from longthread.features.agents.settings import SectionName
from longthread.features.memories import authority
from longthread.features.memories.record import Anchor, MemoryKind, Priority, Voucher
from longthread.values import limits
from longthread.values.address import DEFAULT_THREAD, Place
from longthread.values.wire import Id, Metadata, Model, Time


class Citation(Model):
    thread: Id = DEFAULT_THREAD
    id: Id


class GivenMemory(Model):
    text: str = Field(max_length=limits.MEMORY_CHARACTERS, pattern=r"\S")
    id: Id | None = Field(default=None, description="Replaces the memory that has it.")
    kind: MemoryKind = "fact"
    priority: Priority = "medium"
    standing: StrictBool = Field(
        default=False, description="An instruction for every turn: first in `system`, never fades."
    )
    supersedes: list[Id] = Field(
        default=[],
        max_length=20,
        description="Retire these memories, but for any of a stronger word. Unless told "
        "otherwise, it takes over their priority and their standing.",
    )
    vouched_by: Voucher | None = Field(
        default=None, description="Whose word it is. By default it counts as the user's."
    )
    occurred_at: Time | None = Field(default=None, description="When it happened, or will happen.")
    said_at: Time | None = Field(default=None, description="Now, or `occurred_at` if that is past.")
    expires_at: Time | None = Field(default=None, description="It is archived from then on.")
    section: SectionName | None = Field(default=None, description="Of a line of the profile.")
    entities: list[Id] = Field(default=[], max_length=16)
    metadata: Metadata = Field(default={})
    sources: list[Citation] = Field(
        default=[], max_length=20, description="Deleting one deletes it."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.standing and not self.may_stand:
            raise ValueError("only the user's word can be standing, and no skill or profile line")
        if (self.kind == "profile") != (self.section is not None):
            raise ValueError("a memory of the kind profile needs a section, and no other has one")
        if self.id in self.supersedes:
            raise ValueError("a memory cannot supersede itself; its id alone replaces it")
        return self

    @property
    def may_stand(self) -> bool:
        return self.kind not in ("skill", "profile") and authority.may_stand(self.vouched_by)


class CitedMessage(NamedTuple):
    anchor: Anchor
    # With these, the write checks that the message is still as it was read.
    key: str
    version: str


# History builds on memories, so it hands this in. A message that is missing is an error.
FindCited = Callable[[Place, Iterable[Citation]], Mapping[Citation, CitedMessage]]
