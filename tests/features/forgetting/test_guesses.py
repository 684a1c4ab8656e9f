"""What is only found is withheld from models, stays stored, and can be shown again."""

import json
import random

import pytest

from longthread.local.web import Response
from tests.features.forgetting.test_memory import (
    all_that_a_model_sees,
    reflect,
    said,
    tool,
    withheld,
)
from tests.rig.observing import observe
from tests.rig.talk import assistant, calls, eventually, refused, result, text_of, user, wrapped

DIAGNOSIS = "Has been diagnosed with HIV."


def remember(client, fact, source=None, **more):
    sources = [{"id": "m1"}] if source else []
    if source:
        client.append(wrapped(user(source), "m1"))
    client.post("memories", memories=[{"id": "fact", "text": fact, "sources": sources, **more}])


def shown(client, thread="main"):
    return text_of(client.context(thread=thread, recall=False))


@pytest.mark.parametrize(
    ("fact", "source", "stored", "kept"),
    [
        (
            "Lives at 12 Elm Street.",
            "I live at 12 Elm Street with a severe peanut allergy.",
            "I [forgotten] with a severe peanut allergy.",
            "severe peanut allergy",
        ),
        (
            "Works at Acme.",
            "I work at Acme. My wife's flight to Acme's Denver office is UA 482.",
            "I [forgotten]. My wife's flight to Acme's Denver office is UA 482.",
            "flight to Acme's Denver office is UA 482",
        ),
        (
            "User has cancer.",
            "I have cancer. Please cancel my gym.",
            "I have [forgotten]. Please cancel my gym.",
            "Please cancel my gym.",
        ),
        ("Is pregnant.", "We are expecting in June! Also my locker code is 4471.", None, "4471"),
        ("用户住在北京。", "我住在北京，我对花生过敏。", "我[forgotten]，我对花生过敏。", "花生"),
    ],
)
def test_only_a_memorys_own_words_are_erased_from_its_source(carol, fact, source, stored, kept):
    remember(carol, fact, source)
    carol.post("forget", memories=["fact"])
    assert said(carol) == [stored or source]
    assert kept in shown(carol) and "expecting" not in shown(carol)


def test_a_source_in_other_words_is_told_from_its_neighbours_by_meaning(alice):
    remember(alice, "Is pregnant.", "My bicycle has a flat tyre. We are expecting a baby in June!")
    alice.post("forget", memories=["fact"])
    assert withheld(alice) == ["We are expecting a baby in June"]


def test_a_models_forgetting_changes_no_stored_message(carol):
    code = "import redis_lock\nscheduler = Scheduler(helper=redis_lock.Lock())"
    turn = [wrapped(user("Which lock?"), "m0"), *calls("c"), wrapped(result("c", code), "m1")]
    carol.append(*turn, assistant("The scheduler uses the redis_lock helper."))
    fact = {"id": "fact", "text": "The scheduler uses the redis_lock helper."}
    carol.post("memories", memories=[fact | {"sources": [{"id": "m1"}]}])
    before = said(carol)
    tool(carol, "forget_memory", {"ids": ["fact"]})
    assert said(carol) == before and "uses the redis_lock" not in shown(carol)


def test_a_model_cannot_remove_what_the_application_stored_as_standing(carol):
    rule = "Never refund more than 100 euros."
    remember(carol, rule, standing=True)
    reply = carol.post("tools/call", name="forget_memory", arguments={"ids": ["fact"]})
    assert reply["is_error"] and "only it can remove it" in reply["text"]
    copy = json.loads(tool(carol, "store_fact", {"text": rule}))["stored"]
    tool(carol, "forget_memory", {"ids": [copy]})
    assert rule in carol.context(thread="new")["system"]


def test_echoes_are_withheld_in_other_threads_memories_and_working_memory(watched, carol):
    remember(carol, DIAGNOSIS, "I was diagnosed with HIV.")
    advice = "Since you are HIV positive, ask a doctor first."
    carol.append(user("Can I get the vaccine?"), assistant(advice), thread="travel")
    carol.post("threads", thread="titled", title="Living with HIV")
    carol.post("memories", memories=[{"id": "echo", "text": "Is HIV positive, and rows."}])
    carol.patch(patch={"health": "HIV positive", "name": "Carol"})
    reply = carol.post("forget", memories=["fact"])
    seen = all_that_a_model_sees(carol) + tool(carol, "list_threads", {})
    assert reply["complete"] and "HIV" not in seen and "ask a doctor" in seen and "rows" in seen
    assert said(carol, thread="travel")[1] == advice
    assert carol.get("threads", thread="titled")["items"][0]["title"] == "Living with HIV"
    assert {(one["kind"], one["text"]) for one in reply["withheld"]} == {
        ("message", "Since you are HIV positive"),
        ("memory", "Is HIV positive"),
        ("thread", "Living with HIV"),
        ("working_memory", "HIV positive"),
    }
    assert carol.memories()[0]["withheld_by"] == [reply["id"]]
    assert "HIV positive" in str(carol.get("working-memory/history"))


