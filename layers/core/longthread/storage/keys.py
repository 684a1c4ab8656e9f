"""Every Redis key. docs/architecture.md says what each holds.

Upstash locks each key that a script declares, so what all resources would share is kept in shards.
A resource belongs to the shard that the first digit of its digest names.
"""

import re
from collections.abc import Iterable

from longthread.values.address import Operation, Place

FORMAT = "lt:format"
MIGRATION = "lt:migration"
INDEX = "lt:index"
EMBEDDER = "lt:index:embedder"
AWAITED = "lt:index:awaited"
RESOURCES = "lt:resources"
EXPIRING_API_KEYS = "lt:expiring-keys"
LEASE_PREFIX = "lt:lease:"
CARD_PREFIX = "lt:c:"
_SHARDS = "0123456789abcdef"
# Of a resource's keys, those that its purge needs.
_OUTLASTING = ("trash", "owed")
_COPY_OF_MEMORIES = re.compile(r"(lt:r:\w+):(?:memories|active|entities|corrections|list:\w)")


def in_shard(key: str, place: Place) -> str:
    return f"{key}:{place.resource[:1]}"


def in_each_shard(key: str) -> list[str]:
    return [f"{key}:{shard}" for shard in _SHARDS]


def due(queue: str) -> str:
    return f"lt:due:{queue}"


def sweep_at(queue: str) -> str:
    return f"lt:sweep:{queue}"


def operation(write: Operation) -> str:
    return f"lt:op:{write.id}"


def api_key(key_id: str) -> str:
    return f"lt:key:{key_id}"


def revocation(key_id: str) -> str:
    return f"lt:revoked:{key_id}"


def api_keys(vault: str) -> str:
    return f"lt:v:{vault}:keys"


def agents(vault: str) -> str:
    return f"lt:v:{vault}:agents"


def lease(job: str) -> str:
    return LEASE_PREFIX + job


def carryover(job: str) -> str:
    return f"lt:carryover:{job}"


def message(place: Place, ref: str) -> str:
    return f"lt:t:{place.thread}:m:{ref}"


def about(thread: str) -> str:
    return f"lt:t:{thread}:about"


def title(thread: str) -> str:
    """The observer's, which stands in while the thread has none of its own."""
    return f"lt:t:{thread}:title"


def card(item: str, chunk: int = 0) -> str:
    """What search reads back: a piece of a message, or a memory's own record."""
    return f"{CARD_PREFIX}{item}:{chunk}"


def document(place: Place, ref: str) -> str:
    return f"lt:r:{place.resource}:doc:{ref}"


def listing(place: Place, tag: str) -> str:
    return f"lt:r:{place.resource}:list:{tag[0]}"


def working_memory(place: Place, scope: str, agent: str) -> str:
    return f"{_owner(place if scope == 'thread' else place.whole_resource)}:wm:{agent}"


def working_memory_log(place: Place, scope: str, agent: str) -> str:
    return log_of(working_memory(place, scope, agent))


def log_of(document: str) -> str:
    return f"{document}:log"


def task_of(thread: str) -> str:
    """Given the key of a thread's hash, that of the copy of its task."""
    return f"{thread}:tasked"


def trash(generation: str, name: str) -> str:
    return f"lt:trash:{generation}:{name}"


def moved_to_trash(place: Place, generation: str) -> dict[str, str]:
    """The keys through which a purge finds the rest, and where each goes on a deletion."""
    names = ("log", "cites") if place.thread else ("live", "store", "dirty", "memories")
    return {f"{_owner(place)}:{name}": trash(generation, name) for name in names}


def owned_by(place: Place) -> list[str]:
    """The keys of `of` that go with the thread or, if the place has none, with the resource."""
    owner = _owner(place)
    own = [k for name, k in of(place).items() if k.startswith(owner) and name not in _OUTLASTING]
    return own if place.thread else own + [listing(place, shard) for shard in _SHARDS]


