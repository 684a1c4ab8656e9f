"""What the background model may cost, and what its server can take."""

import json

from longthread.local.web import Response
from longthread.runtime import tokens
from tests.rig.model import faithful
from tests.rig.observing import active, label, observe, reflect, reflections, revise
from tests.rig.stack import running
from tests.rig.talk import user, words


def test_past_its_daily_tokens_a_resources_work_waits_and_nothing_is_lost(rig, bob, model, agent):
    bob.put("agents", agent=agent, observation={"daily_tokens": 200})
    for fact in ("one", "two", "three"):
        bob.append(user(f"remember {fact}"), agent=agent)
        bob.post("observe")
        rig.deliver(*rig.due(bob.resource, "observe"))
    status = bob.get("status")
    assert status["daily_tokens"] == {"used": 220, "limit": 200, "reached": True}
    assert (status["last_error"]["code"], status["set_aside"]) == ("daily_tokens", [])
    assert active(bob) == ["one", "two"]
    bob.put("agents", agent=agent, observation={"daily_tokens": 1_000})
    rig.end_pause(*rig.due(bob.resource, "observe"))
    rig.drain(bob.resource)
    assert (active(bob), bob.get("status")["last_error"]) == (["one", "three", "two"], None)


def test_each_job_has_one_schema_and_no_item_ends_in_free_text(rig, bob, model):
    for count in (1, 4):
        facts = [{"text": f"Fact {count}{n}"} for n in range(count)]
        observe(rig, bob, model, [user("hi")] * count, *facts)
        revise(rig, bob, model)
        reflect(rig, bob, model, faithful, thread="main")
    schemas = {(asked.name, json.dumps(asked.schema)) for asked in (*model.asked, *model.revisions)}
    assert sorted(name for name, _ in schemas) == ["observe", "profile", "reflect"]
    lists = [field for _, schema in schemas for field in json.loads(schema)["properties"].values()]
    items = [
        field["items"]["properties"] for field in lists if "properties" in field.get("items", {})
    ]
    assert {list(item.values())[-1]["type"] for item in items} == {"array", "integer"}


def test_a_server_that_cuts_its_input_in_silence_gets_batches_that_fit(model):
    def small_context(asked):
        sent = tokens.count(asked.system + asked.user)
        reply = faithful(asked)
        if sent > 4_096:
            reply = {"memories": reply["memories"][-3:]}
        choice = {"message": {"content": json.dumps(reply)}, "finish_reason": "stop"}
        return Response.of(200, {"choices": [choice], "usage": {"prompt_tokens": min(sent, 4_096)}})

    model.script = small_context
    with running(model.variables(), by_hand=True, workers=1) as rig:
        client = rig.client("alice")
        client.append(*(user(f"{words(150)} remember {n:02}") for n in range(60)))
        client.post("observe")
        rig.drain("alice", "observe")
        assert active(client) == [f"{n:02}" for n in range(60)]
    assert sum(tokens.count(asked.system + asked.user) > 4_096 for asked in model.asked) == 1


def test_when_idle_a_correction_is_reflected_on_and_the_rest_waits_for_credit(
    rig, bob, model, agent, days
):
    def sitting(thread, *memories):
        observe(rig, bob, model, [user("hi")], *memories, thread=thread, agent=agent)
        days.wait(seconds=1.05)
        rig.drain(bob.resource)

    bob.put("agents", agent=agent, observation={"idle_seconds": 1})
    sitting("a", {"text": "Drives a Volvo"}, *({"text": f"Fact {n}"} for n in range(14)))
    assert (len(reflections(model)), len(model.revisions)) == (0, 1)
    sitting("b", lambda asked: {"text": "Sold the car", "replaces": [label(asked, "Volvo")]})
    assert "Sold the car" in reflections(model)[0].user


def test_no_memory_waits_for_credit_longer_than_a_month(rig, bob, model, days):
    for sitting, wait in enumerate((1, 28, 2)):
        facts = ({"text": f"Fact {sitting}{n}"} for n in range(14))
        observe(rig, bob, model, [user("hi")], *facts, thread=f"t{sitting}")
        assert reflections(model) == []
        days.wait(days=wait, hours=1)
        rig.drain(bob.resource)
    assert [len(asked.lines) for asked in reflections(model)] == [42]
