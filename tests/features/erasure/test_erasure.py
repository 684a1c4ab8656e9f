"""A deletion is total: hidden at once, and gone from both stores after the purge."""

import math
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from longthread.features.erasure.retirement import retire
from longthread.features.schedule import walks
from longthread.features.schedule.job import Hint
from longthread.features.services import Services
from longthread.handlers import jobs
from longthread.runtime.environment import Environment
from longthread.storage import keys
from longthread.values.address import Address, Operation
from tests.rig.client import Client
from tests.rig.talk import calls, refused, result, text_of, user, words, wrapped


@pytest.fixture
def mark():
    """A word that appears in nothing else."""
    return "qq" + uuid.uuid4().hex[:8]


def live_a_little(rig, client, mark, model):
    """Leave the mark in every place that text can get to from one thread."""
    thread = f"thread-{mark}"
    memory = {"text": f"Secret {mark}.", "sources": [1], "entities": [mark], "priority": "high"}
    model.script = lambda _: {"memories": [memory], "current_task": mark, "title": mark}
    client.append(user("unrelated"), thread="other")
    said = [user(f"my secret is {mark}"), user(words(900, mark)), user(f"{mark} again")]
    client.append(
        *(wrapped(it, f"{mark}-{n}", metadata={mark: 1}) for n, it in enumerate(said)),
        thread=thread,
    )
    client.patch(thread=thread, scope="thread", patch={mark: 1})
    client.post("memories", thread=thread, memories=[{"text": f"Filed {mark}."}])
    client.post("observe", thread=thread)
    client.post("reflect")
    rig.drain(client.resource)
    client.append(wrapped(user(f"{mark} edited"), f"{mark}-2"), thread=thread, once=mark)
    for where in (thread, "other", "not-yet"):
        assert mark in text_of(client.context(thread=where, input="What is my secret?"))
    return thread


def assert_hidden(client, thread, mark):
    assert client.messages(thread=thread) == client.memories(status="all") == []
    assert client.get("entities")["items"] == []
    assert client.get("working-memory", thread=thread, scope="thread")["value"] is None
    assert mark not in str([client.get("threads"), client.search("secret"), client.search()])
    assert mark not in text_of(
        client.context(thread=thread, input="What is my secret?", preview=True)
    )
    assert mark not in text_of(
        client.context(thread="other", input="What is my secret?", preview=True)
    )


def test_a_deleted_thread_is_hidden_at_once_and_then_gone(rig, bob, model, mark):
    thread = live_a_little(rig, bob, mark, model)
    assert bob.delete("threads", thread=thread) == {"deleted": 1}
    assert_hidden(bob, thread, mark)
    assert bob.get("status")["pending"]["purge"] == 1
    rig.drain(bob.resource)
    assert mark not in rig.dump()
    assert rig.vector_count(bob.resource) == len(bob.messages(thread="other")) == 1
    assert bob.context(thread="other")["cut"]


def test_an_erased_resource_is_empty_and_another_is_intact(rig, bob, model, mark):
    bob.append(user("still here"))
    erased = bob.of(f"resource-{mark}")
    thread = live_a_little(rig, erased, mark, model)
    erased.patch(patch={"name": mark})
    key = bob.post("keys", resource=erased.resource)["key"]
    erased.delete("resources", resource=erased.resource)
    assert_hidden(erased, thread, mark)
    assert erased.context(preview=True)["address"]["resource"] == "new"
    with refused(401):
        Client(bob.url, key).messages()
    # A retry of an earlier request must not bring anything back.
    erased.append(wrapped(user(f"{mark} edited"), f"{mark}-2"), thread=thread, once=mark)
    rig.drain(erased.resource)
    assert mark not in rig.dump()
    assert rig.vector_count(erased.resource) == 0
    listed = [it["id"] for page in bob.pages("resources", limit=7) for it in page]
    assert (listed.count(bob.resource), erased.resource in listed) == (1, False)
    assert len(bob.messages()) == 1


