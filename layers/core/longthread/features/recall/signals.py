"""All that speaks for or against a candidate, as numbers. docs/recall.md says what each means."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from longthread.features.recall import cues
from longthread.features.recall.candidates import NEAR, Signals, size
from longthread.features.recall.card import Card
from longthread.features.recall.matching import Matched
from longthread.features.recall.query import Query
from longthread.language import lists

_RARE_HOLDERS = 3
_ANOTHERS_OWN = -1.5


def measure(matched: Matched) -> Signals:
    """Those that chose the cards to read, and those that their text adds."""
    query, matches, candidates = matched.query, matched.matches, matched.candidates
    cards = [found.card for found in matches]
    rows = [candidates.at[card.point] for card in cards]
    about = "" if matched.names else query.about
    return {
        **{name: [values[at] for at in rows] for name, values in candidates.signals.items()},
        "keywords": [found.keywords for found in matches],
        "coverage": [found.coverage for found in matches],
        "exact": [found.exact for found in matches],
        "phrase": [found.phrase for found in matches],
        "speaker": [_is_by(card, matched.names, about) for card in cards],
        "dates": [_nearness(query, card) for card in cards],
        **_words_around(matched, rows),
        **_wording(query, cards),
    }


def _is_by(card: Card, names: frozenset[str], asker: str) -> float:
    if card.memory:
        return not names.isdisjoint(card.terms) or (bool(asker) and asker in card.text)
    if asker and card.role == "user" and card.name_term and card.speaker != asker:
        # Someone else's "my shoe size" is worse than no answer.
        return _ANOTHERS_OWN if lists.pattern("i", "my").search(card.text) else 0
    return card.speaker == asker if asker else card.name_term in names


def _nearness(query: Query, card: Card) -> float:
    """1 within a period. Outside, it fades more slowly afterwards, when people tell of it."""
    if not query.periods:
        return 0
    days = {card.at.date(), card.said_at.date()}
    gaps = (period.days_after(day) for period in query.periods for day in days)
    return max(0.6 * math.exp(-gap / 7 if gap > 0 else gap / 3) if gap else 1 for gap in gaps)


def _words_around(matched: Matched, rows: Sequence[int]) -> Signals:
    places = [matched.candidates.places[at] for at in rows]
    near: dict[int, set[str]] = defaultdict(set)
    said: dict[object, set[str]] = defaultdict(set)
    first = [0.0] * len(rows)
    for at in sorted(range(len(rows)), key=lambda at: (places[at], matched.matches[at].card.chunk)):
        if words := matched.matches[at].words:
            for step in (0, *NEAR):
                near[places[at] + step] |= words
            # Whoever brings a matter up gives the facts. What follows refers to them.
            in_sitting = said[matched.candidates.sittings[rows[at]]]
            first[at] = _share(matched, words - in_sitting)
            in_sitting |= words
    nearby = [_share(matched, near[place]) for place in places]
    return {"nearby_words": nearby, "first_mention": first}


def _share(matched: Matched, words: set[str]) -> float:
    return math.fsum(map(matched.rarity.__getitem__, words)) / matched.whole if words else 0


def _wording(query: Query, cards: Sequence[Card]) -> Signals:
    """What makes a text worth recalling, whatever it is about."""
    replies = [card.is_reply for card in cards]
    # A reply's "I", its numbers and its names tell little of the user.
    own = [None if reply else card for card, reply in zip(cards, replies, strict=True)]
    texts = [f" {card.text}" if card else "" for card in own]
    times = cues.time_terms() if cues.ASKS_WHEN.search(query.text) else set()
    wants_number, wants_reply = query.asks_how_many, query.asks_what_was_replied
    return {
        "reply": [it and not wants_reply for it in replies],
        "reply_wanted": [it and wants_reply for it in replies],
        "long": [card.chunks > 1 for card in cards],
        "memory": [card.memory is not None for card in cards],
        "size": [size(card.tokens) for card in cards],
        "asking": [card.asking if card else 0 for card in own],
        "first_person": [min(len(cues.FIRST_PERSON.findall(it)) / 3, 1) for it in texts],
        "instruction": [bool(cues.INSTRUCTION.search(it)) for it in texts],
        "time": [card is not None and not times.isdisjoint(card.terms) for card in own],
        "number": [wants_number and bool(cues.NUMBER.search(it)) for it in texts],
        "rare_words": list(_rare_shares(set(card.terms) if card else set() for card in own)),
    }


def _rare_shares(vocabularies: Iterable[set[str]]) -> Iterator[float]:
    each = list(vocabularies)
    holders: Counter[str] = Counter()
    for words in each:
        holders.update(words)
    rare = {word for word, count in holders.items() if count <= _RARE_HOLDERS}
    return (len(words & rare) / (len(words) + 3) for words in each)
