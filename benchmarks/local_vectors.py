"""What `serve`'s vector search costs a small user among large ones: `[VECTORS]`, or a million."""

import json
import resource
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from longthread.local.vector_service import VectorService
from longthread.local.web import Request

_DIMENSION, _TERMS = 384, 25
_SMALL, _LARGE = 1_000, 100_000
_random = np.random.default_rng(1)


def rows(count: int) -> Iterator[tuple[str, str, bytes, str]]:
    """The small user shares a namespace with the first of the large ones."""
    for n in range(count):
        large = max(n - _SMALL, 0) // _LARGE
        owner = "small" if n < _SMALL else f"large{large}"
        terms = {"indices": _random.integers(5_000, size=_TERMS).tolist(), "values": [1.0] * _TERMS}
        rest = {"id": f"{n:09}", "sparseVector": terms, "metadata": {"resource": owner, "at": n}}
        yield (
            str(large),
            f"{n:09}",
            _random.random(_DIMENSION, np.float32).tobytes(),
            json.dumps(rest),
        )


def search(service: VectorService, owner: str) -> None:
    """Both halves, as a recall asks."""
    shared = {"topK": 150, "filter": f"resource = '{owner}'"}
    terms = {"indices": [1, 2, 3, 4], "values": [1.0] * 4}
    halves = [{"vector": _random.random(_DIMENSION).tolist()}, {"sparseVector": terms}]
    body = json.dumps([shared | half for half in halves]).encode()
    reply = service(Request("POST", "/query/0", {"authorization": "Bearer t"}, len(body), body))
    assert reply.status == 200, reply.body


def cpu_ms(work: Callable[[], object], rounds: int = 1) -> str:
    started = time.process_time()
    for _ in range(rounds):
        work()
    return f"{(time.process_time() - started) * 1000 / rounds:,.1f} ms"


def main(count: str = "1000000") -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "vectors.sqlite")
        with closing(sqlite3.connect(path)) as database, database:
            columns = "namespace text, id text, dense blob, rest text, primary key (namespace, id)"
            database.execute(f"create table vectors ({columns})")
            database.executemany("insert into vectors values (?, ?, ?, ?)", rows(int(count)))
        print("first start after an upgrade:", cpu_ms(lambda: VectorService(path, "t").close()))
        print("start:", cpu_ms(lambda: VectorService(path, "t").close()))
        with closing(VectorService(path, "t")) as service:
            for owner in ("small", "large0"):
                first, later = (cpu_ms(partial(search, service, owner), n) for n in (1, 20))
                print(f"{owner}: {first} for the first recall, then {later}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
