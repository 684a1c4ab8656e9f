"""No background model is shown a private agent's memories beside anyone else's."""

import pytest

from tests.rig.talk import user


@pytest.fixture
def analyst(bob, agent):
    observation = {"instructions": "Score the churn.", "idle_seconds": 1}
    bob.put("agents", agent=agent, private=True, observation=observation)
    return agent


def say(client, *facts, **address):
    client.append(*(user(f"remember {fact}") for fact in facts), **address)
    client.post("observe", **address)


def mixed(model):
    return [
        asked
        for asked in model.asked
        if "kettle" in asked.user and "churn" in asked.system + asked.user
    ]


def test_an_observer_sees_only_memories_for_its_own_audience(rig, bob, model, analyst):
    say(bob, "has a kettle")
    rig.drain(bob.resource)
    say(bob, "churn is likely", thread="analysis", agent=analyst)
    rig.drain(bob.resource)
    bob.post("memories", agent=analyst, memories=[{"text": "churn: offer nothing"}])
    say(bob, "the kettle broke", thread="later")
    say(bob, "churn is certain", thread="more", agent=analyst)
    rig.drain(bob.resource, "observe")
    assert mixed(model) == []
    shown = "".join(asked.user.partition("<numbered>")[0] for asked in model.asked)
    assert ("has a kettle" in shown, "churn is likely" in shown) == (True, True)


@pytest.mark.parametrize("how", ["asked", "idle"])
def test_each_audience_is_reflected_on_apart_by_its_own_settings(
    rig, bob, model, analyst, how, days
):
    public = f"{analyst}-public"
    bob.put("agents", agent=public, observation={"idle_seconds": 1})
    say(bob, "has a kettle", "likes the kettle", agent=public)
    rig.drain(bob.resource, "observe")
    say(bob, "churn is likely", "churn is certain", thread="analysis", agent=analyst)
    rig.drain(bob.resource, "observe")
    if how == "asked":
        bob.post("reflect")
    else:
        days.wait(seconds=1.1)
    rig.drain(bob.resource)
    reflections = [asked for asked in model.asked if asked.is_across_threads]
    assert [(len(asked.lines), "churn" in asked.system) for asked in reflections] == [
        (2, False),
        (2, True),
    ]
    assert mixed(model) == []
