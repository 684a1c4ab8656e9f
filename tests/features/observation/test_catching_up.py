"""The observer comes back by itself to what was edited or set aside."""

from tests.rig.model import faithful
from tests.rig.observing import active, observe
from tests.rig.talk import assistant, user, wrapped


def test_what_was_set_aside_is_tried_again_after_a_while(rig, bob, model, agent, days):
    bob.put("agents", agent=agent, observation={"idle_seconds": 60})
    model.script = lambda _: "no"
    bob.append(user("remember one"), user("remember two"), agent=agent)
    bob.post("observe")
    rig.drain(bob.resource, "observe")
    assert (bob.get("status")["set_aside_count"], active(bob)) == (2, [])
    model.script = faithful
    assert not rig.due(bob.resource, "observe")
    days.wait(seconds=61)
    rig.drain(bob.resource)
    assert (bob.get("status")["set_aside_count"], active(bob)) == (0, ["one", "two"])


def test_it_is_also_tried_once_the_model_has_answered_well_on_later_messages(rig, bob, model):
    for fact, script in (("one", lambda _: "no"), ("two", faithful)):
        model.script = script
        bob.append(user(f"remember {fact}"))
        bob.post("observe")
        rig.drain(bob.resource)
    assert (bob.get("status")["set_aside"], active(bob)) == ([], ["one", "two"])


def test_a_message_that_always_fails_is_not_tried_without_end(rig, bob, model):
    model.script = lambda asked: "no" if "POISON" in asked.user else faithful(asked)
    for said in ("POISON", "remember one"):
        bob.append(user(said))
        bob.post("observe")
        rig.drain(bob.resource)
    assert (len(model.asked), bob.get("status")["set_aside_count"]) == (5, 1)


def test_an_edit_loses_no_fact_of_a_message_that_shared_a_memory_with_it(rig, bob, model):
    messages = [user("remember tea"), user("remember Oslo"), wrapped(assistant("Noted"), "m3")]
    observe(rig, bob, model, messages, {"text": "tea"}, {"text": "Oslo", "sources": [2, 3]})
    bob.append(wrapped(assistant("Noted!"), "m3"))
    rig.drain(bob.resource)
    assert active(bob) == ["Oslo", "tea"]
