"""Reading cards back from Redis, which has the last word on whether each may be shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from longthread.features.agents import privacy
from longthread.features.memories.doomed import Doomed
from longthread.features.recall.card import Card, split_point
from longthread.runtime import parallel
from longthread.storage import keys
from longthread.storage.redis import Redis, pairs
from longthread.storage.scripts import Script
from longthread.values import clock, limits
from longthread.values.address import Place, split_item

_CARDS = Script(__file__, "cards.lua")


class Read(NamedTuple):
    """The cards that are current and not hidden, and what came with them."""

    cards: list[Card]
    # Of the index.
    stamp: str | None
    due_soon: Sequence[str]


def reading(redis: Redis, place: Place) -> Redis:
    """Members of a shared resource must not wait for each other's locks."""
    return redis.read_only if place.shared_as else redis


def read_cards(
    redis: Redis, place: Place, points: Sequence[str], long_bytes: int | None = None
) -> Read:
    """A note gives `long_bytes`, and is also told which jobs are due soon.

    Long memories are left out once those before them have taken so many bytes.
    """
    redis, located = reading(redis, place), [split_point(point) for point in points]
    named = {**keys.of(place), "cards": [keys.card(item, chunk) for item, chunk in located]}
    generations = sorted({split_item(item)[0] for item, _ in located})
    args = {
        "generations": generations,
        "long_bytes": long_bytes or "",
        **privacy.thread_args(place),
        **({"wait_ms": limits.INDEX_WAIT_MS} if long_bytes else {}),
    }
    reply = redis.run(_CARDS, named, args)
    stored = zip(points, reply["cards"], strict=True)
    cards = privacy.visible(place, [Card.load(point, text) for point, text in stored if text])
    doomed = Doomed(redis, place, reply.get("deleting")).among(c.item for c in cards if c.memory)
    cards = [card for card in cards if card.item not in doomed]
    fades_at, now = pairs(reply["fades_at"]), clock.now_ms()
    corrections = _by_original(cards, pairs(reply["corrections"]))
    for card in cards:
        card.shared = place.shared_as
        card.corrected_by = sorted(corrections.get(card.original, ()))
        if card.memory and card.memory.fade_ms and card.item in fades_at:
            left = (float(fades_at[card.item]) - now) / card.memory.fade_ms
            card.freshness = min(max(left, 0), 1)
    return Read(cards, reply.get("embedder"), reply.get("due_soon", ()))


def start_reading(
    redis: Redis, place: Place, wanted: Iterable[tuple[str, str]]
) -> Callable[[], list[Card]]:
    """Read from the user's and the shared resources at once. Answers a function that waits.

    Each point comes after the name of its resource, which is empty for the user's own.
    """
    places, points = {each.shared_as: each for each in place.with_shared}, defaultdict(list)
    for name, point in sorted(set(wanted)):
        points[name].append(point)
    started = [
        parallel.start(lambda name: read_cards(redis, places[name], points[name]), name)
        for name in points
    ]
    return lambda: [card for read in started for card in read.result().cards]


def _by_original(cards: Sequence[Card], by_item: Mapping[str, str]) -> dict[object, set[str]]:
    """What corrects a message corrects its copy in a clone too."""
    corrections: dict[object, set[str]] = defaultdict(set)
    for card in cards:
        if card.item in by_item:
            corrections[card.original].update(by_item[card.item].split())
    return corrections
