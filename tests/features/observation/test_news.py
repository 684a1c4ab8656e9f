"""What the observer learns replaces what it corrects, in any thread."""

from tests.rig.observing import active, day, label, observe, system
from tests.rig.talk import user, wrapped


def cancel_holiday(rig, bob, model):
    plan = {"text": "Holiday in Madeira", "priority": "high", "date": day(70)}
    booked = wrapped(user("Booked Madeira"), "m1", day(-60))
    observe(rig, bob, model, [booked], plan, thread="travel")

    def news(asked):
        merged = "The Madeira holiday is cancelled"
        return {
            "text": "The holiday is off",
            "replaces": [label(asked, "Madeira")],
            "merged": merged,
        }

    observe(rig, bob, model, [wrapped(user("The holiday is off"), "m2", day(-8))], news)


def test_the_observer_sees_other_threads_and_its_news_replaces_what_it_names(rig, bob, model):
    cancel_holiday(rig, bob, model)
    [memory] = bob.memories()
    assert (memory["text"], memory["priority"]) == ("The Madeira holiday is cancelled", "high")
    assert (memory["said_at"][:10], memory["occurred_at"][:10]) == (day(-8), day(-8))
    for thread in ("new", "main", "travel"):
        text = system(bob, thread=thread)
        assert (text.count("cancelled"), "Holiday in" in text) == (1, False)
    confined = system(bob, thread="main", scope="thread")
    assert ("The holiday is off" in confined, "Madeira" in confined) == (True, False)


def test_deleting_the_old_message_takes_its_words_out_of_the_correction(rig, bob, model):
    cancel_holiday(rig, bob, model)
    bob.delete("messages", thread="travel", id="m1")
    assert (
        [memory["text"] for memory in bob.memories(status="all")]
        == active(bob)
        == ["The holiday is off"]
    )


def test_among_many_memories_the_observer_sees_the_related_even_before_they_are_indexed(
    rig, bob, model
):
    tickets = [
        {"text": f"Ticket {n} about the printers on floor {n} was closed"} for n in range(99)
    ]
    bob.post("memories", memories=[{"text": "Drives a red Volvo"}, *tickets])
    bob.append(user("I sold the Volvo"))
    bob.post("observe")
    rig.drain(bob.resource, "observe")
    [asked] = model.asked
    assert ("red Volvo" in asked.user, asked.user.count("Ticket") <= 3) == (True, True)
    assert len(asked.lines) == 1


def test_a_task_that_another_thread_took_over_is_no_longer_unfinished(rig, bob, model):
    replies = {
        "fence": {"current_task": "Paint the fence"},
        "roof": {"current_task": "Mend the roof"},
        "done": {"current_task": "", "took_over": ["T2"]},
    }
    for thread, reply in replies.items():
        model.script = lambda _, reply=reply: {"memories": [], **reply}
        bob.append(user(thread), thread=thread)
        bob.post("observe", thread=thread)
        rig.drain(bob.resource)
    assert "[T2] Paint the fence" in model.asked[-1].user
    exported = [record for record in bob.get("export")["items"] if record["type"] == "thread"]
    assert [thread["current_task"] for thread in exported] == ["", "Mend the roof", ""]
    listed = {thread["current_task"] for thread in bob.get("threads")["items"]}
    assert listed == {"Mend the roof", None}
