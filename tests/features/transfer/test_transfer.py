"""Export and import: all of a resource goes out, and comes back equal."""

import pytest

from longthread.values import clock
from longthread.values.address import Address
from tests.rig.client import Client
from tests.rig.talk import assistant, calls, codes, refused, result, user, wrapped

DAY = 86_400
READINGS = [
    ("threads", {}),
    ("threads", {"cloned_from": "trip"}),
    ("messages", {"thread": "trip"}),
    ("memories", {"status": "all"}),
    ("entities", {}),
    ("working-memory/history", {"agent": "guide"}),
    ("working-memory", {"scope": "thread", "thread": "trip"}),
    ("store", {"namespace": ["a", "b"], "key": "k"}),
]


def exported(client, limit=1000):
    return [record for page in client.pages("export", limit=limit) for record in page]


def message(id, text="hi", thread="t", **more):
    return {"type": "message", "thread": thread, "id": id, "message": user(text), **more}


@pytest.fixture
def copy(bob):
    return bob.of(bob.resource + "-copy")


@pytest.fixture
def lived(rig, bob):
    bob.post("threads", thread="trip", title="Lisbon", metadata={"year": 2026})
    first = wrapped(user("remember Inês \ud83d sails"), "m1", "2026-03-01", metadata={"a": 1})
    bob.append(first, *calls("c"), result("c"), user("popped"), thread="trip", surface="web")
    bob.post("messages/pop", thread="trip")
    bob.append(assistant("remember the ferry"), thread="trip", agent="guide")
    bob.append(wrapped(user("remember a dropped thread"), "d1"), thread="dropped")
    for path, thread in (("observe", "dropped"), ("observe", "trip"), ("reflect", "trip")):
        bob.post(path, thread=thread)
        rig.drain(bob.resource)
    bob.delete("threads", thread="dropped", keep_memories=True)
    bob.append(wrapped(user("another life"), "d1"), thread="dropped", remember=False)
    bob.post("threads/clone", thread="trip", new_thread="again", last=1)
    bob.append(user("not yet observed"), thread="trip")
    for _ in range(2):
        bob.patch(agent="guide", increment={"/visits": 1})
        bob.put(
            "store", namespace=["a", "b"], key="k", value={"n": 1}, ttl_seconds=3600, index=["n"]
        )
    bob.put("store", namespace=["z"], key="k", value={})
    bob.patch(patch={"a": 1})
    bob.put("working-memory", scope="thread", thread="trip", value="Plan: ferry")
    bob.post("memories", memories=[{"text": "Has a cat", "entities": ["Miso"], "priority": "low"}])
    return bob


def test_a_resource_comes_back_equal_however_it_is_paged(rig, lived, copy):
    records = exported(lived)
    assert exported(lived, limit=1) == records
    assert len({record["type"] for record in records}) == 6
    for record in records:
        assert copy.post("import", records=[record]) == {
            "added": {record["type"]: 1},
            "existing": {},
        }
    assert exported(copy) == [{**records[0], "id": copy.resource}, *records[1:]]
    for path, query in READINGS:
        original = str(lived.get(path, **query)).replace(lived.resource, copy.resource)
        assert str(copy.get(path, **query)) == original
    for memory in lived.memories(status="all"):
        asked = {"path": "memories/lineage", "id": memory["id"]}
        assert copy.get(**asked) == lived.get(**asked)
    prompts = [it.context(thread="trip", recall=False, preview=True) for it in (lived, copy)]
    assert prompts[0]["system"] == prompts[1]["system"] != ""


def test_what_was_imported_lives_on_as_its_original_would(rig, lived, copy, model):
    copy.post("import", records=exported(lived))
    copy.post("observe", thread="trip")
    model.reset()
    rig.drain(copy.resource)
    [asked] = map(str, model.asked)
    assert "not yet observed" in asked
    assert "remember the ferry" not in asked
    assert copy.search("sails", kinds=["message"])["results"][0]["id"] == "m1"
    copy.delete("messages", thread="trip", id="m1")
    copy.delete("messages", thread="dropped", id="d1")
    assert {it["text"] for it in copy.memories()} == {"the ferry", "a dropped thread", "Has a cat"}


def test_importing_again_doubles_and_replaces_nothing(lived):
    records = exported(lived)
    lived.append(wrapped(user("edited since"), "d1"), thread="dropped")
    lived.patch(patch={"a": 2})
    before = exported(lived)
    reply = lived.post("import", records=records)
    # The thread "dropped" was deleted and made again, with the same ids.
    assert "deleted" not in reply
    assert (reply["added"], sum(reply["existing"].values())) == ({}, len(records))
    assert exported(lived) == before


