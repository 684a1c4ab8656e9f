"""Old messages expire, and what was deleted leaves the pinned prompts that quoted it."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.stack import running
from tests.rig.talk import codes, text_of, user, wrapped


@pytest.fixture(scope="module")
def _by_hand(_model):
    """A stack of its own, since a new setting walks through every resource of the vault."""
    with running(_model.variables(), by_hand=True) as rig:
        yield rig


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def a_minute_later(rig, client):
    owed, redis = (
        keys.of(Address.of("default", client.resource).place)["owed"],
        rig.stack.redis.client,
    )
    for job in redis.zrangebyscore(owed, "-inf", (time.time() + 60) * 1000):
        redis.zadd(owed, {job: 0})
    rig.drain(client.resource)


@pytest.fixture
def secret(rig, bob, agent):
    """Said 40 days ago, after a newer message, and since then observed and recalled."""
    word = "qq" + bob.resource[-8:]
    old = wrapped(user(f"remember my secret is {word}"), "old", days_ago(40))
    bob.append(wrapped(user("remember the weather"), "new", days_ago(1)), old, agent=agent)
    bob.append(wrapped(user("another agent's"), at=days_ago(40)), thread="other")
    bob.post("observe")
    rig.drain(bob.resource)
    assert word in text_of(bob.context(thread="other", input="What is my secret?"))
    return word


def set_retention(rig, client, **settings):
    client.put("agents", **settings)
    rig.drain(None)
    rig.drain(client.resource)
    a_minute_later(rig, client)


def test_a_new_setting_reaches_idle_threads_and_leaves_no_trace(rig, bob, agent, secret):
    threads = bob.get("threads")
    set_retention(rig, bob, agent=agent, retention_days=30)
    assert secret not in rig.dump()
    assert [it["id"] for it in bob.messages()] == ["new"]
    assert [it["text"] for it in bob.memories()] == ["the weather"]
    assert (len(bob.messages(thread="other")), rig.vector_count(bob.resource)) == (1, 3)
    assert bob.get("threads") == threads


def test_memories_can_outlast_their_messages(rig, bob, agent, secret):
    set_retention(rig, bob, agent=agent, retention_days=30, retention_keeps_memories=True)
    assert f"remember my secret is {secret}" not in rig.dump()
    assert {it["text"] for it in bob.memories()} == {"the weather", f"my secret is {secret}"}


def test_a_message_expires_when_its_time_comes(rig, bob, agent):
    bob.put("agents", agent=agent, retention_days=1)
    soon = days_ago(1 - 1 / 86_400)
    backlog = [wrapped(user("old"), at=days_ago(2))] * 450
    bob.append(wrapped(user("soon"), at=soon), user("now"), agent=agent, remember=False)
    time.sleep(1)
    bob.append(*backlog, agent=agent, remember=False)
    rig.drain(bob.resource)
    assert [it["message"] for it in bob.messages()] == [user("now")]


def test_a_deleted_message_leaves_other_threads_pinned_prompts(rig, bob, secret):
    bob.delete("messages", id="old")
    a_minute_later(rig, bob)
    assert secret not in rig.dump()


def test_an_erasure_takes_what_the_indexer_and_a_deleted_thread_left(rig, bob, model, secret):
    bob.append(wrapped(user(f"{secret} again"), "again"), thread="other")
    rig.drain(bob.resource)
    bob.delete("messages", thread="other", id="again")
    bob.delete("threads", thread="main", keep_memories=True)
    model.script = lambda _: {"memories": [{"text": f"In all, {secret}.", "sources": [1, 2]}]}
    bob.post("reflect")
    rig.deliver(*rig.due(bob.resource, "reflect"))
    assert [it["kind"] for it in bob.memories()] == ["reflection"]
    bob.delete("resources", resource=bob.resource)
    rig.drain(bob.resource)
    assert secret not in rig.dump()


@pytest.mark.parametrize("keeps", [False, True])
def test_a_backup_restored_under_retention_keeps_memories_only_if_told(
    rig, bob, agent, secret, keeps
):
    records, copy = bob.get("export")["items"], bob.of(bob.resource + "-copy")
    bob.put("agents", agent=agent, retention_days=30, retention_keeps_memories=keeps)
    copy.post("import", records=[it for it in records if it["type"] != "memory"])
    rig.drain(copy.resource)
    reply = copy.post("import", records=[it for it in records if it["type"] == "memory"])
    assert codes(reply) == ["lineage_incomplete" if keeps else "memory_expired"]
    assert (reply["existing"], secret in str(copy.memories())) == ({}, keeps)


def test_kept_memories_can_be_exported_and_cloned(rig, bob, agent, secret):
    set_retention(rig, bob, agent=agent, retention_days=30, retention_keeps_memories=True)
    records, copy = bob.get("export")["items"], bob.of(bob.resource + "-copy")
    assert codes(copy.post("import", records=records)) == []
    assert copy.get("export")["items"][1:] == records[1:]
    bob.post("threads/clone", new_thread="clone")
    assert secret in str(bob.memories(thread="clone"))
