"""What a warm function spends on one context: `context_cost.py [TURNS]`.

It counts the function's CPU, and the bytes, commands and requests to the stores, so a busy machine
does not distort it.
"""

import base64
import random
import struct
import sys
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from benchmarks import chatter
from tests.rig.stack import running

# Stores what one more turn or step adds, and answers the options of its context.
Step = Callable[[int], dict[str, Any]]


def user(text: str) -> dict[str, Any]:
    return {"role": "user", "content": text}


def assistant(text: str) -> dict[str, Any]:
    return {"role": "assistant", "content": text}


def chat(client: Any, rng: random.Random) -> Step:
    def step(_: int) -> dict[str, Any]:
        client.append(*chatter.turns(1, rng))
        return {"input": chatter.sentence(rng), "recall": False}

    return step


def long_chat(client: Any, rng: random.Random) -> Step:
    client.post("memories", memories=[{"text": chatter.sentence(rng)} for _ in range(80)])
    client.append(*chatter.turns(300, rng))
    return chat(client, rng)


def old_paste(size: int) -> Callable[[Any, random.Random], Step]:
    def prepare(client: Any, rng: random.Random) -> Step:
        page = "\n".join(chatter.sentence(rng) for _ in range(500))
        client.append(user((page * (size // len(page) + 1))[:size]), assistant("Read."))
        client.append(
            *(each for n in range(40) for each in (user(f"Go on {n}"), assistant("Yes.")))
        )
        return lambda n: client.append(user(f"More {n}"), assistant("Yes.")) and {"recall": False}

    return prepare


def screenshots(client: Any, rng: random.Random) -> Step:
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(
        ">I4sIIBBBBB", 13, b"IHDR", 1280, 800, 8, 2, 0, 0, 0
    )
    client.append(user("Fill in the form."))

    def step(n: int) -> dict[str, Any]:
        data = base64.b64encode(header + rng.randbytes(500_000)).decode()
        shot = {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": data},
        }
        call = {"type": "tool_use", "id": f"c{n}", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": [shot]}
        client.append(
            {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}
        )
        return {"recall": False}

    return step


def tool_loop(client: Any, rng: random.Random) -> Step:
    client.append(user("Tidy the repository."))

    def step(n: int) -> dict[str, Any]:
        call = {"id": f"c{n}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": f"c{n}", "content": chatter.sentence(rng) * 5}
        client.append({"role": "assistant", "content": None, "tool_calls": [call]}, result)
        return {"recall": False, "format": "anthropic"}

    for n in range(60):
        step(-n - 1)
    return step


CASES = {
    "A long chat with 80 memories": long_chat,
    "A loop of 60 tool calls, converted": tool_loop,
    "A 400 KB paste, 40 turns later": old_paste(400_000),
    "A 3.8 MB paste, 40 turns later": old_paste(3_800_000),
    "A loop with 500 KB screenshots": screenshots,
}


def costs(rig: Any, client: Any, step: Step, count: int) -> Iterator[tuple[float, ...]]:
    cpu_seconds: list[float] = []
    rig.stack.foreground.on_cpu_seconds = cpu_seconds.append
    for n in range(count):
        options = step(n)
        with rig.tap.recording() as traffic:
            client.context(**options)
        yield cpu_seconds[-1] * 1000, traffic.size / 1000, traffic.commands, len(traffic)


def main(count: int) -> None:
    print("| Case | CPU, ms | KB | Commands | Requests |\n|---|---|---|---|---|")
    with running(by_hand=True, workers=1) as rig:
        for name, prepare in CASES.items():
            client = rig.client(name)
            measured = list(costs(rig, client, prepare(client, random.Random(1)), count))
            medians = (median(column) for column in zip(*measured[count // 3 :], strict=True))
            print(
                f"| {name} | " + " | ".join(f"{value:.3g}" for value in medians) + " |", flush=True
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 18)
