"""What Vector proposes, and which of that is worth reading. No text is needed to choose."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from longthread.features.recall import weights
from longthread.features.recall.card import point_of, split_point
from longthread.features.recall.query import Query
from longthread.features.recall.traits import Traits, Voice
from longthread.values.address import message_item, split_item

# By name, a value for each candidate.
Signals = dict[str, list[float]]

# So many are asked of Vector by meaning, and by keyword.
BY_MEANING, BY_KEYWORD = 150, 100
NEAR = (-2, -1, 1, 2)
# How much a card's neighbours and thread count towards its rank, beside its own match.
IN_RANK, CONTEXT_IN_RANK = ("neighbours", "answer", "thread"), 0.3
# A wording that comes more often than this is a routine, such as a scheduled check.
_MOST_REPEATS = 12
_SEEDS = 40
_FEWEST_FOR_A_SPREAD = 5
# Among texts that are all as like the query, the best is not much better than the worst.
_LEAST_LEAD = 0.15
_HELD_READ = 10
# Of the asker's own, however many others have said the like.
_OWN_READ = 10
# Parallel calls have their results one after another.
_CALLS_READ, _RESULTS = 6, (1, 2, 3, 4)
_COST_POWER = 0.5
_LEAST_ROOM, _ROOM_FOR_A_CARD, _READ_FOR_A_TOKEN = 1_000, 11, 6


@dataclass(frozen=True)
class Matches:
    """Vector's answer, by point."""

    dense: dict[str, float] = field(default_factory=dict)
    sparse: dict[str, float] = field(default_factory=dict)
    traits: dict[str, Traits] = field(default_factory=dict)
    # The items that each memory cites.
    links: dict[str, Sequence[str]] = field(default_factory=dict)
    # Those that lie in the query's period, or are by its asker.
    favoured: frozenset[str] = frozenset()
    # Those by a speaker whom the query names.
    named: frozenset[str] = frozenset()
    # Those that state a constraint, the clearest first.
    constraints: dict[str, Traits] = field(default_factory=dict)
    # The wordings that were known to recur, and so were searched for apart.
    recurring: frozenset[int] = frozenset()

    def __or__(self, other: "Matches") -> "Matches":
        return Matches(*(mine | vars(other)[name] for name, mine in vars(self).items()))

    def routines(self) -> dict[int, list[str]]:
        """The points of each wording that recurs."""
        by_wording = defaultdict(list)
        for point, traits in self.traits.items():
            by_wording[traits.wording].append(point)
        by_wording.pop(Traits().wording, None)
        return {
            wording: points
            for wording, points in by_wording.items()
            if len(points) > _MOST_REPEATS or wording in self.recurring
        }