def test_a_retried_import_brings_nothing_back_after_an_erasure(rig, lived, copy):
    records = exported(lived)
    first = copy.post("import", records=records, once=copy.resource)
    copy.delete("resources", resource=copy.resource)
    assert copy.post("import", records=records, once=copy.resource) == first
    assert copy.get("status")["resource"] == "new"
    with refused(422, "idempotency_key_reused"):
        copy.post("import", records=records[:1], once=copy.resource)


def test_lost_replies_change_neither_an_import_nor_its_counts(rig, lived, copy):
    records = exported(lived)
    rig.tap.lost_share = 0.15
    assert copy.post("import", records=records)["existing"] == {}
    assert exported(copy)[1:] == records[1:]


def test_activity_during_an_export_loses_no_thread(bob):
    for thread in "abcd":
        bob.append(user("hi"), thread=thread)
    page = bob.get("export", limit=4)
    bob.append(user("more"), thread="d")
    bob.delete("threads", thread="b")
    records = page["items"] + bob.get("export", cursor=page["next_cursor"])["items"]
    assert [it["id"] for it in records if it["type"] == "thread"] == list("abcd")
    bob.delete("resources", resource=bob.resource)
    bob.append(user("anew"))
    with refused(404, saying="erased"):
        bob.get("export", cursor=page["next_cursor"])


def test_original_dates_order_the_threads_and_nothing_is_recapped(bob):
    days = {"old": "2020-01-01", "new": "2022-01-01", "same": "2022-01-01"}
    bob.append(user("today"))
    bob.post("import", records=[message("m", thread=it, created_at=days[it]) for it in days])
    threads = [it for page in bob.pages("threads", limit=1) for it in page]
    assert [it["id"] for it in threads] == ["main", "same", "new", "old"]
    assert threads[-1]["created_at"] == threads[-1]["updated_at"] == "2020-01-01T00:00:00Z"
    bob.post("import", records=[message("undated")])
    assert bob.context(input="And now?", recall=False)["note"] == ""


def test_the_model_can_be_spared(rig, bob, model):
    bob.post("import", records=[message(str(n), "long " * 900) for n in range(9)], observe=False)
    bob.post("observe", thread="t")
    rig.drain(bob.resource)
    assert (model.asked, bob.memories()) == ([], [])


def test_a_source_that_is_not_there_is_named(bob):
    memory = {"type": "memory", "id": "x", "text": "Kept", "sources": [{"thread": "t", "id": "no"}]}
    reply = bob.post("import", records=[memory])
    assert codes(reply) == ["lineage_incomplete"]
    assert bob.get("memories/lineage", id="x")["messages"] == []