def owners_of_copies(named: Iterable[str]) -> list[str]:
    """The resources whose memories any of these keys list, each as the key of its hash."""
    return sorted({found[1] for found in map(_COPY_OF_MEMORIES.fullmatch, named) if found})


def of(place: Place) -> dict[str, str]:
    """The keys that follow from the place alone, by the names that scripts use."""
    # With no thread these name nothing, but are locked all the same: so each resource has its own.
    of_thread = place.thread or place.resource
    resource, thread = f"lt:r:{place.resource}", f"lt:t:{of_thread}"
    return {
        "index": INDEX,
        "embedder": in_shard(EMBEDDER, place),
        "resources": in_shard(RESOURCES, place),
        "due_index": in_shard(due("index"), place),
        "due_model": in_shard(due("model"), place),
        "sweep_index_at": in_shard(sweep_at("index"), place),
        "sweep_model_at": in_shard(sweep_at("model"), place),
        "agents": in_shard(agents(place.vault), place),
        "vault_agents": agents(place.vault),
        "retention_changed": f"lt:v:{place.vault}:retention",
        "resource": resource,
        "threads": f"{resource}:threads",
        "roster": f"{resource}:roster",
        "thread_tags": f"{resource}:thread_tags",
        "merging": f"{resource}:merging",
        "merged": f"{resource}:merged",
        "clones": f"{resource}:clones",
        "memories": f"{resource}:memories",
        "live": f"{resource}:live",
        "owed": f"{resource}:owed",
        "aside": f"{resource}:aside",
        "recent": f"{resource}:recent",
        "dirty": f"{resource}:dirty",
        "forgetting": f"{resource}:forgetting",
        "filed": f"{resource}:filed",
        "clues": f"{resource}:clues",
        "forgotten": f"{resource}:forgotten",
        "gone": f"{resource}:gone",
        "quoting": f"{resource}:quoting",
        "quoted": f"{resource}:quoted",
        "staged": f"{resource}:staged",
        "formerly": f"{resource}:formerly",
        "lineage": f"{resource}:lineage",
        "working_memories": f"{resource}:working_memories",
        "resource_active": f"{resource}:active",
        "api_keys": f"{resource}:keys",
        "trash": f"{resource}:trash",
        "deleting": f"{resource}:deleting",
        "speakers": f"{resource}:speakers",
        "skills": f"{resource}:skills",
        "reserved": f"{resource}:reserved",
        "fresh": f"{resource}:fresh",
        "unprofiled": f"{resource}:unprofiled",
        "corrections": f"{resource}:corrections",
        "corrected": f"{resource}:corrected",
        "fading": f"{resource}:fading",
        "entities": f"{resource}:entities",
        "store": f"{resource}:store",
        "namespaces": f"{resource}:namespaces",
        "expiring": f"{resource}:expiring",
        "thread": thread,
        "about": about(of_thread),
        "title": title(of_thread),
        "opening": f"{thread}:opening",
        "tasked": task_of(thread),
        "writing": f"{thread}:writing",
        "stored_batch": f"{thread}:stored_batch",
        "log": f"{thread}:log",
        "dates": f"{thread}:dates",
        "turns": f"{thread}:turns",
        "pins": f"{thread}:pins",
        "tail": f"{thread}:tail",
        "extracted": f"{thread}:extracted",
        # Under its old name, since no migration reaches an erased resource's threads.
        "thread_working_memories": f"{thread}:documents",
        "cites": f"{thread}:cites",
        "thread_gone": f"{thread}:gone",
        "checkpoints": f"{thread}:checkpoints",
        "checkpoint_order": f"{thread}:checkpoints:order",
        "checkpoint_index": f"{thread}:checkpoints:index",
        "thread_active": f"{thread}:active",
    }


def _owner(place: Place) -> str:
    return f"lt:t:{place.thread}" if place.thread else f"lt:r:{place.resource}"
