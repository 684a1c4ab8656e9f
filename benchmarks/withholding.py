"""How exactly word rules and the local embedder forget a fact, with no background model.

python -m benchmarks.withholding [FOLDER_OF_LOCOMO [FACTS_PER_CONVERSATION]]

It first plays the labelled cases in echo_cases.toml. With a folder, it then forgets some of the
facts that LoCoMo gives for each conversation, and prints each passage that is withheld far from its
source, so that a reader can judge it.
"""

import random
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks import locomo
from tests.rig.client import Client
from tests.rig.stack import Rig, running


def forget(client: Client, fact: str, sources: list[dict[str, str]], *, dry_run: bool) -> Any:
    client.post("memories", memories=[{"id": "fact", "text": fact, "sources": sources}])
    reply = client.post("forget", memories=["fact"], dry_run=dry_run)
    assert reply["complete"]
    return reply


def play_cases(rig: Rig, group: str) -> None:
    cases = tomllib.loads(Path(__file__).with_name("echo_cases.toml").read_text())[group]
    wrong: dict[str, list[str]] = {"echoes": [], "unrelated": []}
    counts = Counter[str]()
    for number, case in enumerate(cases):
        own = rig.client(f"{group}-{number}")
        for text in case["echoes"] + case["unrelated"]:
            own.append({"id": "m", "message": {"role": "user", "content": text}}, thread=text)
        rig.drain(own.resource)
        sources = [{"thread": case["echoes"][0], "id": "m"}]
        items = forget(own, case["fact"], sources, dry_run=True)["items"]
        found = {item["thread"] for item in items if item["kind"] == "message"}
        assert case["echoes"][0] in found
        counts.update(echoes=len(case["echoes"]) - 1, unrelated=len(case["unrelated"]))
        wrong["echoes"] += (text for text in case["echoes"][1:] if text not in found)
        wrong["unrelated"] += (text for text in case["unrelated"] if text in found)
    for kind, verb in (("echoes", "missed"), ("unrelated", "withheld")):
        print(
            f"{group}: {len(wrong[kind])} of {counts[kind]} {kind} {verb}",
            *wrong[kind],
            sep="\n  ",
        )


def play_conversation(rig: Rig, path: Path, count: int) -> Counter[str]:
    client = rig.client(path.stem)
    [conversation] = locomo.read(path)
    threads: dict[str, str] = {}
    for thread, messages in conversation.threads.items():
        client.append(*messages, thread=thread)
        threads |= {message["id"]: thread for message in messages}
    rig.drain(client.resource)

    def stored() -> dict[str, str]:
        records = (record for page in client.pages("export", limit=1000) for record in page)
        return {r["id"]: r["message"]["content"] for r in records if r["type"] == "message"}

    facts = [
        fact for fact in conversation.observations if fact[1] and threads.keys() >= set(fact[1])
    ]
    texts, counts = stored(), Counter[str]()
    for fact, ids in random.Random(1).sample(facts, count):
        sources = [{"thread": threads[id], "id": id} for id in ids]
        reply = forget(client, fact, sources, dry_run=True)
        changes = {item["id"]: item["change"] for item in reply["items"] if item["id"] in texts}
        counts["facts"] += 1
        counts["sources missed"] += not changes.keys() >= set(ids)
        counts["uncited messages edited"] += sum(
            change == "edited" and id not in ids for id, change in changes.items()
        )
        for passage in (one for one in reply["withheld"] if one["kind"] == "message"):
            where = "in a source" if passage["id"] in ids else "beside a source"
            if passage["id"] not in ids and not any(_are_close(passage["id"], id) for id in ids):
                where = "elsewhere"
                print(f"  {fact!r}: {passage['text']!r}")
            counts[f"passages {where}"] += 1
            counts[f"characters {where}"] += len(passage["text"])
        counts["characters looked through"] += sum(map(len, texts.values()))
    # The same for real, once.
    forget(client, fact, sources, dry_run=False)
    assert {id for id, text in stored().items() if text != texts[id]} <= set(ids)
    return counts


def _are_close(one: str, other: str) -> bool:
    (session, turn), (other_session, other_turn) = one.split(":"), other.split(":")
    return session == other_session and abs(int(turn) - int(other_turn)) <= 1


def main(folder: str = "", count: str = "40") -> None:
    with running(by_hand=True, workers=1) as rig:
        for group in ("studied", "seen", "kept_apart", "of_the_same_sort"):
            play_cases(rig, group)
        paths = sorted(Path(folder).glob("*.json")) if folder else []
        counts = Counter[str]()
        for path in paths:
            counts.update(play_conversation(rig, path, int(count)))
        print(*(f"{name}: {number:,}" for name, number in counts.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
