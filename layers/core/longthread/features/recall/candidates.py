"""What Vector proposes, and which of that is worth reading. No text is needed to choose."""

import heapq
import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from longthread.features.recall import signals
from longthread.features.recall.card import point_of, split_point
from longthread.features.recall.proposals import Proposals
from longthread.features.recall.query import Query
from longthread.features.recall.signals import CONTEXT_IN_RANK, IN_RANK, KEYWORDS_IN_RANK, Signals
from longthread.features.recall.traits import Traits, Voice
from longthread.values.address import message_item, split_item

# The messages around so many of the best are candidates too. Fixed windows go round more of them.
_SEEDS, _WINDOWS = 20, 40
# Among texts that are all as like the query, the best is not much better than the worst.
_LEAST_LEAD = 0.15
_HELD_READ = 10
# Of the asker's own, however many others have said the like.
_OWN_READ = 10
# Parallel calls have their results one after another.
_CALLS_READ, _RESULTS = 6, (1, 2, 3, 4)
_COST_POWER, _LONGEST_TOKENS = 0.5, 300
_LEAST_ROOM, _ROOM_FOR_A_CARD, _READ_FOR_A_TOKEN = 1_000, 11, 3


class Candidates:
    """The proposals, with the neighbours and sources of the best, measured without their text."""

    def __init__(
        self,
        query: Query,
        proposals: Proposals,
        listed: Iterable[str] = (),
        reach: Sequence[int] = (),
    ) -> None:
        """The points in `listed` are considered too, and the messages at `reach` from the best."""
        self.proposals = proposals
        self._query = query
        self.likeness, keywords = proposals.likeness(), proposals.keywords()
        best = max([_LEAST_LEAD, *self.likeness.values()])
        meaning = {point: likeness / best for point, likeness in self.likeness.items()}
        strength = {
            point: (1 - KEYWORDS_IN_RANK) * meaning.get(point, 0)
            + KEYWORDS_IN_RANK * keywords.get(point, 0)
            for point in proposals.traits
        }
        self.repeats = set() if query.asks_how_many else proposals.repeats()
        self.repeats -= proposals.favoured if query.periods else set()
        leading = sorted(
            strength.keys() - self.repeats, key=lambda point: (-strength[point], point)
        )

        own = proposals.favoured if query.about else ()
        self._required = [
            *listed,
            *heapq.nlargest(_OWN_READ, own, key=strength.__getitem__),
            *around(leading[:_WINDOWS] if reach else (), reach),
        ]
        calls = [point for point in leading if proposals.traits[point].voice == Voice.CALL]
        self._results = {call: around([call], _RESULTS) for call in calls[:_CALLS_READ]}
        added = dict.fromkeys(chain(self._required, *self._results.values()), Traits(Voice.REPLY))
        # What surrounds a routine is mostly more of it.
        routine = set(chain.from_iterable(proposals.routines.values()))
        seeds = [point for point in leading if point not in routine][:_SEEDS]
        self.traits = added | self._around(seeds) | proposals.traits

        self.at = {point: at for at, point in enumerate(self.traits)}
        self.places = _places(self.traits)
        # A sitting is one day of one thread, since a thread may be a timeline of years.
        self.sittings = [
            (place >> 40, traits.day)
            for place, traits in zip(self.places, self.traits.values(), strict=True)
        ]
        self.signals = self._in_context([strength.get(point, 0) for point in self.traits])
        self.signals["meaning"] = [meaning.get(point, 0) for point in self.traits]
        self.signals["keywords"] = [keywords.get(point, 0) for point in self.traits]

    def worth_reading(self, count: int, tokens: float, held: Collection[str] = ()) -> list[str]:
        """The likeliest for their size, and repeats last. `held` items are in the prompt."""
        sizes = [min(traits.tokens, _LONGEST_TOKENS) for traits in self.traits.values()]
        worth = {
            point: odds - _COST_POWER * math.log(size + 20) - 100 * (point in self.repeats)
            for point, size, odds in zip(self.traits, sizes, self._odds(), strict=True)
        }
        chosen: list[str] = []
        known: list[str] = []
        for point in sorted(worth, key=worth.__getitem__, reverse=True):
            if held and split_point(point)[0] in held:
                known.append(point)
            elif len(chosen) < count and tokens > 0:
                chosen.append(point)
                tokens -= sizes[self.at[point]]
        results = (result for point in chosen for result in self._results.get(point, ()))
        return list(dict.fromkeys((*chosen, *known[:_HELD_READ], *results, *self._required)))

    def for_note(self, room: int, held: Collection[str] = ()) -> list[str]:
        """A few times what a note of this size can show."""
        room = max(room, _LEAST_ROOM)
        worth = self.worth_reading(room // _ROOM_FOR_A_CARD, room * _READ_FOR_A_TOKEN, held)
        return [point for point in worth if point not in self.repeats]

    def _odds(self) -> list[float]:
        """The ranking's own sum, with a guess for each signal that takes the card itself."""
        query, proposals, each = self._query, self.proposals, list(self.traits.values())
        keywords = self.signals["keywords"]
        guessed: Signals = {"coverage": keywords}
        if query.identifiers:
            guessed["exact"] = [score**2 for score in keywords]
        if query.periods or query.about:
            favoured = [point in proposals.favoured for point in self.traits]
            guessed["dates" if query.periods else "speaker"] = favoured
        if query.speakers:
            guessed["speaker"] = [traits.speaker in proposals.names for traits in each]
        return signals.weighted(self.signals | signals.of_traits(query, each) | guessed)

    def _around(self, seeds: Sequence[str]) -> dict[str, Traits]:
        """With traits guessed from the seed, on the rule that speakers take turns."""
        proposed = self.proposals.traits
        guessed: dict[str, Traits] = {}
        has_replies = sum(traits.is_reply for traits in proposed.values()) > _SEEDS // 2
        for point in seeds:
            seed = proposed[point]
            person, reply = (Traits(voice, day=seed.day) for voice in (Voice.PERSON, Voice.REPLY))
            is_person = seed.voice == Voice.PERSON
            alike = person._replace(speaker=seed.speaker) if is_person else reply
            other = reply if is_person and has_replies else person
            near = zip(around([point], (1, 2, -1, -2)), (other, alike) * 2, strict=False)
            guessed.update(near)
            guessed.update((point_of(item), person) for item in self.proposals.links.get(point, ()))
        return guessed

    def _in_context(self, own: list[float]) -> Signals:
        """An answer often shares no word with the question that drew it."""
        each, places = self.traits.values(), self.places
        strength: dict[int, float] = {}
        best: dict[tuple[int, int], float] = {}
        for at in sorted(range(len(own)), key=own.__getitem__):
            strength[places[at]] = best[self.sittings[at]] = own[at]
        asking = {
            place: strength[place]
            for place, traits in zip(places, each, strict=True)
            if traits.asking
        }
        # A memory may match where the message that it was drawn from does not.
        cited: dict[str, float] = {}
        for point, items in self.proposals.links.items():
            for source in map(point_of, items):
                cited[source] = max(own[self.at[point]], cited.get(source, 0))

        of = strength.get
        context: Signals = {
            "answer": [asking.get(place - 1, 0) for place in places],
            "neighbours": [
                (of(place - 2, 0) + of(place - 1, 0) + of(place + 1, 0) + of(place + 2, 0))
                # A long message says for itself what it is about.
                * (0.5 if traits.tokens <= 50 else max(0.75 - traits.tokens / 200, 0))
                for place, traits in zip(places, each, strict=True)
            ],
            "thread": [best[sitting] for sitting in self.sittings],
            "sources": [cited.get(point, 0) for point in self.traits],
        }
        near = map(sum, zip(*(context[name] for name in IN_RANK), strict=True))
        rough = [value + CONTEXT_IN_RANK * more for value, more in zip(own, near, strict=True)]
        return context | {"rank": _ranks(rough, [traits.is_reply for traits in each])}


def around(points: Iterable[str], offsets: Sequence[int]) -> list[str]:
    """The first card of each message at these distances. A memory has none around it."""
    located = [split_item(split_point(point)[0]) for point in points]
    return [
        point_of(message_item(generation, seq + offset))
        for generation, seq in located
        for offset in offsets
        if seq and seq + offset > 0
    ]


def _places(points: Iterable[str]) -> list[int]:
    """Messages that follow each other get numbers that do, and all else lies far apart."""
    threads: dict[str, int] = {}
    places = []
    for point in points:
        generation, seq, _ = point.split(":")
        thread, number = (generation, int(seq)) if seq.isdigit() else (point, 0)
        places.append(threads.setdefault(thread, len(threads) << 40) + number)
    return places


def _ranks(rough: Sequence[float], replies: Sequence[bool]) -> list[float]:
    """Falls with the number of better matches. Replies are many, and push down only each other."""
    ranks, said = [0.0] * len(rough), 0
    order = sorted(range(len(rough)), key=rough.__getitem__, reverse=True)
    for place, at in enumerate(order, start=1):
        said += not replies[at]
        ranks[at] = -math.log(place if replies[at] else said) / 3
    return ranks
