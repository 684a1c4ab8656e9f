"""Which of what was said on other threads a note repeats."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from longthread.features.context.recap import Excerpt
from longthread.features.history.entry import Entry
from longthread.runtime import tokens
from longthread.values import markup

_JUST_NOW, _AT_MOST = timedelta(hours=1), timedelta(days=1)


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
