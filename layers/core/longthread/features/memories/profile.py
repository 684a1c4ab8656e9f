"""The profile as it is shown: its lines under their sections."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from longthread.features.memories.record import Line
from longthread.values import markup


def in_order(lines: Iterable[Line], sections: Sequence[str]) -> list[Line]:
    """The profile's lines among these. Sections that the reader's settings lack come last."""
    places = {name: at for at, name in enumerate(sections)}
    own = (line for line in lines if line.kind == "profile" and not line.has_expired)
    return sorted(
        own, key=lambda line: (places.get(line.section, len(places)), line.section, line.number)
    )


def render(lines: Iterable[Line]) -> str:
    """Of lines that are in order."""
    sections = groupby(lines, key=lambda line: line.section)
    return markup.lines(
        *(markup.lines(markup.entry("# ", name), *map(_entry, own)) for name, own in sections)
    )


def _entry(line: Line) -> str:
    return markup.entry(f"- ({line.remarks}) " if line.remarks else "- ", line.text)
