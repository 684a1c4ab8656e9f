"""Turning a recalled card into a reference for the pin, and back.

Packing shortens a card to its best sentences, and joins the pieces of one message. A quote records
the outcome as positions in the stored text, so it holds however packing chose them.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from longthread.features.context.originals import Gone, Originals
from longthread.features.context.pin import Quote, Reference
from longthread.features.recall.card import Card


def quote_of(shown: Card, resource: int) -> Quote:
    cards = tuple(Reference(resource, card.point) for card in shown.stored)
    stretches = tuple(_stretches(shown.text, "".join(card.text for card in shown.stored)))
    return Quote(cards, stretches, shown.chunks > 1, shown.quotes_tool, len(shown.corrected_by))


def quoted(quote: Quote, originals: Originals) -> Card:
    """The card as the note showed it, if the stored ones are unchanged."""
    stored = [originals.snapshot.filters.unmasked(originals.card(each)) for each in quote.cards]
    if len(stored[0].corrected_by) > quote.corrections:
        raise Gone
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
