"""What the profile may draw on, and how its lines are shown."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from longthread.features.memories.line import Line
from longthread.features.memories.record import Record
from longthread.values import markup


def may_draw_on(record: Record) -> bool:
    """Instructions and skills have their own place in a prompt, and an outsider's word has none."""
    is_apart = record.standing or record.kind in ("skill", "profile")
    return not is_apart and not record.profiled and not record.is_outsiders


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
    # What will pass cannot be understood without its date.
    marks = ", ".join(filter(None, (f"as of {line.said_on}" * bool(line.expires_ms), line.remarks)))
    return markup.entry(f"- ({marks}) " if marks else "- ", line.text)
