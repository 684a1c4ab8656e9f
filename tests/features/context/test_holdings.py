"""The explanation says what a prompt holds, and the timeline what has become of its cuts."""

from tests.rig.talk import assistant, calls, result, turns, user, words, wrapped


def explained(client, **options):
    context = client.context(explain=True, **options)
    return context, context["explanation"]


def test_the_messages_that_it_lists_as_held_are_those_of_the_prompt(bob):
    steps = [each for n in range(40) for each in (*calls(f"c{n}"), result(f"c{n}", words(900)))]
    system = wrapped({"role": "system", "content": "x"}, "system")
    last = [*calls("big"), wrapped(result("big", words(20_000)), "big")]
    bob.append(wrapped(user("Go"), "request"), *steps, system, *last)
    context, explanation = explained(bob, recall=False)
    states = {message["id"]: message["state"] for message in explanation["messages"]}
    assert [id for id in states if states[id] != "omitted"] == context["message_ids"]
    assert [states[id] for id in ("request", "system", "big")] == ["held", "omitted", "shortened"]
    assert explanation["starts_at"] == explanation["messages"][1]["seq"] > 40


def test_a_replaced_memory_is_not_called_present_and_names_what_replaced_it(rig, bob):
    old = [{"text": "Parks the van in bay 12", "id": "old"}]
    bob.post("memories", memories=[*old, {"text": "Be terse", "id": "terse", "standing": True}])
    new = {"text": "Parks the van in bay 40", "id": "new", "supersedes": ["old"]}
    rule = {"text": "Be chatty", "id": "chatty", "standing": True, "supersedes": ["terse"]}
    bob.post("memories", memories=[new, rule])
    rig.drain(bob.resource, "index")
    _, explanation = explained(bob, input="In which bay do I park the van?")
    parts = {memory["id"]: memory["part"] for memory in explanation["memories"]}
    assert [id for id in parts if parts[id] == "standing"] == ["chatty"]
    candidates = {candidate["id"]: candidate for candidate in explanation["candidates"]}
    assert parts["new"] in ("elsewhere", "recalled")
    assert candidates["old"]["outcome"] != "in_prompt"
    assert candidates["old"]["status"] == "superseded"
    assert candidates["old"]["replaced_by"] == [{"id": "new", "text": new["text"]}]


def test_a_message_that_a_memory_restates_is_not_called_present(rig, bob):
    bob.append(wrapped(user("I keep bees on the roof"), "said", "2026-01-01"), thread="old")
    source = {"thread": "old", "id": "said"}
    bob.post("memories", memories=[{"text": "I keep bees on the roof.", "sources": [source]}])
    rig.drain(bob.resource, "index")
    _, explanation = explained(bob, input="Where do I keep my bees?")
    assert {each["id"]: each["outcome"] for each in explanation["candidates"]}["said"] == "restated"


def test_a_pinned_note_is_explained_and_so_are_withheld_words(rig, bob):
    bob.append(wrapped(user("My boat is the Kittiwake"), "boat", "2026-01-01"), thread="old")
    bob.append(
        wrapped(user("I live at 12 Elm Street. I row."), "home"),
        wrapped(assistant("So 12 Elm Street is your home."), "echo"),
    )
    source = {"thread": "main", "id": "home"}
    bob.post(
        "memories", memories=[{"text": "Lives at 12 Elm Street.", "id": "m", "sources": [source]}]
    )
    bob.post("forget", memories=["m"])
    rig.drain(bob.resource, "forget")
    rig.drain(bob.resource, "index")
    bob.append(user("What is my boat called?"), context={})
    bob.append(*calls("c"), result("c"))
    _, explanation = explained(bob)
    assert explanation["search"] == "pinned"
    assert ("boat", "recalled") in [
        (each["id"], each["outcome"]) for each in explanation["candidates"]
    ]
    assert [message["id"] for message in explanation["messages"] if message["withheld"]] == ["echo"]


def test_the_timeline_says_when_older_cuts_and_a_cuts_message_are_gone(bob):
    def track():
        return bob.get("timeline", thread="main")["items"][0]

    ids, small = [], {"max_tokens": 200, "recall": False}
    for n in range(70):
        ids += [item["id"] for item in bob.append(*turns(2, size=40), context=small)["items"]]
        if n == 10:
            assert not track()["has_older_cuts"]
    assert track()["has_older_cuts"]
    assert not any(cut["is_gone"] for cut in track()["cuts"])
    bob.append(after=ids[-21])
    assert [cut["is_gone"] for cut in track()["cuts"]] == [
        cut["seq"] > 260 for cut in track()["cuts"]
    ]
