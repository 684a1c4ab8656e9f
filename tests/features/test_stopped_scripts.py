"""A store may stop a script half way, and keep its writes. No retry then doubles anything."""

import itertools
import uuid
from contextlib import suppress

import pytest

from tests.rig.client import Refused
from tests.rig.talk import user


def each_stop(rig, prepare, act, *, also_the_repeat=False):
    """Yield a fresh user for each write of `act`, whose script was stopped just before that one."""
    gateway = rig.stack.gateway
    for writes in itertools.count():
        client = rig.client(f"stopped-{uuid.uuid4()}")
        prepare(client)
        gateway.stops = [writes, 0] if also_the_repeat else [writes]
        planned = len(gateway.stops)
        try:
            with suppress(Refused):
                act(client)
        finally:
            was_stopped, gateway.stops = len(gateway.stops) < planned, []
        if not was_stopped:
            assert writes > 2
            return
        yield client, writes


def texts(messages):
    return [message.get("message", message)["content"] for message in messages]


@pytest.mark.parametrize(
    ("earlier", "own_ids", "also_the_repeat"),
    [([], False, False), ([], True, True), (["Zero."], False, True), (["Zero."], True, False)],
)
def test_a_turn_is_stored_once(rig, earlier, own_ids, also_the_repeat):
    said = [user("One."), {"role": "assistant", "content": "Two."}]
    turn = [{"id": f"m{n}", "message": m} for n, m in enumerate(said)] if own_ids else said

    def prepare(client):
        for text in earlier:
            client.append(user(text))

    def append(client):
        return client.append(*turn, once=client.resource)

    for client, writes in each_stop(rig, prepare, append, also_the_repeat=also_the_repeat):
        receipts = append(client)["items"]
        client.append(user("Three."))
        listed, expected = client.messages(), [*earlier, "One.", "Two.", "Three."]
        assert texts(listed) == expected, writes
        assert [(m["id"], m["seq"]) for m in listed[-3:-1]] == [
            (r["id"], r["seq"]) for r in receipts
        ]
        assert texts(client.context(recall=False)["messages"]) == expected, writes
        assert client.context(thread="new", recall=False)["system"].count("Two.") <= 1, writes


@pytest.mark.parametrize("also_the_repeat", [False, True])
def test_a_change_of_working_memory_is_made_once(rig, also_the_repeat):
    def add(client):
        return client.patch(append={"/list": [1]}, once=client.resource)

    def prepare(client):
        client.patch(patch={"list": []})

    for client, writes in each_stop(rig, prepare, add, also_the_repeat=also_the_repeat):
        assert add(client)["value"] == client.get("working-memory")["value"] == {"list": [1]}, (
            writes
        )


def test_a_memory_is_stored_once(rig):
    def remember(client):
        client.post("memories", memories=[{"text": "Has a cat."}], once=client.resource)

    for client, writes in each_stop(rig, lambda _: None, remember):
        remember(client)
        assert [memory["text"] for memory in client.memories()] == ["Has a cat."], writes
        assert client.context(recall=False)["system"].count("Has a cat.") == 1, writes


def test_a_stretch_is_observed_once(rig, model):
    model.script = lambda _: {"memories": [{"text": f"Fact {uuid.uuid4()}.", "sources": [1]}]}

    def prepare(client):
        client.append(user("I have a cat."))
        client.post("observe")

    def observe(client):
        rig.deliver(*rig.due(client.resource, "observe"))

    for client, writes in each_stop(rig, prepare, observe):
        for job in rig.due(client.resource, "observe"):
            rig.end_pause(job)
            rig.deliver(job)
        assert len(client.memories(kinds="observation")) == 1, writes
        assert client.context(thread="new", recall=False)["system"].count("Fact ") == 1, writes
