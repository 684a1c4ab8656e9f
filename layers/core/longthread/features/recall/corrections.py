"""Finding the corrections of hits that are out of date, so that none is shown without them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from longthread.features.recall.card import Card, point_of
from longthread.features.recall.card_reader import start_reading
from longthread.features.recall.filters import Filters
from longthread.features.recall.hits import Hit
from longthread.storage.redis import Redis
from longthread.values.address import Place
from longthread.values.wire import Model

# More hits than this never fit a note of ordinary size, so their corrections are not fetched.
FETCHED_FOR = 60


class Replacement(Model):
    id: str
    text: str


class Corrections:
    """The memories that say that some hits are out of date."""

    def __init__(
        self,
        redis: Redis,
        place: Place,
        filters: Filters,
        leaders: Sequence[Hit],
        at_hand: Iterable[Card],
    ) -> None:
        """Fetches those of the leaders that are not among the cards at hand."""
        self._filters = filters
        # A correction is about the same matter, so most are at hand and cost no request.
        self._read: dict[str, Card | None] = {card.item: card for card in at_hand if card.memory}
        missing = {
            item: (hit.card.shared, point_of(item))
            for hit in leaders
            for item in hit.card.corrected_by
            if item not in self._read
        }
        # One that is not found is being deleted, and corrects nothing any more.
        self._read |= dict.fromkeys(missing)
        for card in start_reading(redis, place, missing.values())():
            self._read[card.item] = filters.unmasked(card)

    def of(self, card: Card) -> list[Card]:
        return list(filter(None, map(self._read.get, card.corrected_by)))

    def for_note(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Each hit with its corrections or, if the note may not show them all, not at all."""
        for hit in hits:
            beside = self.of(hit.card)
            are_all_read = all(item in self._read for item in hit.card.corrected_by)
            if are_all_read and all(map(self._filters.covers, beside)):
                yield replace(hit, beside=(*hit.beside, *beside)) if beside else hit

    def for_search(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """A search finds all that matches, so a correction follows its hit and displaces none."""
        for hit in hits:
            yield hit
            for card in filter(self._filters.admits, self.of(hit.card)):
                yield Hit(card.as_of(self._filters.as_of), hit.score)
