"""Finding the corrections of hits that are out of date, so that none is shown without them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longthread.features.recall.card import Card, point_of
from longthread.features.recall.card_reader import read_cards
from longthread.features.recall.filters import Filters
from longthread.features.recall.ranking import Hit
from longthread.storage.redis import Redis
from longthread.values.address import Place

# More hits than this never fit a note of ordinary size, so their corrections are not fetched.
_FETCHED_FOR = 60


class Corrections:
    """The corrections of some hits."""

    def __init__(
        self, redis: Redis, place: Place, hits: Sequence[Hit], cards: Sequence[Card], shown: int = 0
    ) -> None:
        """`cards` are all that were read for the hits."""
        self._hits = hits
        self._items = _corrections_by_original(cards)
        # Packing changes a card's text, and with that its `original`.
        self._originals = {card.point: card.original for card in cards} if self._items else {}
        # A correction is about the same matter, so most are among the cards and cost no request.
        self._read: dict[str, Card | None] = {card.item: card for card in cards if card.memory}
        for resource in place.with_shared if self._items else ():
            leaders = (hit.card for hit in hits[: max(_FETCHED_FOR, shown)])
            own = (card for card in leaders if card.shared == resource.shared_as)
            if missing := {item for card in own for item in self._of(card)} - self._read.keys():
                found = read_cards(redis, resource, sorted(map(point_of, missing))).cards
                # One that is not found is being deleted, and corrects nothing any more.
                self._read |= dict.fromkeys(missing) | {card.item: card for card in found}

    def for_note(self, thread: str | None) -> Iterator[Hit]:
        """Each hit with its corrections, or not at all. A `thread` is all that may be shown."""
        if not self._items:
            yield from self._hits
            return
        for hit in self._hits:
            beside = self.of(hit.card)
            is_within_reach = all(thread in (None, card.thread) or card.shared for card in beside)
            if is_within_reach and all(item in self._read for item in self._of(hit.card)):
                yield replace(hit, beside=(*hit.beside, *beside)) if beside else hit

    def for_search(self, filters: Filters) -> Iterator[Hit]:
        """A search finds all that matches, so a correction follows its hit and displaces none."""
        for hit in self._hits:
            yield hit
            for card in filter(filters.admits, self.of(hit.card)):
                yield Hit(card.as_of(filters.as_of), hit.score)

    def _of(self, card: Card) -> list[str]:
        return sorted(self._items.get(self._originals.get(card.point), ()))

    def of(self, card: Card) -> tuple[Card, ...]:
        """The memories that say it is out of date."""
        return tuple(filter(None, map(self._read.get, self._of(card))))


def _corrections_by_original(cards: Sequence[Card]) -> dict[object, set[str]]:
    """What corrects a message corrects its copy in a clone too."""
    found: dict[object, set[str]] = defaultdict(set)
    for card in cards:
        if items := card.corrected_by:
            found[card.original].update(items)
    return found
