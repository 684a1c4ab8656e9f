"""One prompt for a user and their team."""

import json
import re
import uuid

import pytest

from tests.rig.talk import (
    assert_valid,
    assistant,
    calls,
    codes,
    refused,
    result,
    text_of,
    turns,
    user,
    words,
    wrapped,
)
from tests.rig.tool_use import mistake, records, schemas, use

LONG_AGO = "2026-01-01"
QUESTION = "What is the door code of the Porto warehouse?"


@pytest.fixture
def code():
    """A word that no other test stores."""
    return f"zq{uuid.uuid4().hex[:8]}"


@pytest.fixture
def team(rig):
    client = rig.client(f"acme-{uuid.uuid4()}")
    learn(client, "Refunds are paid within 30 days.", id="refunds")
    return client


def learn(client, text, **fields):
    client.post("memories", memories=[{"text": text, **fields}])


def say(rig, client, *texts, thread="old", **fields):
    said = [wrapped(user(it), f"m{n}", LONG_AGO, **fields) for n, it in enumerate(texts)]
    client.append(*said, thread=thread)
    rig.drain(client.resource, "index")


def of(team, text):
    """What the text gives as that team's."""
    pattern = rf'<from_shared resource="{team.resource}">(.*?)</from_shared>'
    return "".join(re.findall(pattern, text, re.DOTALL))


def test_the_prompt_has_both_memories_and_says_whose_each_is(rig, bob, team, code):
    say(rig, team, f"The door code of the Porto warehouse is {code}.")
    say(rig, bob, "I start at the Porto warehouse on Monday, by the north door.")
    learn(team, "Always sign off as Acme.", standing=True, priority="low")
    learn(bob, "Prefers short answers.")
    context = bob.context(input=QUESTION, shared=[team.resource])

    system, note = context["system"], context["note"]
    assert "30 days" in of(team, system)
    assert "sign off" in of(team, system)
    assert system.index("sign off") < system.index("short answers")
    assert code in of(team, note)
    assert "north door" in note
    assert "north door" not in of(team, note)
    assert {it["resource"] for it in context["sources"]} == {bob.resource, team.resource}
    assert code not in text_of(bob.context(input=QUESTION))
    assert code not in text_of(bob.context(input=QUESTION, shared=[team.resource], scope="thread"))


def test_the_teams_working_memory_and_recap_stay_out(bob, team, code):
    team.patch(patch={"pin": code})
    team.append(user(f"Just now: {code}"), thread="chat")
    assert code not in text_of(bob.context(input="Hello there", shared=[team.resource]))


def test_a_wrong_name_is_loud_and_too_many_are_refused(bob, team):
    for reply in (
        bob.context(shared=["amce", team.resource, bob.resource]),
        bob.search("refunds", shared=["amce", team.resource]),
    ):
        assert codes(reply) == ["shared_unknown"]
        assert '"amce"' in reply["warnings"][0]["detail"]
    with refused(422, saying="shared"):
        bob.context(shared=list("abcde"))


@pytest.mark.parametrize("budget", [300, 1000, 4000])
def test_four_teams_share_one_budget(rig, bob, budget):
    teams = [rig.client(f"team {n} {uuid.uuid4()}") for n in range(4)]
    for team in teams:
        facts = [{"text": words(30, f"rule{n}"), "standing": n < 3} for n in range(40)]
        team.post("memories", memories=facts)
    learn(bob, "Prefers short answers.")
    bob.append(*turns(30))
    context = bob.context(input="Hi", shared=[it.resource for it in teams], max_tokens=budget)
    assert_valid(context, budget)
    assert budget < 4000 or all(of(team, context["system"]) for team in teams)
    assert budget < 1000 or "short answers" in context["system"]


