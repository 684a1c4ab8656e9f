"""What a whole turn, with its indexing, is billed and what it locks."""

import pytest

from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.locks import LockingGateway
from tests.rig.stack import running
from tests.rig.talk import assistant, user

MOST_COMMANDS = 55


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


def test_a_turn_with_its_indexing_keeps_to_its_budget(quiet):
    client, costs = furnish(quiet, "ann"), []
    for n in range(2, 5):
        with quiet.tap.recording() as traffic:
            take_turn(quiet, client, n)
        costs.append(traffic.commands)
    # The least, since the format's check rides on a request now and then.
    assert min(costs) <= MOST_COMMANDS
    assert client.search("4th time")["results"][0]["text"].endswith("4th time?")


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
