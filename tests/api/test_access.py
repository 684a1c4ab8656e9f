"""Every route, with every key that should not get through it."""

import json
import uuid

import httpx
import pytest

from longthread.handlers.openapi import ROUTES
from longthread.storage import keys
from tests.rig.client import Client
from tests.rig.routes import NOTE, TABLE
from tests.rig.talk import refused, text_of, user, wrapped

SECRET = "zanzibar"


def with_key(root, **grant):
    return Client(root.url, root.post("keys", **grant)["key"], root.resource)


class Target:
    """A resource in a vault of its own, with the secret in all that it can hold."""

    def __init__(self, rig):
        self.rig, self.vault, self.root = rig, f"vault-{uuid.uuid4()}", rig.client("ann")
        self.owner = with_key(self.root, vault=self.vault, access="admin")
        before = set(rig.stack.redis.client.keys())
        self.key_id = self._furnish(self.owner)
        sharded = (keys.EMBEDDER, keys.RESOURCES, keys.due("index"), keys.due("model"))
        sharded += (keys.sweep_at("index"), keys.sweep_at("model"))
        shared = {keys.FORMAT, keys.INDEX}.union(*map(keys.in_each_shard, sharded))
        self._keys = sorted(set(rig.stack.redis.client.keys()) - before - shared)

    def key(self, **grant):
        return with_key(self.root, **{"vault": self.vault, **grant})

    def stored(self):
        return self.rig.values(self._keys)

    def ask(self, client, route):
        (method, path), row = route.split(), TABLE[route]
        fields = {"resource": "ann"} if row.reach == "resource" else {}
        fields |= {"id": self.key_id} if route == "DELETE keys" else row.fields
        carrier = "params" if method in ("GET", "DELETE") else "json"
        return client.http.request(method, path, **{carrier: fields})

    def _furnish(self, client):
        said = f"The word is {SECRET}."
        client.append(wrapped(user(said), "m"))
        client.send("PATCH", "threads", title=SECRET)
        client.patch(patch={"word": SECRET})
        client.post("memories", memories=[{"id": "f", "text": said, "entities": [SECRET]}])
        client.put("store", **NOTE, value={"word": said})
        client.put("store", namespace=[SECRET], key="k", value={})
        client.put("agents", observation={"instructions": SECRET})
        client.of("guest").post("threads")
        self.rig.drain("ann", vault=self.vault)
        return client.post("keys", resource="ann")["id"]


@pytest.fixture
def target(rig):
    return Target(rig)


def test_the_table_has_every_route():
    assert sorted(TABLE) == sorted(f"{it.method} {it.path.removeprefix('/v1/')}" for it in ROUTES)


def test_each_request_in_the_table_succeeds_with_the_least_key_that_should_do(target):
    for route, row in TABLE.items():
        if route == "POST reindex":
            continue  # It would set work going for every other test's resources.
        fixed = {} if row.reach == "vault" else {"resource": "ann"}
        client = target.root if row.reach == "root" else target.key(access=row.access, **fixed)
        assert target.ask(client, route).is_success, route


def test_only_health_needs_no_key(target):
    url = target.root.url
    assert httpx.get(f"{url}/v1/health").json() == {"status": "ok"}
    assert httpx.post(f"{url}/mcp?resource=ann", json={}).status_code == 401
    for stranger in (Client(url, "lt_wrong"), Client(url, "wrong key")):
        assert {target.ask(stranger, route).status_code for route in TABLE} == {401}


@pytest.mark.parametrize(
    ("grant", "lacks"),
    [({}, ("write", "admin")), ({"access": "write"}, ("admin",))],
    ids=["read-only by default", "write"],
)
def test_a_key_does_no_more_than_its_access_allows(target, grant, lacks):
    client, before = target.key(**grant), target.stored()
    for route, row in TABLE.items():
        if row.access in lacks:
            assert target.ask(client, route).status_code == 403, route
    assert target.stored() == before


def test_a_read_only_key_leaves_no_trace(target):
    reader, redis = target.key(), target.rig.stack.redis.client
    before, names = target.stored(), set(redis.keys())
    for route, row in TABLE.items():
        if row.access == "read":
            assert target.ask(reader, route).is_success, route
    with refused(403):
        reader.get("store", **NOTE, refresh_ttl=True)
    assert (target.stored(), set(redis.keys()) - names) == (before, set())


def test_another_resources_key_reaches_nothing(target):
    neighbour, before = target.key(resource="ben", access="admin"), target.stored()
    for route, row in TABLE.items():
        reply = target.ask(neighbour, route)
        assert reply.status_code in ((200, 404) if row.reach == "own" else (403,)), route
        # An agent's settings are the vault's.
        assert route == "GET agents" or SECRET not in reply.text, route
        assert '"ann"' not in reply.text, route
    assert neighbour.http.post(f"{neighbour.url}/mcp?resource=ann", json={}).status_code == 403
    with refused(403):
        neighbour.of("ben").post("threads/clone", new_resource="ann")
    assert target.stored() == before


