"""What was just said on the agent's other threads."""

import json
from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from longthread.features.recall.card import Card
from longthread.values import clock, markup


class Excerpt(NamedTuple):
    """The start of a message, as the resource's list of recent ones has it."""

    item: str
    thread: str
    id: str
    speaker: str
    created_at: datetime
    surface: str | None
    text: str
    role: str

    @classmethod
    def load(cls, entry: str) -> "Excerpt":
        item, _, body = entry.split(" ", 2)
        thread, id, speaker, created_at, surface, words, role = json.loads(body)
        return cls(item, thread, id, speaker, clock.parse(created_at), surface, words, role)

    @classmethod
    def of_card(cls, card: Card, length: int) -> "Excerpt":
        """For a pinned excerpt of this length, once newer ones have pushed it off the list."""
        text, role = markup.one_line(card.text), card.role or ""
        text = text[: length - 1] + "…" if len(text) > length else text
        return cls(card.item, card.thread or "", card.id, card.speaker, card.at, None, text, role)

    def render(self) -> str:
        who = markup.speaker(self.role, self.speaker)
        where = f" on {markup.name(self.surface)}" if self.surface else ""
        return markup.entry(f"{self.created_at:%Y-%m-%d %H:%M} {who}{where}: ", self.text)


def current_excerpts(entries: Sequence[str], corrections: Sequence[str]) -> list[Excerpt]:
    """Newest first, without a corrected message or the reply to it: either would read as news."""
    kept: list[Excerpt] = []
    is_outdated: dict[str, bool] = {}
    for entry, correction in reversed([*zip_longest(entries, corrections)]):
        excerpt = Excerpt.load(entry)
        answers_one = excerpt.role == "assistant" and is_outdated.get(excerpt.thread, False)
        is_outdated[excerpt.thread] = bool(correction) or answers_one
        if not is_outdated[excerpt.thread]:
            kept.append(excerpt)
    return kept[::-1]
