from datetime import UTC, datetime, timedelta

from tests.rig.talk import refused, user, wrapped


def test_a_fact_is_in_the_next_new_threads_prompt(bob):
    [fact] = bob.post("memories", memories=[{"text": "Allergic to nuts"}], once=bob.resource)[
        "items"
    ]
    assert (fact["kind"], fact["status"], fact["thread"]) == ("fact", "active", None)
    again = bob.post("memories", memories=[{"text": "Allergic to nuts"}], once=bob.resource)
    assert again["items"] == bob.memories() == [fact]
    assert "Allergic to nuts" in bob.context(thread="new")["system"]
    assert bob.get("threads")["items"] == []


def test_an_id_replaces_in_the_prompt_the_list_and_search(rig, bob):
    bob.append(user("hi"))
    for text in ("Uses vim", "Uses emacs"):
        bob.post("memories", memories=[{"id": "editor", "text": text}])
        rig.drain(bob.resource)
        assert text in bob.context(recall=False)["system"]
    assert [memory["text"] for memory in bob.memories()] == ["Uses emacs"]
    assert [found["text"] for found in bob.search("vim", kinds=["fact"])["results"]] == [
        "Uses emacs"
    ]


def test_a_fact_goes_with_the_message_that_it_cites(bob):
    bob.append(wrapped(user("hi"), "m1"))
    with refused(404):
        bob.post("memories", memories=[{"text": "x", "sources": [{"id": "m2"}]}])
    bob.post("memories", memories=[{"text": "x", "sources": [{"id": "m1"}]}])
    bob.post("messages/pop")
    assert bob.memories() == []


def test_lists_are_filtered_and_paged(bob):
    days = [{"text": str(n), "occurred_at": f"2026-01-0{n}"} for n in range(1, 6)]
    bob.post("memories", memories=days, thread="a")
    bob.post("memories", memories=[{"text": "how to", "kind": "skill"}])
    pages = bob.pages("memories", thread="a", limit=2)
    assert [[memory["text"] for memory in page] for page in pages] == [
        ["5", "4"],
        ["3", "2"],
        ["1"],
    ]
    assert [memory["text"] for memory in bob.memories(kinds=["skill", "reflection"])] == ["how to"]
    assert bob.memories(as_of="2020-01-01") == bob.memories(status="archived") == []


def test_entities_are_listed_with_their_memories_and_company(bob):
    named = [["Ana", "Porto"], ["ana", "Acme"], ["Rui"]]
    stored = bob.post("memories", memories=[{"text": "x", "entities": names} for names in named])[
        "items"
    ]
    bob.delete("memories", id=stored[2]["id"])
    ana, *others = bob.get("entities")["items"]
    assert (ana["name"].lower(), ana["count"], len(ana["memories"])) == ("ana", 2, 2)
    assert (
        sorted(ana["related"]) == sorted(entity["name"] for entity in others) == ["Acme", "Porto"]
    )


def test_search_follows_an_entity_for_one_hop(rig, bob):
    linked = [("My sister is Ana", ["Ana"]), ("Works night shifts at the observatory", ["Ana"])]
    others = [(f"My cousin number {n} is a plumber", []) for n in range(20)]
    bob.post(
        "memories", memories=[{"text": text, "entities": names} for text, names in linked + others]
    )
    rig.drain(bob.resource)
    found = bob.search("Who is my sister?", limit=2)["results"]
    assert [hit["text"] for hit in found] == [text for text, _ in linked]


def test_a_memory_is_archived_from_the_time_that_it_expires(rig, bob, days):
    soon, later = (datetime.now(UTC) + timedelta(seconds=seconds) for seconds in (1.5, 3600))
    facts = [
        {"text": "Has the flu", "expires_at": soon.isoformat(), "priority": "low"},
        {"text": "Is in Lisbon", "expires_at": later.isoformat()},
    ]
    stored = bob.post("memories", memories=facts)["items"]
    assert all(memory["expires_at"] for memory in stored)
    days.wait(seconds=1.5)
    for _ in ("before the job has run", "and after"):
        assert [memory["text"] for memory in bob.memories()] == ["Is in Lisbon"]
        [expired] = bob.memories(status="archived")
        assert expired["changes"][0]["reason"] == "no longer holds: it has expired"
        rig.drain(bob.resource)
    assert "flu" not in bob.context(thread="new", recall=False)["system"]


def test_only_a_line_of_the_profile_has_a_section(bob):
    for given in ({"kind": "profile"}, {"section": "identity"}):
        with refused(422, saying="section"):
            bob.post("memories", memories=[{"text": "Is a nurse", **given}])
