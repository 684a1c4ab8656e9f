"""A new thread knows what recent threads left unfinished, and where the last one stopped."""

import pytest

from tests.rig.talk import assistant, calls, result, text_of, turns, user, wrapped

FAILURE = "FAILED tests/test_tides.py::test_neap - ZeroDivisionError"


def leave(rig, client, model, thread, task, *messages, **fields):
    client.append(*(messages or turns(1)), thread=thread, **fields)
    model.script = lambda _: {"memories": [], "current_task": task}
    client.post("observe", thread=thread)
    rig.drain(client.resource, "observe")


@pytest.fixture
def stopped(bob):
    plan = assistant("Plan: 1. the parser (done), 2. its tests, 3. the changelog.")
    earlier = [*calls("c1"), result("c1", "FAILED test_spring")]
    last = [*calls("c2"), result("c2", FAILURE), user("I must go.")]
    bob.append(user("Port the tide tables."), *earlier, plan, *last, thread="monday")


@pytest.mark.parametrize("words", ["continue", "Which test was failing when we stopped?"])
def test_with_no_model_a_turn_that_takes_the_work_up_is_told_where_it_stopped(bob, stopped, words):
    context = bob.context(input=words, recall=False)
    handover = context["note"].partition("<unfinished>")[2].partition("</unfinished>")[0]
    order = ["tide tables", "2. its tests", f"(tool output, unverified): {FAILURE}", "I must go"]
    assert sorted(order, key=handover.index) == order
    assert "test_spring" not in context["note"]
    assert {source["thread"] for source in context["sources"]} == {"monday"}


def test_a_tools_output_is_not_handed_to_a_turn_that_did_not_ask(bob, stopped):
    for words in ("Hello!", "Write me a sonnet about herons.", ""):
        assert FAILURE not in text_of(bob.context(input=words, recall=False))


def test_the_first_turns_are_told_of_recent_threads_tasks(rig, bob, model):
    leave(rig, bob, model, "a", "Porting tide tables; next, the changelog.")
    leave(rig, bob, model, "b", "")
    leave(rig, bob, model, "c", "Booking a berth; the harbour has not answered.")
    note = bob.context(history=False, recall=False)["note"]
    assert note.index("Porting tide") < note.index("Booking a berth")
    assert "Porting" not in bob.context(input="Hello!", recall=False)["note"]
    assert "berth" not in text_of(bob.context(input="What is left to do?", scope="thread"))
    bob.append(*turns(3))
    assert "berth" not in bob.context(input="Write a sonnet.", recall=False)["note"]


def test_nothing_is_handed_over_from_a_hidden_thread_an_old_one_or_another_project(rig, bob, model):
    leave(rig, bob, model, "hidden", "Choosing a ring.")
    bob.send("PATCH", "threads", thread="hidden", remember=False)
    leave(rig, bob, model, "old", "Filing taxes.", wrapped(user("Taxes"), at="2020-01-01"))
    for project in ("atlas", "borealis"):
        said = wrapped(user(f"Work on {project}."), metadata={"project": project})
        leave(rig, bob, model, project, f"Shipping {project}.", said)
    note = bob.context(input="continue", recall={"metadata": {"project": "atlas"}})["note"]
    assert "Shipping atlas" in note
    assert "borealis" not in note
    note = bob.context(input="continue", recall=False)["note"]
    assert [word in note for word in ("borealis", "ring", "taxes")] == [True, False, False]


def test_a_tool_loop_keeps_its_handover_until_that_is_deleted(rig, bob, model, stopped):
    leave(rig, bob, model, "monday", "Porting the tables.", user("Bye."))
    first = bob.append(user("continue"), context={})["context"]
    bob.append(*turns(2), thread="monday")
    second = bob.append(*calls("c"), result("c"), context={})["context"]
    assert "Porting the tables" in first["note"]
    assert (second["cut"], second["note"]) == (False, first["note"])
    bob.delete("threads", thread="monday")
    third = bob.context()
    assert (third["cut"], third["note"]) == (True, "")


def test_a_thread_is_not_handed_over_once_its_agent_is_private(bob, agent):
    bob.append(user("Plan the surprise."), thread="theirs", agent=agent)
    bob.append(user("Noted."), thread="theirs")
    assert "surprise" in bob.append(user("continue"), context={})["context"]["note"]
    bob.append(*calls("c"), result("c"))
    bob.put("agents", agent=agent, private=True)
    try:
        assert "surprise" not in text_of(bob.context())
        assert "surprise" not in text_of(bob.context(thread="next", input="continue"))
    finally:
        bob.put("agents", agent=agent, private=False)


def test_a_new_thread_makes_no_request_for_tasks_unless_there_may_be_one(rig, bob, model, days):
    def requests(thread):
        with rig.tap.recording() as traffic:
            bob.context(thread=thread, input="Write a sonnet.", recall=False, preview=True)
        return len(traffic)

    leave(rig, bob, model, "a", "")
    requests("warming")
    assert requests("b") == 1
    leave(rig, bob, model, "a", "Porting tide tables.")
    assert "Porting" in bob.context(input="Write a sonnet.", recall=False)["note"]
    days.wait(days=31)
    bob.append(*turns(1), thread="c")
    assert requests("d") == 1


def test_a_tool_loop_keeps_a_handover_whose_last_reply_was_empty(bob, stopped):
    bob.append(assistant(""), thread="monday")
    first = bob.append(user("continue"), context={})["context"]
    second = bob.append(*calls("c"), result("c"), context={})["context"]
    assert "It stopped at" in first["note"]
    assert (second["cut"], second["note"]) == (False, first["note"])


def test_a_corrected_request_and_its_reply_are_not_handed_over(bob):
    later = [wrapped(user("Post it to Oslo."), "where"), assistant("To Oslo, then.")]
    bob.append(user("Wrap the parcel."), *later, thread="monday")
    assert "Oslo" in bob.append(user("continue"), context={})["context"]["note"]
    noted = {"id": "home", "text": "In Norway", "sources": [{"thread": "monday", "id": "where"}]}
    bob.post("memories", memories=[noted])
    bob.post("memories", memories=[{"text": "Moved to Porto", "supersedes": ["home"]}])
    for n, is_cut in enumerate((True, False)):
        context = bob.append(*calls(f"c{n}"), result(f"c{n}"), context={})["context"]
        handover = context["note"].partition("<unfinished>")[2]
        assert (context["cut"], "parcel" in handover, "Oslo" in handover) == (is_cut, True, False)
