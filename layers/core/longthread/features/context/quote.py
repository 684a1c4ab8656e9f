"""Turning a recalled card into a reference for the pin, and back.

Packing shortens a card to its best sentences, and joins the pieces of one message. A quote records
the outcome as positions in the stored text, so it holds however packing chose them.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longthread.features.context.pin import Quote, Reference
from longthread.features.recall.card import Card


def quote_of(shown: Card, stored: Sequence[Card], resource: int) -> Quote:
    """`stored` are the cards that `shown` was made from."""
    source = "".join(card.text for card in stored)
    cards = tuple(Reference(resource, card.point) for card in stored)
    return Quote(cards, tuple(_stretches(shown.text, source)), shown.chunks > 1, shown.quotes_tool)


def quoted(quote: Quote, stored: Sequence[Card]) -> Card:
    """The card as the note showed it, if the stored ones are unchanged."""
    source = "".join(card.text for card in stored)
    text = "".join(
        stretch if isinstance(stretch, str) else source[slice(*stretch)]
        for stretch in quote.stretches
    )
    return replace(stored[0], text=text, chunks=1 + quote.is_part, quotes_tool=quote.quotes_tool)


def _stretches(text: str, source: str) -> Iterator[tuple[int, int] | str]:
    while text:
        length = len(text) if text in source else _longest_match(text, source)
        if length:
            start = source.index(text[:length])
            yield start, start + length
        elif not text[0].isalnum():
            # No letter or digit may enter a pin. Without one, the digest differs: a cut.
            yield text[0]
        text = text[length or 1 :]


def _longest_match(text: str, source: str) -> int:
    """The length of the longest start of the text that the source has."""
    return bisect_left(range(1, len(text) + 1), True, key=lambda end: text[:end] not in source)