def test_another_vaults_key_reaches_nothing_under_the_same_names(target):
    foreigner, before = target.key(vault=f"not-{target.vault}", access="admin"), target.stored()
    for route, row in TABLE.items():
        reply = target.ask(foreigner, route)
        assert reply.status_code in ((403,) if row.reach == "root" else (200, 202, 404)), route
        assert SECRET not in reply.text and target.key_id not in reply.text, route
    target.rig.drain("ann", vault=f"not-{target.vault}")
    assert target.stored() == before
    assert SECRET in json.dumps(target.owner.search("the word"))


def test_a_key_fixed_to_a_resource_need_not_name_it_and_makes_only_its_like(bob):
    fixed = with_key(bob, resource=bob.resource, access="admin")
    fixed.of(None).append(user("mine"))
    assert len(bob.messages()) == 1
    assert fixed.post("keys")["resource"] == bob.resource


def test_vaults_share_nothing(rig, bob, agent):
    bob.append(user("a secret"), once="k")
    bob.patch(patch={"secret": 1})
    bob.put("agents", agent=agent, context={"max_tokens": 999})
    rig.drain(bob.resource)
    other = with_key(bob, vault=bob.resource, access="admin")
    assert "secret" not in text_of(other.context(input="What is hidden?"))
    assert other.search("secret")["results"] == []
    assert other.get("agents", agent=agent)["context"]["max_tokens"] == 16_000
    assert other.append(user("my own"), once="k")["items"][0]["seq"] == 1
    with refused(403):
        other.post("keys", vault="default")
    with refused(404):
        other.delete("keys", id=bob.post("keys")["id"])


def test_a_key_is_shown_once_stored_as_a_digest_and_can_be_revoked(rig, bob):
    made = bob.post("keys", vault=bob.resource, once=bob.resource)
    assert bob.post("keys", vault=bob.resource, once=bob.resource) == made
    secret = made.pop("key")
    assert bob.get("keys", vault=bob.resource)["items"] == [made]
    assert secret not in rig.dump()
    bob.delete("keys", id=made["id"])
    with refused(401):
        Client(bob.url, secret, "x").messages()


@pytest.mark.parametrize(
    "id", ['a" OR user = "b', "b' OR resource != 'x", "b:*", "../b", "b\0", "B", "b "]
)
def test_a_resource_id_is_literal(rig, bob, id):
    root = with_key(bob, vault=bob.resource, access="write")
    root.of("b").append(user("the plans of b"))
    root.of(id).append(user("the plans of another"))
    rig.drain("b", vault=bob.resource)
    rig.drain(id, vault=bob.resource)
    assert [it["text"] for it in root.of(id).search("plans")["results"]] == ["the plans of another"]
    assert len(root.of(id).messages()) == 1


def test_ids_that_would_join_into_one_stay_apart(bob):
    bob.of(bob.resource + ":a").append(user("x"), thread="b")
    assert bob.messages(thread="a:b") == []


@pytest.mark.parametrize("resource", [None, ""])
def test_listing_needs_a_resource(bob, resource):
    for path in ("threads", "messages", "memories", "status"):
        with refused(422, saying="resource"):
            bob.of(resource).get(path)


def test_another_resources_ids_are_not_found(bob):
    bob.append(wrapped(user("mine"), "m1"))
    [memory] = bob.post("memories", memories=[{"text": "mine"}])["items"]
    other = bob.of(bob.resource + "-other")
    other.append(user("theirs"))
    for path, id in (("messages", "m1"), ("memories", memory["id"])):
        for method in ("GET", "DELETE"):
            with refused(404):
                other.send(method, path, id=id)
    assert len(bob.messages()) == len(bob.memories()) == 1


def test_neither_the_log_nor_redis_key_names_nor_vector_hold_text_or_ids(rig, bob, model):
    model.script = lambda _: "zebrafish, but no JSON"
    bob.append(wrapped(user("zebrafish"), "zebra-id"), thread="zebra-thread")
    bob.post("observe", thread="zebra-thread")
    rig.drain(bob.resource)
    with refused(422):
        bob.append({"zebrafish": 1})
    log = (rig.stack.data / "functions.log").read_text()
    vectors = b"".join(path.read_bytes() for path in rig.stack.data.glob("vectors.*"))
    for secret in ("zebra", bob.resource, bob.key):
        assert secret not in log
        assert secret.encode() not in vectors
        assert secret not in " ".join(rig.stack.redis.client.keys())
