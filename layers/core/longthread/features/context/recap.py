"""What was just said on the agent's other threads, and which of that a note repeats."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import NamedTuple

from longthread.features.history.entry import Entry
from longthread.features.recall.card import Card
from longthread.runtime import tokens
from longthread.values import clock, markup

_JUST_NOW, _AT_MOST = timedelta(hours=1), timedelta(days=1)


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


class Recap:
    """The newest of what was said elsewhere: in the last hour, or today while away from here."""

    def __init__(
        self,
        excerpts: Iterable[Excerpt],
        here: Iterable[Entry],
        now: datetime,
        last_here: datetime | None,
    ) -> None:
        self._now = now
        window = min(max(now - last_here, _JUST_NOW), _AT_MOST) if last_here else _AT_MOST
        # A thread and its clone have the same messages, under the same ids and times.
        unique = {(said.id, said.created_at, said.text): said for said in reversed(list(excerpts))}
        own = {(entry.id, entry.header.created_at): entry for entry in here} if unique else {}
        self._waiting = [
            said
            for said in reversed(unique.values())
            if now - said.created_at <= window
            and not _quotes(said, own.get((said.id, said.created_at)))
        ]
        # Oldest first.
        self.excerpts: list[Excerpt] = []

    def take(self, room: int, known: Collection[str], *, only_just_now: bool = False) -> None:
        """Go further back, for `room` more tokens."""
        for excerpt in (said for said in self._waiting if said.item not in known):
            if excerpt in self.excerpts:
                continue
            room -= tokens.count(excerpt.render()) + 1
            if room < 10 or (only_just_now and self._now - excerpt.created_at > _JUST_NOW):
                break
            self.excerpts.insert(0, excerpt)


def _quotes(excerpt: Excerpt, entry: Entry | None) -> bool:
    start = markup.one_line(excerpt.text.removesuffix("…"))
    return entry is not None and markup.one_line(entry.words).startswith(start)