def test_a_large_team_does_not_crowd_out_the_users_own_words(rig, bob, team):
    rules = [f"Refund rule {n}: a refund for order type {n} takes {n} days." for n in range(120)]
    say(rig, team, *rules)
    say(rig, bob, "I asked for my money back for the blue kettle order.")
    asked, shared = "How many days does a refund for my order take?", [team.resource]
    note = bob.context(input=asked, shared=shared, recall={"max_tokens": 300})["note"]
    assert "blue kettle" in note
    assert "Refund rule" in of(team, note)

    found = bob.search(asked, shared=shared, limit=6)["results"]
    assert [it["resource"] for it in found].count(team.resource) == 5
    assert [it["score"] for it in found] == sorted((it["score"] for it in found), reverse=True)


def test_a_search_without_a_query_is_newest_first_across_resources(rig, bob, team):
    for client, days in ((bob, "13"), (team, "24")):
        client.append(*(wrapped(user(f"day {day}"), at=f"2026-01-0{day}") for day in days))
        rig.drain(client.resource, "index")
    found = bob.search(shared=[team.resource], kinds=["message"], limit=3)["results"]
    assert [it["text"] for it in found] == ["day 4", "day 3", "day 2"]


def test_a_new_fact_reaches_a_running_thread_in_its_note(bob, team):
    asking = {"input": "Go on", "shared": [team.resource], "recall": False}
    bob.append(*turns(2))
    before = bob.context(**asking)
    learn(team, "The Lisbon shop closes in May.")
    for _ in range(2):
        after = bob.context(**asking)
        assert (after["cut"], after["system"]) == (False, before["system"])
        assert "closes in May" in of(team, after["note"])
        bob.append(user("Go on"), assistant("Yes"))


@pytest.mark.parametrize("elsewhere", [False, True], ids=["warm", "cold"])
def test_a_tool_loop_keeps_its_note_though_no_copy_is_stored(rig, bob, team, code, elsewhere):
    say(rig, team, f"The door code of the Porto warehouse is {code}.\n\n  Do not\tshare it.")
    learn(team, f"The alarm word is {code}.")
    copies, options = rig.dump().count(code), {"shared": [team.resource]}
    bob.append(user(QUESTION))
    first = bob.context(**options)
    learn(team, "The Lisbon shop closes in May.")
    step = [*calls("c"), result("c")]
    if elsewhere:
        # Another function answers an append.
        second = bob.append(*step, context=options)["context"]
    else:
        bob.append(*step)
        second = bob.context(**options)
    assert code in first["note"]
    assert (second["cut"], second["system"]) == (False, first["system"])
    assert second["messages"][0] == first["messages"][0]
    assert rig.dump().count(code) == copies


DELETIONS = {
    "message": lambda team: team.delete("messages", thread="old", id="m0"),
    "edit": lambda team: team.append(wrapped(user("Ask the porter."), "m0"), thread="old"),
    "forgetting": lambda team: team.post("forget", text=team.memories()[0]["text"][-11:-1]),
    "thread": lambda team: team.delete("threads", thread="old"),
    "resource": lambda team: team.delete("resources", resource=team.resource),
}


@pytest.mark.parametrize("deletion", DELETIONS)
def test_what_the_team_deletes_leaves_a_members_next_prompt(rig, bob, team, code, deletion):
    say(rig, team, f"The door code of the Porto warehouse is {code}.")
    learn(team, f"The alarm word is {code}.", sources=[{"thread": "old", "id": "m0"}])
    bob.append(user(QUESTION))
    before = bob.context(shared=[team.resource])
    assert code in before["system"]
    assert code in before["note"]
    bob.append(*calls("c"), result("c"))

    DELETIONS[deletion](team)
    after = bob.context(shared=[team.resource])
    assert after["cut"]
    assert code not in json.dumps([after, bob.search(QUESTION, shared=[team.resource])])
    rig.drain(team.resource)
    assert code not in rig.dump()


