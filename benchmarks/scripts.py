"""The longest that any script holds Redis, for the largest legal inputs and the work that follows.

Times are Redis's CPU, with the stand-in's checks on each command included.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import longthread
from longthread.storage.scripts import Mode, Script
from longthread.values import limits
from tests.rig.client import Client
from tests.rig.embedders import HostedSearchModels
from tests.rig.model import ScriptedModel
from tests.rig.stack import Rig, running

_MOST = limits.MESSAGES_PER_WRITE
_ROUNDS = 2
# Of each job. The model's work on these inputs takes a thousand, all alike.
_PIECES = 70
# Each is two bytes in UTF-8.
_GREEK = "αβγδεζηθικ λμνξοπρστυ "
Case = Callable[[Rig, Client], object]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    CASES[function.__name__.replace("_", " ")] = function
    return function


def _said(text: str, role: str = "user", **envelope: Any) -> dict[str, Any]:
    return {"message": {"role": role, "content": text}, **envelope}


def _greek(size: int, mark: object = "") -> str:
    return f"{mark} " + _GREEK * (size // len(_GREEK.encode()))


def _numbered(text: Callable[[int], str], start: int = 0, **more: Any) -> list[dict[str, Any]]:
    numbers, roles = range(start, start + _MOST), ("user", "assistant")
    return [_said(text(n), roles[n % 2], id=f"m{n}", **more) for n in numbers]


def _send(client: Client, method: str, path: str, **fields: Any) -> None:
    """As UTF-8, in which more fits a request than in the escapes that the rig's client writes."""
    body = {"resource": client.resource, **fields}
    client.http.request(method, path, json=body).raise_for_status()


def _settle(rig: Rig, client: Client) -> None:
    for _ in range(_PIECES):
        if jobs := rig.due(str(client.resource)):
            rig.deliver(*jobs)


@case
def replacing_1000_messages(rig: Rig, client: Client) -> None:
    client.append(*_numbered(lambda n: f"First words, number {n}."))
    client.post("observe")
    _settle(rig, client)
    client.append(*_numbered(lambda n: f"Other words, number {n}."))
    client.append(*_numbered(lambda n: f"Other words, number {n}.", metadata={"a": 1}))
    client.append(*_numbered(lambda n: "New words.", _MOST)[1:], after="m0")


@case
def replacing_1000_messages_of_4_kb(rig: Rig, client: Client) -> None:
    _send(client, "POST", "messages", messages=_numbered(lambda n: _greek(4_500, n)))
    _send(client, "POST", "messages", messages=_numbered(lambda n: _greek(4_500, n + 1)))
    client.get("messages", limit=limits.PAGE_ITEMS)
    client.get("export")
    client.context(max_tokens=limits.PROMPT_TOKENS)


@case
def one_message_of_4_mb(rig: Rig, client: Client) -> None:
    for mark in "ab":
        said = _said(_greek(limits.MESSAGE_BYTES - 1_000, mark), id="m")
        _send(client, "POST", "messages", messages=[said])
    client.append(_said("Well.", "assistant"), _said("And?"))
    client.context()
    client.messages()
    _settle(rig, client)
    client.search(_GREEK, max_tokens=limits.RECALL_TOKENS)
    client.delete("threads", thread="main")


@case
def a_prompt_of_20000_short_messages(rig: Rig, client: Client) -> None:
    for _ in range(20):
        client.append(*[_said("Yes."), _said("No.", "assistant")] * (_MOST // 2))
    client.context(max_tokens=limits.PROMPT_TOKENS, recall=False)
    client.delete("resources", resource=client.resource)


@case
def messages_with_the_most_metadata(rig: Rig, client: Client) -> None:
    fields = range(limits.METADATA_FIELDS)
    said = [_said(f"Hi {n}", metadata={f"f{at}": n for at in fields}) for n in range(_MOST)]
    client.append(*said)
    _settle(rig, client)
    client.search("Hi", limit=limits.PAGE_ITEMS)
    client.post("threads/clone", thread="main", new_thread="copy")
    client.delete("threads", thread="main")


@case
def memories_of_the_most_characters(rig: Rig, client: Client) -> None:
    client.append(*_numbered(lambda n: f"Words, number {n}."))
    for batch in range(5):
        memories = [
            {
                "text": _greek(limits.MEMORY_CHARACTERS * 3 // 2, f"{batch} {n}"),
                "sources": [{"thread": "main", "id": "m0"}],
                "metadata": {f"f{at}": n for at in range(limits.METADATA_FIELDS)},
            }
            for n in range(limits.MEMORIES_PER_WRITE)
        ]
        _send(client, "POST", "memories", memories=memories)
    _settle(rig, client)
    client.context(input=_GREEK, thread="other")
    client.get("memories", limit=limits.PAGE_ITEMS)
    client.delete("messages", id="m0")


@case
def a_message_that_3000_memories_cite(rig: Rig, client: Client) -> None:
    client.append(_said("The lease.", id="m"))
    for batch in range(30):
        texts = (f"Clause {batch}.{n} of the lease." for n in range(limits.MEMORIES_PER_WRITE))
        cited = [{"text": text, "sources": [{"thread": "main", "id": "m"}]} for text in texts]
        client.post("memories", memories=cited)
    client.delete("messages", id="m")


@case
def documents_of_the_most_bytes(rig: Rig, client: Client) -> None:
    for n in range(100):
        value = {"text": _greek(limits.DOCUMENT_BYTES - 100, n)}
        _send(client, "PUT", "store", namespace=["n"], key=str(n), value=value)
        _send(client, "PUT", "working-memory", value=value)
    client.post("store/search", limit=100)
    client.get("export")
    client.delete("resources", resource=client.resource)


def script_names() -> dict[str, str]:
    """By digest."""
    return {
        Script(str(file), file.name).source(mode).sha: f"{file.parent.name}/{file.name}"
        for file in Path(longthread.__file__).parent.rglob("*.lua")
        for mode in Mode
    }


def longest(rig: Rig, work: Case, resource: str) -> dict[str, float]:
    """Seconds by script."""
    found: dict[str, float] = {}
    names, client = script_names(), rig.client(resource)

    def note(sha: str, seconds: float) -> None:
        found[names[sha]] = max(seconds, found.get(names[sha], 0))

    rig.stack.gateway.on_timed = note
    work(rig, client)
    _settle(rig, client)
    return found


def main(rounds: int, only: str) -> None:
    variables = {**ScriptedModel().variables(), **HostedSearchModels().variables()}
    with running({**variables, "LONGTHREAD_EMBEDDER": "openai:e"}, by_hand=True, workers=1) as rig:
        rig.stack.gateway.script_limit_seconds = 5
        # Writing its file is no part of a script.
        rig.stack.redis.client.config_set("appendonly", "no")
        for name, work in CASES.items():
            if only in name:
                runs = [longest(rig, work, f"{name} {n}") for n in range(rounds)]
                least = {script: min(run.get(script, 0) for run in runs) for script in runs[0]}
                slowest = sorted(least, key=lambda script: -least[script])[:4]
                print(f"{name}:", *(f"{lua} {least[lua] * 1000:.0f} ms" for lua in slowest))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else _ROUNDS, " ".join(sys.argv[2:]))
