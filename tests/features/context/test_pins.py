"""A pin holds no words, and yet the prompt comes out the same until something in it has gone."""

import json

import pytest

from tests.rig.talk import assistant, calls, result, text_of, turns, user, words, wrapped

QUESTION = "Where do I keep the key of the boathouse?"
LONG = f"{words(90)}. I keep the boathouse key under the quince pot. {words(110, 'ipsum')}."


def pins(rig):
    redis = rig.stack.redis.client
    return str([redis.hgetall(key) for key in redis.keys("*:pins")])


def step(client, n):
    return client.append(*calls(f"c{n}"), result(f"c{n}"), context={})["context"]


def observe(rig, client, model, task):
    model.script = lambda _: {"memories": [], "current_task": task}
    client.post("observe")
    rig.drain(client.resource, "observe")


@pytest.fixture
def running(rig, bob):
    """A turn whose prompt draws on every kind of stored thing."""
    bob.append(wrapped(user(LONG), "told", "2026-01-01"), thread="old")
    bob.post("memories", memories=[{"text": "Rows a gig called Kittiwake", "id": "gig"}])
    bob.patch(patch={"harbour": "Mousehole"})
    bob.append(*turns(1), context={})
    bob.patch(patch={"tide": "springs"})
    bob.post("memories", memories=[{"text": "Gets seasick", "priority": "high", "id": "sick"}])
    bob.append(wrapped(user("Order more varnish"), "just"), thread="shop")
    rig.drain(bob.resource, "index")
    context = bob.append(user(QUESTION), context={})["context"]
    assert all(word in context["system"] for word in ("Kittiwake", "Mousehole"))
    assert all(word in context["note"] for word in ("quince", "springs", "seasick", "varnish"))
    return context


def test_a_pin_holds_no_word_and_no_name(rig, bob, running):
    stored = pins(rig)
    for word in ("Kittiwake", "Mousehole", "quince", "springs", "seasick", "varnish", "boathouse"):
        assert word not in stored
    assert bob.resource not in stored
    assert '"shop"' not in stored


def test_the_prompt_holds_while_all_that_it_was_made_from_moves_on(bob, running):
    for n in range(3):
        bob.patch(patch={"tide": f"neaps {n}", "harbour": f"Newlyn {n}"})
        facts = [{"text": f"Vital fact {n} {k}", "priority": "high"} for k in range(100)]
        bob.post("memories", memories=facts)
        for _ in range(10):
            bob.append(*turns(3, size=2), thread="shop")
        context = step(bob, n)
        assert not context["cut"]
        assert [context[part] for part in ("system", "note", "sources")] == [
            running[part] for part in ("system", "note", "sources")
        ]


@pytest.mark.parametrize(
    ("word", "path", "named"),
    [
        ("Kittiwake", "memories", {"id": "gig"}),
        ("seasick", "memories", {"id": "sick"}),
        ("quince", "messages", {"thread": "old", "id": "told"}),
        ("quince", "threads", {"thread": "old"}),
        ("varnish", "messages", {"thread": "shop", "id": "just"}),
        ("Mousehole", "working-memory", {}),
    ],
)
def test_whatever_is_deleted_is_out_of_the_next_step(bob, running, word, path, named):
    assert not step(bob, 0)["cut"]
    bob.delete(path, **named)
    context = step(bob, 1)
    assert context["cut"]
    assert word not in json.dumps(context)


@pytest.mark.parametrize(("thread", "word"), [("old", "quince"), ("shop", "varnish")])
def test_a_thread_that_is_hidden_in_mid_turn_is_out_of_the_next_step(bob, running, thread, word):
    assert not step(bob, 0)["cut"]
    bob.send("PATCH", "threads", thread=thread, remember=False)
    assert word not in json.dumps(step(bob, 1))


def test_a_recap_that_is_corrected_in_mid_turn_is_out_of_the_next_step(bob, running):
    noted = {"id": "order", "text": "Needs supplies", "sources": [{"thread": "shop", "id": "just"}]}
    bob.post("memories", memories=[noted])
    assert not step(bob, 0)["cut"]
    bob.post("memories", memories=[{"text": "Has enough of it", "supersedes": ["order"]}])
    assert "<recent_elsewhere>" not in step(bob, 1)["note"]


def test_a_new_task_waits_for_the_next_cut_and_a_deletion_takes_both(rig, bob, model):
    bob.append(wrapped(user("Varnish the oars"), "first"), assistant("Yes."))
    observe(rig, bob, model, "Sanding the zebrawood oars")
    first = bob.context(input="Go on", recall=False)
    assert "zebrawood" in first["system"]
    bob.append(*turns(1))
    observe(rig, bob, model, "Drying them")
    second = bob.context(input="Go on", recall=False)
    assert (second["cut"], second["system"]) == (False, first["system"])
    bob.delete("messages", id="first")
    assert "zebrawood" not in rig.dump() + text_of(bob.context(input="Go on"))


def test_forgetting_reaches_the_task_of_the_last_cut(rig, bob, model):
    bob.append(*turns(1))
    observe(rig, bob, model, "Sanding the bubinga oars")
    bob.context(input="Go on", recall=False)
    bob.append(*turns(1))
    observe(rig, bob, model, "Drying them")
    bob.post("forget", text="bubinga")
    rig.drain(bob.resource)
    assert "bubinga" not in rig.dump() + text_of(bob.context(input="Go on"))
