"""An edit is a correction, and keeps what it does not name."""

import pytest

from tests.rig.observing import active, day, observe, reflect, system
from tests.rig.talk import assistant, refused, user, wrapped


def edit(client, id, **changes):
    return client.send("PATCH", "memories", id=id, **changes)


@pytest.fixture
def home(rig, bob, model):
    said = wrapped(user("My home is in Oslo"), "m1", day(-9), metadata={"project": "a"})
    memory = {"text": "Lives in Oslo", "priority": "high", "entities": ["Home"]}
    observe(rig, bob, model, [said], memory)
    return bob.memories()[0]


def test_new_text_keeps_the_id_and_all_else_and_corrects_the_old_message(rig, bob, home):
    edited = edit(bob, home["id"], text="Lives in Bergen")
    kept = ("id", "kind", "priority", "sources", "entities", "metadata", "thread", "occurred_at")
    assert [edited[name] for name in kept] == [home[name] for name in kept]
    [former] = bob.memories(status="superseded")
    assert (former["text"], edited["supersedes"]) == ("Lives in Oslo", [former["id"]])
    rig.drain(bob.resource)
    assert ("Bergen" in system(bob), "Oslo" in system(bob)) == (True, False)
    assert "Bergen" in bob.search("where is my home", kinds=["message", "observation"])["text"]
    edit(bob, home["id"], text="Lives in Bodø")
    assert active(bob) == ["Lives in Bodø"]
    bob.delete("messages", id="m1")
    assert bob.memories(status="all") == []


def test_other_fields_change_in_place(rig, bob, home):
    edit(bob, home["id"], standing=True, metadata={"project": "b"}, expires_at=day(3))
    rig.drain(bob.resource)
    assert "<standing>\n- Lives in Oslo" in system(bob)
    assert len(bob.search("Oslo", metadata={"project": "b"})["results"]) == 1
    assert edit(bob, home["id"], expires_at=day(-1))["status"] == "archived"
    rig.drain(bob.resource)
    assert edit(bob, home["id"], expires_at=None)["status"] == "active"
    assert len(bob.memories(status="all")) == 1


def test_an_edit_reaches_a_reflection_that_took_the_memory_in(rig, bob, model):
    bob.post("memories", memories=[{"id": "home", "text": "In Oslo"}, {"text": "Has a cat"}])
    reflect(rig, bob, model, {"memories": [{"text": "Both", "sources": [1, 2], "outdated": []}]})
    edit(bob, "home", text="In Bergen")
    assert active(bob) == ["Has a cat", "In Bergen"]
    copy = bob.of(f"{bob.resource}-copy")
    imported = copy.post("import", records=bob.get("export")["items"])
    assert (imported.get("warnings", []), active(copy)) == ([], active(bob))


def test_an_edit_outlasts_observing_again_and_a_repeat_changes_nothing(rig, bob, model, home):
    for _ in range(2):
        bob.send("PATCH", "memories", once=bob.resource, id=home["id"], text="Lives in Bergen")
    model.script = lambda _: {"memories": [{"text": "Lives in Oslo", "sources": [1]}]}
    bob.post("observe", again=True)
    rig.drain(bob.resource)
    assert (active(bob), len(bob.memories(status="all"))) == (["Lives in Bergen"], 2)


def test_an_edit_that_cannot_be_made_is_refused(bob, home):
    with refused(404):
        edit(bob, "nobody", text="x")
    with refused(422, saying="name a field"):
        edit(bob, home["id"])
    with refused(422, saying="section"):
        edit(bob, home["id"], section="identity")


def test_a_memory_inherits_the_metadata_that_all_its_sources_share(rig, bob, model):
    said = [
        wrapped(user("a"), metadata={"project": "x", "liked": True}),
        wrapped(assistant("b"), metadata={"project": "x", "liked": 1}),
    ]
    observe(rig, bob, model, said, {"text": "One"}, {"text": "Both", "sources": [1, 2]})
    reflect(rig, bob, model, {"memories": [{"text": "All", "sources": [1, 2], "outdated": []}]})
    assert {memory["text"]: memory["metadata"] for memory in bob.memories(status="all")} == {
        "One": {"project": "x", "liked": True},
        "Both": {"project": "x"},
        "All": {"project": "x"},
    }


def test_correcting_one_part_of_a_merge_leaves_the_correction_of_another(rig, bob, model):
    bob.post("memories", memories=[{"id": id, "text": f"Old {id}"} for id in ("job", "home")])
    reflect(rig, bob, model, {"memories": [{"text": "Both", "sources": [1, 2], "outdated": []}]})
    for id in ("job", "home"):
        bob.send("PATCH", "memories", id=id, text=f"New {id}")
    assert active(bob) == ["New home", "New job"]
