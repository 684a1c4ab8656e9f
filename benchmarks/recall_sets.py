"""The sets on which recall is fitted and measured. docs/benchmarks.md gives the files' format."""

import gzip
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks import agent_logs, locomo
from benchmarks.locomo import Conversation, Question

# Model-written: turns that no memory helps, and short ones that need one earlier remark. An
# implied remark is linked to its turn only by common sense.
_TURNS = json.loads(Path(__file__).with_name("turns.json").read_bytes())
GENERAL_TURNS: list[str] = _TURNS["general"]
GREETINGS: list[str] = _TURNS["greetings"]
PERSONAL_TURNS, IMPLIED_TURNS = (
    [Question(pair["turn"], kind, (pair["said"],)) for pair in _TURNS[kind]]
    for kind in ("personal", "implied")
)


def read(paths: Iterable[Path]) -> dict[str, list[Conversation]]:
    """Each path is a file of JSON lines, or a folder of LoCoMo's files."""
    sets = {path.name.partition(".")[0]: _conversations(path) for path in paths}
    return sets | {"agent logs": agent_logs.read()}


def with_remarks(conversation: Conversation, questions: list[Question]) -> Conversation:
    """The conversation with the remarks that personal turns need, each in an earlier thread."""
    envelopes = [envelope for thread in conversation.threads.values() for envelope in thread]
    own = [envelope for envelope in envelopes if envelope["message"]["role"] == "user"]
    own = own or [{"created_at": "2026-01-01T00:00:00Z", "message": {"role": "user"}}]
    # With the user's name and on one of their days, so that only its words set a remark apart.
    models = random.Random(3).choices(own, k=len(questions))
    remarks = {
        f"remark-{at}": [{**model, "message": model["message"] | {"content": asked.evidence[0]}}]
        for at, (asked, model) in enumerate(zip(questions, models, strict=True))
    }
    return Conversation(f"{conversation.name}+remarks", conversation.threads | remarks, questions)


def _conversations(path: Path) -> list[Conversation]:
    if path.is_dir():
        return [chat for file in sorted(path.glob("*.json")) for chat in locomo.read(file)]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [_conversation(json.loads(line)) for line in lines]


def _conversation(resource: dict[str, Any]) -> Conversation:
    threads = {
        thread["id"]: list(map(_envelope, thread["messages"])) for thread in resource["threads"]
    }
    questions = [
        Question(
            asked["text"],
            asked["kind"],
            tuple(evidence["passage"] for evidence in asked["evidence"]),
            asked_on=asked["asked_at"],
        )
        for asked in resource["questions"]
    ]
    return Conversation(resource["name"], threads, questions)


def _envelope(stored: dict[str, Any]) -> dict[str, Any]:
    named = {"name": stored["name"]} if stored.get("name") else {}
    message = {"role": stored["role"], "content": stored["text"], **named}
    return {"id": stored["id"], "created_at": stored["at"], "message": message}
