"""All that indexing learns of a card from the embedder."""

from collections.abc import Sequence
from dataclasses import dataclass

from longthread.features.recall import constraints, terms
from longthread.features.recall.card import Card
from longthread.features.recall.examples import Embed, Examples, Vector, unit
from longthread.features.recall.traits import Traits

# Terms that no text gives, under which Vector lists the cards that state a constraint.
CONSTRAINT = " constraint"


@dataclass(frozen=True)
class Assessed:
    """A card as Vector is to hold it."""

    card: Card
    dense: Vector
    sparse: dict[str, float]
    traits: Traits


def assess(cards: Sequence[Card], salt: str, examples: Examples, embed: Embed) -> list[Assessed]:
    """Also sets each card's `telling` and `constraints`, which are then stored with it."""
    dense = embed([card.embedded for card in cards])
    units = [unit(vector) for vector in dense]
    stated = constraints.stated(cards, units, examples, embed)
    assessed = []
    for card, vector, direction in zip(cards, dense, units, strict=True):
        sparse, kind = terms.weights(card.terms, with_roots=card.is_foreign), 0
        if not card.memory:
            card.telling = round(100 * min(max(examples.telling(direction), 0), 1))
        if found := stated.get(card):
            card.constraints, kind = found.quotes, found.kind
            sparse |= dict.fromkeys((CONSTRAINT, constraint_of(card.speaker)), found.strength)
        traits = Traits.of(card, salt, examples.usual(direction), kind)
        # A hybrid index needs both halves, even for a text with no terms.
        assessed.append(Assessed(card, vector, sparse or {"": 1.0}, traits))
    return assessed


def constraint_of(speaker: str) -> str:
    return f"{CONSTRAINT} of {speaker}"
