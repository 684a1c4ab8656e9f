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
            outlived |= {id for id, it in memories.items() if it["status"] == "superseded"}
        else:
            voucher = chance.choice(["user", "user", "assistant", "tool"])
            fact = {"text": f"Fact {step}.", "vouched_by": voucher}
            fact["standing"] = voucher == "user" and chance.random() < 0.3
            fact["supersedes"] = [chance.choice(list(memories))] if action == "correct" else []
            bob.post("memories", memories=[fact])

        memories = {it["id"]: it for it in bob.memories(status="all")}
        system = bob.context(recall=False, preview=True)["system"]
        replaced = {id for it in memories.values() for id in it["parents"]}
        assert replaced <= memories.keys()
        active = [it for it in memories.values() if it["status"] == "active"]
        # A reflection repeats a standing instruction word for word.
        shown = {it["text"] for it in active if it["vouched_by"] != "tool"}
        for id, it in memories.items():
            if it.get("withheld_by"):
                continue
            # Nothing leaves the prompt unless something has taken its place.
            assert it["status"] == "active" or id in replaced | outlived
            assert (it["text"] in system) == (it["text"] in shown)
            assert it["vouched_by"] == "user" or not it["standing"]

    bob.delete("memories", id=list(memories))
    corrections = keys.of(Address.of("default", bob.resource).place)["corrections"]
    assert rig.values([corrections]) == {corrections: []}
