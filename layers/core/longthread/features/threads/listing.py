"""A resource's threads as a sidebar lists them: by activity, narrowed by metadata or by words."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from longthread.features.agents import privacy
from longthread.features.threads import description
from longthread.features.threads.store import Thread
from longthread.storage import keys
from longthread.storage.creation import Origin
from longthread.storage.redis import Redis, pairs
from longthread.storage.scripts import Named, Script
from longthread.values import clock, limits
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Page

_LIST = Script(__file__, "list.lua")
_SELECT = Script(__file__, "select.lua")
# Where a word is in too many threads to name them all, so many are looked at for one page.
_WINDOW, _WINDOWS = 50, 4
_MOST_TITLED = 500


class Mentions(NamedTuple):
    """The names of the threads whose messages have a word, and whether those are all."""

    threads: set[str]
    are_all: bool


# Is given the threads to look in, or None for all. Answers None for a word that is not indexed.
FindMentions = Callable[[Place, str, Collection[str] | None], Mentions | None]


@dataclass(frozen=True)
class Wanted:
    """A thread must meet all that are given."""

    metadata: JsonObject = field(default_factory=dict)
    remember: bool | None = None
    # The root of a conversation, and whether only its branch that is in view.
    branches_of: str | None = None
    in_view: bool = False

    def script_args(self, place: Place) -> Named:
        tags = [description.metadata_tag(place, pair) for pair in self.metadata.items()]
        hidden = [description.hidden_tag(place)]
        if self.branches_of is not None:
            tag = description.in_view_tag if self.in_view else description.branch_tag
            tags.append(tag(place, self.branches_of))
        return {
            "tags": tags + hidden if self.remember is False else tags,
            "without": hidden if self.remember else [],
        }


class ThreadList:
    """Pages of threads. Each takes a few requests of bounded size, however many there are."""

    def __init__(self, redis: Redis, mentions: FindMentions) -> None:
        self._redis = redis
        self._mentions = mentions

    def page(
        self, place: Place, limit: int, before: int | None, wanted: Wanted | None = None
    ) -> Page[Thread]:
        """Most recently active first."""
        return self._select(place, limit, before, (wanted or Wanted()).script_args(place))

    def search(
        self, place: Place, query: str, limit: int, before: int | None, wanted: Wanted
    ) -> Page[Thread]:
        """Those that have every word of the query, each in the title or in a message."""
        words = description.search_words(query)
        limits.require_within("query", len(words), limits.THREAD_QUERY_WORDS, "words")
        said = {word: self._mentions(place, written, None) for word, written in words.items()}
        # Words such as "the" are not indexed, so they count only in a query that has no others.
        said = {word: found for word, found in said.items() if found} or said
        args = {**wanted.script_args(place), **self._among(place, said)}
        items: list[Thread] = []
        for _ in range(_WINDOWS):
            page = self._select(place, min(max(limit, _WINDOW), 2 * _WINDOW), before, args)
            items += self._having(place, page.items, words, said)
            if len(items) > limit:
                last = items[limit - 1]
                return Page[Thread](
                    items=items[:limit], next_cursor=str(clock.to_ms(last.updated_at))
                )
            if len(items) == limit or not page.next_cursor:
                break
            before = int(page.next_cursor)
        return Page[Thread](items=items, next_cursor=page.next_cursor)

    def clones(self, place: Place, origin: Origin, limit: int, before: int | None) -> Page[Thread]:
        """Those in this resource, the newest first."""
        named, start = keys.of(place), f"{origin.digest}:"
        high = start + ("~" if before is None else f"{before:015d}")
        operands = (f"({high}", f"({start}", "LIMIT", 0, limit + 1)
        entries = self._redis.read("ZREVRANGEBYLEX", named["clones"], *operands)
        numbers = {entry.split(":")[2]: entry.split(":")[1] for entry in entries[:limit]}
        args = {**Wanted().script_args(place), "among": list(numbers)}
        reply = self._redis.run(_SELECT, named, {**args, "count": limit, "before": ""})
        times = dict(zip(reply["threads"], reply["times"], strict=True))
        rows = [
            _Row(thread, times[thread], at) for thread, at in numbers.items() if thread in times
        ]
        more = [*numbers.values()][-1] if len(entries) > limit else None
        return self._described(place, rows, more)

    def _among(self, place: Place, said: dict[str, Mentions | None]) -> Named:
        """The only threads that can match, if some word is rare enough to tell."""
        for word, found in sorted(
            said.items(), key=lambda pair: len(pair[1].threads if pair[1] else ())
        ):
            if found is None or found.are_all:
                tag = description.word_tag(place, word)
                bounds = (f"[{tag}", f"({tag}~", "LIMIT", 0, _MOST_TITLED)
                titled = self._redis.read("ZRANGEBYLEX", keys.of(place)["thread_tags"], *bounds)
                among = {member.removeprefix(tag) for member in titled}
                among |= {place.in_thread(name).thread for name in (found.threads if found else ())}
                return {"among": sorted(among)} if len(titled) < _MOST_TITLED else {}
        return {} if said else {"among": []}

    def _having(
        self,
        place: Place,
        threads: list[Thread],
        words: dict[str, str],
        said: dict[str, Mentions | None],
    ) -> list[Thread]:
        titles = {thread.id: description.title_words(thread.title or "") for thread in threads}
        for word, found in said.items():
            lacking = {thread.id for thread in threads if word not in titles[thread.id]}
            lacking -= found.threads if found else set()
            while lacking and found and not found.are_all:
                found = self._mentions(place, words[word], lacking)
                if not found or not found.threads:
                    break
                lacking -= found.threads
            threads = [thread for thread in threads if thread.id not in lacking]
        return threads

    def _select(self, place: Place, limit: int, before: int | None, args: Named) -> Page[Thread]:
        paging: Named = {"count": limit, "before": "" if before is None else before}
        reply = self._redis.run(_SELECT, keys.of(place), {**args, **paging})
        rows = zip(reply["threads"], reply["times"], reply["times"], strict=True)
        return self._described(place, [_Row(*row) for row in rows], reply.get("cursor"))

    def _described(self, place: Place, rows: Sequence["_Row"], cursor: str | None) -> Page[Thread]:
        each = [keys.of(replace(place, thread=row.thread)) for row in rows]
        named = {
            "hashes": [own["thread"] for own in each],
            "strings": [
                own[name] for own in each for name in ("about", "title", "opening", "tasked")
            ],
        }
        # Escaping on the way to the client can double their size.
        found = self._redis.run(_LIST, named, {"bytes": limits.PAGE_BYTES // 2})["threads"]
        items = [
            Thread.load({**stored, "active_at": row.active_at})
            for row, stored in zip(rows, map(pairs, found), strict=False)
            if "about" in stored
            if not place.hidden_among(privacy.owners_of_thread(place, stored["about"]))
        ]
        is_cut = len(found) < len(rows)
        return Page[Thread](
            items=items, next_cursor=rows[len(found) - 1].cursor if is_cut else cursor
        )


class _Row(NamedTuple):
    thread: str
    active_at: str
    cursor: str
