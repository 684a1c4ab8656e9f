"""A thread that is not remembered: nothing of it reaches another thread or the background model."""

import json
import time

import pytest

from longthread.features.erasure import eraser
from longthread.values.address import Address
from tests.rig.client import Refused
from tests.rig.model import faithful
from tests.rig.talk import assistant, calls, refused, result, user, wrapped

ASKED = "What is the budget for the boat?"


def describe(client, thread, **changes):
    return client.send("PATCH", "threads", thread=thread, **changes)


def tool(client, name, thread, /, **arguments):
    return client.post("tools/call", name=name, thread=thread, arguments=arguments)


def seen_from(client, thread):
    """All that a model in the thread can be given, and what an application finds unasked."""
    context = client.context(thread=thread, input=ASKED)
    return str(
        [
            context["system"],
            context["note"],
            tool(client, "search_memory", thread, query="budget for the boat"),
            tool(client, "list_threads", thread),
            client.search("budget for the boat")["results"],
            client.search()["results"],
            client.memories(),
            client.get("entities"),
            client.get("profile"),
        ]
    )


def learn(rig, client, thread, *said):
    client.append(*map(user, said), assistant("Noted."), thread=thread)
    client.post("observe", thread=thread)
    rig.drain(client.resource)


def test_nothing_of_a_temporary_chat_reaches_another_thread_or_the_model(rig, bob, model):
    learn(rig, bob, "old", "remember my boat is called Petrel")
    bob.post("threads", thread="quiet", remember=False)
    learn(rig, bob, "quiet", "remember the budget for the boat is 5000 euros")
    fact = {"text": "The boat may cost 5000 euros.", "entities": ["5000 euros"]}
    assert not tool(bob, "store_fact", "quiet", **fact)["is_error"]
    assert tool(bob, "update_working_memory", "quiet", patch={"budget": "5000 euros"})["is_error"]
    bob.post("reflect")
    rig.drain(bob.resource)

    assert "5000 euros" not in seen_from(bob, "other")
    assert tool(bob, "read_messages", "other", thread="quiet")["is_error"]
    assert "5000 euros" not in str([model.asked, model.revisions])
    own = bob.context(thread="quiet", input="What is my boat called?")
    assert "Petrel" in own["system"] and "may cost 5000 euros" in own["system"] + (
        own["note"] or ""
    )
    assert "5000 euros" in tool(bob, "search_memory", "quiet", query="budget")["text"]
    assert len(bob.search("budget", thread="quiet")["results"]) == 3


def test_hiding_applies_at_once_to_what_was_learnt_and_can_be_turned_back(rig, bob):
    learn(rig, bob, "plan", "remember the budget for the boat is 5000 euros")
    tool(bob, "store_fact", "plan", text="The boat may cost 5000 euros.")
    rig.drain(bob.resource)
    before = [memory["id"] for memory in bob.memories()]
    assert "5000 euros" in bob.context(thread="other", input=ASKED)["system"]

    assert describe(bob, "plan", remember=False)["remember"] is False
    assert "5000 euros" not in seen_from(bob, "other")
    assert [memory["id"] for memory in bob.memories(thread="plan")] == before
    rig.drain(bob.resource)
    assert "5000 euros" not in seen_from(bob, "other")

    describe(bob, "plan", remember=True)
    rig.drain(bob.resource)
    assert [memory["id"] for memory in bob.memories()] == before
    assert "5000 euros" in bob.context(thread="third", input=ASKED)["system"]
    assert bob.search("budget", kinds=["message"])["results"][0]["score"] > 0


def test_what_was_said_while_hidden_is_observed_once_it_is_remembered(rig, bob):
    bob.post("threads", thread="quiet", remember=False)
    learn(rig, bob, "quiet", "remember I sail")
    assert bob.memories(thread="quiet") == []
    describe(bob, "quiet", remember=True)
    bob.post("observe", thread="quiet")
    rig.drain(bob.resource)
    assert [memory["text"] for memory in bob.memories()] == ["I sail"]


