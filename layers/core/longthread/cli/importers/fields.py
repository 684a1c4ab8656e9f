"""An object's fields, found under any of their usual names, however those are spelt."""

import re
import unicodedata
from functools import lru_cache
from itertools import product

from pydantic import TypeAdapter, ValidationError

from longthread.cli.failure import quoted
from longthread.cli.shapes import unwrapped
from longthread.language.scripts import UNSPACED
from longthread.values.jsontext import Json, JsonObject

ROLE = ("role", "sendertype", "authorrole", "messagerole", "roletype")
SPEAKER = ("speaker", "sender", "author", "from", "who", "username", "sendername")
CONTENT = ("content", "text", "message", "body", "utterance", "messagetext", "msg", "value")
QUESTION = ("prompt", "question", "query", "instruction", "problem", "input", "inputs", "inputtext")
ANSWER = (
    *("response", "completion", "answer", "output", "chosen", "preferredoutput"),
    *("solution", "target", "targets", "outputtext", "ideal"),
)
# What a row that has the user's message may hold as the answer to it.
REPLY = (
    *("response", "reply", "answer", "assistant"),
    *map("".join, product(("bot", "ai", "assistant"), ("response", "reply", "message"))),
)
HISTORY = ("history", "chathistory")
# A row may hold a whole turn. Where several pairs fit, the first is meant.
TURNS = (
    *(("user", "assistant"), ("human", "assistant"), ("human", "ai"), ("user", "bot")),
    *(("prompt", "response"), ("prompt", "completion"), ("question", "answer")),
    *(("input", "output"), ("query", "response"), ("usermessage", "assistantmessage")),
    *(("user", "ai"), ("human", "gpt"), ("human", "bot")),
    *product(("message", "usermessage", "userinput"), REPLY),
    *product(QUESTION, ANSWER),
)
# Less than this is a label, such as a person's name or a time.
_TEXT_BYTES = 32
# Several words, or several characters of a script that has no spaces.
_PROSE = re.compile(rf"\w\W* \w|[{UNSPACED}]{{4}}")
_FLAG = TypeAdapter(bool)


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """`Created At`, `created_at` and `createdAt` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


class Fields:
    """A row from which a reader takes fields one by one. What is left becomes metadata."""

    def __init__(self, given: Json) -> None:
        if not isinstance(given, dict):
            raise ValueError(f"expected an object, not {quoted(given)}")
        self._left = {name: value for name, value in given.items() if not is_blank(value)}
        self._names: dict[str, str] = {}
        for name in given:
            if self._names.get(folded(name)) not in self._left:
                self._names[folded(name)] = name

    @property
    def untaken(self) -> JsonObject:
        return self._left

    def has(self, *names: str) -> bool:
        """Even if it is blank."""
        return not self._names.keys().isdisjoint(names)

    def peek(self, *names: str) -> Json:
        return self._left.get(self._first(names))

    def take(self, *names: str) -> Json:
        """The first of these that is not blank."""
        return self._left.pop(self._first(names), None)

    def take_label(self, *names: str) -> str | None:
        match value := self.take(*names):
            case None:
                return None
            case float() if value.is_integer():
                return str(int(value))
            case str() | int() | float():
                return str(value).strip()
        raise ValueError(f"{names[0]} must be text, not {quoted(value)}")

    def take_flag(self, *names: str) -> bool | None:
        """Databases and spreadsheets also write 0, f and no."""
        if (label := self.take_label(*names)) is None:
            return None
        try:
            return _FLAG.validate_python(label)
        except ValidationError:
            raise ValueError(f"{names[0]} must be true or false, not {quoted(label)}") from None

    def take_json(self, *names: str) -> Json:
        """A table's cell holds a list or an object as text."""
        return unwrapped(self.take(*names), "{[")

    def as_metadata(self) -> JsonObject:
        """Whatever has not been taken."""
        own = self.take_json("metadata")
        if own is not None and not isinstance(own, dict):
            own = {"metadata": own}
        rest = {name: value for name, value in self._left.items() if value not in ([], {})}
        return {**(own or {}), **{name: rest[name] for name in rest if name not in (own or ())}}

    def _first(self, names: tuple[str, ...]) -> str:
        for name in names:
            if (spelt := self._names.get(name, "\0")) in self._left:
                return spelt
        return "\0"


def is_blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and (not value or value.isspace()))


def is_sentence(value: Json) -> bool:
    return is_prose(value) and len(value.encode(errors="replace")) >= _TEXT_BYTES


def is_prose(value: Json) -> bool:
    return isinstance(value, str) and bool(_PROSE.search(value))