@pytest.mark.long
def test_a_thread_with_1200_vectors_leaves_none(rig, bob):
    for _ in range(2):
        bob.append(*(user(f"note {n}") for n in range(600)))
    rig.drain(bob.resource, "index")
    assert rig.vector_count(bob.resource) == 1200
    bob.delete("threads", thread="main")
    rig.drain(bob.resource)
    assert rig.vector_count(bob.resource) == 0


@pytest.mark.parametrize("path", ["threads", "resources"])
def test_nothing_reappears_when_a_paused_observer_resumes(rig, bob, model, mark, path):
    begun, resume = model.pause({"memories": [{"text": mark, "sources": [1]}], "title": mark})
    bob.append(wrapped(user(mark), "m1"))
    bob.post("observe")
    with ThreadPoolExecutor() as pool:
        pool.submit(rig.deliver, *rig.due(bob.resource, "observe"))
        assert begun.wait(30)
        bob.delete(path, resource=bob.resource, **({"thread": "main"} if path == "threads" else {}))
        bob.append(wrapped(user("a new life"), "m1"))
        rig.drain(bob.resource, "purge")
        resume.set()
    rig.drain(bob.resource)
    assert mark not in rig.dump()
    assert [it["message"] for it in bob.messages()] == [user("a new life")]


def test_vectors_that_arrive_after_the_purge_go_in_its_second_pass(rig, bob, days):
    bob.append(user("Indexed late."))
    services = rig.services()
    upsert = (vectors := services.index._vectors).upsert

    def overtaken(*points):
        bob.delete("threads", thread="main")
        rig.drain(bob.resource, "purge")
        upsert(*points)
        raise SystemExit

    vectors.upsert = overtaken
    with pytest.raises(SystemExit):
        jobs.run(services, Hint.parse(*rig.due(bob.resource, "index")))
    assert rig.vector_count(bob.resource) == 1
    days.wait(minutes=17)
    rig.drain(bob.resource, "purge")
    assert rig.vector_count(bob.resource) == 0


def test_memories_can_be_kept(rig, bob):
    bob.append(user("remember one"))
    bob.post("observe")
    rig.drain(bob.resource)
    bob.delete("threads", thread="main", keep_memories=True)
    rig.drain(bob.resource)
    assert [it["text"] for it in bob.search("one")["results"]] == ["one"]
    assert bob.get("memories/lineage", id=bob.memories()[0]["id"])["messages"] == []


def test_deleting_one_thread_does_not_disturb_anothers_prompt(rig, bob):
    bob.append(wrapped(user("scratch work"), at="2026-01-01"), thread="scratch")
    bob.append(user("go"), *calls("c"), result("c"))
    before = bob.context(recall=False)
    bob.patch(patch={"later": 1})
    bob.delete("threads", thread="scratch")
    rig.drain(bob.resource)
    assert bob.context(recall=False) == before


def test_a_delete_must_name_what_exists(bob):
    bob.append(user("hi"))
    for path in ("threads", "resources"):
        with refused(422):
            bob.delete(path)
    with refused(404):
        bob.delete("threads", thread="typo")
    with refused(404):
        bob.delete("resources", resource=bob.resource + "typo")
    assert bob.delete("threads", thread="main", once=bob.resource) == {"deleted": 1}
    bob.append(user("again"))
    assert bob.delete("threads", thread="main", once=bob.resource) == {"deleted": 1}
    assert len(bob.messages()) == 1


def test_threads_that_an_erasure_has_not_reached_yet_are_hidden_and_take_no_writes(rig, bob):
    bob.append(wrapped(user("old"), "m1"))
    bob.patch(scope="thread", patch={"a": 1})
    # As if the request had run out of time after its first step.
    redis = Services(Environment.of(rig.stack.variables)).redis
    retire(redis, Address.of("default", bob.resource).place.whole_resource, None)
    assert bob.messages() == bob.context()["messages"] == []
    assert bob.get("working-memory", scope="thread")["value"] is None
    assert bob.get("working-memory/history", scope="thread")["items"] == []
    with refused(409, "being_erased"):
        bob.append(wrapped(user("old"), "m1"))
    rig.drain(bob.resource)
    assert bob.append(user("new"))["items"][0]["seq"] == 1


