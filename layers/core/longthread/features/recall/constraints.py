"""What every prompt must respect, such as an allergy: finding it at indexing, and choosing it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from longthread.features.recall import excerpts, rendering
from longthread.features.recall.card import Card
from longthread.features.recall.examples import Embed, Examples, Vector, as_said, unit
from longthread.features.recall.hits import Hit
from longthread.features.recall.traits import Traits
from longthread.language import lists, splitting
from longthread.language.detection import language_of

_TOKENS = 160
# Of a resource's constraints, so many are asked of Vector, and so many of those are read.
ASKED, READ = 40, 14
# A message that is further than this from all constraints is not taken apart.
_LEAST_LEAD_OF_A_MESSAGE = -0.15
_LEAST_NEARNESS, _LEAST_STRENGTH = 0.15, 0.35
_MOST_CLAUSES = 12
_LONGEST_QUOTE = 160
_QUOTES = re.compile(r"^['>]|[\"“]")
_NOT_A_STATEMENT = re.compile(r"(?i)(if|suppose|imagine|pretend|how|what|can|could|should|do) ")


@dataclass(frozen=True)
class Stated:
    """The constraints that one card states, and the kind and the strength of the clearest."""

    quotes: list[str]
    kind: int
    strength: float


def stated(
    cards: Sequence[Card], vectors: Sequence[Vector], examples: Examples, embed: Embed
) -> dict[Card, Stated]:
    """Each clause is judged by itself, since the rest of a message would drown it."""
    clauses = [
        (card, as_said(clause), quote)
        for card, vector in zip(cards, vectors, strict=True)
        if card.spoken and examples.resemblance(vector).lead > _LEAST_LEAD_OF_A_MESSAGE
        for clause, quote in list(_clauses(card))[:_MOST_CLAUSES]
    ]
    known = {card.embedded: vector for card, vector in zip(cards, vectors, strict=True)}
    if new := [*dict.fromkeys(clause for _, clause, _ in clauses if clause not in known)]:
        known |= zip(new, map(unit, embed(new)), strict=True)

    found: dict[Card, Stated] = {}
    for card, clause, quote in clauses:
        kind, nearness, lead = examples.resemblance(known[clause])
        if nearness >= _LEAST_NEARNESS and nearness + lead >= _LEAST_STRENGTH and lead > 0:
            earlier = found.get(card, Stated([], 0, 0))
            strength, kind = max((nearness + lead, kind), (earlier.strength, earlier.kind))
            is_quoted = any(quote in other for other in earlier.quotes)
            found[card] = Stated(earlier.quotes + [quote] * (not is_quoted), kind, strength)
    return found


def to_read(strongest_first: Mapping[str, Traits]) -> list[str]:
    """The newest of each kind, then the next newest, so that no kind crowds another out."""
    kinds = list(dict.fromkeys(traits.constraint for traits in strongest_first.values()))
    places: dict[str, tuple[int, int]] = {}
    taken: Counter[int] = Counter()
    said: Counter[int] = Counter()
    for point, traits in sorted(strongest_first.items(), key=lambda pair: -pair[1].day):
        places[point] = (
            said[traits.wording] * ASKED + taken[traits.constraint],
            kinds.index(traits.constraint),
        )
        taken[traits.constraint] += not said[traits.wording]
        said[traits.wording] += 1
    return sorted(places, key=places.__getitem__)[:READ]


def hits(cards: Sequence[Card], speaker: str, room: int) -> list[Hit]:
    """The cards that fit, cut down to their constraints, and the speaker's own first."""
    chosen: list[Hit] = []
    told: set[tuple[str, str]] = set()
    room = min(room // 2, _TOKENS)
    for card in sorted(cards, key=lambda card: card.speaker != speaker):
        text = excerpts.GAP.join(card.constraints)
        if not text or card.corrected_by or (card.speaker, text) in told:
            continue
        shown = card if len(card.text) <= _LONGEST_QUOTE else card.cut_to(text)
        if (cost := rendering.cost(shown) + rendering.HEADING_TOKENS) <= room:
            room -= cost
            told.add((card.speaker, text))
            chosen.append(Hit(shown, 0))
    return chosen


def _clauses(card: Card) -> Iterator[tuple[str, str]]:
    """Those in which the speaker tells of themselves, each with the words to quote for it."""
    text = card.text
    is_foreign = language_of(text) in ("other", "perhaps_other")
    for first, last in splitting.sentences(text):
        sentence, spans = text[first:last].strip(), splitting.clauses(text, (first, last))
        # In "I'm vegan, what can I cook?" only the last clause asks.
        if sentence.endswith(("?", "？")):
            spans = spans[:-1]
        elif len(spans) == 1 or len(sentence) <= _LONGEST_QUOTE:
            # In "I'm Muslim, so no pork" no clause says it all.
            spans = [(first, first + len(sentence)), *(spans if spans[1:] else ())]
        for start, end in spans:
            clause = text[start:end].strip()
            is_quotation = text[:start].rstrip().endswith(('"', "“", ">")) or _QUOTES.search(clause)
            if clause not in card.spoken or is_quotation or _NOT_A_STATEMENT.match(clause):
                continue
            # Many languages need no word for "I".
            if is_foreign or _is_personal(clause):
                around = text[start : min(start + _LONGEST_QUOTE, last)].strip()
                yield clause, sentence if len(sentence) <= _LONGEST_QUOTE else around


def _is_personal(clause: str) -> bool:
    return bool(
        lists.pattern("i", "my").search(clause) or re.search(r"(?i)\b(im|ive|me)\b", clause)
    )
