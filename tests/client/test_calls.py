"""Each call of the client, against the real stack."""

import asyncio
import uuid
from datetime import date

import pytest
from pydantic import BaseModel

from longthread import AsyncLongthread, Conflict, Forbidden, Invalid, Longthread, NotFound


class Profile(BaseModel):
    diet: str | None = None
    cities: list[str] = []


def texts(stored):
    return [item.message["content"] for item in stored]


def test_what_one_thread_was_told_another_recalls(memory):
    memory.append("I want to eat at Taberna Azul.", thread="dinner")
    memory.settle()
    prompt = memory.context("Where did I want to eat?", thread="trip", explain=True)
    assert prompt.explanation.candidates[0].thread == "dinner"
    assert "Taberna Azul" in prompt.note
    assert prompt.address.thread == "new"
    assert (
        memory.search("eat", kinds="message", since=date(2020, 1, 1)).results[0].thread == "dinner"
    )


def test_messages_are_listed_fetched_and_removed(memory):
    trip = memory.at(thread="a trip/&=,")
    ids = [receipt.id for receipt in trip.append(["one", "two", "three"]).items]
    assert texts(trip.messages.list(last=2)) == ["two", "three"]
    assert texts(trip.messages.list(ids=[ids[2], ids[0]])) == ["one", "three"]
    assert trip.messages.list(ids=[]) == []
    assert trip.messages.get(ids[1]).seq == 2
    trip.messages.delete(ids[0])
    assert trip.messages.pop().item.id == ids[2]
    assert texts(trip.messages.list()) == ["two"]
    assert memory.messages.list() == []
    with pytest.raises(NotFound):
        trip.messages.get(ids[0])


def test_threads_are_created_described_and_deleted(memory):
    memory.threads.create("trip", title="Lisbon", metadata={"a": 1, "b": 2})
    changed = memory.threads.update("trip", title=None, metadata={"a": None})
    assert (changed.title, changed.metadata) == (None, {"b": 2})
    assert memory.threads.get("trip") == changed
    assert [(track.messages, track.cuts) for track in memory.threads.timeline()] == [(0, [])]
    memory.threads.delete("trip")
    assert list(memory.threads.list()) == []


def test_a_pydantic_model_is_the_schema_of_working_memory(client, memory):
    client.agents.put(working_memory={"schema": Profile})
    notes = memory.working_memory
    assert notes.get().parse(Profile) == Profile()
    notes.put(Profile(cities=["Porto"]))
    notes.patch(Profile(diet="vegan"))
    notes.patch(append={"/cities": ["Faro"]})
    assert notes.get().parse(Profile) == Profile(diet="vegan", cities=["Porto", "Faro"])
    assert [version.revision for version in notes.history(limit=2)] == [3, 2]
    with pytest.raises(Invalid, match="diet") as refusal:
        notes.patch({"diet": 7})
    assert refusal.value.code == "schema_violation"
    with pytest.raises(Conflict) as conflict:
        notes.put({}, if_revision=1)
    assert conflict.value.facts["revision"] == 3
    assert notes.clear().value is None
    assert client.agents.get().working_memory["schema"]["title"] == "Profile"


def test_a_subagent_has_a_fresh_thread_and_the_working_memory_of_last_time(memory):
    first, second = memory.delegate("scout"), memory.delegate("scout")
    first.append("Look at Porto.")
    first.working_memory.patch({"seen": "Porto"})
    assert second.messages.list() == []
    assert second.working_memory.get().value == {"seen": "Porto"}
    assert memory.working_memory.get().value is None


def test_a_line_of_the_profile_is_added_edited_and_read(memory):
    line = memory.memories.add(
        "A vet.", kind="profile", section="identity", expires_at="2099-01-01"
    )
    assert memory.memories.update(line.id, text="A nurse.", expires_at=None).expires_at is None
    profile = memory.profile()
    assert (profile.text, profile.items[0].id) == ("# identity\n- A nurse.", line.id)


def test_memories_are_added_traced_and_forgotten(memory):
    said = memory.append("Ana is my sister.").items[0]
    fact = memory.memories.add("Ana is a sister.", entities=["Ana"], sources=[{"id": said.id}])
    memory.memories.add_many([{"text": "Pack light.", "kind": "skill"}])
    assert list(memory.memories.list(kinds="fact")) == [memory.memories.get(fact.id)]
    assert [source.id for source in memory.memories.lineage(fact.id).messages] == [said.id]
    assert [entity.name for entity in memory.memories.entities()] == ["Ana"]
    assert memory.memories.extractions() == []
    memory.memories.forget(fact.id)
    assert [kept.kind for kept in memory.memories.list()] == ["skill"]


