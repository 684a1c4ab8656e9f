"""JSON text of any length as ijson's events, and the line that each is on."""

import re
from collections.abc import Iterator
from contextlib import suppress

from ijson import IncompleteJSONError, JSONError, sendable_list

# The C backend turns half a surrogate pair into another character, and refuses long integers.
from ijson.backends.python import basic_parse_coro

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.files import Text
from longthread.values.jsontext import Json

Event = tuple[str, Json]

CHUNK_CHARACTERS = 1 << 16
_STRING_CHARACTERS = 1 << 26
# Past this, a line is too long to search by eye.
_FAR_COLUMN = 120
# ijson knows no lines and takes only strict JSON. So it is fed pieces that end at each line and
# before each bracket, less what people's tools add. A piece that the buffer cuts does not match.
_PIECE = re.compile(
    r"""
      (?P<missing> NaN | -?Infinity )       # from pandas and Python
    | (?P<ignored> ,(?=\s*[]}])             # a comma after the last element
                 | (?:```|//|\#).*(?=\n)    # a comment, or the fence that came along from a chat
                 | /\*.*?\*/
                 | [\ufeff\x1a] )           # the mark of a joined file, and DOS's end of file
    | (?P<unclosed> "(?:[^"\\\n]++|\\.)*+\\?\n )
    | (?=(?s:.)) [{\[]?+ (?: "(?:[^"\\\n]++|\\.)*+" | ,(?=\s*+[^]}]) | /(?=[^/*]) | `(?=`?[^`])
               | (?!NaN|-?Infinity)[\w+.-]++(?=(?s:.)) | [^\w+.\-"{\[,`/\#\n\ufeff\x1a]++ )*+ \n?
    """,
    re.VERBOSE,
)


class JsonEvents:
    def __init__(self, text: Text) -> None:
        self._text, self._line, self._column = text, 1, 1
        self.stream = self._events()

    def where(self) -> str:
        """Of the last event."""
        line = f"{self._text.name}, line {self._line}"
        return f"{line}, column {self._column}" if self._column > _FAR_COLUMN else line

    def _events(self) -> Iterator[Event]:
        events = sendable_list()
        parser = basic_parse_coro(events, multiple_values=True, use_float=True)
        try:
            for piece in self._pieces():
                parser.send(piece.encode())
                yield from events
                events.clear()
            parser.close()
        except IncompleteJSONError:
            raise self._fault("the file is cut short, or a value is") from None
        except (JSONError, ValueError) as error:
            cause = re.sub(r"( at)?(: line .*| \d+)$", "", str(error))
            raise self._fault(cause[:1].lower() + cause[1:80]) from None
        finally:
            # After another fault, that the text ends early is no news.
            with suppress(JSONError):
                parser.close()
        yield from events

    def _pieces(self) -> Iterator[str]:
        rest = ""
        # Doubling keeps the repeated attempts at one long string linear.
        while more := self._text.read(max(CHUNK_CHARACTERS, len(rest))):
            buffer, at = rest + more, 0
            while (piece := _PIECE.match(buffer, at)) and piece[0]:
                if piece["unclosed"]:
                    raise self._fault(f"the string {quoted(piece[0])} is not closed on its line")
                yield "null " if piece["missing"] else " " if piece["ignored"] else piece[0]
                at, self._column = piece.end(), self._column + len(piece[0])
                if piece[0][-1] == "\n":
                    self._line, self._column = self._line + 1, 1
            if len(rest := buffer[at:]) > _STRING_CHARACTERS:
                raise self._fault(f"one value has over {_STRING_CHARACTERS:,} characters")
        if rest and not rest.startswith(("```", "//", "#")):
            self._line += rest.count("\n")
            yield rest

    def _fault(self, cause: str) -> Unreadable:
        return Unreadable(self.where(), f"not valid JSON: {cause}")
