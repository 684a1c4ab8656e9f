"""Messages behind the observer's cursor that no observation covers, and when to come back to them.

A message is missed if it was edited after it was observed, or if the model kept failing on it.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longthread.features.observation.model_work import ModelWork
from longthread.storage import keys
from longthread.values import clock

# Each wait is three times as long as all before it, so a message costs about seven tries.
_WAIT_GROWTH, _GIVE_UP_MS = 3, 30 * 24 * 3600 * 1000
_NEIGHBOURS = 2


@dataclass(frozen=True)
class Stretch:
    """An entry of the resource's list of what is set aside, as aside.lua writes it."""

    first: int
    last: int
    reason: str
    since_ms: int
    # What stands in the entry before the seqs, and after the reason.
    generation: str
    thread: str

    @property
    def member(self) -> str:
        return f"{self.generation} {self.first} {self.last} {self.reason} {self.thread}"


def stretches(work: ModelWork) -> list[Stretch]:
    """The thread's own, in order, as far as they are still tried."""
    listed, found = work.fields.get("missed", []), []
    for member, since in zip(listed[::2], listed[1::2], strict=True):
        generation, first, last, reason, thread = member.split(" ", 4)
        if reason == "edited" or clock.now_ms() - float(since) < _GIVE_UP_MS:
            since_ms = int(float(since))
            found.append(Stretch(int(first), int(last), reason, since_ms, generation, thread))
    return sorted(found, key=lambda stretch: stretch.first)


def next_seqs(work: ModelWork) -> tuple[int, int]:
    """The first and last seq to observe now: an edit, or any that failed, and all that adjoins."""
    missed = stretches(work)
    edited = [stretch for stretch in missed if stretch.reason == "edited"]
    # At random, so that one which always fails does not shut the others out.
    chosen = edited[0] if edited else random.choice(missed)
    first, last = chosen.first, chosen.last
    for stretch in missed:
        if stretch.first <= last + 1:
            last = max(last, stretch.last)
    if not edited:
        return first, last
    # A memory that went with the edit may have been all that told of the messages around it.
    low, high = max(first - _NEIGHBOURS, 1), min(last + _NEIGHBOURS, work.number("observed"))
    citations = work.redis.read("ZRANGEBYSCORE", keys.of(work.place)["cites"], low, high)
    cited = {int(member.split()[0]) for member in citations}
    while first > low and first - 1 not in cited:
        first -= 1
    while last < high and last + 1 not in cited:
        last += 1
    return first, last


def without(missed: Sequence[Stretch], first: int, last: int) -> list[Stretch]:
    """What is still missed once these seqs have been observed."""
    left = []
    for stretch in missed:
        left.append(replace(stretch, last=min(stretch.last, first - 1)))
        left.append(replace(stretch, first=max(stretch.first, last + 1)))
    return [stretch for stretch in left if stretch.first <= stretch.last]


def failed(work: ModelWork, missed: Sequence[Stretch], first: int, last: int) -> list[Stretch]:
    """What is missed once the model has failed on these seqs, dated by their first failure."""
    earlier = (stretch for stretch in missed if stretch.first <= last and stretch.last >= first)
    failures = (stretch.since_ms for stretch in earlier if stretch.reason != "edited")
    since_ms = min(failures, default=clock.now_ms())
    new = Stretch(first, last, "bad_reply", since_ms, work.generation, work.about["id"])
    return [*without(missed, first, last), new]


def due_at(work: ModelWork, missed: Sequence[Stretch], *, has_worked: bool) -> int | None:
    """When to come back. `has_worked`: the model has just answered well, on later messages."""
    if not missed:
        return None
    now = clock.now_ms()
    if has_worked or any(stretch.reason == "edited" for stretch in missed):
        return now
    waited = now - max(stretch.since_ms for stretch in missed)
    return now + max(work.idle_ms, _WAIT_GROWTH * waited)
