"""What a resource has said already, by which a conversation with no ids is known again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from itertools import takewhile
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

    def doubled_by(self, thread: str, rows: Sequence[Said], others: Set[str]) -> str | None:
        """The thread, its own or one of `others`, that these rows repeat after a row that differs.

        That is so if rows which would be added stand there in the same order and spacing, and
        make up half of the conversation or some whole sentences.
        """
        own, runs = {row.id for row in rows}, defaultdict[tuple[str, int], list[int]](list)
        there = {said.id for said in self.threads[thread]}
        for at, row in enumerate(rows):
            # Words that are held more than once are a stock phrase, and prove nothing.
            if row.id not in there and len(places := self._places[row.words, row.time]) == 1:
                name, place = places[0]
                if name in others or (name == thread and self.threads[name][place].id not in own):
                    runs[name, place - at].append(at)
        for (name, _), run in runs.items():
            held = self.threads[name]
            pairs = takewhile(
                lambda pair: pair[0].words == pair[1].words, zip(rows, held, strict=False)
            )
            opening = [row for row, _ in pairs]
            repeated = [rows[at] for at in run if at >= len(opening)]
            telling = [row for row in opening if len(self._places[row.words, None]) == 1]
            is_half = 2 * _weight(telling + repeated) >= min(_weight(rows), _weight(held))
            if repeated and (is_half or _weight(repeated) >= _ENOUGH):
                return name
        return None


def _weight(rows: Iterable[Said]) -> int:
    return sum(row.weight for row in rows)
