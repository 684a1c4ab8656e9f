"""Which threads' messages have a word, for a list of threads. Nothing is embedded."""

from collections.abc import Collection

from longthread.features.recall.card import split_point
from longthread.features.recall.card_reader import read_cards
from longthread.features.recall.catching_up import CatchUp
from longthread.features.recall.index import SearchIndex
from longthread.features.threads.listing import Mentions
from longthread.language.stems import stems
from longthread.values.address import Place, split_item

_POINTS = 200


def find_mentions(
    catch_up: CatchUp, index: SearchIndex, place: Place, word: str, threads: Collection[str] | None
) -> Mentions | None:
    if not (found := stems(word)):
        return None
    redis = catch_up.redis
    catch_up.run(catch_up.jobs_of(place))
    points = index.messages_with(place, found[0], threads, _POINTS)
    # One card of each thread is enough. Redis has the last word on whether it still says so.
    first = {split_item(split_point(point)[0])[0]: point for point in points}
    cards = read_cards(redis, place, list(first.values())).cards if first else []
    named = {card.thread or "" for card in cards if found[0] in stems(card.text)}
    return Mentions(named, len(points) < _POINTS)