def test_what_a_hidden_thread_replaced_holds_again_meanwhile(rig, bob, model):
    bob.post("memories", memories=[{"id": "old", "text": "The budget is 300 euros."}])
    new = {"id": "new", "text": "The budget is 5000 euros.", "supersedes": ["old"]}
    bob.post("memories", thread="plan", memories=[new])
    learn(rig, bob, "plan", "remember the sail is red")
    learn(rig, bob, "talk", "remember the hull is green")

    def merge(asked):
        numbers = [n for n, line in enumerate(asked.lines, 1) if "sail" in line or "hull" in line]
        kept = [n for n in range(1, len(asked.lines) + 1) if n not in numbers]
        merged = {"memories": [{"text": "Red sail, green hull.", "sources": numbers}], "keep": kept}
        return merged if asked.is_across_threads and len(numbers) == 2 else faithful(asked)

    model.script = merge
    bob.post("reflect")
    rig.drain(bob.resource)

    def known():
        return {memory["text"] for memory in bob.memories() if memory["kind"] != "profile"}

    assert known() == {"The budget is 5000 euros.", "Red sail, green hull."}
    describe(bob, "plan", remember=False)
    assert known() == {"The budget is 300 euros.", "the hull is green"}
    assert "Red sail" not in bob.context(thread="talk", recall=False)["system"]
    describe(bob, "plan", remember=True)
    assert known() == {"The budget is 5000 euros.", "Red sail, green hull."}


def test_hiding_travels_with_an_export_and_a_clone_and_forgetting_reaches_it(rig, bob):
    learn(rig, bob, "plan", "remember the budget for the boat is 5000 euros")
    describe(bob, "plan", remember=False, ttl_seconds=3600)
    copy = bob.of(f"{bob.resource}-copy")
    copy.post("import", records=bob.get("export", limit=1000)["items"])
    clone = bob.post("threads/clone", thread="plan")
    assert (clone["remember"], clone["ttl_seconds"]) == (False, 3600)
    for client in (bob, copy):
        rig.drain(client.resource)
        assert "5000 euros" not in seen_from(client, "other")
        assert client.memories(thread="plan")
    with refused(422, saying="keep_memories"):
        bob.delete("threads", thread="plan", keep_memories=True)
    copy.post("forget", text="5000 euros")
    assert "5000" not in str(
        [copy.messages(thread="plan")[0]["message"], copy.memories(thread="plan")[0]["text"]]
    )


def test_a_thread_is_deleted_so_long_after_its_last_write(rig, bob):
    bob.post("threads", thread="brief", ttl_seconds=3600)
    bob.post("memories", thread="brief", memories=[{"text": "Likes kelp."}])
    bob.post("threads", thread="spared", ttl_seconds=0.05)
    describe(bob, "spared", ttl_seconds=None)
    assert rig.due(bob.resource, "discard") == []

    describe(bob, "brief", ttl_seconds=0.05)
    time.sleep(0.06)
    rig.drain(bob.resource)
    assert [thread["id"] for thread in bob.get("threads")["items"]] == ["spared"]
    assert bob.memories(status="all") == []


def test_a_write_that_comes_just_before_the_deletion_saves_the_thread(rig, bob, monkeypatch):
    bob.post("threads", thread="brief", ttl_seconds=0.01)
    time.sleep(0.02)
    retire = eraser.retire

    def overtaken(*args, **more):
        bob.append(user("Still here"), thread="brief")
        return retire(*args, **more)

    monkeypatch.setattr(eraser, "retire", overtaken)
    rig.services().eraser.discard(Address.of("default", bob.resource, "brief").place)
    assert len(bob.messages(thread="brief")) == 1


@pytest.fixture
def forked(rig, bob):
    first = [wrapped(user("remember my boat is called Petrel"), "u1"), assistant("A fine name.")]
    tool(bob, "store_fact", "chat", text="Owns a boat.")
    bob.append(*first, thread="chat")
    bob.append(wrapped(user("remember the budget for the boat is 5000 euros"), "u2"), thread="chat")
    learn(rig, bob, "chat")
    branch = bob.post("threads/fork", thread="chat", at="u2")
    learn(rig, bob, branch["id"], "remember the budget for the boat is 500 pounds")
    return branch


