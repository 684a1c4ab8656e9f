"""What it costs to forget a fact among many threads, and a phrase in a large resource.

python -m benchmarks.forgetting [MESSAGES]
"""

import sys
import time
from typing import Any

from tests.rig.stack import Rig, running

PHRASE = "12 Elm Street"


def fill(rig: Rig, count: int) -> Any:
    """One message in a hundred holds the phrase."""
    client = rig.client("alice")
    for start in range(0, count, 1_000):
        texts = [
            f"Message {n} says" + " a few more words" * 12 for n in range(start, start + 1_000)
        ]
        texts[::100] = [f"Send it to {PHRASE}, please."] * 10
        messages = [{"role": "user", "content": text} for text in texts]
        client.append(*messages, remember=False)
    return client


def among_threads(rig: Rig, count: int = 200) -> None:
    client = rig.client("bob")
    texts = [f"I live at {PHRASE}.", *(f"Question {n} is about sailing." for n in range(1, count))]
    for n, text in enumerate(texts):
        client.append({"id": "m", "message": {"role": "user", "content": text}}, thread=f"t{n}")
    fact = {"id": "home", "text": f"Lives at {PHRASE}.", "sources": [{"thread": "t0", "id": "m"}]}
    client.post("memories", memories=[fact])
    rig.drain("bob")
    with rig.tap.recording() as traffic:
        client.post("forget", memories=["home"])
        rig.drain("bob")
    print(
        f"A fact among {count} threads: {len(traffic)} requests and {traffic.commands:,} commands"
    )


def main(count: int) -> None:
    with running(by_hand=True, workers=1) as rig:
        among_threads(rig)
        client, redis = fill(rig, count), rig.stack.redis.client
        redis.config_set("slowlog-log-slower-than", 1_000)
        redis.config_set("slowlog-max-len", 100_000)
        redis.slowlog_reset()
        for dry_run in (True, False):
            started = time.monotonic()
            with rig.tap.recording() as traffic:
                reply = client.post("forget", text=PHRASE, dry_run=dry_run)
                answered = time.monotonic() - started
                rig.drain("alice", "forget")
            print(
                f"{'Dry run' if dry_run else 'Forgetting'}: answered in {answered:.1f} s with "
                f"{reply['found']['messages']:,} found; done in {time.monotonic() - started:.1f} s"
                f", {len(traffic):,} requests and {traffic.commands:,} commands"
            )
        # The stack's client leaves replies as lists, whose third value is microseconds.
        entries: Any = redis.slowlog_get(100_000)
        times = sorted(entry[2] / 1000 for entry in entries)
        print(f"In all: {client.get('forget')['items'][0]['found']['messages']:,} messages")
        print(f"Scripts over 1 ms: median {times[len(times) // 2]:.1f}, slowest {times[-1]:.1f} ms")
        assert PHRASE not in rig.dump()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
