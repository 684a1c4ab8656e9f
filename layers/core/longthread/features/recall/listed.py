"""The newest records that pass a search's filters, from Redis's listings alone."""

from collections.abc import Iterator
from dataclasses import replace

from longthread.features.memories.record import FORETOLD
from longthread.features.recall.filters import Filters
from longthread.storage import keys, listing
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Place

_LISTED = Script(__file__, "listed.lua")
_PAGE = 500


def pages(redis: Redis, place: Place, filters: Filters, first: int) -> Iterator[list[str]]:
    """Positions, newest first: `first` of them, and then larger pages. Each takes one request."""
    groups = filters.tag_groups(place) or [filters.listed_under(place)]
    newest = listing.Range(place, (), first, filters.since, filters.latest)
    while True:
        positions, stopped_at = _page(redis, newest, groups)
        page = positions[: newest.count]
        yield page
        if not (before := page[-1] if page != positions else stopped_at):
            return
        newest = replace(newest, before=before, count=max(newest.count, _PAGE))


def foretold(redis: Redis, place: Place, filters: Filters, count: int) -> list[str]:
    """Memories dated after `as_of` that may have been known by then, which `pages` leaves out."""
    if not filters.as_of or filters.kinds == ("message",):
        return []
    later = listing.Range(
        place, (), count, max(filters.as_of, filters.since or filters.as_of), filters.until
    )
    groups = [
        [listing.tag(place, *FORETOLD)],
        *filters.tag_groups(place),
    ]
    return _page(redis, later, groups)[0]


def _page(
    redis: Redis, within: listing.Range, groups: list[list[str]]
) -> tuple[list[str], str | None]:
    within = replace(within, tags=[tag for group in groups for tag in group])
    numbers = [number for number, group in enumerate(groups, 1) for _ in group]
    named = {**keys.of(within.place), **within.keys}
    reply = redis.run(_LISTED, named, {**within.args, "groups": numbers})
    return sorted(set(reply["positions"]), reverse=True), reply.get("stopped_at")
