"""Bringing the index and the cards up to date, in pieces that the embedder can manage."""

import json
import time

from longthread.features.recall import edition
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.piece import Piece
from longthread.features.schedule.job import Carryover, Claim, Failure, LeaseScript, Outcome
from longthread.features.schedule.schedule import Schedule
from longthread.features.schedule.status import not_indexed
from longthread.runtime import deadline
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock
from longthread.values.errors import Fault, Problem, TimedOut

_COMMIT = Script(__file__, "commit.lua")
_MOST_TEXTS = 200
_MOST_DIRTY = 50
# What a piece should take to embed: well inside a call's timeout, and short for those who wait.
_AIM_SECONDS = 10
# Enough that an embedder which only fails now and then loses no text.
_TRIES = 5
# An index job follows every turn, so its own two scripts also claim and release it.
CLAIM = LeaseScript(Script(__file__, "backlog.lua"), args={"count": _MOST_DIRTY})


class Indexer:
    """Does one piece of an index job: it embeds the cards, and then commits them."""

    def __init__(self, redis: Redis, index: SearchIndex, schedule: Schedule) -> None:
        self._redis = redis
        self._index = index
        self._schedule = schedule

    def work(self, claim: Claim) -> Outcome | None:
        """Takes a claim made with `CLAIM`. Answers None if it has released that."""
        place, carryover, backlog = claim.job.place, claim.carryover, claim.reply
        if "embedder" not in backlog:
            ours = self._index.embedder_name
            backlog["embedder"] = edition.update(self._redis, lambda now: now.claimed(ours)).stamp
        stamp = self._index.heed(backlog["embedder"])
        room = carryover.span or _MOST_TEXTS
        piece = Piece(self._redis, place, backlog, room)
        for item in piece.stale:
            self._index.remove(place, item)
        started = time.monotonic()
        try:
            self._index.add(place, piece.cards, piece.owners)
            self._index.add_documents(place, piece.documents, room)
        except Problem as problem:
            if retry := self._retry(problem, piece, carryover):
                return retry
            # The next text is often like this one, so it gets a single try.
            self._commit(claim, piece, Carryover(span=1, bad_replies=_TRIES), set_aside=True)
            return None
        room = _next_room(piece, time.monotonic() - started)
        self._commit(claim, piece, Carryover(span=room) if room < _MOST_TEXTS else None)
        if not stamp.is_marked:
            self._index.mark()
        return None

    def _retry(self, problem: Problem, piece: Piece, carryover: Carryover) -> Outcome | None:
        """How to try again, or None if one text is at fault. An outage is raised."""
        failure = Failure(problem.fault.code, problem.detail)
        # An embedder that timed out may still be busy with the batch, so it is not asked again.
        if (isinstance(problem, TimedOut) or deadline.remaining() < 1) and piece.room > 1:
            return Outcome(Carryover(span=max(min(piece.texts, piece.room) // 4, 1)), failure)
        if problem.fault is not Fault.PROVIDER_UNAVAILABLE or not self._index.embedder_answers():
            raise problem
        if len(piece.items) > 1:
            return Outcome(Carryover(span=min(piece.texts, piece.room) // 2), failure)
        if (tries := carryover.bad_replies + 1) < _TRIES:
            return Outcome(Carryover(span=1, bad_replies=tries), failure, 2**tries / 4)
        return None

    def _commit(
        self, claim: Claim, piece: Piece, carryover: Carryover | None, *, set_aside: bool = False
    ) -> None:
        place, backlog = claim.job.place, claim.reply
        own = keys.of(place)
        state = own["thread" if place.thread else "resource"]
        # Only now, since embedding a card adds to it.
        for card in piece.cards if place.thread else ():
            piece.writes.put(keys.card(card.item, card.chunk), card.dump())
        if piece.part_done != backlog.get("indexed_part", ""):
            piece.writes.add("HSET", state, "indexed_part", piece.part_done)
        if set_aside or "has_unindexed" in backlog:
            thread = json.loads(backlog["about"])["id"] if place.thread else ""
            if set_aside:
                entry = not_indexed(piece.items[0], thread)
                piece.writes.add("ZADD", own["aside"], clock.now_ms(), entry)
                piece.writes.add("HSET", state, "has_unindexed", 1)
            else:
                begun = [card.item for card in piece.cards if not card.chunk] + piece.stale
                piece.writes.add_each(
                    "ZREM", own["aside"], (not_indexed(item, thread) for item in begun)
                )
        args: Named = {
            "embedder": backlog["embedder"],
            "is_alone": "is_alone" in backlog,
            "clean_at": "" if backlog.get("dirty") else backlog.get("dirtied", 0),
            "generation": backlog.get("generation", ""),
            "indexed": backlog.get("indexed", 0),
            "cursor": piece.cursor,
            "cleaned": piece.cleaned,
            "versions": list(piece.versions.values()),
        }
        step = LeaseScript(_COMMIT, {"sources": list(piece.versions)}, args, piece.writes)
        if "gone" in self._schedule.release(claim, Outcome(carryover), step) and piece.items:
            # Deleted while these vectors were on their way, perhaps after its purge.
            self._index.remove(place, backlog["generation"])


def _next_room(piece: Piece, seconds: float) -> int:
    if not piece.is_full:
        return _MOST_TEXTS
    return max(min(2 * piece.room, int(piece.room * _AIM_SECONDS / max(seconds, 0.001))), 1)
