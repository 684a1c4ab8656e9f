"""Another write comes between any two store requests of a write."""

import uuid
from itertools import count

import pytest

from longthread.features.erasure.retirement import retire
from longthread.features.history.draft import Envelope
from longthread.features.history.removal import Removal
from longthread.features.services import Services
from longthread.runtime.environment import Environment
from longthread.values.address import Address, Operation
from tests.rig.client import Refused
from tests.rig.talk import codes, user, wrapped

NOTE = {"namespace": ["notes"], "key": "k"}
WRITES = {
    "patch": lambda client, mark: client.patch(patch={"a": mark}),
    "document": lambda client, mark: client.put("store", **NOTE, value={"a": mark}),
    "fact": lambda client, mark: client.post("memories", memories=[{"text": mark}]),
    "fact in a thread": lambda client, mark: client.post(
        "memories", thread="t", memories=[{"text": mark}]
    ),
    "title": lambda client, mark: client.send("PATCH", "threads", title=mark),
    "import": lambda client, mark: client.post(
        "import", records=[{"type": "memory", "id": "m", "text": mark}]
    ),
}


@pytest.mark.parametrize("write", WRITES)
def test_an_erasure_in_the_middle_of_a_write_leaves_nothing_out_of_reach(rig, monkeypatch, write):
    server, redis = rig.stack.gateway_server, Services(Environment.of(rig.stack.variables)).redis
    forward, countdown = server.application, []

    def erasing(request):
        if countdown and (place := countdown.pop()):
            retire(redis, place, None)
        return forward(request)

    monkeypatch.setattr(server, "application", erasing)
    mark = uuid.uuid4().hex
    for requests_before in count(1):
        client = rig.client(f"raced-{uuid.uuid4()}")
        client.post("threads")
        place = Address.of("default", client.resource).place.whole_resource
        countdown[:] = [place, *[None] * requests_before]
        try:
            WRITES[write](client, mark)
        except Refused as refusal:
            assert refusal.problem["code"] in ("being_erased", "not_found")
        was_over_first = bool(countdown)
        countdown.clear()
        if client.get("status")["resource"] == "known":
            client.delete("resources", resource=client.resource)
        rig.drain(client.resource)
        if was_over_first:
            break
    assert requests_before > 1
    assert mark not in rig.dump()


@pytest.mark.parametrize("requests_before", range(1, 7))
def test_a_pop_that_meets_an_append_takes_only_its_own_messages_memories(
    rig, bob, monkeypatch, requests_before
):
    bob.append(user("remember the first"))
    bob.post("observe")
    rig.drain(bob.resource, "observe")
    server, writer = (
        rig.stack.gateway_server,
        Services(Environment.of(rig.stack.variables)).history_writer,
    )
    forward, countdown = server.application, [True, *[False] * requests_before]

    def appending(request):
        if countdown and countdown.pop():
            second = [Envelope(message=user("second"))]
            writer.append(Address.of("default", bob.resource), second, Operation.unkeyed())
        return forward(request)

    monkeypatch.setattr(server, "application", appending)
    took_first = bob.post("messages/pop")["item"]["seq"] == 1
    assert [memory["text"] for memory in bob.memories()] == ([] if took_first else ["the first"])


def test_a_clone_that_meets_a_deletion_keeps_no_memory_cut_off_from_its_message(
    rig, bob, monkeypatch
):
    server, writer = (
        rig.stack.gateway_server,
        Services(Environment.of(rig.stack.variables)).history_writer,
    )
    forward, countdown = server.application, []

    def deleting(request):
        if countdown and countdown.pop():
            source = Address.of("default", bob.resource)
            writer.remove(source, Removal(ids=["m"]), Operation.unkeyed())
        return forward(request)

    monkeypatch.setattr(server, "application", deleting)
    for requests_before in count(1):
        # In new words each time, since a deleted message that is sent again stays deleted.
        bob.append(wrapped(user(f"secret {requests_before}"), "m"))
        drawn = {"text": "Has a secret", "sources": [{"id": "m"}]}
        bob.post("memories", thread="main", memories=[drawn])
        countdown[:] = [True, *[False] * requests_before]
        copy = bob.post("threads/clone")["id"]
        was_over_first = bool(countdown)
        countdown.clear()
        bob.post("messages/pop", thread=copy)
        assert bob.memories(thread=copy) == []
        if was_over_first:
            break
    assert requests_before > 1


def test_an_import_warns_only_of_what_its_last_attempt_met(rig, monkeypatch):
    server, services = rig.stack.gateway_server, Services(Environment.of(rig.stack.variables))
    forward, countdown, outcomes = server.application, [], set()

    def appending(request):
        if countdown and (address := countdown.pop()):
            source = Envelope(id="m1", message=user("I live in Oslo."))
            services.history_writer.append(address, [source], Operation.unkeyed())
        return forward(request)

    monkeypatch.setattr(server, "application", appending)
    cited = {"thread": "main", "id": "m1"}
    fact = {"type": "memory", "id": "home", "text": "Oslo", "sources": [cited]}
    for requests_before in count():
        client = rig.client(f"raced-{uuid.uuid4()}")
        countdown[:] = [Address.of("default", client.resource), *[None] * requests_before]
        warned = codes({"warnings": [], **client.post("import", records=[fact])})
        if countdown:
            break
        is_linked = bool(client.get("memories/lineage", id="home")["messages"])
        outcomes.add((is_linked, *warned))
    countdown.clear()
    assert (True,) in outcomes and outcomes <= {(True,), (False, "lineage_incomplete")}
