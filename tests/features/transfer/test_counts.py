"""An import counts each record as what it is, and a dry run counts as the import then does."""

from tests.rig.client import Client
from tests.rig.talk import user, wrapped

PART = {"kind": "part", "id": "a" * 24, "shape": "{}"}
RECORDS = [
    {"type": "resource", "id": "any", "version": 1},
    *({"type": "thread", "id": thread} for thread in "ab"),
    *(
        {"type": "message", "thread": thread, "id": id, "message": user(thread + id)}
        for thread in "ab"
        for id in "12"
    ),
    {"type": "working_memory", "value": {"diet": "vegan"}},
    {"type": "checkpoint", "thread": "a", "entry": PART},
    *({"type": "memory", "id": id, "text": f"Owns boat {id}"} for id in "xy"),
    {"type": "document", "namespace": ["n"], "key": "k", "value": {}},
]


def test_a_dry_run_foresees_what_is_added_held_and_deleted(bob):
    reader = Client(bob.url, bob.post("keys", resource=bob.resource)["key"], bob.resource)

    def imported(**choices):
        foreseen = reader.post("import", records=RECORDS, dry_run=True, **choices)
        assert bob.post("import", records=RECORDS, **choices) == foreseen
        return foreseen

    everything = imported()["added"]
    assert sum(everything.values()) == len(RECORDS) and imported()["existing"] == everything
    bob.delete("messages", thread="a", id="1")
    bob.delete("threads", thread="b")
    bob.delete("memories", id="x")
    gone = {"thread": 1, "message": 3, "memory": 1}
    assert imported()["deleted"] == imported(restore=True)["added"] == gone


def test_a_thread_made_again_with_a_deleted_ones_ids_is_there_and_not_deleted(bob):
    bob.append(wrapped(user("First"), "1"))
    bob.delete("threads", thread="main")
    bob.append(wrapped(user("Second"), "1"))
    reply = bob.post("import", records=bob.get("export")["items"])
    assert reply["existing"] == {"resource": 1, "thread": 1, "message": 1}
    assert "deleted" not in reply
