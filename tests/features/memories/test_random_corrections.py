"""Whatever is corrected, merged and deleted, in any order, the records stay in step."""

import random

import pytest

from longthread.storage import keys
from longthread.values.address import Address


def merge_at_random(chance):
    def script(asked):
        sources = chance.sample(range(1, len(asked.lines) + 1), 2)
        outdated = chance.choice([None, [], sources[:1]])
        merged = {"text": f"Merge {chance.random()}", "sources": sources, "outdated": outdated}
        return {"memories": [merged]}

    return script


@pytest.mark.parametrize("seed", range(3))
def test_lineage_and_the_prompt_agree_after_every_step(rig, bob, model, seed):
    chance, memories, outlived = random.Random(seed), {}, set()
    model.script = merge_at_random(chance)
    for step in range(25):
        action = chance.choice(["add", "add", "correct", "merge", "delete"]) if memories else "add"
        if action == "merge":
            bob.post("reflect")
            rig.drain(bob.resource, "reflect")
        elif action == "delete":
            bob.delete("memories", id=chance.choice(list(memories)))
            # What a deleted memory replaced is no truer for that.
            outlived |= {id for id, memory in memories.items() if memory["status"] == "superseded"}
        else:
            voucher = chance.choice(["user", "user", "assistant", "tool"])
            fact = {"text": f"Fact {step}.", "vouched_by": voucher}
            fact["standing"] = voucher == "user" and chance.random() < 0.3
            fact["supersedes"] = [chance.choice(list(memories))] if action == "correct" else []
            bob.post("memories", memories=[fact])

        memories = {memory["id"]: memory for memory in bob.memories(status="all")}
        system = bob.context(recall=False, preview=True)["system"]
        replaced = {id for memory in memories.values() for id in memory["parents"]}
        assert replaced <= memories.keys()
        active = [memory for memory in memories.values() if memory["status"] == "active"]
        # A reflection repeats a standing instruction word for word.
        shown = {memory["text"] for memory in active if memory["vouched_by"] != "tool"}
        for id, memory in memories.items():
            if memory.get("withheld_by"):
                continue
            # Nothing leaves the prompt unless something has taken its place.
            assert memory["status"] == "active" or id in replaced | outlived
            assert (memory["text"] in system) == (memory["text"] in shown)
            assert memory["vouched_by"] == "user" or not memory["standing"]

    bob.delete("memories", id=list(memories))
    corrections = keys.of(Address.of("default", bob.resource).place)["corrections"]
    assert rig.values([corrections]) == {corrections: []}
