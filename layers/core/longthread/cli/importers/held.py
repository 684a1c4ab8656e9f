"""What a resource has said already, by which a conversation with no ids is known again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from itertools import accumulate, takewhile
from typing import NamedTuple

from longthread.formats.message import Message
from longthread.values import clock, jsontext
from longthread.values.address import digest
from longthread.values.jsontext import JsonObject

# A message is evidence by its length, up to that of a sentence. Three sentences are no chance.
_SENTENCE, _ENOUGH = 40, 120


class Said(NamedTuple):
    """A message without its text."""

    id: str
    words: str
    time: int | None
    weight: int
    id_may_be_reused: bool

    @classmethod
    def of(cls, record: JsonObject) -> "Said":
        message, time = record["message"], record.get("created_at")
        words, length = digest(jsontext.canonical(message)), len(Message.read(message).text)
        time = time and clock.to_ms(clock.parse(time))
        return cls(record["id"], words, time, min(length, _SENTENCE), "id_may_be_reused" in record)

    def is_stored_as(self, held: "Said") -> bool:
        """An id that the import made stands for the words, and for all that came before them."""
        return self.id == held.id and (not self.id_may_be_reused or self.words == held.words)


class Held:
    """The messages of some stored threads, found by thread and by their words."""

    def __init__(self, messages: Iterable[JsonObject]) -> None:
        self.threads: dict[str, list[Said]] = defaultdict(list)
        self._places: dict[tuple[str, int | None], list[tuple[str, int]]] = defaultdict(list)
        for record in messages:
            said, thread = Said.of(record), record["thread"]
            # A row that has no time is the same message at any time.
            for time in (said.time, None):
                self._places[said.words, time].append((thread, len(self.threads[thread])))
            self.threads[thread].append(said)
        self._wholes = {_openings(said)[-1]: thread for thread, said in self.threads.items()}

    def opening(self, rows: Sequence[Said]) -> list[str]:
        """The threads that say no more and no less than these rows do at first, longest first."""
        names = filter(None, map(self._wholes.get, reversed(_openings(rows))))
        return [
            name
            for name in names
            if all(
                row.time in (None, said.time)
                for row, said in zip(rows, self.threads[name], strict=False)
            )
        ]

    def doubled_by(self, thread: str, rows: Sequence[Said], others: Set[str]) -> str | None:
        """The thread, its own or one of `others`, that these rows repeat after a row that differs.

        That is so if rows which would be added stand there in the same order and spacing, and
        make up half of the conversation or some whole sentences.
        """
        own, there = ({said.id for said in some} for some in (rows, self.threads[thread]))
        # By thread, and then by how far they have moved: the positions of the rows found there.
        runs: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for at, row in enumerate(rows):
            # Words that are held more than once are a stock phrase, and prove nothing.
            if row.id not in there and len(places := self._places[row.words, row.time]) == 1:
                name, place = places[0]
                if name in others or (name == thread and self.threads[name][place].id not in own):
                    runs[name][place - at].append(at)
        whole = _weight(rows)
        for name, found in runs.items():
            pairs = zip(rows, held := self.threads[name], strict=False)
            opening = [row for row, _ in takewhile(lambda two: two[0].words == two[1].words, pairs)]
            alike = _weight(row for row in opening if len(self._places[row.words, None]) == 1)
            repeated = max(
                _weight(rows[at] for at in run if at >= len(opening)) for run in found.values()
            )
            is_half = 2 * (alike + repeated) >= min(whole, _weight(held))
            if repeated >= _ENOUGH or (repeated and is_half):
                return name
        return None


def _openings(rows: Sequence[Said]) -> list[str]:
    """A digest of each start that the rows have, from none of them to all."""
    return list(accumulate(rows, lambda before, row: digest(before, row.id, row.words), initial=""))


def _weight(rows: Iterable[Said]) -> int:
    return sum(row.weight for row in rows)
