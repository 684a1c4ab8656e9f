"""The routes under LongthreadSaver, whose own tests are with the adapters'."""

PART = {"kind": "part", "id": "a" * 24, "shape": "Elm", "texts": [["said", "At 12 Elm Street."]]}


def checkpoint(id):
    return {"kind": "checkpoint", "id": id, "shape": "", "uses": [PART["id"]]}


def test_a_checkpoint_that_lacks_a_part_is_not_stored(bob):
    assert bob.put("checkpoints", entries=[checkpoint("1")])["missing"] == [PART["id"]]
    assert bob.get("checkpoints")["items"] == []


def test_a_part_stays_until_the_last_checkpoint_that_uses_it_goes(bob):
    bob.put("checkpoints", entries=[PART, checkpoint("1"), checkpoint("2")])
    for id, parts_left in (("1", 1), ("2", 0)):
        assert bob.delete("checkpoints", thread="main", id=id) == {"deleted": 1}
        assert len(bob.post("checkpoints/parts", ids=[PART["id"]])["items"]) == parts_left


def test_forgetting_a_phrase_changes_the_texts_and_never_the_shape(rig, bob):
    bob.put("checkpoints", entries=[PART, checkpoint("1")])
    assert bob.post("forget", text="12 Elm Street")["found"]["checkpoints"] == 1
    rig.drain(bob.resource)
    [part] = bob.get("checkpoints")["parts"]
    assert (part["shape"], part["texts"]) == ("Elm", [["said", "At [forgotten]."]])
