"""Which of a thread's messages a clone takes."""

from collections.abc import Iterator

from pydantic import Field

from longthread.features.history.entry import Entry, ref_of
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock, jsontext, limits
from longthread.values.address import Place
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Count, EndTime, Id, Model, Time

_DATES_AT_ONCE = 10_000


class Chosen(Model):
    """A selection, fixed as the thread stood when the clone began."""

    low: int
    high: int
    since_ms: int | None = None
    until_ms: int | None = None
    seqs: list[int] | None = None

    def admits(self, entry: Entry) -> bool:
        at = clock.to_ms(entry.header.created_at)
        return (
            (self.seqs is None or entry.seq in self.seqs)
            and (self.since_ms is None or at >= self.since_ms)
            and (self.until_ms is None or at <= self.until_ms)
        )

    def first_after(self, seq: int) -> int:
        later = (picked for picked in self.seqs or () if picked > seq)
        return max(seq + 1, self.low) if self.seqs is None else next(later, self.high + 1)


class Selection(Model):
    """A message must meet all that are given. With none, it is the whole thread."""

    last: Count | None = Field(default=None, description="The last so many of what the rest pick.")
    since: Time | None = None
    until: EndTime | None = None
    before: Id | None = Field(default=None, description="Only the messages before this one.")
    message_ids: list[Id] | None = Field(default=None, max_length=limits.MESSAGES_PER_WRITE)

    @property
    def is_whole(self) -> bool:
        return all(getattr(self, name) is None for name in Selection.model_fields)

    @property
    def is_from_the_start(self) -> bool:
        return self.model_copy(update={"before": None}).is_whole

    def choose(self, redis: Redis, place: Place, head: int) -> Chosen:
        if self.before is not None:
            head = min(_named(redis, place, [self.before])) - 1
        since_ms, until_ms = (
            clock.to_ms(time) if time else None for time in (self.since, self.until)
        )
        seqs = None if self.message_ids is None else _named(redis, place, self.message_ids)
        if self.since or self.until:
            dated = set(_dated(redis, place, since_ms, until_ms))
            seqs = dated if seqs is None else seqs & dated
        if self.last == 0:
            seqs = set()
        if seqs is None:
            return Chosen(low=_start_of_last(redis, place, head, self.last), high=head)
        picked = sorted(seq for seq in seqs if seq <= head)[-(self.last or head) :]
        return Chosen(
            low=min(picked, default=1),
            high=max(picked, default=0),
            since_ms=since_ms,
            until_ms=until_ms,
            seqs=None if self.message_ids is None else picked,
        )


def _named(redis: Redis, place: Place, ids: list[str]) -> set[int]:
    seqs = redis.read("ZMSCORE", keys.of(place)["log"], *map(ref_of, ids)) if ids else []
    for id, seq in zip(ids, seqs, strict=True):
        if not seq:
            raise Problem(Fault.NOT_FOUND, f"The thread has no message {jsontext.dump(id)}.")
    return set(map(int, seqs))


def _dated(redis: Redis, place: Place, since_ms: int | None, until_ms: int | None) -> Iterator[int]:
    bounds = ("-inf" if since_ms is None else since_ms, "+inf" if until_ms is None else until_ms)
    key, done = keys.of(place)["dates"], 0
    while found := redis.read("ZRANGEBYSCORE", key, *bounds, "LIMIT", done, _DATES_AT_ONCE):
        done += len(found)
        yield from (int(entry.partition(" ")[0]) for entry in found)


def _start_of_last(redis: Redis, place: Place, head: int, last: int | None) -> int:
    if not last:
        return 1
    operands = (head, "-inf", "WITHSCORES", "LIMIT", last - 1, 1)
    found = redis.read("ZREVRANGEBYSCORE", keys.of(place)["log"], *operands)
    return int(found[1]) if found else 1