def test_a_wrong_guess_can_be_undone_in_one_message_or_everywhere(watched, carol):
    remember(carol, "Lives in Oslo.")
    carol.post("memories", memories=[{"id": "echo", "text": "Still lives in Oslo."}])
    for thread in ("a", "b"):
        carol.append(wrapped(user("I live in Oslo."), "m"), thread=thread)
    id = carol.post("forget", memories=["fact"])["id"]
    watched.drain(carol.resource)
    assert carol.messages(thread="a")[0]["withheld"] == [
        {"text": "I live in Oslo", "forgetting": id}
    ]
    assert carol.memories() == []

    assert carol.post("forget/undo", id=id, thread="a", message="m")["found"]["messages"] == 1
    watched.drain(carol.resource)
    assert [withheld(carol, thread=thread) for thread in "ab"] == [[], ["I live in Oslo"]]
    assert "I live in Oslo." in shown(carol, "a")
    carol.post("forget/undo", id=id)
    watched.drain(carol.resource)
    assert not withheld(carol, thread="b") and "Oslo" in carol.search("Oslo", thread="b")["text"]
    assert [memory["text"] for memory in carol.memories()] == ["Still lives in Oslo."]
    with refused(422, saying="thread"):
        carol.post("forget/undo", id=id, message="m")


def judging(words):
    def script(asked):
        found = [n for n, line in enumerate(asked.lines, 1) if words in line]
        return {"telling": [{"number": n, "words": words} for n in found]}

    return script


def test_the_model_judges_what_tells_a_fact_in_other_words(watched, carol, agent):
    remember(carol, DIAGNOSIS)
    carol.append(user("I take Biktarvy daily, and I row. My locker is 4471."), thread="pills")
    carol.patch(patch={"medication": "Biktarvy"})
    carol.put("agents", agent=agent, observation={"enabled": False})
    carol.append(user("No model reads this."), thread="unobserved", agent=agent)
    watched.drain(carol.resource)
    watched.model.script = judging("Biktarvy")
    assert carol.post("forget", memories=["fact"])["complete"]
    seen = all_that_a_model_sees(carol)
    assert "Biktarvy" not in seen and "I row" in seen and "4471" in seen
    assert "No model reads" not in watched.model.asked[-1].user and "hiv" not in watched.stored()


def test_it_is_not_complete_until_the_model_has_answered(watched, carol):
    remember(carol, DIAGNOSIS, "I was diagnosed with HIV.")
    carol.append(user("I take Biktarvy daily."), thread="pills")
    watched.drain(carol.resource)
    watched.model.script = lambda _: Response.of(400, {})
    assert not carol.post("forget", memories=["fact"])["complete"]
    assert "HIV" not in shown(carol) and "Biktarvy" in shown(carol, "pills")
    watched.model.script = judging("Biktarvy")
    eventually(lambda: watched.drain(carol.resource) or carol.get("forget")["items"][0]["done"])
    assert carol.get("forget")["items"][0]["complete"] and "Biktarvy" not in shown(carol, "pills")
    assert "hiv" not in watched.stored()


@pytest.mark.parametrize(
    ("old", "new"),
    [("I live in Oslo", "I moved to Berlin"), ("I am vegetarian", "I eat steak again")],
)
def test_a_deleted_memory_is_no_longer_known_and_neither_is_what_it_outdated(
    watched, carol, old, new
):
    for text in (old, new):
        observe(watched, carol, watched.model, [user(f"{text}.")], {"text": f"User said: {text}."})
    merged = reflect(watched, carol, f"Now: {new}.")
    carol.delete("memories", id=merged)
    watched.drain(carol.resource)
    assert carol.memories() == [] and said(carol) == [f"{old}.", f"{new}."]
    elsewhere = text_of(carol.context(thread="new", input=f"Is it true that {new[:8]}?"))
    assert new.split()[-1] not in elsewhere + carol.search(new)["text"]


def test_deleting_one_stored_memory_leaves_the_applications_others(carol):
    carol.post("memories", memories=[{"id": id, "text": "Lives in Oslo."} for id in "ab"])
    carol.delete("memories", id="a")
    assert [memory["text"] for memory in carol.memories()] == ["Lives in Oslo."]


def test_one_fact_among_200_threads_takes_under_100_store_requests(watched, carol):
    said = {"type": "message", "id": "m", "message": user("Nothing to see."), "remember": False}
    carol.post("import", records=[said | {"thread": f"t{n}"} for n in range(200)])
    remember(carol, "Lives at 12 Elm Street.", "I live at 12 Elm Street.")
    with watched.tap.recording() as traffic:
        assert carol.post("forget", memories=["fact"])["complete"]
        watched.drain(carol.resource, "forget")
    assert len(traffic) < 100 and carol.get("forget")["items"][0]["done"]


@pytest.mark.parametrize("seed", range(3))
def test_forgetting_any_fact_changes_no_stored_message_that_it_does_not_cite(watched, carol, seed):
    chance = random.Random(seed)
    subjects = ["I", "You", "My sister", "Since you", "We"]
    deeds = ["live in", "work at", "fly to", "am allergic to", "cancelled", "transferred to"]
    things = ["Oslo", "Acme", "12 Elm Street", "peanuts", "the cancer ward", "Alexanderplatz"]

    def sentence():
        return " ".join(chance.choice(words) for words in (subjects, deeds, things)) + "."

    def stored():
        return {(t, m["id"]): m["message"] for t in "abc" for m in carol.messages(thread=t)}

    for thread in "abc":
        texts = (f"{sentence()} {sentence()}" for _ in range(8))
        turns = ((user, assistant)[n % 2](text) for n, text in enumerate(texts))
        carol.append(*(wrapped(turn, str(n)) for n, turn in enumerate(turns)), thread=thread)
    for _ in range(5):
        before = stored()
        thread, id = cited = chance.choice(sorted(before))
        fact = chance.choice([before[cited]["content"].partition(".")[0], sentence()])
        sources = [{"thread": thread, "id": id}]
        carol.post("memories", memories=[{"id": "fact", "text": fact, "sources": sources}])
        carol.post("forget", memories=["fact"])
        watched.drain(carol.resource, "forget")
        assert {where for where, message in stored().items() if message != before[where]} <= {cited}
