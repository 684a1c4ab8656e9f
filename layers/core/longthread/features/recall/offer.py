"""Which of the ranked hits a note may take, and how much of its room."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from longthread.features.recall import need, outcomes, rendering
from longthread.features.recall.card import Card
from longthread.features.recall.hits import LEADERS, Hit, leading_entities, with_linked
from longthread.features.recall.proposals import BY_MEANING, REPLIES
from longthread.features.recall.ranking import Ranking
from longthread.features.recall.signals import TIES

HeldBack = Literal["in_prompt", "outranked", "weak_match", "not_needed"]

# Below the first chance of need a note recalls nothing. From the second, it may take all its room.
_SILENT_BELOW, _FULL_FROM = 0.15, 0.7
_SMALLEST_ROOM = 150
_LEAST_SCORE = 0.15
_LEAST_MEANING, _LEAST_TIE = 0.45, 0.2
_RESTATED_SHARE = 0.8
# The relevance below which a text is unrelated to the query.
_RELATED = 0.25


@dataclass(frozen=True)
class Offer:
    """What a note may take."""

    # Best first.
    hits: list[Hit]
    # The chance that the turn needs memory.
    need: float
    # Why the others were not offered, by point.
    held_back: dict[str, HeldBack]

    @property
    def is_doubtful(self) -> bool:
        return self.need < _FULL_FROM

    def room(self, most: int, besides: Iterable[Hit]) -> int:
        """A doubtful turn gets the best few hits, so that a mistake either way costs little."""
        # Squared, because the first few hits hold most of the evidence.
        share = min(max(self.need - _SILENT_BELOW, 0) / (_FULL_FROM - _SILENT_BELOW), 1) ** 2
        taken = sum(rendering.cost(hit.card) + rendering.HEADING_TOKENS for hit in besides)
        return min(max(round(most * share), _SMALLEST_ROOM) + taken, most)


def for_note(
    ranking: Ranking,
    is_known: Callable[[Card], bool] = lambda _: False,
    min_score: float = 0,
    *,
    is_asked: bool = False,
) -> Offer:
    """`is_asked`: the caller chose the query or the number of hits, and so wants what is found."""
    matches = ranking.matches
    known = _known([hit.card for hit in ranking.hits], is_known)
    linked = _read_for_leaders(ranking)
    unrelated = set() if is_asked else _unrelated(ranking).difference(linked)
    held_back: dict[str, HeldBack] = {}
    first: dict[tuple[str, str], Hit] = {}
    for hit in with_linked(ranking.hits, linked) if linked else ranking.hits:
        card, match = hit.card, matches[hit.card.point]
        least = 0 if is_asked or not first else next(iter(first.values())).score * _LEAST_SCORE
        is_weak = card not in linked and not need.may_offer(match, ranking)
        if card in known or (card.speaker, card.text) in first:
            held_back[card.point] = "in_prompt"
        elif is_weak or (min_score and ranking.relevance(card) < min_score):
            held_back[card.point] = "weak_match"
        elif card in unrelated or hit.score < least or card.point in ranking.candidates.repeats:
            held_back[card.point] = "outranked"
        elif shown := outcomes.completed(hit, match, ranking) if card.is_call else hit:
            first[card.speaker, card.text] = shown
        else:
            held_back[card.point] = "weak_match"

    # A skill that matches says how to do what the turn asks, so it goes before all else.
    hits = sorted(first.values(), key=lambda hit: hit.card.kind != "skill")
    if is_asked or (hits and hits[0].card.kind == "skill"):
        return Offer(hits, 1, held_back)
    chance = need.chance(ranking, [matches[hit.card.point] for hit in hits])
    if chance >= _SILENT_BELOW:
        return Offer(hits, chance, held_back)
    return Offer([], chance, held_back | {hit.card.point: "not_needed" for hit in hits})


def unknown(
    wanted: Iterable[Card], among: Iterable[Card], is_known: Callable[[Card], bool]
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


def _read_for_leaders(ranking: Ranking) -> list[Card]:
    """The memories of what tools said about the leading hits' subject, in those hits' threads.

    A project's rules bear on a task with which they share no word. The thread must match too,
    since a planted text can name any subject.
    """
    leaders = [
        hit
        for hit in ranking.hits[:LEADERS]
        if not hit.card.is_from_tool and ranking.relevance(hit.card) >= _RELATED
    ]
    entities, threads = leading_entities(leaders), {hit.card.thread for hit in leaders} - {None}
    read = (hit.card for hit in ranking.hits if hit.card.memory and hit.card.is_from_tool)
    return [card for card in read if card.thread in threads and entities.keys() & card.entities]


def _unrelated(ranking: Ranking) -> set[Card]:
    """Of a small resource Vector proposes everything, so being proposed says nothing."""
    if len(ranking.candidates.proposals.traits) >= BY_MEANING:
        return set()
    signals = ranking.signals
    meanings = list(zip(ranking.matches.values(), signals["meaning"], strict=True))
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
