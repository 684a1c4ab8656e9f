"""Which of the ranked hits a note may take, and how much of its room."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from longthread.features.recall import need, outcomes, rendering
from longthread.features.recall.card import Card
from longthread.features.recall.matches import BY_MEANING, REPLIES
from longthread.features.recall.need import may_offer
from longthread.features.recall.ranking import TIES, Hit, Ranking, read_for_leaders, with_linked

HeldBack = Literal["in_prompt", "outranked", "weak_match", "not_needed"]

# Below the first chance of need a note recalls nothing. From the second, it may take all its room.
_SILENT_BELOW, _FULL_FROM = 0.15, 0.7
_SMALLEST_ROOM = 150
_LEAST_SCORE = 0.15
_LEAST_MEANING, _LEAST_TIE = 0.45, 0.2
_RESTATED_SHARE = 0.8


@dataclass(frozen=True)
class Offer:
    """What a note may take."""

    # Best first.
    hits: list[Hit] = field(default_factory=list)
    # The chance that the turn needs memory.
    need: float = 1
    # Why the others were not offered, by point.
    held_back: dict[str, HeldBack] = field(default_factory=dict)

    @property
    def is_doubtful(self) -> bool:
        return self.need < _FULL_FROM

    def room(self, most: int, besides: Iterable[Hit] = ()) -> int:
        """A doubtful turn gets the best few hits, so that a mistake either way costs little."""
        # Squared, because the first few hits hold most of the evidence.
        share = min(max(self.need - _SILENT_BELOW, 0) / (_FULL_FROM - _SILENT_BELOW), 1) ** 2
        taken = sum(rendering.cost(hit.card) + rendering.HEADING_TOKENS for hit in besides)
        return min(max(round(most * share), _SMALLEST_ROOM) + taken, most)


def for_note(
    ranking: Ranking, is_known: Callable[[Card], bool], *, is_asked: bool, min_score: float = 0
) -> Offer:
    """`is_asked`: the caller chose the query or the number of hits, and so wants what is found."""
    matched = ranking.matched
    matches = {match.card.point: match for match in matched.matches}
    known = _known([hit.card for hit in ranking.hits], is_known)
    linked = read_for_leaders(ranking)
    unrelated = set() if is_asked else _unrelated(ranking).difference(linked)
    held_back: dict[str, HeldBack] = {}
    first: dict[tuple[str, str], Hit] = {}
    for hit in with_linked(ranking.hits, linked) if linked else ranking.hits:
        card, match = hit.card, matches[hit.card.point]
        least = 0 if is_asked or not first else next(iter(first.values())).score * _LEAST_SCORE
        is_weak = card not in linked and not may_offer(match, matched)
        if card in known or (card.speaker, card.text) in first:
            held_back[card.point] = "in_prompt"
        elif is_weak or (min_score and matched.relevance(match) < min_score):
            held_back[card.point] = "weak_match"
        elif card in unrelated or hit.score < least or card.point in matched.candidates.repeats:
            held_back[card.point] = "outranked"
        elif shown := outcomes.completed(hit, match, matched) if card.is_call else hit:
            first[card.speaker, card.text] = shown
        else:
            held_back[card.point] = "weak_match"

    # A skill that matches says how to do what the turn asks, so it goes before all else.
    hits = sorted(first.values(), key=lambda hit: hit.card.kind != "skill")
    if is_asked or (hits and hits[0].card.kind == "skill"):
        return Offer(hits, 1, held_back)
    chance = need.chance(matched, [matches[hit.card.point] for hit in hits])
    if chance >= _SILENT_BELOW:
        return Offer(hits, chance, held_back)
    return Offer([], chance, held_back | {hit.card.point: "not_needed" for hit in hits})


def unknown(
    wanted: Iterable[Card], among: list[Card], is_known: Callable[[Card], bool]
) -> list[Card]:
    """Those that say something that the prompt does not."""
    cards = list(wanted)
    known = _known([*cards, *(card for card in among if card.memory)], is_known) if cards else ()
    return [card for card in cards if card not in known]


def _known(cards: list[Card], is_known: Callable[[Card], bool]) -> set[Card]:
    """What the prompt holds, and each message that says no more than a memory in the prompt."""
    known = set(filter(is_known, cards))
    told: dict[str, set[str]] = {}
    for card in known:
        for source in card.memory.sources if card.memory and card.kind != "skill" else ():
            told.setdefault(source.item, set()).update(card.terms)
    cited = (card for card in cards if card.item in told)
    return known | {card for card in cited if _restates(told[card.item], card.terms)}


def _restates(told: set[str], said: Iterable[str]) -> bool:
    words = set(said)
    return len(words & told) >= _RESTATED_SHARE * len(words)


def _unrelated(ranking: Ranking) -> set[Card]:
    """Of a small resource Vector proposes everything, so being proposed says nothing."""
    matched, signals = ranking.matched, ranking.signals
    if len(matched.candidates.matches.traits) >= BY_MEANING:
        return set()
    meanings = list(zip(matched.matches, signals["meaning"], strict=True))
    said = [meaning for match, meaning in meanings if not match.card.is_reply]
    # Many replies on the subject must not set the bar for what the user said.
    rivals = said if len(meanings) - len(said) >= REPLIES else signals["meaning"]
    least = _LEAST_MEANING * max(rivals, default=0)
    ties = (signals[name] for name in TIES if name in signals)
    return {
        match.card
        for (match, meaning), *tied in zip(meanings, *ties, strict=True)
        if not match.words and meaning < least and max(tied) < _LEAST_TIE
    }