def test_the_teams_correction_wins_in_a_members_prompt(rig, bob, team, code):
    say(rig, team, "The door code of the Porto warehouse is 1111.")
    learn(team, "The door code is 1111.", id="old", sources=[{"thread": "old", "id": "m0"}])
    options = {"shared": [team.resource]}
    bob.append(*turns(1))
    assert "1111" in bob.context(**options)["system"]
    learn(team, f"It has been changed to {code}.", supersedes=["old"])

    copies = rig.dump().count(code)
    bob.append(user(QUESTION))
    first = bob.context(**options)
    assert code in first["system"]
    assert code in first["note"]
    assert "1111" not in first["system"]
    second = bob.append(*calls("c"), result("c"), context=options)["context"]
    assert (second["cut"], second["note"]) == (False, first["note"])
    assert rig.dump().count(code) == copies


def test_a_deletion_that_a_member_was_not_shown_costs_no_cut(rig, bob, team):
    say(rig, team, "Lunch is at noon.")
    bob.append(*turns(2))
    bob.context(shared=[team.resource], recall=False)
    team.delete("threads", thread="old")
    assert not bob.context(shared=[team.resource], recall=False)["cut"]


def test_the_tools_read_the_team_and_never_change_it(rig, bob, team, code):
    say(rig, team, f"The door code of the Porto warehouse is {code}.")
    team.append(wrapped(user("off the record"), "m1", remember=False))
    learn(team, "open-up: Unlock, then disarm.", kind="skill")
    shared = {"shared": [team.resource]}

    def found(name, /, **arguments):
        return records(use(bob, name, arguments, **shared))

    best = found("search_memory", query=QUESTION)[0]
    assert (best["resource"], best["id"]) == (team.resource, "m0")
    assert code in found("recall_period", since=LONG_AGO, until=LONG_AGO)[0]["text"]
    assert code in found("read_messages", resource=team.resource, thread="old")[0]["text"]
    assert found("read_messages", resource=team.resource, thread="main")[0]["withheld"]
    assert found("trace_memory", id="refunds")[0]["resource"] == team.resource
    assert "disarm" in found("read_skill", name="open-up")[0]["text"]

    assert "resource" in schemas(bob, **shared)["read_messages"]["properties"]
    assert "resource" not in schemas(bob)["read_messages"]["properties"]
    assert "resource" in mistake(bob, "read_messages", {"resource": team.resource})
    assert code not in use(bob, "search_memory", {"query": QUESTION}, scope="thread", **shared)
    mistake(bob, "forget_memory", {"ids": ["refunds"]}, **shared)
    assert "refunds" in [it["id"] for it in team.memories()]


def test_nothing_flows_between_a_member_and_the_team(rig, bob, team, code, model):
    say(rig, team, f"Please remember the door code of the Porto warehouse is {code}.")
    say(rig, bob, "My locker at the Porto warehouse is number 7.")
    shared = {"shared": [team.resource]}
    found = use(bob, "search_memory", {"query": QUESTION}, **shared)
    [noted] = bob.context(input=QUESTION, **shared)["messages"]
    assert code in found
    assert code in noted["content"]

    bob.append(noted, *calls("c", tool="search_memory"), result("c", found), assistant("Done."))
    bob.post("observe")
    model.reset()
    rig.drain(bob.resource)
    assert model.asked
    assert code not in json.dumps([[it.user for it in model.asked], bob.search(limit=100)])
    assert "locker" not in json.dumps(team.pages("export"))


def test_recall_can_be_narrowed_by_metadata(rig, bob, team):
    for client, name in ((bob, "Ana"), (team, "Rui")):
        for project in ("atlas", "borealis"):
            said = f"{name} says that the deadline of {project} is in June."
            say(rig, client, said, thread=project, metadata={"project": project})
    bob.append(user("Just now: borealis is late."), thread="chat")
    recall = {"metadata": {"project": "atlas"}}
    note = bob.context(input="When is the deadline?", recall=recall, shared=[team.resource])["note"]
    assert note.count("atlas") == 2
    assert "borealis" not in note
