"""The store: shared documents by namespace and key."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.client import Client
from tests.rig.talk import refused, user

NOTE = {"namespace": ["team", "notes"], "key": "plan"}


def put(client, namespace, key, value=None, **more):
    return client.put("store", namespace=namespace.split("/"), key=key, value=value or {}, **more)


def found(client, path="store/search", **fields):
    pages = [client.post(path, **fields)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(client.post(path, **fields, cursor=cursor))
    return [item for page in pages for item in page["items"]]


def keys_found(client, **fields):
    return [document["key"] for document in found(client, **fields)]


def test_a_document_is_put_read_replaced_and_deleted(bob):
    value = {"none": None, "empty": [], "big": 2**60, "text": "a\0b \ud83d"}
    first = bob.put("store", **NOTE, value=value)
    assert bob.get("store", **NOTE) == first
    assert (first["value"], first["revision"], first["expires_at"]) == (value, 1, None)
    second = bob.put("store", **NOTE, value={"b": 1})
    assert (second["value"], second["created_at"]) == ({"b": 1}, first["created_at"])
    assert bob.delete("store", **NOTE) == {"deleted": 1}
    for method in ("GET", "DELETE"):
        with refused(404):
            bob.send(method, "store", **NOTE)
    assert found(bob) == found(bob, "store/namespaces") == []


def test_a_revision_is_never_used_twice(bob):
    bob.put("store", **NOTE, value={"a": 1}, if_revision=0)
    with refused(409, "stale_revision") as caught:
        bob.put("store", **NOTE, value={}, if_revision=0)
    assert (caught.value.problem["value"], caught.value.problem["revision"]) == ({"a": 1}, 1)
    bob.delete("store", **NOTE)
    assert bob.put("store", **NOTE, value={})["revision"] == 2


def test_parallel_patches_all_survive_lost_replies(rig, bob):
    def contribute(n):
        change = {"patch": {f"f{n}": n}, "append": {"/seen": [n]}, "increment": {"/count": 1}}
        return bob.send("PATCH", "store", **NOTE, **change)["revision"]

    rig.tap.lost_share = 0.1
    with ThreadPoolExecutor(8) as pool:
        revisions = list(pool.map(contribute, range(40)))
    value = bob.get("store", **NOTE)["value"]
    assert (value.pop("count"), sorted(value.pop("seen"))) == (40, list(range(40)))
    assert value == {f"f{n}": n for n in range(40)}
    assert sorted(revisions) == list(range(1, 41))


def test_a_repeated_write_has_no_further_effect(bob):
    for _ in range(2):
        reply = bob.send("PATCH", "store", bob.resource, **NOTE, increment={"/n": 1})
        assert reply["value"] == {"n": 1}
    for _ in range(2):
        assert bob.delete("store", **NOTE, once=bob.resource + "d") == {"deleted": 1}
    late = bob.send("PATCH", "store", bob.resource, **NOTE, increment={"/n": 1})
    assert (late["value"], late["revision"], found(bob)) == ({}, 1, [])


def test_a_prefix_is_whole_labels_and_names_come_in_order(bob):
    for name in ("a/b:2", "a/b:1", "a:9", "ab:3", "a/b/c:4", "a.b:5", "é:6"):
        put(bob, *name.split(":"))
    assert keys_found(bob, limit=2) == list("9124536")
    assert keys_found(bob, namespace=["a"]) == list("9124")
    assert keys_found(bob, namespace=["a", "b"], offset=1, limit=1) == list("24")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"n": 1}, "a"),
        ({"n": True}, "d"),
        ({"n": None}, "e"),
        ({"n": {"$ne": 1}}, "bcde"),
        ({"n": {"$gt": 1, "$lte": 2.5}}, "b"),
        ({"n": {"$gte": "2026"}}, "c"),
        ({"o": {"x": {"$lt": 2}}}, "a"),
        ({"o": {"$eq": {"x": 1}}}, ""),
        ({"tags": ["x", "y"]}, "e"),
        ({"tags": ["x"]}, ""),
    ],
)
def test_filters(bob, condition, expected):
    values = [{"n": 1, "o": {"x": 1, "y": 2}}, {"n": 2.5}, {"n": "2026-03-01"}, {"n": True}]
    for key, value in zip("abcde", [*values, {"tags": ["x", "y"]}], strict=True):
        put(bob, "n", key, value)
    assert keys_found(bob, filter=condition, limit=1) == list(expected)


def test_namespaces_are_listed_by_prefix_suffix_and_depth(bob):
    for namespace in ("a", "a/b/c", "a/b/d", "a/e/c", "f/b"):
        put(bob, namespace, "k")

    def listed(**fields):
        return ["/".join(labels) for labels in found(bob, "store/namespaces", limit=1, **fields)]

    assert listed() == ["a", "a/b/c", "a/b/d", "a/e/c", "f/b"]
    assert listed(max_depth=2) == ["a", "a/b", "a/e", "f/b"]
    assert listed(prefix=["*", "b"], offset=1) == ["a/b/d", "f/b"]
    assert listed(prefix=["a"], suffix=["c"], max_depth=1) == ["a"]


def test_search_by_meaning_follows_changes_and_stays_out_of_recall(rig, bob):
    put(bob, "u/food", "pasta", {"text": "Loves Italian cuisine"})
    put(bob, "u/food", "hidden", {"text": "What to eat for dinner"}, index=False)
    cars = {"aside": "What to eat for dinner", "parts": [{"text": "Drives a red truck"}]}
    put(bob, "u/cars", "truck", cars, index=["parts[*].text"])
    put(bob, "other", "menu", {"text": "What to eat for dinner"})
    asked = {"namespace": ["u"], "query": "What to eat for dinner", "limit": 1}
    assert [document["score"] for document in found(bob, **asked)] == [None] * 3
    rig.drain(bob.resource)
    assert keys_found(bob, **asked) == ["pasta", "truck", "hidden"]
    assert bob.search("Italian cuisine")["results"] == []

    bob.send("PATCH", "store", namespace=["u", "food"], key="hidden", patch={"more": 1})
    bob.delete("store", namespace=["u", "food"], key="pasta")
    rig.drain(bob.resource)
    assert keys_found(bob, **asked) == ["truck", "hidden"]
    assert rig.vector_count(bob.resource) == 2


def test_an_expired_document_is_hidden_at_once_and_then_gone(rig, bob):
    put(bob, "stays", "k", ttl_seconds=3600)
    bob.put("store", **NOTE, value={"text": bob.resource + " secret"})
    rig.drain(bob.resource)
    bob.send("PATCH", "store", **NOTE, ttl_seconds=0.01)
    time.sleep(0.02)
    with refused(404):
        bob.get("store", **NOTE)
    assert keys_found(bob, query="secret") == ["k"]
    rig.drain(bob.resource)
    assert bob.resource + " secret" not in rig.dump()
    assert (found(bob, "store/namespaces"), rig.vector_count(bob.resource)) == ([["stays"]], 0)


def test_a_life_starts_anew_with_a_patch_or_a_refresh_and_ends_with_a_put(bob):
    expiries = [bob.put("store", **NOTE, value={}, ttl_seconds=3600)["expires_at"]]
    assert bob.get("store", **NOTE)["expires_at"] == expiries[0]
    for renew in (
        lambda: bob.send("PATCH", "store", **NOTE, patch={"a": 1}),
        lambda: bob.get("store", **NOTE, refresh_ttl=True),
        lambda: found(bob, refresh_ttl=True)[0],
    ):
        time.sleep(0.002)
        assert renew()["expires_at"] == bob.get("store", **NOTE)["expires_at"] not in expiries
        expiries.append(bob.get("store", **NOTE)["expires_at"])
    with refused(403):
        Client(bob.url, bob.post("keys")["key"], bob.resource).get("store", **NOTE, refresh_ttl=1)
    assert bob.put("store", **NOTE, value={})["expires_at"] is None


def test_documents_go_with_their_resource_and_not_with_its_successor(rig, bob):
    for key in "ab":
        put(bob, "n", key, {"text": bob.resource + " secret"}, ttl_seconds=3600)
    rig.drain(bob.resource)
    bob.delete("resources", resource=bob.resource)
    bob.append(user("a new life"), remember=False)
    assert found(bob, query="secret") == []
    put(bob, "n", "a", {"new": 1}, index=False)
    rig.drain(bob.resource)
    assert bob.resource + " secret" not in rig.dump()
    assert ([document["value"] for document in found(bob)], rig.vector_count(bob.resource)) == (
        [{"new": 1}],
        0,
    )


def test_large_documents_come_in_pages_that_lambda_can_carry(bob):
    for n in range(80):
        put(bob, "n", f"{n:02}", {"text": "x" * 65_000}, index=False)
    assert len(bob.post("store/search", limit=1000)["items"]) < 80
    assert keys_found(bob, limit=1000) == [f"{n:02}" for n in range(80)]


@pytest.mark.parametrize(
    ("status", "saying", "fields"),
    [
        (413, "65536", {"value": {"a": "x" * 70_000}}),
        (413, "2048", {"namespace": ["é" * 256] * 5}),
        (422, "namespace", {"namespace": []}),
        (422, "index", {"index": ["a[b"]}),
        (422, "ttl_seconds", {"ttl_seconds": 0}),
        (422, "value", {"value": "text"}),
    ],
)
def test_a_bad_document_is_refused_and_changes_nothing(bob, status, saying, fields):
    before = bob.put("store", **NOTE, value={"a": 1})
    with refused(status, saying=saying):
        bob.put("store", **{**NOTE, "value": {}, **fields})
    assert found(bob) == [{**before, "score": None}]


def test_an_unknown_operator_is_named(bob):
    with refused(422, saying="$in"):
        bob.post("store/search", filter={"a": {"b": {"$in": [1]}}})
    with refused(422, saying="$or"):
        bob.post("store/search", filter={"$or": [{"a": 1}]})


def test_deleting_a_hit_between_pages_skips_no_other(rig, bob):
    for key in "abc":
        put(bob, "n", key, {"text": "the same"})
    rig.drain(bob.resource)
    first = bob.post("store/search", query="same", limit=1)
    bob.delete("store", namespace=["n"], key=first["items"][0]["key"])
    rig.drain(bob.resource)
    assert len(bob.post("store/search", query="same", cursor=first["next_cursor"])["items"]) == 2
