"""A key that was revoked, or whose user was erased, fails on its next request."""

import pytest

from longthread.local.api_gateway import http_event
from longthread.local.web import Request
from tests.rig.client import Client
from tests.rig.talk import refused, user


def deleted_elsewhere(rig, target):
    """By another instance than the one that has the key in its memory."""
    headers = {"authorization": f"Bearer {rig.stack.root_key}"}
    event = http_event(Request("DELETE", target, headers, 0, b""))
    assert rig.stack.background.invoke("update_memory", event, 29)["statusCode"] < 300


@pytest.mark.parametrize("how", ["a vault's key is revoked", "a user's is", "the user is erased"])
def test_a_warm_function_refuses_it_at_once(rig, bob, how):
    fixed = {} if "vault" in how else {"resource": bob.resource}
    made = bob.post("keys", access="write", **fixed)
    holder = Client(bob.url, made["key"], bob.resource)
    holder.append(user("My bicycle is green."))
    target = f"resources?resource={bob.resource}" if "erased" in how else f"keys?id={made['id']}"
    deleted_elsewhere(rig, f"/v1/{target}")
    for request in (
        lambda: holder.append(user("Still here?")),
        lambda: holder.context(input="What colour is my bicycle?"),
        lambda: holder.search("bicycle"),
        lambda: holder.get("threads"),
        lambda: holder.get("threads", unknown=1),
    ):
        with refused(401, saying="revoked"):
            request()
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert holder.http.post(f"{bob.url}/mcp?resource={bob.resource}", json=ping).status_code == 401
    assert len(bob.messages()) == (0 if "erased" in how else 1)


def test_the_check_costs_one_command_and_no_request(rig, bob):
    holder = Client(bob.url, bob.post("keys", access="write")["key"], bob.resource)

    def cost(client):
        with rig.tap.recording() as traffic:
            client.append(user("Again"))
        return len(traffic), traffic.commands

    # The least of several, since the format is checked now and then.
    (requests, commands), keyed = (min(map(cost, [client] * 5)) for client in (bob, holder))
    assert keyed == (requests, commands + 1) and requests == 1


def test_a_user_can_erase_themselves_with_their_own_key(bob):
    holder = Client(bob.url, bob.post("keys", resource=bob.resource, access="admin")["key"])
    holder.append(user("Hello"))
    holder.delete("resources", resource=bob.resource)
    with refused(401):
        holder.append(user("Hello"))
