"""A forgotten phrase is in neither store, and all else stays."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from longthread.features.forgetting import forgetter
from longthread.features.schedule.job import Hint
from longthread.features.services import Services
from longthread.handlers import jobs
from longthread.runtime.environment import Environment
from longthread.values import limits
from longthread.values.address import Address, Operation
from tests.rig.client import Client
from tests.rig.talk import (
    assert_valid,
    assistant,
    calls,
    refused,
    result,
    text_of,
    turns,
    user,
    words,
    wrapped,
)

PHRASE = "Zanzibar Quay"
EXTRACTOR = {"name": "home", "instructions": "Where?", "schema": {"type": "object"}}


def assert_gone(watched, client):
    watched.drain(client.resource)
    assert "zanzibar" not in watched.stored()
    assert not any(client.get("status")["pending"].values())


def live_a_little(watched, client, agent):
    """Leave the phrase in every place that text can get to."""
    seen = {"text": f"Moors at {PHRASE}.", "sources": [1], "entities": [PHRASE, "Boats"]}
    other = {"text": "Cannot eat peanuts.", "sources": [1]}
    observed = {"memories": [seen, other], "current_task": f"Sail to {PHRASE}", "title": PHRASE}
    replies = {"observe": observed, "home": {"port": PHRASE}}
    watched.model.script = lambda asked: replies.get(asked.name, {"memories": [], "keep": [1, 2]})
    client.put("agents", agent=agent, observation={"extractors": [EXTRACTOR]})
    [call] = calls("c1")
    call["tool_calls"][0]["function"]["arguments"] = json.dumps({PHRASE: "zanzibar\nquay"})
    client.append(
        wrapped(
            user(f"I moor at {PHRASE}, and I cannot eat peanuts."), "m1", metadata={"a": PHRASE}
        ),
        call,
        result("c1", f"{words(9_000)} ZANZIBAR  QUAY is open"),
        assistant("Noted.", name=PHRASE),
        agent=agent,
    )
    client.post("observe")
    client.post("threads", thread="other", title=f"To {PHRASE}", metadata={PHRASE: [PHRASE]})
    client.post(
        "memories", memories=[{"text": PHRASE}, {"text": "Rows.", "metadata": {"a": PHRASE}}]
    )
    client.patch(patch={"port": PHRASE, "name": "Carol"}, agent=agent)
    client.put("working-memory", scope="thread", value=f"Was at {PHRASE}", agent=agent)
    client.put("store", namespace=["trips"], key="k", value={"to": PHRASE, "days": 3})
    watched.drain(client.resource)
    for thread in ("main", "other", "not-yet"):
        context = client.context(thread=thread, agent=agent, input="Where do I moor my boat?")
        assert PHRASE in text_of(context)
    client.put("working-memory", scope="thread", value="Is at home now", agent=agent)


FOUND = {
    "messages": 4,
    "withheld_messages": 0,
    "memories": 4,
    "threads": 2,
    "extractions": 1,
    "working_memory": 2,
    "documents": 1,
}


def test_it_goes_from_everything_and_the_rest_stays(watched, carol, agent):
    live_a_little(watched, carol, agent)
    before = carol.messages()
    reply = carol.post("forget", text="zanzibar QUAY", once="key")
    assert reply["found"] == FOUND and reply["complete"]
    assert carol.get("status")["pending"]["purge"] == 1
    assert carol.post("forget", text="zanzibar QUAY", once="key") == reply
    watched.clear_sent()
    assert_gone(watched, carol)

    after = carol.messages()
    assert [(it["id"], it["seq"], it["created_at"]) for it in after] == [
        (it["id"], it["seq"], it["created_at"]) for it in before
    ]
    assert after[0]["message"] == user("I moor at [forgotten], and I cannot eat peanuts.")
    texts = {it["text"] for it in carol.memories()}
    assert texts == {"Moors at [forgotten].", "Cannot eat peanuts.", "Rows."}
    assert [it["name"] for it in carol.get("entities")["items"]] == ["Boats"]
    assert carol.get("working-memory", agent=agent)["value"]["name"] == "Carol"
    assert carol.get("store", namespace=["trips"], key="k")["value"]["days"] == 3
    assert_valid(carol.context(agent=agent), 16_000)
    assert "I moor at [forgotten]" in carol.context(thread="new", agent=agent, input="Hi")["note"]
    assert "m1" in [it["id"] for it in carol.search("peanuts")["results"]]
    assert "zanzibar" not in watched.sent()
    [logged] = carol.get("forget")["items"]
    assert (logged["id"], logged["of"], logged["found"], logged["done"]) == (
        reply["id"],
        "text",
        FOUND,
        True,
    )


def test_a_dry_run_says_what_would_go_and_changes_nothing(watched, carol, agent):
    live_a_little(watched, carol, agent)
    names = watched.stack.redis.client.keys()
    before = watched.values(names)
    reply = carol.post("forget", text=PHRASE, dry_run=True)
    assert reply["found"] == FOUND and reply["id"] is None
    assert {"kind": "message", "thread": "main", "id": "m1", "change": "edited"} in reply["items"]
    assert watched.values(names) == before and len(watched.stack.redis.client.keys()) == len(names)


def test_the_phrase_is_never_stored_for_the_job(watched, carol):
    carol.append(user("Hello."))
    carol.post("forget", text=PHRASE, once="key")
    assert watched.due(carol.resource, "forget") and "zanzibar" not in watched.stored()


@pytest.mark.parametrize("text", ["", " ", "a", "Bob", "....", "and the", "語"])
def test_a_phrase_that_would_gut_the_resource_is_refused(carol, text):
    carol.append(user("Bob and the cat"))
    with refused(422, "invalid", "at least 4"):
        carol.post("forget", text=text)


def test_the_request_must_name_one_thing_that_exists(carol):
    with refused(404, saying="resource"):
        carol.post("forget", text=PHRASE)
    carol.append(user("Hello."))
    with refused(404, saying="memory"):
        carol.post("forget", memories=["none"])
    for fields in ({}, {"text": PHRASE, "memories": ["m"]}):
        with refused(422, saying="either"):
            carol.post("forget", **fields)


def test_signed_reasoning_is_dropped_and_not_edited(watched, carol):
    thinking = {"type": "thinking", "thinking": f"They said {PHRASE}.", "signature": "abc"}
    answer = {"type": "text", "text": "Noted."}
    summary = [{"type": "summary_text", "text": PHRASE}]
    item = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "abc"}
    carol.append(user("Hi"), {"role": "assistant", "content": [thinking, answer]})
    [call], answered = calls("c", shape="responses")[-1:], result("c", shape="responses")
    carol.append(user("Hi"), item, call | {"id": "fc_1"}, answered, thread="responses")
    carol.post("forget", text=PHRASE)
    assert carol.messages()[1]["message"]["content"] == [answer]
    assert len(carol.messages(thread="responses")) == 4
    # OpenAI would refuse the call's own id without the reasoning that it belongs to.
    call.pop("id", None)
    assert carol.context(thread="responses", recall=False)["messages"][1:] == [call, answered]
    assert_gone(watched, carol)


def test_a_client_that_sends_its_conversation_again_brings_nothing_back(watched, carol):
    sent = wrapped(user(f"remember {PHRASE} and Kigali Road"), "m1")
    carol.append(sent)
    carol.post("forget", text="Kigali Road")
    between = carol.messages()
    carol.post("forget", text=PHRASE)
    watched.drain(carol.resource)
    carol.post("threads/clone", new_thread="clone")
    for again in ([sent], between, carol.messages()):
        carol.append(*again)
        carol.append(*again, thread="clone")
    assert_gone(watched, carol)


def test_a_field_whose_schema_has_no_room_for_the_mark_is_removed(carol, agent):
    schema = {"type": "object", "properties": {"port": {"enum": [PHRASE]}}}
    carol.put("agents", agent=agent, working_memory={"schema": schema})
    carol.patch(patch={"port": PHRASE, "name": "Carol"}, agent=agent)
    carol.post("forget", text=PHRASE)
    assert carol.patch(patch={"age": 3}, agent=agent)["value"] == {"name": "Carol", "age": 3}


def test_a_write_that_comes_while_it_is_pending_is_kept_without_the_phrase(watched, carol):
    carol.append(user(f"First {PHRASE}"))
    carol.post("forget", text=PHRASE)
    carol.append(user(f"Second {PHRASE}"))
    assert_gone(watched, carol)
    carol.append(user(f"Third {PHRASE}"))
    said = [it["message"]["content"] for it in carol.messages()]
    assert said == ["First [forgotten]", "Second [forgotten]", f"Third {PHRASE}"]


@pytest.mark.parametrize("job", ["observe", "reflect", "extract"])
def test_a_model_that_was_reading_the_phrase_does_not_write_it_back(watched, carol, agent, job):
    carol.put("agents", agent=agent, working_memory={"extract": True})
    carol.append(user(f"remember {PHRASE} is my port"), user("remember rowing"), agent=agent)
    carol.post("observe")
    watched.drain(carol.resource, "observe")
    if job != "extract":
        carol.append(user("And so on."))
        carol.post(job, thread="main")
    memories = {"memories": [{"text": PHRASE, "sources": [1]}]}
    begun, resume = watched.model.pause({"port": PHRASE} if job == "extract" else memories)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(watched.deliver, *watched.due(carol.resource, job))
        assert begun.wait(30)
        carol.post("forget", text=PHRASE)
        watched.drain(carol.resource, "forget")
        resume.set()
        running.result()
    assert_gone(watched, carol)


def test_a_model_that_was_shown_the_phrase_in_its_task_does_not_write_it_back(watched, carol):
    thread = {"type": "thread", "id": "main", "current_task": f"Sail to {PHRASE}"}
    carol.post("import", records=[thread])
    carol.append(user("And so on."))
    carol.post("observe")
    begun, resume = watched.model.pause({"memories": [], "current_task": f"Moor at {PHRASE}"})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(watched.deliver, *watched.due(carol.resource, "observe"))
        assert begun.wait(30)
        carol.post("forget", text=PHRASE)
        watched.drain(carol.resource, "forget")
        resume.set()
        running.result()
    assert PHRASE not in carol.get("threads")["items"][0]["current_task"]


def test_it_undoes_no_change_that_comes_between_its_reading_and_its_writing(watched, carol):
    carol.post("threads", thread="main", title=PHRASE)
    carol.patch(patch={"port": PHRASE})
    changes = {
        "removals": lambda: carol.patch(patch={"boat": "Petrel"}),
        "withdrawals": lambda: carol.send("PATCH", "threads", thread="main", metadata={"n": 1}),
    }

    def overtake(command):
        for field in changes.keys() & set(command):
            changes.pop(field)()

    place = Address.of("default", carol.resource).place.whole_resource
    watched.services(overtake).forgetter.phrase(place, PHRASE, Operation.unkeyed(), dry_run=False)
    assert not changes
    assert carol.get("working-memory")["value"] == {"port": "[forgotten]", "boat": "Petrel"}
    [thread] = carol.get("threads")["items"]
    assert (thread["title"], thread["metadata"]) == ("[forgotten]", {"n": 1})


def test_it_goes_on_in_pieces_from_wherever_it_was_stopped(watched, carol, monkeypatch):
    for thread in ("a", "b"):
        carol.append(*turns(250, 3), *[user(PHRASE)] * 150, *turns(100, 3), thread=thread)
    monkeypatch.setattr(forgetter, "_REQUEST_SECONDS", 0)
    monkeypatch.setattr(limits, "PIECE_SECONDS", 0)
    services = Services(Environment.of(watched.stack.variables))
    monkeypatch.setattr(services.queues, "send", lambda *_: None)
    place = Address.of("default", carol.resource).place.whole_resource
    assert not services.forgetter.phrase(place, PHRASE, Operation.unkeyed(), dry_run=False).complete
    pieces = 0
    while due := watched.due(carol.resource, "forget"):
        pieces += 1
        jobs.run(services, Hint.parse(*due))
    assert pieces > 6 and carol.get("forget")["items"][0]["found"]["messages"] == 300
    assert "zanzibar" not in watched.stored()


def test_erasing_the_resource_ends_the_job(watched, carol):
    carol.append(user(PHRASE))
    carol.post("forget", text=PHRASE)
    carol.delete("resources", resource=carol.resource)
    watched.drain(carol.resource)
    assert not watched.stack.redis.client.keys("*forg*")


def test_a_private_agents_words_go_too_but_an_end_user_is_not_told_of_them(watched, carol, agent):
    carol.put("agents", agent=agent, private=True)
    carol.append(user(f"{PHRASE} and Kigali Road"), agent=agent, thread="analysis")
    carol.patch(patch={"port": PHRASE}, agent=agent)
    carol.post("memories", agent=agent, memories=[{"id": "m", "text": f"Moors at {PHRASE}."}])
    carol.post("forget", text="Kigali Road")
    key = carol.post("keys", resource=carol.resource, access="write")["key"]
    own = Client(carol.url, key, carol.resource)
    with refused(404):
        own.post("forget", memories=["m"])
    assert own.post("forget", text=PHRASE, dry_run=True)["items"] == []
    assert not any(own.post("forget", text=PHRASE)["found"].values())
    assert_gone(watched, carol)
    assert [any(it["found"].values()) for it in own.get("forget")["items"]] == [False]


def test_what_a_team_forgets_leaves_its_members_prompts(watched, carol):
    team = carol.of("team")
    team.post("memories", memories=[{"text": f"The boats moor at {PHRASE}.", "standing": True}])
    watched.drain("team")
    carol.append(user("Hello"), assistant("Hi"))
    asking = {"input": "Where do the boats moor?", "shared": ["team"]}
    assert PHRASE in text_of(carol.context(**asking))
    team.post("forget", text=PHRASE)
    assert_gone(watched, team)
    assert PHRASE not in text_of(carol.context(**asking))