def test_background_work_is_asked_for_and_watched(served, memory):
    memory.append("Hello.")
    assert memory.observe().model is memory.reflect().model is None
    assert memory.status().waiting_for_model > 0
    with Longthread(served.stack.url, served.stack.root_key) as root:
        assert all(check.detail for check in root.doctor().checks)
        assert not root.index.progress().running


def test_a_key_that_is_fixed_to_a_resource_need_not_name_it(client, memory):
    memory.append("Hello.")
    made = client.keys.create(resource="alice")
    assert made.key not in repr(made)
    with Longthread(client.url, made.key) as reader:
        assert texts(reader.resource().messages.list()) == ["Hello."]
        with pytest.raises(Forbidden):
            reader.resource().append("No.")
    client.keys.revoke(made.id)
    assert made.id not in [key.id for key in client.keys.list()]


def test_a_resource_is_erased(client, memory):
    memory.append("Hello.")
    assert [resource.id for resource in client.resources.list()] == ["alice"]
    client.resources.erase("alice")
    assert list(client.resources.list()) == []


def test_any_route_can_be_sent_and_paged(client, memory):
    memory.append("Hello.", thread="trip")
    assert client.request("GET", "/v1/status", resource="alice")["resource"] == "known"
    assert [thread["id"] for thread in client.paginate("GET", "threads", resource="alice")] == [
        "trip"
    ]


def test_one_asynchronous_client_serves_loop_after_loop(client):
    memory = AsyncLongthread(client.url, client.api_key).resource("alice")

    async def turn(name):
        await asyncio.gather(*(memory.append("Hello.", thread=f"{name}{n}") for n in range(2)))
        return {thread.id async for thread in memory.threads.list()}

    assert asyncio.run(turn("a")) == {"a0", "a1"}
    assert asyncio.run(turn("b")) == {"a0", "a1", "b0", "b1"}


def test_documents_are_shared_by_name(memory):
    store = memory.store
    assert store.get("plans", "trip") is None
    store.put("plans", "trip", Profile(cities=["Porto"]), ttl_seconds=60)
    assert store.patch("plans", "trip", {"days": 3}).expires_at
    assert store.patch("plans", "trip", {"days": 4}, ttl_seconds=None).expires_at is None
    assert [document.value["cities"] for document in store.search(filter={"days": {"$gt": 3}})] == [
        ["Porto"]
    ]
    assert list(store.namespaces()) == [["plans"]]
    assert [store.delete("plans", "trip") for _ in range(2)] == [True, False]


def test_a_models_mistake_is_a_result(memory):
    [tool] = memory.tools.definitions("anthropic", names="store_fact")
    assert memory.tools.run(tool["name"], "{not json").is_error
    assert not memory.tools.run(tool["name"], {"text": "Vegan."}).is_error


def test_a_resource_is_cloned_from_exported_and_imported(client, memory):
    memory.append(["one", "two"], thread="trip")
    clone = memory.threads.clone("trip", new_thread="copy", last=1)
    assert (clone.ready, clone.cloned_from.thread) == (True, "trip")
    assert [thread.id for thread in memory.threads.list(cloned_from="trip")] == ["copy"]
    bob = client.resource("bob")
    assert bob.import_records(memory.export_records()).added["message"] == 3
    assert bob.messages.list(thread="trip") == memory.messages.list(thread="trip")


def test_agents_with_settings_are_listed(client):
    client.agents.put("scout", retention_days=30)
    assert [(settings.agent, settings.retention_days) for settings in client.agents.list()] == [
        ("scout", 30)
    ]


def test_naming_nothing_does_not_get_anything_else(memory):
    memory.append("Hello.")
    memory.memories.add("Vegan.")
    assert memory.tools.definitions("chat", names=[]) == []
    for group in memory.messages, memory.memories, memory.threads:
        with pytest.raises(Invalid, match="not None"):
            group.get(None)


def test_an_events_uuid_serves_as_an_idempotency_key(memory):
    event = uuid.uuid4()
    for _ in range(2):
        memory.append("Hello.", idempotency_key=event)
    assert texts(memory.messages.list()) == ["Hello."]


def test_a_paths_own_query_is_joined_by_the_fields(client, memory):
    memory.append(["one", "two"])
    assert len(list(client.paginate("GET", "messages?resource=alice"))) == 2


def test_an_agents_retention_ends_only_when_it_is_named(client):
    assert client.agents.put(retention_days=30).retention_days == 30
    assert client.agents.put(private=False).retention_days == 30
    assert client.agents.put(retention_days=None).retention_days is None


def test_a_dry_run_of_an_import_counts_and_stores_nothing(client, memory):
    memory.append("Hello.")
    other = client.resource("bob")
    counted = other.import_records(memory.export_records(), dry_run=True)
    assert other.messages.list() == []
    assert other.import_records(memory.export_records()).added == counted.added
