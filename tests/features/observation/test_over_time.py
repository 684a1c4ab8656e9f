"""Reflection as days pass: plans, later batches and idle resources."""

import pytest

from tests.rig.model import faithful
from tests.rig.observing import day, observe, reflect, reflections, system
from tests.rig.talk import user


def test_the_reflector_is_told_the_date_and_retires_a_plan_that_has_passed(rig, bob, model):
    trip = {"text": "Flies to Kyoto", "priority": "high", "date": day(-270)}
    observe(rig, bob, model, [user("Kyoto soon")], trip, at=day(-290))
    reflect(rig, bob, model, {"memories": [], "retire": [{"source": 1, "reason": "It is over."}]})
    assert f"Today is {day(0)}." in model.asked[-1].user
    assert model.asked[-1].lines == [f"{day(-290)} (high, for {day(-270)}) Flies to Kyoto"]
    [retired] = bob.memories(status="archived")
    assert retired["changes"][0]["reason"] == "no longer holds: It is over."
    assert "Kyoto" not in system(bob)


def test_a_passed_plan_is_looked_at_once_though_nothing_new_resembles_it(rig, bob, model):
    plan = {"text": "Flies to Kyoto", "said_at": day(-9), "occurred_at": day(-2), "type": "memory"}
    tickets = [
        {"type": "memory", "text": f"Ticket {n} about printers was closed"} for n in range(90)
    ]
    records = [
        {**record, "id": str(n), "consolidated": True} for n, record in enumerate([plan, *tickets])
    ]
    bob.post("import", records=records)
    for text in ("Ticket 500 was closed", "Ticket 501 was closed"):
        bob.post("memories", memories=[{"text": text}])
        reflect(rig, bob, model, faithful)
    assert ["Kyoto" in asked.user for asked in model.asked] == [True, False]


def test_a_merge_is_dated_by_the_last_word_and_not_by_the_latest_event(rig, bob, model):
    plan = {"text": "Holiday", "said_at": day(-60), "occurred_at": day(70)}
    bob.post("memories", memories=[{"text": "It is off", "occurred_at": day(-8)}, plan])
    reflect(rig, bob, model, {"memories": [{"text": "No holiday", "sources": [1, 2]}]})
    assert [line.split(") ")[1] for line in model.asked[0].lines] == ["Holiday", "It is off"]
    assert f"# {day(-8)}\n- No holiday\n" in system(bob)


def test_each_batch_of_a_reflection_meets_the_outcome_of_the_one_before(rig, bob, model):
    filler = [{"text": f"Ticket {n} about the printers on floor {n} was closed"} for n in range(97)]
    first = [{"text": "Allergic to peanuts"}, {"text": "Carries an EpiPen"}]
    bob.post(
        "memories", memories=[*first, *filler[:38], {"text": "Sesame, after all"}, *filler[38:]]
    )
    replies = [{"memories": [{"text": "Peanut allergy; EpiPen", "sources": [1, 2]}]}]
    model.script = lambda asked: replies.pop() if replies else faithful(asked)
    bob.post("reflect")
    rig.drain(bob.resource, "reflect")
    assert "Sesame" not in model.asked[0].user
    assert all(words in model.asked[1].user for words in ("Peanut allergy; EpiPen", "Sesame"))


def test_a_threads_later_batch_meets_the_outcome_of_the_one_before(rig, bob, model, agent):
    bob.put("agents", agent=agent, observation={"reflect_tokens": 100_000})
    for hundred in range(7):
        notes = [{"text": f"Note {hundred} {n}", "kind": "observation"} for n in range(100)]
        bob.post("memories", thread="main", agent=agent, memories=notes)
    for _ in range(2):
        reflect(rig, bob, model, faithful, thread="main")
    assert "Digest of 300." in model.asked[1].user


@pytest.fixture
def soon_idle(bob, agent):
    bob.put("agents", agent=agent, observation={"idle_seconds": 1})
    return agent


def test_an_idle_resource_is_reflected_on_once_and_only_if_something_is_new(
    rig, bob, model, soon_idle, days
):
    for thread, text in (
        ("a", "remember peanuts"),
        ("b", "remember sesame"),
        ("c", "remember tea"),
    ):
        bob.append(user(text), thread=thread, agent=soon_idle)
    days.wait(seconds=1.1)
    # One thread's observer is late, and the reflection waits for it.
    first, *_ = rig.due(bob.resource, "observe")
    rig.deliver(first)
    rig.drain(bob.resource, "reflect")
    rig.drain(bob.resource)
    [asked] = reflections(model)
    assert len(asked.lines) == 3
    bob.append(user("nothing of note"), thread="a")
    days.wait(seconds=1.1)
    rig.drain(bob.resource)
    assert (len(reflections(model)), len(model.asked)) == (1, 5)


def test_stored_facts_wait_for_idleness_and_then_take_one_call(rig, bob, model, soon_idle, days):
    facts = [{"text": f"Fact {n}"} for n in range(50)]
    bob.post("memories", agent=soon_idle, memories=facts)
    days.wait(seconds=1.05)
    bob.post("memories", agent=soon_idle, memories=facts)
    rig.drain(bob.resource, "reflect")
    assert model.asked == []
    days.wait(seconds=1.05)
    model.script = lambda _: "not JSON"
    rig.drain(bob.resource, "reflect")
    assert [len(asked.lines) for asked in model.asked] == [100]
    assert len(bob.memories()) == 100
