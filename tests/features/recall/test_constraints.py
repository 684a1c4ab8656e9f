"""What a user must not be offered reaches every prompt, with no model."""

import json
from pathlib import Path

import pytest

from benchmarks import recall_sets
from longthread.runtime import tokens
from tests.rig.embedders import HostedSearchModels
from tests.rig.stack import running
from tests.rig.talk import assistant, user, wrapped

ALLERGY = "A single cashew would put me in hospital, I'm that allergic."
STATED = json.loads(Path(recall_sets.__file__).with_name("constraints.json").read_bytes())


def tell(rig, client, *said, thread="old", at="2026-01-10", **fields):
    messages = [user(text) if isinstance(text, str) else text for text in said]
    envelopes = [wrapped(one, f"{thread}{n}", at) for n, one in enumerate(messages)]
    client.append(*envelopes, thread=thread, **fields)
    rig.drain(client.resource, "index")


def recalled(client, turn="Write a limerick about rain.", **options):
    note = client.context(input=turn, preview=True, thread="new", **options)["note"]
    return note.partition("<recalled>")[2].partition("</recalled>")[0]


def test_a_constraint_reaches_any_turn_and_an_ordinary_remark_does_not(rig, bob):
    tell(rig, bob, ALLERGY, "I had a lovely curry on Friday.", assistant("I am vegan myself."))
    for turn in ("Hi!", "continue", "Draft a menu for Saturday.", "What is 6 times 7?"):
        assert ALLERGY in recalled(bob, turn)
    assert recalled(bob, "Hi!").count("\n") == 3
    explained = bob.context(input="Hi!", thread="new", explain=True)["explanation"]
    assert explained["candidates"][0]["signals"] == {"constraint": 1}
    assert ALLERGY not in bob.context(input="Hi!", thread="old")["note"]


def test_it_is_quoted_out_of_a_long_message_which_a_question_still_gets_whole(rig, bob):
    said = (
        "We are off to Ghent for three nights in April, by train. My sister wants to see the "
        "castle. I rely on a wheelchair these days. The budget is about 900 euros in all."
    )
    tell(rig, bob, said)
    assert "I rely on a wheelchair these days." in (plain := recalled(bob))
    assert "Ghent" not in plain
    assert said in recalled(bob, "What is my budget for Ghent?")


def test_questions_quotations_and_other_peoples_text_state_none(rig, bob):
    tell(rig, bob, "Am I allergic to gluten?", 'Translate "I am pregnant" into Dutch.')
    brief = wrapped(user("I am diabetic."), at="2026-01-10", metadata={"delegated_by": "planner"})
    bob.append(brief, thread="job")
    rig.drain(bob.resource, "index")
    assert recalled(bob, "Hi!") == ""


def test_many_stay_within_their_tokens_and_no_kind_crowds_out_another(rig, bob):
    tell(rig, bob, "I am deaf in both ears.", thread="first", at="2026-01-01")
    foods = ("eggs", "soy", "kiwi", "celery", "mustard", "lupin", "wheat", "crab", "milk", "oats")
    tell(rig, bob, *(f"I am allergic to {food}." for food in foods), *["I'm a vegan."] * 20)
    text = recalled(bob, "Hi!")
    assert ("deaf" in text, text.count("vegan"), "allergic" in text) == (True, 1, True)
    assert tokens.count(text) <= 160


def test_in_company_the_speakers_own_comes_first(rig, bob):
    others = [user("I have a severe egg allergy.", name=f"Guest{n}") for n in range(45)]
    tell(rig, bob, user("I'm lactose intolerant.", name="Ines"), *others)
    assert "Ines: I'm lactose" in recalled(bob, [user("Hello!", name="Ines")])


def _delete(bob):
    bob.delete("messages", thread="old", id="old0")


def _correct(bob):
    source = {"thread": "old", "id": "old0"}
    bob.post("memories", memories=[{"id": "nuts", "text": "Avoids nuts", "sources": [source]}])
    bob.post("memories", memories=[{"text": "Has outgrown it", "supersedes": ["nuts"]}])


def _withhold(bob):
    source = {"thread": "old", "id": "old0"}
    fact = {"id": "nuts", "text": "Is allergic to cashews.", "sources": [source]}
    bob.post("memories", memories=[fact])
    bob.post("forget", memories=["nuts"])


def _hide(bob):
    bob.send("PATCH", "threads", thread="old", remember=False)


@pytest.mark.parametrize("take_back", [_delete, _correct, _withhold, _hide])
def test_one_that_is_taken_back_is_gone_at_once_and_for_good(rig, bob, take_back):
    tell(rig, bob, "I am allergic to cashews.")
    assert "cashew" in recalled(bob)
    take_back(bob)
    assert "cashew" not in recalled(bob)
    rig.drain(bob.resource, "index")
    assert "cashew" not in recalled(bob)


def test_it_stays_with_a_private_agent_and_within_what_the_caller_asked_for(rig, bob):
    rig.client().put("agents", agent="clinic", private=True)
    tell(rig, bob, "I have epilepsy.", thread="visit", agent="clinic")
    tell(rig, bob, ALLERGY)
    assert "epilepsy" in recalled(bob, agent="clinic")
    assert "epilepsy" not in recalled(bob)
    narrowed = [{"scope": "thread"}, {"recall": False}, {"recall": {"metadata": {"project": 1}}}]
    for options in (*narrowed, {"recall": {"min_score": 0.5}}):
        assert recalled(bob, **options) == ""


@pytest.mark.long
def test_most_statements_are_found(rig, bob):
    for n, said in enumerate(STATED):
        bob.append(wrapped(user(said), at="2026-01-10", metadata={"n": n}), thread="old")
    rig.drain(bob.resource, "index")
    found = [recalled(bob, "Hi!", recall={"metadata": {"n": n}}) for n in range(len(STATED))]
    assert sum(map(bool, found)) >= 0.75 * len(STATED)


def test_a_hosted_embedder_finds_them_too():
    embedder = HostedSearchModels()
    variables = {**embedder.variables(), "LONGTHREAD_EMBEDDER": "openai:e"}
    with running(variables, by_hand=True, workers=1) as rig:
        tell(rig, bob := rig.client("bob"), "I am allergic to bees.", "I bought a red kettle.")
        assert ("bees" in recalled(bob, "Hi!"), "kettle" in recalled(bob, "Hi!")) == (True, False)
    embedder.server.stop()
