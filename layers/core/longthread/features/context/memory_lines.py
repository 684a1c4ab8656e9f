"""Choosing memories for a prompt, and writing them under the day on which each was said."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from longthread.features.memories.line import Line
from longthread.features.recall import rendering
from longthread.runtime import tokens
from longthread.values import markup

# Stands for the user's own resource, among the names of shared ones.
OWN = ""
_BULLET_TOKENS, _HEADING_TOKENS = 2, 8
_PERSONAL = "only for this speaker's own turns"


@dataclass(frozen=True)
class Memories:
    """Lines by the name of the resource that they are from, the user's own first."""

    of: dict[str, list[Line]] = field(default_factory=dict)

    @classmethod
    def own(cls, lines: Iterable[Line]) -> "Memories":
        return cls({OWN: list(lines)})

    def __or__(self, other: "Memories") -> "Memories":
        return Memories(self.of | other.of)

    @property
    def lines(self) -> list[Line]:
        return [line for lines in self.of.values() for line in lines]

    @property
    def standing(self) -> "Memories":
        return self.where(lambda line: line.standing)

    @property
    def others(self) -> "Memories":
        return self.where(lambda line: not line.standing)

    @property
    def cost(self) -> int:
        """About the tokens that `render` makes of them."""
        return sum(_cost(name, lines) for name, lines in self.of.items())

    def where(self, test: Callable[[Line], bool]) -> "Memories":
        return Memories({name: list(filter(test, lines)) for name, lines in self.of.items()})

    def best(self, room: int) -> "Memories":
        """The first of each resource that fit. What one does not need goes to the others."""
        each = self.of.items()
        share = tokens.fair_share([_cost(name, lines) for name, lines in each], room)
        return Memories({name: _best(lines, share - _framing(name)) for name, lines in each})

    def render(self, write: Callable[[list[Line]], str]) -> str:
        written = ((name, write(lines)) for name, lines in self.of.items())
        return markup.lines(*(rendering.shared_section(name, text) for name, text in written))


def by_day(lines: Sequence[Line]) -> str:
    days = groupby(lines, key=lambda line: line.said_on)
    return markup.lines(*(f"# {day}\n{undated(said)}" for day, said in days))


def undated(lines: Iterable[Line]) -> str:
    return markup.lines(*(markup.entry(_head(line), line.text) for line in lines))


def in_order(lines: Iterable[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: (line.said_on, line.number, line.first_seq))


def _best(lines: Iterable[Line], room: int) -> list[Line]:
    """Take from the front while there is room, then put them in the order they were said."""
    chosen: list[Line] = []
    days: set[str] = set()
    for line in lines:
        needed = _line_cost(line) + (0 if line.said_on in days else _HEADING_TOKENS)
        if needed <= room:
            room -= needed
            days.add(line.said_on)
            chosen.append(line)
    return in_order(chosen[::-1])


def _cost(name: str, lines: Sequence[Line]) -> int:
    headings = _HEADING_TOKENS * len({line.said_on for line in lines})
    return sum(map(_line_cost, lines)) + headings + _framing(name) if lines else 0


def _framing(name: str) -> int:
    return tokens.count(rendering.shared_section(name, " ")) if name else 0


def _head(line: Line) -> str:
    remarks = ", ".join(
        filter(None, (line.remarks, _PERSONAL * (line.standing and line.in_company)))
    )
    return f"- ({remarks}) " if remarks else "- "


def _line_cost(line: Line) -> int:
    return line.tokens + (_BULLET_TOKENS if (head := _head(line)) == "- " else tokens.count(head))
