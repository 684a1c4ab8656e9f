"""Storing and deleting many memories with one request."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.talk import refused, user, wrapped

MOST_REQUESTS = 12


def hundred(text, **more):
    return [{"text": f"{text} {n}", **more} for n in range(100)]


def test_a_hundred_take_a_few_requests(rig, bob):
    bob.append(wrapped(user("Hello"), "m"))
    cited = hundred("Cited", sources=[{"thread": "main", "id": "m"}])
    named = [{"id": f"own-{n}", "text": f"Named {n}"} for n in range(100)]
    reworded = [{**memory, "text": memory["text"] + " again"} for memory in named]
    corrections = [{"text": f"Right {n}", "supersedes": [f"own-{n}"]} for n in range(100)]
    # The first use of a script takes a request more.
    bob.post("memories", memories=hundred("Warm")[:20])
    for memories in (hundred("Plain"), cited, named, reworded, corrections):
        with rig.tap.recording() as traffic:
            stored = bob.post("memories", memories=memories)["items"]
        assert [memory["text"] for memory in stored] == [memory["text"] for memory in memories]
        assert len(traffic) <= MOST_REQUESTS, memories[0]


def test_a_hundred_finish_among_quick_writers_and_none_is_lost(rig, bob):
    stop = threading.Event()

    def write_singly(name):
        count = 0
        while not stop.is_set():
            bob.post("memories", memories=[{"text": f"{name} {count}"}])
            count += 1
        return count

    rig.tap.delay_seconds = 0.005
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write_singly, name) for name in "abc"]
        try:
            for text in ("First", "Second"):
                bob.post("memories", memories=hundred(text))
        finally:
            stop.set()
    assert len(bob.memories()) == 200 + sum(writer.result() for writer in writers)


def test_a_refused_hundred_holds_nobody_off(rig, bob):
    with refused(404):
        bob.post("memories", memories=hundred("Wrong", supersedes=["nothing"]))
    reserved = keys.of(Address.of("default", bob.resource).place)["reserved"]
    assert not rig.stack.redis.client.exists(reserved)


@pytest.mark.parametrize(
    ("remove", "counts"),
    [
        (lambda client: client.delete("messages", id="m"), [1_101, 601, 101, 1]),
        # Another message may have become the last by the time a second step is made.
        (lambda client: client.post("messages/pop"), [1_101, 1]),
    ],
    ids=["by id", "pop"],
)
def test_a_message_goes_with_the_last_of_the_memories_that_cite_it(
    rig, bob, monkeypatch, remove, counts
):
    bob.append(wrapped(user("Hello"), "other"), wrapped(user("The lease"), "m"))
    bob.post(
        "memories", memories=[{"text": "Kept", "sources": [{"thread": "main", "id": "other"}]}]
    )
    for batch in range(11):
        bob.post("memories", memories=hundred(batch, sources=[{"thread": "main", "id": "m"}]))
    named = keys.of(Address.of("default", bob.resource, "main").place)
    server, redis = rig.stack.gateway_server, rig.stack.redis.client
    forward, messages_by_memories = server.application, {}

    def counting(request):
        response = forward(request)
        memories, messages = redis.pipeline().zcard(named["cites"]).zcard(named["log"]).execute()
        messages_by_memories[memories] = messages
        return response

    monkeypatch.setattr(server, "application", counting)
    remove(bob)
    assert messages_by_memories == {count: 1 if count == 1 else 2 for count in counts}
    assert [memory["text"] for memory in bob.memories()] == ["Kept"]
