"""Whatever is told, merged, corrected, hidden and deleted, a new thread hears what is true."""

import random
import re

import pytest

from tests.rig.observing import observe, reflect, system
from tests.rig.talk import user, wrapped


def facts_in(text):
    return sorted(set(re.findall(r"fact\d+", text)))


def grouping(chance):
    """A model that puts each new memory into some line, and loses nothing."""

    def script(asked):
        groups = {}
        for number, line in enumerate(asked.lines, 1):
            if "(in " not in line or chance.random() < 0.5:
                groups.setdefault(chance.randrange(3), []).append(number)
        return {
            "memories": [
                restated(asked, numbers, section="identity") for numbers in groups.values()
            ]
        }

    return script


def restated(asked, numbers, **more):
    facts = facts_in(" ".join(asked.lines[number - 1] for number in numbers))
    return {"text": " ".join(facts), "sources": numbers, **more}


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
def test_the_profile_and_what_follows_it_say_all_that_holds_and_nothing_else(rig, bob, model, seed):
    chance, threads, hidden = random.Random(seed), {}, set()
    model.profile = grouping(chance)

    def merge(asked):
        pair = chance.sample(range(1, len(asked.lines) + 1), 2)
        return {"memories": [restated(asked, pair, outdated=[])] if chance.random() < 0.5 else []}

    for step in range(30):
        new, seen = f"fact{step}", [fact for fact in threads if threads[fact] not in hidden]
        actions = ["tell", "tell", "revise", "revise", "edit", "delete", "hide"]
        action = chance.choice(actions) if seen else "tell"
        if action == "tell":
            threads[new] = thread = chance.choice([name for name in "abc" if name not in hidden])
            observe(rig, bob, model, [wrapped(user(new), new)], {"text": new}, thread=thread)
        elif action == "revise":
            reflect(rig, bob, model, merge)
        elif action == "hide":
            thread = chance.choice(sorted({*threads.values()} - {"a"}) or ["a"])
            hidden ^= {thread} - {"a"}
            bob.send("PATCH", "threads", thread=thread, remember=thread not in hidden)
        else:
            fact = chance.choice(seen)
            listed = bob.memories(kinds="observation", status="all")
            memory = next(memory for memory in listed if memory["text"] == fact)
            if action == "edit":
                bob.send("PATCH", "memories", id=memory["id"], text=new)
                threads[new] = threads[fact]
            else:
                bob.delete("messages", **memory["sources"][0])
            del threads[fact]
        true = sorted(fact for fact in threads if threads[fact] not in hidden)
        assert facts_in(system(bob)) == true, (step, action)
