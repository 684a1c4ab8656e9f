"""Finding the threads and messages that some memories name."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from longthread.features.agents.store import default_numbers
from longthread.features.history.entry import ref_of
from longthread.features.memories.record import Record
from longthread.features.transfer.records import MemoryRecord
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values.address import Place, message_item

_FIND = Script(__file__, "sources.lua")


@dataclass
class Sources:
    # The threads' keys and their states, by which states.lua can tell that none has changed.
    state_keys: list[str]
    states: list[str]
    generations: dict[str, str] = field(default_factory=dict)
    # Their agents' digests.
    agents: dict[str, str] = field(default_factory=dict)
    # The item of each message that is there, by thread and id.
    items: dict[tuple[str, str], str] = field(default_factory=dict)
    # The threads in which a message takes its memories with it when it expires.
    expiring: set[str] = field(default_factory=set)


def find_sources(redis: Redis, place: Place, memories: Sequence[Record | MemoryRecord]) -> Sources:
    cited: dict[str, dict[str, None]] = {memory.thread: {} for memory in memories if memory.thread}
    for memory in memories:
        for source in memory.sources:
            cited.setdefault(source.thread, {})[source.id] = None
    threads = [keys.of(place.in_thread(thread)) for thread in cited]
    state_keys, logs = ([named[name] for named in threads] for name in ("thread", "log"))
    args: Named = {
        **default_numbers(),
        "refs": [ref_of(id) for ids in cited.values() for id in ids],
        "counts": [len(ids) for ids in cited.values()],
    }
    reply = redis.run(_FIND, {**keys.of(place), "thread_states": state_keys, "logs": logs}, args)
    found = Sources(state_keys, reply["states"])
    for at, (thread, ids) in enumerate(cited.items()):
        if generation := reply["states"][at].partition(" ")[0]:
            found.generations[thread], found.agents[thread] = generation, reply["agents"][at]
            seqs = ((id, int(seq)) for id, seq in zip(ids, reply["seqs"][at], strict=True) if seq)
            found.items |= {(thread, id): message_item(generation, seq) for id, seq in seqs}
            found.expiring |= {thread} if reply["expiring"][at] else set()
    return found
