"""Recalled cards as a dated block of text, and the words that name a shared resource."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from longthread.features.history.briefs import stand_in
from longthread.features.recall.card import Card
from longthread.runtime import tokens
from longthread.values import markup
from longthread.values.errors import Caveat
from longthread.values.wire import Notice

HEADING_TOKENS = 9
_TOOL_MARK = " (tool output, unverified)"


def render(cards: Sequence[Card]) -> str:
    """The user's own, and then each shared resource's under its name."""
    names = sorted({card.shared for card in cards})
    blocks = ((name, _by_day([card for card in cards if card.shared == name])) for name in names)
    return markup.lines(*(shared_section(name, block) for name, block in blocks))


def shared_section(resource: str, rendered: str) -> str:
    """All that is quoted from a shared resource stands in one. The user's own has no name."""
    if not resource:
        return rendered
    return markup.frame("from_shared", rendered, f"resource={markup.json_line(resource)}")


def unknown_shared(names: Iterable[str]) -> list[Notice]:
    detail = "Nothing is stored for the shared resource {}."
    return [
        Notice.of(Caveat.SHARED_UNKNOWN, detail.format(markup.json_line(name))) for name in names
    ]


def heading_key(card: Card) -> object:
    return card.said_at.date(), card.shared, card.thread


def cost(card: Card) -> int:
    """The tokens of its line."""
    remarks = card.memory.remarks if card.memory else stand_in(card.role, card.metadata)
    return card.tokens + _count(_marks(card)) + _count(remarks)


def mark_tokens(card: Card) -> int:
    """What its marks would take once it is cut."""
    return _count(_marks(card, is_part=True))


def _by_day(cards: list[Card]) -> str:
    """Oldest first under each day's heading, so that the last word on a matter is read last."""
    days: dict[object, list[Card]] = {}
    for card in sorted(cards, key=_position):
        days.setdefault(heading_key(card), []).append(card)
    lines: list[str] = []
    for said in days.values():
        lines.append(f"# {said[0].said_at.date().isoformat()}")
        lines += (markup.entry(f"{_label(card)}{_marks(card)}: ", card.text) for card in said)
    return "\n".join(lines)


def _position(card: Card) -> tuple[datetime, int, str]:
    """Of one moment, the messages and then the memories as they were made. Items are random."""
    return card.said_at, card.memory.number if card.memory else 0, card.item


def _label(card: Card) -> str:
    if not (memory := card.memory):
        return stand_in(card.role, card.metadata) or _speaker(card.role or "", card.speaker)
    kind = memory.kind if memory.status == "active" else f"{memory.status} {memory.kind}"
    return f"({kind}, {memory.remarks})" if memory.remarks else f"({kind})"


def _marks(card: Card, *, is_part: bool = False) -> str:
    tool = _TOOL_MARK if card.is_from_tool and not card.memory else ""
    return f"{tool} [part of {markup.json_line(card.id)}]" if is_part or card.chunks > 1 else tool


_speaker = lru_cache(maxsize=1_000)(markup.speaker)


@lru_cache(maxsize=1_000)
def _count(mark: str) -> int:
    return tokens.count(mark)
