"""Reading LoCoMo (Maharana et al., ACL 2024), from the user's own copy."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    # The texts that must all be found.
    evidence: tuple[str, ...]
    answer: str = ""
    asked_on: str | None = None

    def found_in(self, text: str) -> float:
        return sum(piece in text for piece in self.evidence) / len(self.evidence)


@dataclass(frozen=True)
class Conversation:
    name: str
    # Envelopes, by thread.
    threads: dict[str, list[dict[str, Any]]]
    questions: list[Question]
    # Model-written facts, each with the ids of the messages that it was drawn from.
    observations: tuple[tuple[str, list[str]], ...] = ()


def read(path: Path) -> list[Conversation]:
    """One conversation, or the published file that lists all ten."""
    data = json.loads(path.read_bytes())
    if isinstance(data, dict):
        return [_conversation(path.stem, data, data["qa"])]
    return [
        _conversation(
            sample["sample_id"],
            sample["conversation"] | sample.get("observation", {}),
            sample["qa"],
        )
        for sample in data
    ]


def _conversation(name: str, data: dict[str, Any], qa: list[dict[str, Any]]) -> Conversation:
    numbers = sorted(int(key[8:]) for key in data if re.fullmatch(r"session_\d+", key))
    threads = {f"session_{n}": list(_envelopes(data, f"session_{n}")) for n in numbers}
    texts = {
        envelope["id"]: envelope["message"]["content"]
        for thread in threads.values()
        for envelope in thread
    }
    questions = []
    for entry in qa:
        cited = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(entry["evidence"])))
        evidence = tuple(texts[id] for id in cited if id in texts)
        if evidence and entry["category"] in CATEGORIES:
            category = CATEGORIES[entry["category"]]
            questions.append(Question(entry["question"], category, evidence, str(entry["answer"])))
    observations = tuple(
        (text, re.findall(r"D\d+:\d+", str(cited)))
        for number in numbers
        for facts in data.get(f"session_{number}_observation", {}).values()
        for text, cited in facts
    )
    return Conversation(name, threads, questions, observations)


def _envelopes(data: dict[str, Any], thread: str) -> Iterator[dict[str, Any]]:
    at = datetime.strptime(data[f"{thread}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    for turn in data[thread]:
        caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
        role = "user" if turn["speaker"] == data["speaker_a"] else "assistant"
        message = {"role": role, "name": turn["speaker"], "content": turn["text"] + caption}
        yield {"id": turn["dia_id"], "created_at": at.isoformat(), "message": message}
