from tests.rig.model import faithful
from tests.rig.talk import refused, user

MOOD = {"type": "object", "properties": {"mood": {"type": "string"}}, "required": ["mood"]}


def extractor(name):
    return {"name": name, "instructions": f"Find the {name}.", "schema": MOOD}


def say(rig, client, agent, text):
    client.append(user(text), agent=agent)
    client.post("observe")
    rig.drain(client.resource)


def answering(**replies):
    return lambda asked: replies.get(asked.name, faithful)(asked)


def test_the_latest_values_are_read_back_and_one_failure_spoils_nothing(rig, bob, model, agent):
    bob.put(
        "agents", agent=agent, observation={"extractors": [extractor("broken"), extractor("mood")]}
    )
    model.script = answering(
        broken=lambda _: {"mood": 5}, mood=lambda asked: {"mood": asked.lines[0][-4:]}
    )
    say(rig, bob, agent, "remember calm")
    say(rig, bob, agent, "remember glad")
    broken, mood = bob.get("extractions")["items"]
    assert (mood["value"], mood["error"]) == ({"mood": "glad"}, None)
    assert (broken["value"], "schema_violation" in broken["error"]) == (None, True)
    assert len(bob.memories()) == 2
    last = [asked for asked in model.asked if asked.name == "mood"][-1]
    assert ('{"mood":"calm"}' in last.user, "Find the mood." in last.system) == (True, True)


def test_extractors_need_distinct_names(bob, agent):
    with refused(422, saying="distinct"):
        bob.put("agents", agent=agent, observation={"extractors": [extractor("a")] * 2})


def test_the_built_in_one_never_overwrites_what_changed_after_it_read(rig, bob, model, agent):
    bob.put("agents", agent=agent, working_memory={"extract": True})
    bob.patch(
        agent=agent, patch={"city": "Oslo", "pet": "cat", "work": {"role": "cook", "at": "A"}}
    )

    def while_the_agent_writes(_):
        bob.patch(agent=agent, patch={"city": "Lima", "work": {"at": "B"}})
        return {"city": "Porto", "pet": None, "work": {"role": "chef", "at": "C"}, "age": 40}

    model.script = answering(working_memory=while_the_agent_writes)
    say(rig, bob, agent, "hi")
    expected = {"city": "Lima", "pet": "cat", "work": {"role": "chef", "at": "B"}, "age": 40}
    assert bob.get("working-memory", agent=agent)["value"] == expected


def test_text_that_changed_meanwhile_is_read_again_before_it_is_rewritten(rig, bob, model, agent):
    bob.put("agents", agent=agent, working_memory={"extract": True, "template": "Name:\nCity:"})

    def rewrite(asked):
        if "Name: Bo" not in asked.user:
            bob.patch(agent=agent, edits=[{"old": "Name:", "new": "Name: Bo"}])
            return {"text": "Name:\nCity: Porto"}
        return {"text": "Name: Bo\nCity: Porto"}

    model.script = answering(working_memory=rewrite)
    say(rig, bob, agent, "hi")
    model.script = answering(working_memory=lambda _: {"text": "Name:\nCity:"})
    say(rig, bob, agent, "hi again")
    assert bob.get("working-memory", agent=agent)["value"] == "Name: Bo\nCity: Porto"


def test_what_the_model_drew_from_a_message_goes_with_it(rig, bob, model, agent):
    bob.put("agents", agent=agent, observation={"extractors": [extractor("mood")]})
    drawn = {"memories": [], "title": "okapi", "current_task": "okapi"}
    model.script = answering(observe=lambda _: drawn, mood=lambda _: {"mood": "okapi"})
    say(rig, bob, agent, "okapi")
    [extraction], [thread] = bob.get("extractions")["items"], bob.get("threads")["items"]
    assert [extraction["value"]["mood"], thread["title"], thread["current_task"]] == ["okapi"] * 3
    bob.post("messages/pop")
    rig.drain(bob.resource)
    assert "okapi" not in rig.dump()


def test_its_addition_to_a_list_that_changed_meanwhile_is_not_lost(rig, bob, model, agent):
    bob.put("agents", agent=agent, working_memory={"extract": True})
    bob.patch(agent=agent, patch={"allergies": ["nuts"]})

    def while_the_agent_writes(_):
        bob.patch(agent=agent, append={"/allergies": ["sesame"]})
        return {"allergies": ["nuts", "milk"]}

    model.script = answering(working_memory=while_the_agent_writes)
    say(rig, bob, agent, "hi")
    kept = bob.get("working-memory", agent=agent)["value"]["allergies"]
    assert sorted(kept) == ["milk", "nuts", "sesame"]
