"""What a whole turn, with its indexing, is billed and what it locks."""

import pytest

from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.locks import LockingGateway
from tests.rig.stack import running
from tests.rig.talk import assistant, user, wrapped

MOST_COMMANDS = 35


@pytest.fixture(scope="module")
def quiet(_model):
    with running(_model.variables(), by_hand=True, workers=1) as rig:
        furnish(rig, "first")
        yield rig


def take_turn(rig, client, n):
    question = f"What colour is my bicycle, for the {n}th time?"
    note = client.context(input=question)["note"]
    client.append(user(question), assistant("Green."))
    rig.drain(client.resource)
    return note


def furnish(rig, name):
    """A resource with all that a context reads."""
    client = rig.client(name)
    client.append(user("My bicycle is a green Brompton"), thread="old")
    client.post("memories", memories=[{"text": "Rides a bicycle to work"}])
    client.patch(patch={"name": name})
    rig.drain(name)
    for n in range(2):
        take_turn(rig, client, n)
    return client


@pytest.fixture
def patient(quiet, monkeypatch):
    """Index jobs are done only when they are due."""
    monkeypatch.setattr(quiet, "is_impatient", False)
    return quiet


def test_a_turn_with_its_indexing_keeps_to_its_budget(patient):
    client = furnish(patient, "ann")
    with patient.tap.recording() as traffic:
        for n in range(2, 10):
            take_turn(patient, client, n)
    assert traffic.commands / 8 <= MOST_COMMANDS


READERS = {
    "search": lambda client: client.search("Where do I moor?", limit=1)["text"],
    "elsewhere": lambda client: (
        client.context(input="Where do I moor?", thread="b")["note"]
        .partition("</recalled>")[0]
        .partition("<recalled>")[2]
    ),
    "sidebar": lambda client: "pontoon" * len(client.get("threads", query="pontoon")["items"]),
}


@pytest.mark.parametrize("reader", READERS)
def test_what_a_running_thread_just_said_is_found_from_elsewhere(patient, reader):
    client = patient.client(reader)
    for said in ("Hello there", "I moor my boat at the east pontoon"):
        client.append(wrapped(user(said), at="2026-01-10"))
        patient.drain(reader)
    assert patient.vector_count(reader) == 1
    assert "pontoon" in READERS[reader](client)
    assert patient.vector_count(reader) == 2


def test_turns_in_different_shards_lock_no_key_in_common(quiet, monkeypatch):
    names = ["bea", "cem"]
    assert len({Address.of("default", it).place.resource[0] for it in names}) == 2
    quiet.client().put("agents", agent="default", context={"max_tokens": 9_000})
    server, locked = quiet.stack.gateway_server, []
    for name in names:
        with monkeypatch.context() as patch:
            patch.setattr(server, "application", gateway := LockingGateway(server.application))
            furnish(quiet, name)
        locked.append(gateway.locked)
    # Once in a while each function checks the format.
    assert set(locked[0] & locked[1]) <= {keys.FORMAT}
    assert locked[1][keys.FORMAT] <= 3
