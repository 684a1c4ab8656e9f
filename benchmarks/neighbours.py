"""Evidence in the note, alone and among 100 other users of one namespace: `FOLDER [CACHE]`.

The Vector stand-in is strict: a filter sees only the 300 nearest of the whole namespace.
"""

import itertools
import sys
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import locomo
from benchmarks.candidates import message_cards
from benchmarks.embedding_cache import FOLDER, CachedEmbedder
from longthread.features.recall.scattering import scattered
from longthread.values.address import Address
from tests.rig.embedders import serving
from tests.rig.stack import Rig, running

_FILTER_BUDGET = 300
_NEIGHBOURS = 100


def evidence(rig: Rig, name: str, conversation: locomo.Conversation) -> list[float]:
    client = rig.client(name)
    notes = (client.context(thread="new", input=q.text)["note"] for q in conversation.questions)
    return [q.found_in(note or "") for q, note in zip(conversation.questions, notes, strict=True)]


def add_neighbours(rig: Rig, shard: str, spoken: list[np.ndarray]) -> int:
    """Each holds the vectors of one of the conversations. They go straight into the stand-in."""
    table = rig.stack.vectors._table
    [namespace] = (name for name in table.counts if name.endswith(f"-{shard}"))
    for number, vectors in zip(range(_NEIGHBOURS), itertools.cycle(spoken)):
        owner = f"{shard}{number:031x}"
        signed = np.array(scattered(owner, range(1, vectors.shape[1] + 1)), int)
        own = (vectors[:, abs(signed) - 1] * np.sign(signed)).astype(np.float32)
        fields = {"metadata": {"resource": owner}, "sparseVector": {"indices": [0], "values": [1]}}
        table.put(namespace, [({"id": f"{owner}:{n}", **fields}, v) for n, v in enumerate(own)], 0)
    return table.counts[namespace]


def main(folder: str, cache: str = str(FOLDER)) -> None:
    embedder = CachedEmbedder("local", Path(cache))
    conversations = [c for file in sorted(Path(folder).glob("*.json")) for c in locomo.read(file)]
    spoken = [
        np.array(embedder.embed([k.embedded for k in message_cards(c)])) for c in conversations
    ]
    names = (name for n in itertools.count() if _shard_of(name := f"user-{n}") == "0")
    users = dict(zip(names, conversations, strict=False))
    with running(serving(embedder), by_hand=True, workers=1) as rig:
        for name, conversation in users.items():
            for thread, envelopes in conversation.threads.items():
                rig.client(name).append(*envelopes, thread=thread)
            rig.drain(name, "index")
        alone = [found for user in users.items() for found in evidence(rig, *user)]
        print(f"alone, with exact search: {mean(alone):.3f} of {len(alone)} questions", flush=True)
        count = add_neighbours(rig, "0", spoken)
        rig.stack.vectors.filter_budget = _FILTER_BUDGET
        among = [found for user in users.items() for found in evidence(rig, *user)]
    print(f"among {count:,} vectors, with a budget of {_FILTER_BUDGET}: {mean(among):.3f}")


def _shard_of(resource: str) -> str:
    return Address.of("default", resource).place.resource[0]


if __name__ == "__main__":
    main(*sys.argv[1:])
