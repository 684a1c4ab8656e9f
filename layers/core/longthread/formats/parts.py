"""One view of a message's content, common to all shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from longthread.runtime import tokens
from longthread.values import jsontext
from longthread.values.jsontext import Json

Path: TypeAlias = tuple[str | int, ...]


class Kind(Enum):
    """What a part is."""

    TEXT = auto()
    CALL = auto()
    RESULT = auto()
    # A call that holds its own result, as in AI SDK and Mastra parts.
    EXCHANGE = auto()
    REASONING = auto()
    ATTACHMENT = auto()
    # A call to a tool that the provider runs, or its result, in a block of the provider's own.
    HOSTED = auto()
    # A request to approve a call, or the answer to one.
    APPROVAL = auto()
    OTHER = auto()


@dataclass(slots=True, eq=False)
class Part:
    """One thing that a message holds, such as some text or a tool call, and where it holds it."""

    kind: Kind
    text: str = ""
    call_id: str = ""
    tool: str = ""
    # Where it sits in the message, and what is there. The empty path is the message itself.
    path: Path = ()
    block: Json = None
    # An exchange's arguments; its `text` is the result.
    arguments: str = ""
    # Tokens that cannot be counted from text: images and files.
    estimate: int = 0
    signed: bool = False
    # Makes the value to put at `path` so that the part says some other text. An exchange's
    # takes other arguments too.
    rewrite: Callable[..., Json] | None = None
    # A result's output as it was given, with any attachments.
    output: Json = None
    # What can be read in a block that is not text: a text file, or what a hosted tool found.
    words: str = ""
    # The id of an earlier call, or request for approval, that it belongs to.
    needs: str = ""
    # A result that holds no call, whoever ran the tool.
    is_result: bool = False
    # A call in the ordinary form that the provider runs, so that the caller owes it no result.
    is_hosted: bool = False
    awaits_approval: bool = False
    # An answer to a request for approval.
    approved: bool | None = None
    reason: str = ""
    # A search's result that the application has put among a user's words.
    is_retrieved: bool = False
    # A turn of a voice conversation, whose `words` are its transcript and the speaker's own.
    is_speech: bool = False

    @property
    def tool_output(self) -> str:
        """Its words that came from a tool, whoever ran that, and so may be anyone's."""
        if self.kind in (Kind.RESULT, Kind.EXCHANGE):
            return self.text
        return self.words if self.kind is Kind.HOSTED or self.is_retrieved else ""

    @property
    def tokens(self) -> int:
        return sum(map(tokens.count, (self.text, self.tool, self.arguments))) + self.estimate


def first_text(fields: Json, *names: str) -> str:
    """The first of these fields that holds any. Shapes have many names for one thing."""
    return next((text for name in names if isinstance(text := fields.get(name), str) and text), "")


def as_text(value: Json) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else jsontext.dump(value)
