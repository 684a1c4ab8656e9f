"""What is out of date is recalled only with its correction."""

import pytest

from tests.rig.talk import calls, result, user, wrapped

SAID = "I am allergic to peanuts, and I live in Oslo."
ASKED = {"thread": "new", "input": "Am I allergic to peanuts?", "preview": True}


def store(client, text, **fields):
    return client.post("memories", memories=[{"text": text, **fields}])["items"][0]["id"]


@pytest.fixture
def told(rig, bob):
    bob.append(wrapped(user(SAID), "m1", "2026-01-05"))
    for id, text in (("nuts", "Has a nut allergy"), ("home", "Based in Norway")):
        store(bob, text, id=id, sources=[{"id": "m1"}])
    rig.drain(bob.resource)
    return bob


def recalled(client, **fields):
    return client.context(**ASKED | fields)["note"]


def test_each_correction_comes_after_the_message_even_before_it_is_indexed(told):
    store(told, "It is sesame", supersedes=["nuts"])
    store(told, "Moved to Porto", supersedes=["home"])
    note = recalled(told)
    assert note.index(SAID) < min(note.index("It is sesame"), note.index("Moved to Porto"))


def test_only_the_latest_of_a_chain_comes_and_none_once_it_is_deleted(told):
    first = store(told, "It is sesame", supersedes=["nuts"])
    second = store(told, "It is celery", supersedes=[first])
    note = recalled(told)
    assert (SAID in note, "celery" in note, "sesame" in note) == (True, True, False)
    told.delete("memories", id=[first, second])
    note = recalled(told)
    # What they corrected is no truer for that.
    assert (SAID in note, "celery" in note) == (False, False)


@pytest.mark.parametrize("max_tokens", [70, 90, 110, 140])
def test_with_no_room_for_the_correction_the_message_stays_out(told, max_tokens):
    correction = "Tests at the clinic in March showed that the cause is sesame, and nothing else."
    store(told, correction, supersedes=["nuts"])
    note = recalled(told, recall={"max_tokens": max_tokens})
    assert correction in note or "peanuts" not in note


def test_a_copy_in_a_clone_is_corrected_too(rig, told):
    store(told, "It is sesame", supersedes=["nuts"])
    told.post("threads/clone", new_thread="copy")
    rig.drain(told.resource)
    assert "It is sesame" in recalled(told)


def test_a_copy_of_a_corrected_constraint_is_not_quoted_as_one(rig, told):
    told.post("threads/clone", new_thread="copy")
    rig.drain(told.resource)
    greeting = {"input": "Hi!"}
    assert SAID in recalled(told, **greeting)
    store(told, "It is sesame", supersedes=["nuts"])
    assert SAID not in recalled(told, **greeting)


def test_a_prompt_narrowed_to_a_project_leaves_out_what_was_corrected_in_another(rig, bob):
    bob.append(wrapped(user(SAID), "m1", "2026-01-05", metadata={"project": "atlas"}))
    store(bob, "Has a nut allergy", id="nuts", sources=[{"id": "m1"}])
    rig.drain(bob.resource)
    narrowed = {"recall": {"metadata": {"project": "atlas"}}}
    assert SAID in recalled(bob, **narrowed)
    store(bob, "It is sesame", id="other", supersedes=["nuts"], metadata={"project": "zed"})
    note = recalled(bob, **narrowed)
    assert ("peanuts" in note, "sesame" in note) == (False, False)
    store(bob, "It is celery", supersedes=["other"], metadata={"project": "atlas"})
    note = recalled(bob, **narrowed)
    assert ("peanuts" in note, "celery" in note) == (True, True)


def step(client, n, **fields):
    said = (*calls(f"c{n}"), result(f"c{n}"))
    return client.append(*said, thread="new", context={}, **fields)["context"]


def test_a_quotation_that_is_corrected_in_mid_turn_is_a_cut(rig, bob):
    bob.append(wrapped(user(SAID), "m1", "2026-01-05"))
    rig.drain(bob.resource)
    assert SAID in bob.append(user(ASKED["input"]), thread="new", context={})["context"]["note"]
    store(bob, "Has a nut allergy", id="nuts", sources=[{"id": "m1"}])
    assert not step(bob, 0)["cut"]
    store(bob, "It is sesame", supersedes=["nuts"])
    context = step(bob, 1)
    assert (context["cut"], "It is sesame" in context["note"]) == (True, True)
    assert not step(bob, 2)["cut"]


def test_a_correction_with_a_secret_costs_a_tool_loop_no_cut(told, agent):
    told.put("agents", agent=agent, recall={"secrets": True})
    store(told, "It is sesame. The clinic's password is Kestrel!208", supersedes=["nuts"])
    first = told.append(user(ASKED["input"]), thread="new", agent=agent, context={})["context"]
    assert "It is sesame" in first["note"]
    context = step(told, 0, agent=agent)
    assert (context["cut"], context["note"]) == (False, first["note"])


def test_a_prompt_confined_to_a_thread_leaves_out_what_was_corrected_elsewhere(told):
    confined = {"thread": "main", "scope": "thread", "history": False}
    assert SAID in recalled(told, **confined, last_messages=0)
    store(told, "It is sesame", supersedes=["nuts"])
    note = recalled(told, **confined, last_messages=0)
    assert ("peanuts" in note, "sesame" in note) == (False, False)


@pytest.mark.parametrize(
    ("reply", "beside"),
    [
        ({"memories": [{"text": "It is sesame", "sources": [1, 2]}]}, "It is sesame"),
        ({"memories": [], "retire": [{"source": 1, "reason": "outgrown"}]}, "no longer holds"),
    ],
)
def test_what_a_reflection_retires_is_corrected(rig, told, model, reply, beside):
    model.script = lambda _: reply
    told.post("reflect")
    rig.drain(told.resource)
    note = recalled(told)
    assert (SAID in note, beside in note) == (True, True)


def test_a_merge_that_corrects_nothing_takes_no_room_in_the_note(rig, told, model):
    model.script = lambda _: {"memories": [{"text": "Both", "sources": [1, 2], "outdated": []}]}
    told.post("reflect")
    rig.drain(told.resource)
    note = recalled(told)
    assert (SAID in note, "Both" in note) == (True, False)


def test_a_brief_to_a_subagent_is_not_recalled_as_the_users_words(memory):
    scout = memory.delegate("scout")
    scout.append(
        ["Find the cheapest hostel in Ljubljana.", {"role": "assistant", "content": "Ok."}]
    )
    assert [message.metadata for message in scout.messages.list()] == [
        {"delegated_by": "default"},
        {},
    ]
    memory.settle()
    brief = "brief from another agent: Find the cheapest"
    assert brief in memory.context("Hello", recall={"query": "hostel in Ljubljana"}).note
    assert brief in memory.delegate("scout").context("Go on", recall=False).note


def test_in_a_search_the_correction_follows_unless_the_filters_rule_it_out(told):
    # The assistant may correct its own word, though not the user's.
    store(told, "Has a nut allergy", id="nuts", sources=[{"id": "m1"}], vouched_by="assistant")
    store(told, "It is sesame", supersedes=["nuts"], vouched_by="assistant")
    first, second = told.search("allergic to peanuts, living in Oslo", limit=2)["results"]
    assert (first["text"], second["text"], second["vouched_by"]) == (
        SAID,
        "It is sesame",
        "assistant",
    )
    assert [found["text"] for found in told.search("peanuts", kinds=["message"])["results"]] == [
        SAID
    ]
    found = told.post("tools/call", name="search_memory", arguments={"query": "peanuts"})["text"]
    assert '"vouched_by":"assistant"' in found
