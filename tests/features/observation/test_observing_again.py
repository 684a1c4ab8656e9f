"""Observing a thread again, from its start."""

from tests.rig.model import faithful
from tests.rig.observing import active, label, observe, reflect, system
from tests.rig.talk import user


def again(rig, client, model, script, thread="main"):
    model.script = script
    client.post("observe", thread=thread, again=True)
    rig.drain(client.resource)


def better(asked):
    found = faithful(asked)["memories"]
    return {"memories": [{**memory, "text": f"Better: {memory['text']}"} for memory in found]}


def observed(rig, client, *facts, thread="main"):
    client.append(*(user(f"remember {fact}") for fact in facts), thread=thread)
    client.post("observe", thread=thread)
    rig.drain(client.resource)


def test_observing_again_replaces_the_old_which_serve_until_then(rig, bob, model):
    observed(rig, bob, "one", "two")
    reflect(rig, bob, model, faithful, thread="main")
    observed(rig, bob, "three")
    bob.append(user("remember four"))
    meanwhile = []
    again(rig, bob, model, lambda asked: meanwhile.append(active(bob)) or better(asked))
    assert meanwhile[0] == ["Digest of 2.", "three"]
    assert "<known_memories>" not in model.asked[-2].user
    assert active(bob) == [f"Better: {word}" for word in ("four", "one", "three", "two")]
    assert "Digest" not in system(bob, thread="main")
    assert not any(bob.get("status")["pending"].values())


def test_an_append_does_not_put_off_observing_again(rig, bob, model):
    observed(rig, bob, "one")
    model.script = better
    bob.post("observe", again=True)
    bob.append(user("hello"))
    rig.drain(bob.resource)
    assert active(bob) == ["Better: one"]


def test_a_model_that_fails_again_leaves_the_old_observations(rig, bob, model):
    observed(rig, bob, "one")
    again(rig, bob, model, lambda _: "not JSON")
    assert (active(bob), bob.get("status")["set_aside_count"]) == (["one"], 1)
    again(rig, bob, model, better)
    assert (active(bob), bob.get("status")["set_aside_count"]) == (["Better: one"], 0)


def test_observing_again_brings_back_neither_the_deleted_nor_the_corrected(rig, bob, model):
    observed(rig, bob, "lives at Elm Street", "allergic to peanuts", "likes tea")
    ids = {memory["text"]: memory["id"] for memory in bob.memories()}
    bob.delete("memories", id=ids["lives at Elm Street"])
    correction = {"text": "Sesame", "supersedes": [ids["allergic to peanuts"]]}
    bob.post("memories", memories=[correction])
    again(rig, bob, model, better)
    assert "Elm" not in model.asked[-1].user
    assert active(bob) == ["Better: likes tea", "Sesame"]


def test_a_correction_across_threads_outlasts_observing_both_again_in_other_words(rig, bob, model):
    job, trade = {"text": "The user works at Initech"}, {"text": "The user works as a welder"}
    observe(rig, bob, model, [user("I weld at Initech")], job, trade)

    def news(asked):
        return {"text": "Quit", "replaces": [label(asked, "Initech")], "merged": "Quit Initech"}

    def saying(*texts):
        return lambda _: {"memories": [{"text": text, "sources": [1]} for text in texts]}

    observe(rig, bob, model, [user("I quit")], news, thread="later")
    again(rig, bob, model, saying("Resigned"), thread="later")
    again(rig, bob, model, saying("Initech is their employer", "Works as a welder"))
    assert active(bob) == ["Quit Initech", "Resigned", "Works as a welder"]
