"""A second set for recall: invented coding and support conversations, model-written and -labelled.

The conversations that the questions are about stand in agent_logs.json. They are buried here in
seeded look-alikes, which use the same words with other identifiers.
"""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.locomo import Conversation, Question

_DATA = Path(__file__).with_suffix(".json")
_LOOK_ALIKE_THREADS = 60
_START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def read() -> list[Conversation]:
    rng = random.Random(3)
    return [_conversation(name, log, rng) for name, log in json.loads(_DATA.read_bytes()).items()]


def _conversation(name: str, data: dict[str, Any], rng: random.Random) -> Conversation:
    threads = {}
    for at, thread in enumerate(data["threads"]):
        day = datetime.fromisoformat(thread["date"]).replace(tzinfo=UTC)
        threads[f"real-{at}"] = _envelopes(thread["lines"], day, data, rng)
    for at in range(_LOOK_ALIKE_THREADS):
        lines = [
            _filled(text, data, rng) for pair in rng.sample(data["look_alikes"], 4) for text in pair
        ]
        day = _START + timedelta(days=rng.randrange(270))
        threads[f"other-{at}"] = _envelopes(lines, day, data, rng)
    questions = [
        Question(text, category, tuple(evidence)) for category, text, *evidence in data["questions"]
    ]
    return Conversation(name, threads, questions)


def _envelopes(
    lines: list[str], day: datetime, data: dict[str, Any], rng: random.Random
) -> list[dict[str, Any]]:
    envelopes = []
    for line in lines:
        role, _, text = line.partition(": ")
        message = {"role": role, "content": text}
        if role == "tool":
            noise = [_filled(rng.choice(data["log_lines"]), data, rng) for _ in range(200)]
            noise.insert(rng.randrange(len(noise)), text)
            message = {"role": role, "tool_call_id": "call", "content": "\n".join(noise)}
        envelopes.append({"created_at": day.isoformat(), "message": message})
    return envelopes


def _filled(template: str, data: dict[str, Any], rng: random.Random) -> str:
    numbers = {
        f"n{digits}": rng.randrange(10 ** (digits - 1), 10**digits) for digits in range(2, 7)
    }
    return template.format(
        **numbers, **{slot: rng.choice(words) for slot, words in data["words"].items()}
    )