def test_a_thread_that_is_far_behind_is_deleted_with_all_that_it_owed(rig, bob, mark):
    """More was set aside than the deletion itself looks at, and the index has not followed."""
    thread, named = f"thread-{mark}", keys.of(Address.of("default", bob.resource).place)
    bob.append(*(wrapped(user(f"{mark} {n}"), f"m{n}") for n in range(300)), thread=thread)
    rig.drain(bob.resource, "index")
    bob.append(wrapped(user("Again"), "last"), thread=thread, after="m0")
    redis = rig.stack.redis.client
    generation = redis.hget(
        keys.of(Address.of("default", bob.resource, thread).place)["thread"], "generation"
    )
    redis.zadd(named["aside"], {f"{generation} {n} {n} edited {thread}": n for n in range(4_500)})
    redis.zadd(named["aside"], {"0123456789abcdef 1 1 edited other": 0})

    bob.delete("threads", thread=thread)
    rig.drain(bob.resource)
    assert [it["thread"] for it in bob.get("status")["set_aside"]] == ["other"]
    assert mark not in rig.dump() and generation not in str(redis.zrange(named["dirty"], 0, -1))
    assert rig.vector_count(bob.resource) == 0


def test_memories_that_a_deletion_had_no_time_for_are_shown_nowhere(
    rig, bob, model, mark, monkeypatch
):
    bob.append(*(wrapped(user(f"note {n}"), f"m{n}") for n in range(250)), thread="big")
    bob.append(user("Hello"), thread="other")

    def memory(id, text, **fields):
        return {"type": "memory", "id": id, "text": text, "kind": "fact", **fields}

    def citing(n):
        return {"sources": [{"thread": "big", "id": f"m{n}"}], "entities": [mark]}

    records = [
        *(memory(f"o{n}", f"Boat {n} is {mark}.", **citing(n)) for n in range(250)),
        memory("filed", f"Keeps the boat at {mark}.", thread="big"),
        # Only their lineage ties these two to the thread.
        memory("merged", f"Moors the boat at {mark}.", kind="reflection", parents=["filed"]),
        memory("skill", f"boat:\nSail to {mark}.", kind="skill", parents=["merged"]),
        memory("own", "Rows a boat.", thread="other"),
        memory("kept", "Rows a boat daily.", kind="reflection", parents=["own"]),
    ]
    bob.post("import", records=records)
    rig.drain(bob.resource, "index")
    member = bob.of(f"member-{uuid.uuid4()}")

    def shown():
        asked = {"thread": "other", "input": "Which boat is mine?"}
        return [
            text_of(bob.context(**asked)),
            text_of(member.context(**asked, shared=[bob.resource])),
            str(bob.search("boat", limit=100)),
            str(member.search("boat", limit=100, shared=[bob.resource])),
            str([*bob.pages("memories", status="all"), bob.get("entities")]),
            str(list(bob.pages("export"))),
        ]

    assert all(mark in text for text in shown())
    # The request has time for one batch.
    monkeypatch.setattr(walks, "_RESERVE_SECONDS", math.inf)
    rig.services().eraser.delete_thread(
        Address.of("default", bob.resource, "big"), Operation.unkeyed(), keep_memories=False
    )
    monkeypatch.undo()
    assert mark in rig.dump()
    for text in shown():
        assert mark not in text and "Rows a boat daily." in text
    with refused(404):
        bob.get("memories/lineage", id="merged")
    with refused(404):
        bob.send("PATCH", "memories", id="merged", priority="low")
    bob.post("reflect")
    bob.post("observe", thread="other")
    for kind in ("observe", "reflect"):
        rig.drain(bob.resource, kind)
    assert model.asked and mark not in str(model.asked)

    rig.drain(bob.resource)
    assert mark not in rig.dump()
    named, redis = keys.of(Address.of("default", bob.resource).place), rig.stack.redis.client
    assert redis.get(named["deleting"]) is redis.hget(named["resource"], "deleting") is None