def test_only_the_branch_in_view_is_remembered(rig, bob, forked):
    def known():
        return sorted(memory["text"] for memory in bob.memories())

    shared = ["Owns a boat.", "my boat is called Petrel"]
    assert forked["branch"] == {"root": "chat", "at": "u2", "seq": 3, "in_view": True}
    assert forked["title"] == "remember my boat is called Petrel"
    assert known() == [*shared, "the budget for the boat is 500 pounds"]
    assert "5000 euros" not in seen_from(bob, forked["id"])
    assert len(bob.messages(thread="chat")) == 4

    assert bob.post("threads/switch", thread="chat")["branch"]["in_view"]
    assert known() == [*shared, "the budget for the boat is 5000 euros"]
    assert "500 pounds" not in seen_from(bob, "other")
    assert [thread["id"] for thread in bob.get("threads", remember=True)["items"]] == ["chat"]
    assert len(bob.get("threads", branches_of="chat")["items"]) == 2


def test_no_branch_of_a_temporary_chat_is_remembered(bob):
    bob.post("threads", thread="quiet", remember=False)
    bob.append(wrapped(user("Hello"), "u1"), thread="quiet")
    with refused(404):
        bob.post("threads/fork", thread="quiet", at="missing")
    assert bob.get("threads")["items"][0]["branch"] is None
    branch = bob.post("threads/fork", thread="quiet", at="u1")
    assert bob.messages(thread=branch["id"]) == []
    assert not branch["remember"] and not bob.post("threads/switch", thread="quiet")["remember"]


def records_in(result):
    return list(map(json.loads, result.splitlines()))


WRAPPINGS = {
    "lines": str,
    "blocks as text": lambda text: json.dumps([{"type": "text", "text": text}]),
    "one list": lambda text: f"[{','.join(text.splitlines())}]",
    "lines written anew": lambda text: "\n".join(map(json.dumps, records_in(text))),
    "an indented list": lambda text: json.dumps(records_in(text), indent=2),
}


def looking_up(client, thread, wrap=str):
    """A turn in which the model finds a message, a memory and a title, as an application has it."""
    asked = {
        "search_memory": {"query": "budget for the boat"},
        "read_messages": {"thread": "plan"},
        "list_threads": {},
    }
    turn = [user("What did I plan?")]
    for name, arguments in asked.items():
        found = client.post("tools/call", name=name, thread=thread, arguments=arguments)["text"]
        turn += [*calls(name, tool=name), result(name, wrap(found))]
    return turn


def history_in(client, thread):
    return str(client.context(thread=thread, recall=False)["messages"])


@pytest.mark.parametrize("stored", ["before", "after"])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_stored_result_withholds_what_it_quotes_of_a_hidden_thread(rig, bob, wrapping, stored):
    learn(rig, bob, "plan", 'remember the "boat" budget is 5000 euros\nor so')
    learn(rig, bob, "old", "remember my boat is called Petrel")
    turn = looking_up(bob, "other", WRAPPINGS[wrapping])
    if stored == "before":
        bob.append(*turn, thread="other")
    describe(bob, "plan", remember=False)
    if stored == "after":
        bob.append(*turn, thread="other")

    with pytest.raises(Refused, match="quote a hidden thread"):
        bob.post("forget/undo", id="hidden_thread")
    assert "5000 euros" not in history_in(bob, "other")
    assert "Petrel" in history_in(bob, "other")
    assert "5000 euros" not in tool(bob, "read_messages", "third", thread="other")["text"]
    assert [stored["message"] for stored in bob.messages(thread="other")] == turn

    describe(bob, "plan", remember=True)
    assert bob.context(thread="other", recall=False)["messages"][1:] == turn[1:]


def test_a_conversation_keeps_what_its_results_quote_of_itself(rig, bob):
    learn(rig, bob, "plan", "remember the budget for the boat is 5000 euros")
    turn = looking_up(bob, "plan")
    bob.append(*turn, wrapped(assistant("You planned a boat."), "reply"), thread="plan")
    bob.append(*looking_up(bob, "other"), thread="other")

    bob.post("threads/fork", thread="plan", at="reply", new_thread="again")
    describe(bob, "again", remember=False)
    assert "[forgotten]" not in history_in(bob, "plan") + history_in(bob, "again")
    assert "5000 euros" not in history_in(bob, "other")
    bob.post("threads/switch", thread="plan")
    assert "[forgotten]" not in history_in(bob, "other")