class Candidates:
    """The matches, with the neighbours and sources of the best, each measured by its traits."""

    def __init__(
        self, query: Query, matches: Matches, listed: Iterable[str] = (), reach: Sequence[int] = ()
    ) -> None:
        """The points in `listed` are considered too, and the messages at `reach` from the best."""
        self.matches = matches
        floor = _unrelated_cosine(matches.dense)
        self.likeness = {
            point: max(cosine - floor, 0) / (1 - floor) for point, cosine in matches.dense.items()
        }
        self.meaning = _beside_the_best(self.likeness, _LEAST_LEAD)
        keywords = _beside_the_best(matches.sparse, 1e-9)
        strength = {
            point: (self.meaning.get(point, 0) + keywords.get(point, 0)) / 2
            for point in matches.traits
        }
        routines = matches.routines().values()
        self.repeats = set() if query.asks_how_many else _repeats(routines, matches, strength)
        self.repeats -= matches.favoured if query.periods else set()
        leading = sorted(
            strength.keys() - self.repeats, key=lambda point: (-strength[point], point)
        )
        # What surrounds a routine is mostly more of it.
        routine = set(chain.from_iterable(routines))
        self.leading = [point for point in leading if point not in routine][:_SEEDS]
        own = heapq.nlargest(
            _OWN_READ, matches.favoured if query.about else (), key=strength.__getitem__
        )
        self._required = [*listed, *own, *around(leading[:_SEEDS], reach)]
        calls = [point for point in leading if matches.traits[point].voice == Voice.CALL]
        self._results = {call: around([call], _RESULTS) for call in calls[:_CALLS_READ]}
        added = chain(self._required, *self._results.values())
        self.traits = (
            dict.fromkeys(added, Traits(Voice.REPLY)) | self._around_the_leading() | matches.traits
        )
        self.at = {point: at for at, point in enumerate(self.traits)}
        self.places = _places(self.traits)
        self.signals = self._in_context([strength.get(point, 0) for point in self.traits])
        self.signals["meaning"] = [self.meaning.get(point, 0) for point in self.traits]
        self._keywords = keywords
        self._query = query

    def for_choosing(self) -> Signals:
        """The signals, with those that a card's own text will then tell better."""
        each, matches = self.traits.values(), self.matches
        is_reply = [traits.is_reply for traits in each]
        voiced = list(zip(each, is_reply, strict=True))
        wants_reply = self._query.asks_what_was_replied
        return self.signals | {
            "reply": [reply and not wants_reply for reply in is_reply],
            "reply_wanted": [reply and wants_reply for reply in is_reply],
            "keywords": [self._keywords.get(point, 0) for point in self.traits],
            "proposed": [point in matches.traits for point in self.traits],
            "long": [traits.is_part for traits in each],
            "memory": [traits.voice == Voice.MEMORY for traits in each],
            "asking": [0 if reply else traits.asking / 100 for traits, reply in voiced],
            "first_person": [traits.says_i and not reply for traits, reply in voiced],
            "size": [size(traits.tokens) for traits in each],
            "speaker": [point in matches.named for point in self.traits],
            "favoured": [point in matches.favoured for point in self.traits],
        }

    def worth_reading(self, count: int, tokens: float, held: Collection[str] = ()) -> list[str]:
        """The likeliest for their size, and repeats last. `held` items are in the prompt."""
        odds = weighted(self.for_choosing(), weights.CHOOSING)
        worth = {
            point: odd
            - _COST_POWER * math.log(min(traits.tokens, 300) + 20)
            - 100 * (point in self.repeats)
            for (point, traits), odd in zip(self.traits.items(), odds, strict=True)
        }
        chosen: list[str] = []
        known: list[str] = []
        for point in sorted(worth, key=worth.__getitem__, reverse=True):
            if held and split_point(point)[0] in held:
                known.append(point)
            elif len(chosen) < count and tokens > 0:
                chosen.append(point)
                tokens -= min(self.traits[point].tokens, 300)
        results = (result for point in chosen for result in self._results.get(point, ()))
        return list(dict.fromkeys((*chosen, *known[:_HELD_READ], *results, *self._required)))

    def for_note(self, room: int, held: Collection[str] = ()) -> list[str]:
        """A few times what a note of this size can show."""
        room = max(room, _LEAST_ROOM)
        worth = self.worth_reading(room // _ROOM_FOR_A_CARD, room * _READ_FOR_A_TOKEN, held)
        return [point for point in worth if point not in self.repeats]

    def _around_the_leading(self) -> dict[str, Traits]:
        """With traits guessed from the match, on the rule that speakers take turns."""
        proposed, guessed = self.matches.traits, {}
        has_replies = sum(traits.voice == Voice.REPLY for traits in proposed.values()) > _SEEDS // 4
        for point in self.leading:
            traits = proposed[point]
            for item in self.matches.links.get(point, ()):
                guessed[point_of(item)] = Traits(day=traits.day)
            is_person = traits.voice == Voice.PERSON
            alike = Traits(Voice.PERSON if is_person else Voice.REPLY, day=traits.day)
            other = Traits(
                Voice.REPLY if is_person and has_replies else Voice.PERSON, day=traits.day
            )
            guessed |= dict.fromkeys(around([point], (-2, 2)), alike)
            guessed |= dict.fromkeys(around([point], (-1, 1)), other)
        return guessed

    def _in_context(self, own: list[float]) -> Signals:
        """An answer often shares no word with the question that drew it."""
        each, places = self.traits.values(), self.places
        strength: dict[int, float] = {}
        asking: dict[int, float] = {}
        # A sitting is one day of one thread, since a thread may be a timeline of years.
        self.sittings = [
            (place >> 40, traits.day) for place, traits in zip(places, each, strict=True)
        ]
        best: dict[tuple[int, int], float] = {}
        for place, sitting, traits, value in zip(places, self.sittings, each, own, strict=True):
            if value > strength.get(place, 0):
                strength[place] = value
                best[sitting] = max(value, best.get(sitting, 0))
            if traits.asking:
                asking[place] = strength.get(place, 0)
        cited: dict[str, float] = defaultdict(float)
        for point, items in self.matches.links.items():
            # A memory may match where the message that it was drawn from does not.
            for source in map(point_of, items):
                cited[source] = max(own[self.at[point]], cited[source])

        at = strength.get
        signals = {
            "answer": [asking.get(place - 1, 0) for place in places],
            "neighbours": [
                (at(place - 2, 0) + at(place - 1, 0) + at(place + 1, 0) + at(place + 2, 0))
                # A long message says for itself what it is about.
                * (0.5 if traits.tokens <= 50 else max(0.75 - traits.tokens / 200, 0))
                for place, traits in zip(places, each, strict=True)
            ],
            "thread": [best.get(sitting, 0) for sitting in self.sittings],
            "sources": [cited.get(point, 0) for point in self.traits],
        }
        context = zip(*(signals[name] for name in IN_RANK), strict=True)
        rough = [
            value + CONTEXT_IN_RANK * sum(near) for value, near in zip(own, context, strict=True)
        ]
        return signals | {"rank": _ranks(rough, [traits.is_reply for traits in each])}


def around(points: Iterable[str], offsets: Sequence[int]) -> list[str]:
    """The first card of each message at these distances. A memory has none around it."""
    located = [split_item(split_point(point)[0]) for point in points]
    return [
        point_of(message_item(generation, seq + offset))
        for generation, seq in located
        for offset in offsets
        if seq and seq + offset > 0
    ]


def size(tokens: int) -> float:
    return math.log(min(tokens, 100) + 1) / 3


def weighted(signals: Signals, weight_of: Mapping[str, float]) -> list[float]:
    sums = [0.0] * len(signals["rank"])
    for name, values in signals.items():
        if (weight := weight_of.get(name)) and any(values):
            sums = [total + weight * value for total, value in zip(sums, values, strict=True)]
    return sums


def _repeats(
    routines: Iterable[list[str]], matches: Matches, strength: Mapping[str, float]
) -> set[str]:
    """All of a routine but its best match and its latest."""
    repeats: set[str] = set()
    for points in routines:
        latest = max(points, key=lambda point: (matches.traits[point].day, point))
        best = max(points, key=lambda point: (round(strength[point], 2), point == latest))
        repeats.update(set(points) - {latest, best})
    return repeats


def _places(points: Iterable[str]) -> list[int]:
    """Messages that follow each other get numbers that do, and all else lies far apart."""
    threads: dict[str, int] = {}
    return [
        threads.setdefault(generation if seq else item, len(threads) << 40) + (seq or 0)
        for point in points
        for item in [point.rpartition(":")[0]]
        for generation, seq in [split_item(item)]
    ]


def _ranks(rough: Sequence[float], replies: Sequence[bool]) -> list[float]:
    """Falls with the number of better matches. Replies are many, and push down only each other."""
    ranks, said = [0.0] * len(rough), 0
    order = sorted(range(len(rough)), key=rough.__getitem__, reverse=True)
    for place, at in enumerate(order, start=1):
        said += not replies[at]
        ranks[at] = -math.log(place if replies[at] else said) / 3
    return ranks


def _beside_the_best(scores: Mapping[str, float], least: float) -> dict[str, float]:
    # Vector scores a term below zero if most texts have it.
    best = max(max(scores.values(), default=0), least)
    return {point: score / best if score > 0 else 0 for point, score in scores.items()}


def _unrelated_cosine(cosines: Mapping[str, float]) -> float:
    """What this query gets with a text of this resource that is not about it."""
    nearest = sorted(cosines.values(), reverse=True)[:BY_MEANING]
    # Among very few, even the last may be a good match.
    return min(nearest[-1] - 1e-6, 0.99) if len(nearest) >= _FEWEST_FOR_A_SPREAD else 0
