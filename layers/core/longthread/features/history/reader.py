"""Reading messages back: a run of them, or some by id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longthread.features.history.entry import Entry, Header, ref_of
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import jsontext, limits
from longthread.values.address import DEFAULT_AGENT, Place, agent_digest
from longthread.values.errors import Fault, Problem
from longthread.values.wire import AddressStanding

_SPAN = Script(__file__, "span.lua")
_FETCH = Script(__file__, "fetch.lua")
_SCATTERED = Script(__file__, "scattered.lua")
_SCATTERED_AT_ONCE = 200


@dataclass(frozen=True)
class Span:
    """A run of messages, oldest first."""

    entries: list[Entry]
    # The last seq looked at, if the range holds more beyond it.
    stopped_at: int | None
    standing: AddressStanding


class HistoryReader:
    """Fetches stored messages, in replies of a bounded size."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def span(
        self,
        place: Place,
        count: int,
        *,
        low: int = 0,
        high: int | None = None,
        newest_first: bool = False,
        agent: str = DEFAULT_AGENT,
    ) -> Span:
        """Up to `count` messages from one end of the range, and fewer if they are large."""
        args: Named = {
            "low": low,
            "high": "+inf" if high is None else high,
            "count": count + 1,
            "newest_first": newest_first,
            "agent": agent_digest(agent),
        }
        reply = self._redis.run(_SPAN, keys.of(place), args)
        refs, seqs = reply["refs"][::2], [int(seq) for seq in reply["refs"][1::2]]
        fetched = self.leading(place, refs[:count])
        # Between the two requests a message may have gone, or come back under a later seq.
        entries = [
            entry for entry, seq in zip(fetched, seqs, strict=False) if entry and entry.seq == seq
        ]
        return Span(
            entries[::-1] if newest_first else entries,
            seqs[len(fetched) - 1] if len(fetched) < len(refs) else None,
            AddressStanding.of(
                resource=reply.get("resource"), thread=reply.get("thread"), agent=reply.get("agent")
            ),
        )

    def by_refs(self, place: Place, refs: Sequence[str]) -> list[Entry]:
        """Those that exist, in as many requests as their size takes."""
        fetched: list[Entry | None] = []
        while len(fetched) < len(refs):
            fetched += self.leading(place, refs[len(fetched) :])
        return [entry for entry in fetched if entry]

    def by_ids(self, place: Place, ids: Sequence[str]) -> list[Entry]:
        """All of them, oldest first, or an error."""
        ids = list(dict.fromkeys(ids))
        fetched = self.leading(place, list(map(ref_of, ids)))
        if len(fetched) < len(ids):
            detail = f"Together these are over {limits.PAGE_BYTES} bytes. Ask for fewer."
            raise Problem(Fault.TOO_LARGE, detail, limit=limits.PAGE_BYTES)
        if None in fetched:
            missing = jsontext.dump(ids[fetched.index(None)])
            raise Problem(Fault.NOT_FOUND, f"The thread has no message {missing}.")
        return sorted(filter(None, fetched), key=lambda entry: entry.seq)

    def scattered(
        self, place: Place, wanted: Sequence[tuple[str, str]]
    ) -> Iterator[tuple[str, Entry]]:
        """Those that exist, each by its thread and its id. They are fetched as they are needed."""
        while wanted:
            stored = [keys.message(place.in_thread(thread), ref_of(id)) for thread, id in wanted]
            named = {**keys.of(place), "messages": stored[:_SCATTERED_AT_ONCE]}
            lines = self._redis.run(_SCATTERED, named, {"bytes": limits.PAGE_BYTES})["lines"]
            for (thread, _), line in zip(wanted, lines, strict=False):
                if line:
                    yield thread, Entry.load(*Header.split(line))
            wanted = wanted[len(lines) :]

    def leading(self, place: Place, refs: Sequence[str]) -> list[Entry | None]:
        """As many as fit one reply, with None for one that does not exist."""
        if not refs:
            return []
        named = {**keys.of(place), "messages": [keys.message(place, ref) for ref in refs]}
        lines = self._redis.run(_FETCH, named, {"bytes": limits.PAGE_BYTES})["lines"]
        return [Entry.load(*Header.split(line)) if line else None for line in lines]
