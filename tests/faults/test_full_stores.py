"""A store that is full or over its quota says so, and loses nothing."""

from contextlib import contextmanager

from longthread.local.web import Response
from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.talk import codes, refused, user, wrapped


@contextmanager
def full(rig):
    rig.stack.redis.client.config_set("maxmemory", 1)
    try:
        yield
    finally:
        rig.stack.redis.client.config_set("maxmemory", 0)


def test_a_full_database_refuses_writes_and_still_serves_reads(rig, bob):
    bob.append(user("one"))
    bob.patch(patch={"a": 1})
    bob.send("PUT", "store", namespace=["n"], key="k", value={"a": 1}, ttl_seconds=600)
    rig.drain(bob.resource)
    with full(rig):
        with refused(503, "store_unavailable", saying="Redis is full"):
            bob.append(user("two"), once="k" + bob.resource)
        with refused(503, "store_unavailable", saying="Redis is full"):
            bob.patch(patch={"a": 2})
        assert [listed["message"] for listed in bob.messages()] == [user("one")]
        assert bob.get("working-memory")["value"] == {"a": 1}
        assert bob.search("one")["results"][0]["text"] == "one"
        assert bob.context(preview=True)["messages"] == [user("one")]
        assert bob.context(input="two")["messages"][0] == user("one")
        assert bob.get("store", namespace=["n"], key="k")["value"] == {"a": 1}
        assert bob.get("export")["items"]
    assert bob.append(user("two"), once="k" + bob.resource)["items"][0]["seq"] == 2


def test_a_spent_vector_quota_is_not_taken_for_a_wrong_token(rig, bob):
    bob.append(user("hi"))
    rig.tap.refusals["vector"] = Response.of(403, {"error": "Exceeded daily write limit: 10000"})
    with refused(429, "throttled", saying="Vector"):
        bob.search("hi")
    assert codes(bob.context(input="Where do I live?")) == ["recall_unavailable"]
    rig.tap.refusals["vector"] = Response.of(403, {"error": "Forbidden"})
    with refused(503, saying="token"):
        bob.search("hi")


def test_a_rate_limit_after_the_commit_is_not_a_429(rig, bob, monkeypatch):
    bob.append(user("hi"))
    limit, gateway = (
        Response.of(400, {"error": "ERR max requests limit exceeded"}),
        rig.stack.gateway,
    )
    thread = keys.of(Address.of("default", bob.resource).place)["thread"]

    def limited_once_deleted(request):
        return gateway(request) if rig.stack.redis.client.exists(thread) else limit

    with monkeypatch.context() as patch:
        patch.setattr(rig.stack.gateway_server, "application", limited_once_deleted)
        with refused(503, saying="may have been made"):
            bob.delete("threads", thread="main", once=bob.resource)
        with refused(429, "throttled"):
            bob.delete("threads", thread="main", once=bob.resource)
    assert bob.delete("threads", thread="main", once=bob.resource) == {"deleted": 1}


def test_the_stand_in_can_hold_scripts_to_a_time_limit(rig, bob, monkeypatch):
    monkeypatch.setattr(rig.stack.gateway, "script_limit_seconds", 60)
    bob.append(user("hi"))
    monkeypatch.setattr(rig.stack.gateway, "script_limit_seconds", 0)
    with refused(503, "store_unavailable", saying="script timed out"):
        bob.messages()


def test_erasing_makes_room_in_a_full_database(rig, bob):
    secret = f"Quince {bob.resource}"
    bob.append(wrapped(user(secret), "m"), user(secret))
    bob.append(user(secret), thread="other")
    bob.post("memories", memories=[{"text": secret}])
    bob.patch(patch={"word": secret})
    rig.drain(bob.resource)
    with full(rig):
        bob.delete("messages", id="m")
        bob.delete("threads", thread="other")
        assert len(bob.messages()) == 1
        bob.delete("resources", resource=bob.resource)
        assert rig.stack.background.invoke("observe", {"source": "aws.scheduler"}, 60)["swept"]
        rig.drain(bob.resource)
    assert secret not in rig.dump()
