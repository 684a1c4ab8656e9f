"""A provider's format: what it takes, what it needs repaired, and how each thing is written."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from longthread.formats import editing
from longthread.formats.conversion import rules
from longthread.formats.conversion.media import Media
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part, Path
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject

# Text, or a block that is in the target's form already.
Content: TypeAlias = str | JsonObject
Repairs: TypeAlias = Sequence[tuple[Repair, rules.Rule]]


@dataclass(frozen=True)
class Call:
    """A tool call, ready for any format: its tool's name is legal, and its arguments an object."""

    id: str
    tool: str
    arguments: JsonObject
    arguments_text: str

    @classmethod
    def written(cls, id: str, tool: str, arguments: str) -> "Call":
        return cls(id, rules.legal_tool_name(tool), *rules.as_object(arguments))

    @classmethod
    def of(cls, part: Part) -> "Call":
        arguments = part.arguments if part.kind is Kind.EXCHANGE else part.text
        return cls.written(part.call_id, part.tool, arguments)


@dataclass(frozen=True)
class Result:
    """A tool's result, whose attachments are in the target's form already."""

    id: str
    text: str
    attachments: list[JsonObject]
    failed: bool

    @property
    def marked_text(self) -> str:
        """For a shape that has no flag for a failure."""
        needs_mark = self.failed and not self.text.lower().startswith("error")
        return f"Error: {self.text}" if needs_mark else self.text

    @property
    def nonblank_text(self) -> str:
        return self.text if self.text.strip() else "[no output]"


@dataclass(frozen=True)
class Carried:
    """A part as a target has written it by itself, with more than its words."""

    said: Sequence[JsonObject] = ()
    # Messages that follow the reply.
    answers: Sequence[JsonObject] = ()
    # The part holds a result too, which is left to the converter.
    needs_result: bool = False


class Target(ABC):
    """One format. What it does not override is as most formats have it."""

    # The ids that it takes from its own messages, and those that it is given in place of others'.
    own_call_ids: ClassVar[re.Pattern[str]]
    call_ids: ClassVar[re.Pattern[str]]
    # Where a call and a result hold theirs.
    call_id_at: ClassVar[Path]
    result_id_at: ClassVar[Path]
    refuses_repeated_ids: ClassVar[bool] = False
    # Every message is put through these, whoever wrote it.
    repairs: ClassVar[Repairs] = ()

    @abstractmethod
    def takes(self, message: Message, part: Part) -> bool:
        """Whether a part of one of its own messages can be sent as it is."""

    @abstractmethod
    def attachment(self, media: Media, label: str) -> JsonObject | None:
        """None if it has no place for it. No other attachment in the prompt has this label."""

    @abstractmethod
    def call(self, call: Call) -> JsonObject: ...

    @abstractmethod
    def result(self, result: Result) -> list[JsonObject]: ...

    def carried(self, message: Message, part: Part, *, is_own: bool) -> Carried | None:
        """In a message that is being rewritten, what needs no rewriting stays as it is."""
        if not (is_own and isinstance(part.block, dict) and self.takes(message, part)):
            return None
        if part.kind is Kind.RESULT:
            return Carried(answers=[self.request([part.block])]) if part.path else None
        return Carried([part.block]) if part.path[:1] == ("content",) else None

    def text(self, text: str) -> JsonObject:
        return {"type": "text", "text": text}

    def reply(self, said: Sequence[Content | Call]) -> list[JsonObject]:
        content = [self.call(piece) if isinstance(piece, Call) else piece for piece in said]
        return [{"role": "assistant", "content": self.content(content)}]

    def request(self, content: Sequence[Content]) -> JsonObject:
        return {"role": "user", "content": self.content(content)}

    def after_results(self, content: Sequence[Content]) -> list[JsonObject]:
        """What came with tool results, and is no part of them."""
        return [self.request(content)]

    def content(self, content: Sequence[Content]) -> Json:
        """A lone text stays a string, which is all that some compatible servers take."""
        if len(content) == 1 and isinstance(content[0], str):
            return content[0]
        return [self.text(piece) if isinstance(piece, str) else piece for piece in content]

    def one_reply(self, messages: list[Message]) -> list[Message]:
        """Put together a reply that was stored as several messages."""
        return [editing.joined(messages)]


def is_in_its_place(message: Message, part: Part) -> bool:
    """For the formats that have only two roles, and whose results are the user's."""
    role = message.raw.get("role")
    return role == "user" if part.kind is Kind.RESULT else role in ("user", "assistant")
