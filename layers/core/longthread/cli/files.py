"""Reading the text of any file or pipe, and replacing a file whole."""

import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from longthread.cli.failure import Unreadable

# What a bad byte is read as. No valid text decodes to half a surrogate pair.
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_SHOWN_BY_A_MARK = ("utf-8-sig", "utf-16", "utf-32")


class Text:
    """Bytes as text, with every kind of line end as a newline. A bad byte is named by its line."""

    def __init__(
        self,
        name: str,
        raw: IO[Any],
        encoding: str | None = None,
        advance: Callable[[int], object] = int,
        advice: str = "save it as UTF-8",
    ) -> None:
        """A byte-order mark overrules `encoding`. `advance` hears of the characters read."""
        buffered = io.BufferedReader(raw)  # type: ignore[type-var]
        found = json.detect_encoding(buffered.peek(4))
        chosen = encoding if encoding and found not in _SHOWN_BY_A_MARK else found
        self.name, self.stream = name, io.TextIOWrapper(buffered, chosen, "surrogateescape")
        self._advice = advice
        self._advance, self._lines_read, self._unread = advance, 0, ""

    def peek(self, characters: int) -> str:
        self._unread = self.read(characters)
        return self._unread

    def read(self, characters: int = -1) -> str:
        unread, self._unread = self._unread, ""
        return unread or self._checked(lambda: self.stream.read(characters))

    def lines(self) -> Iterator[str]:
        yield from io.StringIO(self._unread + self._checked(self.stream.readline))
        while line := self._checked(self.stream.readline):
            yield line

    def _checked(self, read: Callable[[], str]) -> str:
        try:
            text = read()
        except UnicodeError as error:
            raise Unreadable(self.name, f"the file is damaged or cut short ({error})") from None
        if bad := _BAD_BYTE.search(text):
            line = self._lines_read + text.count("\n", 0, bad.start()) + 1
            cause = f"not {self.stream.encoding.upper().removesuffix('-SIG')}; {self._advice}"
            raise Unreadable(f"{self.name}, line {line}", cause)
        self._lines_read += text.count("\n")
        self._advance(len(text))
        return text


@contextmanager
def replacing(path: Path, *, keeps_mode: bool = False) -> Iterator[IO[bytes]]:
    """Whole or not at all, and readable by its owner alone. A link stays a link."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    partial.touch(mode=0o600, exist_ok=False)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if keeps_mode and path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
