"""The index keeps users apart, and is built again by itself when it is old or lost."""

import json
import sqlite3
from array import array
from contextlib import closing

import pytest
import upstash_vector

from longthread.features.recall.scattering import scattered
from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.stack import running
from tests.rig.talk import codes, eventually, user

SAID, ASKED = "My dog is called Biscuit.", "What is the name of my puppy?"


def sweep(rig):
    rig.stack.background.invoke("observe", {"source": "aws.scheduler"}, 60)


def rebuild(rig, *resources):
    """Do what the queue would, after a sweep."""
    rig.deliver("rebuild:0:0:")
    for resource in resources:
        rig.drain(resource, "index")
    sweep(rig)


def is_recalled(client):
    """By meaning alone: the question shares no word with the answer."""
    return "Biscuit" in str(client.context(thread="new", input=ASKED)["messages"])


def vector_of(rig):
    url, token = (rig.stack.variables[f"UPSTASH_VECTOR_REST_{end}"] for end in ("URL", "TOKEN"))
    return upstash_vector.Index(url, token, allow_telemetry=False)


@pytest.fixture(scope="module")
def own():
    with running(by_hand=True, workers=1) as rig:
        yield rig


def tell(rig, resource):
    client = rig.client(resource)
    client.append(user(SAID), thread="old")
    for n in range(8):
        client.append(user(f"The train leaves at {n}."), thread=f"later-{n}")
    rig.drain(resource)
    return client


def test_neighbours_who_say_the_same_do_not_crowd_a_user_out(own, monkeypatch):
    shard = Address.of("default", "dana").place.resource[0]
    names = (f"neighbour-{n}" for n in range(200))
    neighbour = next(
        name for name in names if Address.of("default", name).place.resource[0] == shard
    )
    own.client(neighbour).append(*(user(f"{ASKED} Try {n}.") for n in range(190)))
    own.drain(neighbour)
    dana = tell(own, "dana")
    monkeypatch.setattr(own.stack.vectors, "filter_budget", 150)
    assert is_recalled(dana)


@pytest.mark.parametrize("noticed_by", ["a context", "the doctor"])
def test_lost_vectors_are_noticed_said_and_rebuilt(own, noticed_by):
    erin, index = tell(own, f"erin, for {noticed_by}"), vector_of(own)
    for namespace in filter(None, index.list_namespaces()):
        index.delete_namespace(namespace)
    if noticed_by == "the doctor":
        [check] = (c for c in own.client().get("doctor")["checks"] if c["name"] == "index")
        assert (check["state"], "lost" in check["detail"]) == ("warning", True)
    assert codes(erin.context(thread="new", input=ASKED)) == ["recall_unavailable"]
    assert codes(erin.search(ASKED)) == ["recall_unavailable"]
    assert erin.get("status")["index_incomplete"]

    own.deliver("rebuild:0:0:")
    sweep(own)
    assert erin.get("status")["index_incomplete"]
    for due in keys.in_each_shard(keys.due("index")):
        own.deliver(*own.stack.redis.client.zrange(due, 0, -1) or ["rebuild:0:0:"])
    sweep(own)
    assert is_recalled(erin) and not erin.get("status")["index_incomplete"]
    assert not codes(erin.context(thread="new", input=ASKED))


def test_the_sweep_notices_a_loss_that_new_writes_have_covered(tmp_path):
    with running(by_hand=True, workers=1, data=tmp_path) as rig:
        tell(rig, "finn")
    (tmp_path / "vectors.sqlite").unlink()
    with running(workers=1, data=tmp_path) as rig:
        finn = rig.client("finn")
        finn.append(user("Good morning."), thread="today")
        eventually(lambda: rig.vector_count("finn") == 10)
        eventually(lambda: not finn.get("status")["index_incomplete"])
        assert is_recalled(finn)


def as_released(data, resource):
    """Put the resource's vectors back as the release before stored them: not scattered."""
    owner = Address.of("default", resource).place.resource
    with closing(sqlite3.connect(data / "vectors.sqlite")) as database, database:
        database.execute("delete from vectors where id = 'mark'")
        for id, dense, rest in database.execute("select id, dense, rest from vectors").fetchall():
            mixed, fields = array("f", dense), json.loads(rest)
            plain = array("f", mixed)
            for value, signed in zip(
                mixed, scattered(owner, range(1, len(mixed) + 1)), strict=True
            ):
                plain[abs(signed) - 1] = value if signed > 0 else -value
            del fields["metadata"]["scattered"]
            changed = (plain.tobytes(), json.dumps(fields), id)
            database.execute("update vectors set dense = ?, rest = ? where id = ?", changed)


def test_an_older_index_answers_until_the_sweep_has_had_it_rebuilt(tmp_path):
    with running(by_hand=True, workers=1, data=tmp_path) as rig:
        tell(rig, "gail")
        redis = rig.stack.redis.client
        embedder = redis.hget(keys.INDEX, "embedder")
        redis.delete(keys.INDEX)
        redis.hset(keys.INDEX, mapping={"embedder": embedder, "edition": 2})
        redis.mset(dict.fromkeys(keys.in_each_shard(keys.EMBEDDER), embedder))
    as_released(tmp_path, "gail")
    with running(by_hand=True, workers=1, data=tmp_path) as rig:
        gail = rig.client("gail")
        gail.append(user("I keep bees on the roof."), thread="since")
        rig.drain("gail")
        assert gail.get("status")["index_outdated"] and is_recalled(gail) and is_recalled(gail)
        assert "bees" in gail.search("honey insects")["results"][0]["text"]
        sweep(rig)
        rebuild(rig, "gail")
        assert not gail.get("status")["index_outdated"] and is_recalled(gail) and is_recalled(gail)
        assert rig.vector_count("gail") == 10
