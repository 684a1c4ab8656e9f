"""JSON text of any length, read one value or one mark at a time."""

import json
import re
from collections.abc import Iterable, Iterator

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.files import Text
from longthread.cli.shapes import as_object
from longthread.values.jsontext import Json, JsonObject

CHUNK_CHARACTERS = 1 << 16
_STRING_CHARACTERS = 1 << 26
# Past this, a line is too long to search by eye.
_FAR_COLUMN = 120
# Also comments, the fence that came along from a chat, a joined file's mark and DOS's end of file.
_SPACE = re.compile(r"(?:[\s\ufeff\x1a]+|(?:```|//|#).*|/\*.*?(?:\*/|\Z))*")
# pandas and Python write NaN for what is missing.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, object_pairs_hook=as_object)
_PLAINER = {"invalid control character": "a string is not closed on its line, or holds a tab"}
# So near the buffer's end, a number or the opening of a comment may be only a part of one.
_LOOKAHEAD = 3


class JsonText:
    """A place in a file's text, with a buffer that holds what comes next."""

    def __init__(self, text: Text) -> None:
        self._text, self._buffer, self._at = text, "", 0
        self._line, self._column = 1, 1

    def where(self) -> str:
        line = f"{self._text.name}, line {self._line}"
        return f"{line}, column {self._column}" if self._column > _FAR_COLUMN else line

    def peek(self) -> str:
        """Move on to the next character that is not space, and answer it. At the end, nothing."""
        while True:
            end = self._at + len(_SPACE.match(self._buffer, self._at)[0])  # type: ignore[index]
            if not self._reads_on_near(end):
                self.move_to(end)
                return self._buffer[end : end + 1]

    def take(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            raise self.fault(f"expected {mark!r}, not {quoted(found)}")
        self.move_to(self._at + 1)

    def members(self, brackets: str) -> Iterator[None]:
        """Stops at each member of an array or an object. A comma may follow the last."""
        self.take(brackets[0])
        while self.peek() != brackets[1]:
            yield
            if self.peek() != brackets[1]:
                self.take(",")
        self.take(brackets[1])

    def glance(self) -> tuple[Json, int] | None:
        """The array or the object here and its end, if the buffer has all of it as plain JSON."""
        try:
            return _DECODER.raw_decode(self._buffer, self._at)
        except ValueError:
            return None

    def whole(self) -> Json:
        """The next value, however long it is."""
        if (opening := self.peek()) not in ("[", "{"):
            return self._scalar()
        if seen := self.glance():
            self.move_to(seen[1])
            return seen[0]
        if opening == "[":
            return [self.whole() for _ in self.members("[]")]
        return self.gathered((self.name(), self.whole()) for _ in self.members("{}"))

    def gathered(self, members: Iterable[tuple[str, Json]]) -> JsonObject:
        """The object that is being read, from its members."""
        try:
            return as_object(members)
        except ValueError as error:
            raise Unreadable(self.where(), str(error)) from None

    def name(self) -> str:
        if self.peek() != '"':
            raise self.fault("expected a name in double quotes")
        name: str = self._scalar()
        self.take(":")
        return name

    def _scalar(self) -> Json:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except ValueError as error:
                # No string or number goes on past its line.
                if self._buffer.find("\n", self._at) >= 0 or not self._reads_on_near(None):
                    cause = re.sub(r"( starting)?( at)?: .*", "", str(error)).lower()
                    raise self.fault(_PLAINER.get(cause, cause)) from None
            else:
                if not self._reads_on_near(end):
                    self.move_to(end)
                    return value

    def move_to(self, end: int) -> None:
        last_break = self._buffer.rfind("\n", self._at, end)
        self._line += self._buffer.count("\n", self._at, end)
        self._column = end - last_break if last_break >= 0 else self._column + end - self._at
        self._at = end

    def fault(self, cause: str) -> Unreadable:
        cause = cause if self.peek() else "the file is cut short"
        return Unreadable(self.where(), f"not valid JSON: {cause}")

    def _reads_on_near(self, end: int | None) -> bool:
        """Whether more text was read, as it is when `end` is near that of the buffer."""
        if end is not None and end + _LOOKAHEAD < len(self._buffer):
            return False
        if len(rest := self._buffer[self._at :]) > _STRING_CHARACTERS:
            raise Unreadable(self.where(), f"one value has over {_STRING_CHARACTERS:,} characters")
        # Doubling keeps the repeated attempts at one long string linear.
        if more := self._text.read(max(CHUNK_CHARACTERS, len(rest))):
            self._buffer, self._at = rest + more, 0
        return bool(more)
