"""The targets that a resource keeps, so that a late copy of what was forgotten is caught.

`R:forgetting` has those that are under way, and phrases. Each deletion of a memory adds a target,
so finished ones of facts move to `R:filed`, and `R:clues` finds those that bear on some words.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from longthread.features.forgetting.clauses import Terms
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.target import Target, start_of_id
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values.address import Place
from longthread.values.batching import batches

_TARGETS, _FILE = Script(__file__, "targets.lua"), Script(__file__, "file.lua")
_CLUES_AT_ONCE = 10_000


def bearing_on(
    redis: Redis, place: Place, since_ms: int, terms: Callable[[], Terms]
) -> list[Target]:
    """Those since then that may find something in a text with these terms, oldest first."""
    after = start_of_id(since_ms)
    # In this order, so that one which is filed meanwhile is not missed.
    replies = list(_replies(redis, place, "forgetting", after))
    if salts := replies[-1].get("salts", "").split():
        own = terms()
        clues = (clue for salt in salts for clue in Facts(salt=salt).hidden(own))
        for some in batches(clues, _CLUES_AT_ONCE):
            replies += _replies(redis, place, "filed", after, clues=some)
    found = {target.id: target for reply in replies for target in _targets_in(reply)}
    return [found[id] for id in sorted(found)]


def every(redis: Redis, place: Place) -> Iterator[Target]:
    """They are read as they are needed."""
    for name in ("forgetting", "filed"):
        for reply in _replies(redis, place, name, ""):
            yield from _targets_in(reply)


def keep(redis: Redis, place: Place, targets: Sequence[Target], guard: tuple[str, str]) -> None:
    """Store finished ones, unless the hash that `guard` names has lost the field that it names."""
    stored: dict[str, list[str]] = {"phrases": [], "facts": []}
    listed: dict[str, set[str]] = defaultdict(set)
    for target in targets:
        sought = target.sought
        stored["facts" if isinstance(sought, Facts) else "phrases"] += (
            target.id,
            target.model_dump_json(),
        )
        if isinstance(sought, Facts):
            listed["salts"].add(sought.salt)
            for clue in sought.clues:
                listed[clue].add(target.id)
    args: Named = {
        **stored,
        "guard": guard[1],
        "clues": list(listed),
        "lists": [" ".join(words) for words in listed.values()],
    }
    redis.run_at(place, _FILE, args, keys={"guard": keys.of(place)[guard[0]]})


def _replies(
    redis: Redis, place: Place, name: str, after: str, **more: Sequence[str]
) -> Iterator[Reply]:
    named, args = {"targets": keys.of(place)[name]}, {"since": after, **more}
    while True:
        yield (reply := redis.run_at(place, _TARGETS, {**args, "after": after}, keys=named))
        if not (after := reply.get("stopped_at", "")):
            return


def _targets_in(reply: Reply) -> Iterator[Target]:
    return map(Target.load, reply["targets"])