@pytest.mark.parametrize(
    ("status", "bad"),
    [
        (422, {"type": "resource", "id": "r", "version": 2}),
        (422, {"type": "unheard of"}),
        (422, {**message("m"), "message": {"no": "role"}}),
        (413, message("m", "x" * 4_100_000)),
        (413, {"type": "working_memory", "value": "x" * 70_000}),
        (413, {"type": "document", "namespace": ["n"], "key": "k", "value": {"a": "x" * 70_000}}),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_stored(bob, status, bad):
    with refused(status, saying="records[1]"):
        bob.post("import", records=[message("fine"), bad])
    assert bob.get("status")["resource"] == "new"


@pytest.mark.parametrize(
    ("bad", "saying"),
    [
        ({**message("m"), "id": ""}, "records[0].id: "),
        ({"type": "memory", "id": "m", "text": "x", "sources": [{}]}, "records[0].sources[0].id: "),
        ({"type": "thread", "id": "t", "thread": "t"}, "records[0].thread: unknown field"),
        ({"type": ["thread"]}, "records[0]: "),
    ],
)
def test_a_bad_field_is_named_by_the_path_that_was_sent(bob, bad, saying):
    with refused(422, saying=saying):
        bob.post("import", records=[bad])


def test_large_messages_go_out_in_pages_that_can_come_back(bob, copy):
    for _ in range(2):
        bob.append(user([{"type": "image_url", "image_url": {"url": "data:," + "A" * 3_000_000}}]))
    pages = bob.pages("export", limit=1000)
    for page in pages:
        copy.post("import", records=page)
    assert (len(pages), copy.messages()) == (2, bob.messages())


def test_a_vaults_agents_are_listed(bob):
    admin = Client(bob.url, bob.post("keys", vault=bob.resource, access="write")["key"])
    put = [admin.put("agents", agent=name, retention_days=30) for name in "abc"]
    listed = [it for page in admin.pages("agents/list", limit=2) for it in page]
    assert sorted(listed, key=lambda it: it["agent"]) == put


def test_the_deepest_and_densest_values_come_back(bob, copy):
    bob.patch(increment={"/a" * 64: 1})
    for _ in range(2):
        bob.append(user("numbers", data=[0] * 300_000), remember=False)
    for page in bob.pages("export", limit=1000):
        copy.post("import", records=page)
    assert exported(copy)[1:] == exported(bob)[1:]


def test_what_changes_during_an_export_is_not_lost(rig, bob, copy):
    bob.append(user("remember the cat"))
    bob.post("memories", memories=[{"id": "f", "text": "Old"}])
    first = bob.get("export", limit=1)
    bob.post("memories", memories=[{"id": "f", "text": "New"}])
    bob.post("observe")
    rig.drain(bob.resource)
    copy.post("import", records=bob.get("export", cursor=first["next_cursor"])["items"])
    copy.post("observe")
    rig.drain(copy.resource)
    assert sorted(it["text"] for it in copy.memories()) == ["New", "the cat"]


def test_large_memories_come_in_and_are_erased_in_requests_that_upstash_takes(rig, bob):
    text = bob.resource + "x" * 9_000
    wide = {"type": "memory", "text": text, "stands_in": [str(n) for n in range(20)]}
    bob.post("import", records=[{**wide, "id": str(n)} for n in range(60)])
    assert len(bob.memories()) == 60
    bob.delete("resources", resource=bob.resource)
    rig.drain(bob.resource)
    assert bob.context(thread="0")["system"] == ""
    assert text not in rig.dump()


def test_deletion_reaches_memories_of_any_imported_shape(bob):
    memory = {"type": "memory", "text": "x"}
    bob.post("import", records=[{**memory, "id": "before its thread", "thread": "t"}])
    child = {
        **memory,
        "id": "child",
        "parents": ["parent"],
        "sources": [{"thread": "t", "id": "m"}],
    }
    bob.post("import", records=[message("m"), {**memory, "id": "parent"}, child])
    bob.delete("messages", thread="t", id="m")
    assert {it["id"] for it in bob.memories()} == {"before its thread", "parent"}
    bob.delete("threads", thread="t")
    assert [it["id"] for it in bob.memories()] == ["parent"]


@pytest.mark.long
def test_a_far_expiry_and_a_dense_history_go_out_and_come_back(bob, copy):
    document = {"type": "document", "namespace": ["n"], "key": "k", "value": {}}
    bob.post("import", records=[{**document, "expires_at": "9999-12-31"}])
    for n in range(27):
        bob.patch(patch={"zeros": [0] * 30_000, "n": n})
    for page in bob.pages("export") * 2:
        copy.post("import", records=page)
    assert exported(copy)[1:] == exported(bob)[1:]
    assert copy.get("working-memory") == bob.get("working-memory")
    assert copy.pages("working-memory/history") == bob.pages("working-memory/history")


@pytest.fixture
def passing(bob):
    """The export of a thread and a memory that each have a day left."""
    part = {"kind": "part", "id": "a" * 24, "shape": "{}"}
    memory = {"type": "memory", "id": "m", "text": "Had soup", "priority": "low"}
    checkpoint = {"type": "checkpoint", "thread": "brief", "entry": part}
    bob.post("threads", thread="brief", ttl_seconds=DAY)
    bob.append(user("Soon gone"), thread="brief")
    bob.post("import", records=[memory | {"fade_seconds": DAY}, checkpoint])
    return exported(bob)


def test_fading_and_lifetimes_end_when_their_originals_do(passing, copy):
    copy.post("import", records=passing)
    _, thread, *_, memory = records = exported(copy)
    assert records[1:] == passing[1:] and thread["expires_at"] and memory["fades_at"]


def test_what_ran_out_since_its_export_goes_once_the_import_has_had_time(
    rig, passing, copy, monkeypatch
):
    times = ("created_at", "updated_at", "expires_at", "fades_at")
    for record in passing:
        aged = record | {name: "2020-01-01" for name in times if record.get(name)}
        copy.post("import", records=[aged])
        rig.drain(copy.resource)
    assert copy.memories() == []
    assert copy.get("threads")["items"][0]["ttl_seconds"] == DAY
    in_an_hour = clock.now_ms() + 3_600_000
    monkeypatch.setattr(clock, "now_ms", lambda: in_an_hour)
    assert rig.due(copy.resource, "discard")
    rig.services().eraser.discard(Address.of("default", copy.resource, "brief").place)
    assert copy.get("threads")["items"] == []


def test_an_old_backup_says_what_has_run_out_and_restore_gives_that_a_new_life(
    rig, passing, copy, days
):
    assert codes(copy.post("import", records=passing, dry_run=True)) == []
    days.wait(days=7)
    assert codes(copy.post("import", records=passing, dry_run=True)) == ["ran_out"]
    assert codes(copy.post("import", records=passing)) == ["ran_out"]
    days.wait(hours=1)
    rig.drain(copy.resource)
    assert copy.get("threads")["items"] == []

    other = copy.of(f"{copy.resource}-2")
    for client in (copy, other):
        assert codes(client.post("import", records=passing, restore=True)) == []
        days.wait(hours=1)
        rig.drain(client.resource)
        assert len(client.messages(thread="brief")) == 1
    assert len(other.memories()) == 1
