import time

from tests.rig.stack import running
from tests.rig.talk import codes, refused, user


def test_if_revision_refuses_a_write_over_settings_that_have_changed(bob, agent):
    read = bob.get("agents", agent=agent)
    assert read["revision"] == 0
    first = bob.put("agents", once=agent, **read | {"retention_days": 9}, if_revision=0)
    assert bob.put("agents", once=agent, **read | {"retention_days": 9}, if_revision=0) == first
    with refused(409, "stale_revision", "at 1"):
        bob.put("agents", **read, if_revision=0)
    assert bob.get("agents", agent=agent) == first
    assert bob.put("agents", **first)["revision"] == 2


def test_changing_the_schema_warns_of_the_documents_that_are_stored(bob, agent):
    settings = {"agent": agent, "working_memory": {"schema": {"required": ["name"]}}}
    assert "warnings" not in bob.put("agents", **settings)
    settings["working_memory"]["schema"]["required"] = ["age"]
    changed = bob.put("agents", **settings)
    assert codes(changed) == ["schema_changed"]
    assert "warnings" not in bob.put("agents", **changed)


def test_an_agent_with_observation_off_sends_the_model_nothing(rig, bob, model, agent):
    observation = {"enabled": False, "observe_tokens": 1, "reflect_tokens": 1, "idle_seconds": 1}
    bob.put("agents", agent=agent, observation=observation)
    bob.append(user("remember one"), agent=agent)
    assert rig.due(bob.resource, "observe") == []
    bob.post("memories", agent=agent, memories=[{"text": "a"}, {"text": "b"}])
    time.sleep(1.05)
    bob.post("observe")
    rig.drain(bob.resource)
    assert model.asked == []
    bob.put("agents", agent=agent, observation={"enabled": True})
    bob.post("observe")
    rig.drain(bob.resource)
    assert [it["text"] for it in bob.memories(kinds="observation")] == ["one"]


def test_an_agent_may_name_only_a_model_that_the_operator_allows(model):
    variables = {**model.variables(), "LONGTHREAD_ALLOWED_MODELS": "anthropic:sage, bedrock:owl"}
    with running(variables | {"LONGTHREAD_MODEL_REASONING_EFFORT": "low"}, by_hand=True) as rig:
        client = rig.client("alice")
        with refused(422, saying="LONGTHREAD_ALLOWED_MODELS"):
            client.put("agents", observation={"model": "openai:dear"})
        for agent in (None, "anthropic:sage", "bedrock:owl"):
            name = agent or "plain"
            client.put("agents", agent=name, observation={"model": agent})
            client.append(user("hello"), thread=name, agent=name)
            client.post("observe", thread=name)
            rig.drain("alice", "observe")
    asked = [(it.model, it.effort, it.name) for it in model.asked]
    assert asked == [(name, "low", "observe") for name in ("scripted", "sage", "owl")]


def test_privacy_ends_only_by_name(bob, agent):
    def guards(settings):
        return settings["private"], settings["redact"], settings["observation"]["enabled"]

    bob.put("agents", agent=agent, private=True, redact=["emails"], observation={"enabled": False})
    changed = bob.put("agents", agent=agent, observation={"idle_seconds": 5})
    assert guards(changed) == guards(bob.get("agents", agent=agent)) == (True, ["emails"], False)
    bob.append({"role": "user", "content": "Write to ann@example.com"}, agent=agent)
    assert "ann@" not in str(bob.messages())
    assert not bob.search("Write", agent="another")["results"]
    assert bob.put("agents", agent=agent)["observation"]["idle_seconds"] == 600
    ended = bob.put("agents", agent=agent, private=False, redact=[], observation={"enabled": True})
    assert guards(ended) == (False, [], True)


def test_retention_ends_only_by_name(bob, agent):
    bob.put("agents", agent=agent, retention_days=9, retention_keeps_memories=True)
    kept = bob.put("agents", agent=agent, context={"max_tokens": 900})
    assert (kept["retention_days"], kept["retention_keeps_memories"]) == (9, True)
    assert bob.put("agents", agent=agent, retention_days=None)["retention_days"] is None


def test_sending_settings_back_neither_sets_nor_unsets_the_budget(bob, agent):
    def sent_back(**context):
        read = bob.get("agents", agent=agent)
        return bob.put("agents", **read | {"context": read["context"] | context})["context"]

    assert sent_back() == {"max_tokens": 16_000, "is_default": True}
    assert sent_back(max_tokens=900) == {"max_tokens": 900, "is_default": False}
    bob.put("agents", agent=agent, context={"max_tokens": 16_000})
    assert sent_back() == {"max_tokens": 16_000, "is_default": False}
    assert bob.put("agents", agent=agent)["context"]["is_default"]
