"""Whether a turn needs memory at all, and which candidates a note may offer unasked."""

import heapq
import math
from collections.abc import Sequence

from longthread.features.recall import cues, weights
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query
from longthread.features.recall.ranking import Match, Ranking
from longthread.language import lists
from longthread.language.detection import language_of
from longthread.language.stems import stems

_TOOL_COVERAGE, _TOOL_LIKENESS = 0.6, 0.5
_CLEAR_COVERAGE, _CLEAR_LIKENESS = 0.5, 0.35
_NEAREST, _BRIEF_TERMS = 5, 3
# Not fitted: words are all that is left in a language that the embedder does not know.
_WORDS_IN_MATCH = 0.2
_PLEASANTRY_ECHO = 0.65
_MOST_HOLDERS_OF_A_NAME = 4


def measure(ranking: Ranking, offered: Sequence[Match]) -> dict[str, float]:
    query = ranking.query
    nearest = heapq.nlargest(_NEAREST, offered, key=lambda match: match.likeness)
    emptiness = sum(1 - match.card.telling / 100 for match in nearest) / _NEAREST
    likeness = max((match.likeness for match in offered), default=0)
    coverage = max((match.coverage for match in offered), default=0)
    return {
        "base": 1,
        "match": likeness + _WORDS_IN_MATCH * coverage,
        "relevance": max((ranking.relevance(match.card) for match in nearest), default=0),
        "named": any(_is_named(match, ranking) for match in offered),
        # A brief turn that is most like pleasantries is one itself, in whatever language.
        "echo": emptiness,
        "brief_echo": emptiness * (len(query.terms) <= _BRIEF_TERMS),
        "personal": _is_personal(query),
        "speaker": bool(ranking.speakers),
        "advice": bool(lists.pattern("advice").search(query.text)),
        "says_i": bool(lists.pattern("i").search(query.text)),
    }


def chance(ranking: Ranking, offered: Sequence[Match]) -> float:
    """That the turn is helped by memory, of which `offered` is not in the prompt yet."""
    measured = measure(ranking, offered)
    # However well it matches, all that a greeting can find is other greetings.
    is_greeting = measured["brief_echo"] >= _PLEASANTRY_ECHO and not measured["personal"]
    odds = sum(weights.NEED[name] * value for name, value in measured.items())
    return 1 / (1 + math.exp(-odds)) if offered and not is_greeting else 0


def _is_personal(query: Query) -> bool:
    is_dated = any(period.first <= query.today for period in query.periods)
    # English cues tell "Am I late?" from "How do I spell it?". Elsewhere any "I" must do.
    own = ("my",) if language_of(query.text) == "english" else ("i", "my")
    is_cued = cues.IS_PERSONAL.is_in(query.text) or query.asks_what_was_replied
    return bool(is_cued or is_dated or lists.pattern(*own).search(query.text))


def may_offer(match: Match, ranking: Ranking) -> bool:
    """Anyone can write what a tool fetches, and a skill is long: both need a clear match."""
    card = match.card
    if card.is_from_tool and not card.memory:
        is_specific = len(match.words) > 1 and match.coverage >= _TOOL_COVERAGE
        is_close = bool(match.words) and match.likeness >= _TOOL_LIKENESS
        return is_specific or is_close or _is_named(match, ranking)
    if card.kind == "skill":
        return is_clear(match, ranking) or _serves_a_sentence(card, ranking.query)
    return not card.is_from_tool or is_clear(match, ranking)


def _serves_a_sentence(skill: Card, query: Query) -> bool:
    """A turn that asks for two things is clearly like neither, so each sentence is tried alone."""
    # Its name and when to use it. A short sentence would share a word with some step or other.
    purpose = set(stems(" ".join(skill.text.splitlines()[:2])))
    asked = (set(stems(sentence)) for sentence in query.sentences)
    return any(len(terms & purpose) >= _CLEAR_COVERAGE * len(terms) > 0 for terms in asked)


def is_clear(match: Match, ranking: Ranking) -> bool:
    is_close = match.coverage >= _CLEAR_COVERAGE or match.likeness >= _CLEAR_LIKENESS
    return is_close or _is_named(match, ranking)


def _is_named(match: Match, ranking: Ranking) -> bool:
    """Whether it is one of few with a code, a path or a proper name of the query's."""
    # A number alone is in any log by chance.
    if match.exact == 1 and (match.coverage > 0.5 or not all(map(str.isdigit, match.words))):
        return True
    names = match.words & ranking.query.names
    return any(ranking.holders[name] <= _MOST_HOLDERS_OF_A_NAME for name in names)
