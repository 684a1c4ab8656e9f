import asyncio
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    ListNamespacesOp,
    MatchCondition,
    PutOp,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore

from longthread import AsyncLongthread, Invalid, Longthread
from longthread.adapters.langgraph import LongthreadStore

USERS = [("users", "{resource}")]
labels = st.sampled_from(["users", "a", "a b/é"])
namespaces = st.lists(labels, min_size=1, max_size=3).map(tuple)
prefixes = st.lists(labels, max_size=2).map(tuple)
keys = st.sampled_from(["k", "k&2"])
numbers = st.sampled_from([-1, 0, 2, 2.5])
things = st.sampled_from([None, "x", 2, ["x"], [], {"deep": "x"}, {"deep": "x", "more": 1}])
# InMemoryStore cannot compare a field that is missing or no number.
values = st.fixed_dictionaries({"n": numbers}, optional={"thing": things})
comparisons = st.dictionaries(
    st.sampled_from(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]), numbers, min_size=1, max_size=2
)
filters = st.fixed_dictionaries(
    {},
    optional={
        "n": numbers | comparisons,
        "thing": things | st.dictionaries(st.sampled_from(["$eq", "$ne"]), things, min_size=1),
    },
)
paths = st.lists(labels | st.just("*"), min_size=1, max_size=2).map(tuple)
conditions = st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), paths)
limits, offsets = st.sampled_from([100, 2, 0]), st.sampled_from([0, 1])
puts = st.builds(PutOp, namespaces, keys, values, st.just(False), st.none())
operations = st.one_of(
    puts,
    st.builds(PutOp, namespaces, keys, st.none(), st.none(), st.none()),
    st.builds(GetOp, namespaces, keys),
    st.builds(SearchOp, prefixes, filters, limits, offsets, st.none()),
    st.builds(
        ListNamespacesOp,
        st.lists(conditions, max_size=2).map(tuple),
        st.none() | st.integers(1, 3),
        limits,
        offsets,
    ),
)


class Reference(InMemoryStore):
    """Without two accidents of its dicts: the order of insertion, and emptied namespaces."""

    def batch(self, ops):
        results = []
        for op in ops:
            kept = {
                name: dict(sorted(items.items())) for name, items in self._data.items() if items
            }
            self._data.clear()
            self._data.update(sorted(kept.items()))
            results += [None] if isinstance(op, PutOp) else super().batch([op])
        super().batch([op for op in ops if isinstance(op, PutOp)])
        return results


def plain(result):
    if isinstance(result, list):
        return list(map(plain, result))
    return (result.namespace, result.key, result.value) if hasattr(result, "key") else result


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([USERS, [], [("{resource}", "a"), ("*", "*", "{resource}")]]),
    st.lists(puts, min_size=5, max_size=8),
    st.lists(st.lists(operations, min_size=2, max_size=4), min_size=3, max_size=4),
)
def test_it_answers_as_the_store_in_memory_does(rig, patterns, start, batches):
    key = rig.client().post("keys", vault=str(uuid.uuid4()), access="write")["key"]
    with Longthread(rig.stack.url, key) as client:
        ours, theirs = LongthreadStore(client, resources=patterns), Reference()
        for ops in [start, *batches, [SearchOp((), limit=100), ListNamespacesOp()]]:
            assert plain(ours.batch(ops)) == plain(theirs.batch(ops))


def test_erasing_a_user_takes_her_namespaces_and_no_others(client):
    store = LongthreadStore(client, resources=USERS)
    for namespace in ("users", "alice", "notes"), ("users", "bob"), ("manuals",):
        store.put(namespace, "k", {"text": "Hello."})
    client.resources.erase("alice")
    assert store.list_namespaces() == [("manuals",), ("users", "bob")]
    assert store.get(("users", "alice", "notes"), "k") is None


def test_a_query_finds_by_meaning_across_resources(client, work):
    store = LongthreadStore(client, resources=USERS, index=["text"])
    store.put(("users", "alice"), "car", {"text": "The brakes need mending.", "tag": "dinner"})
    store.put(("users", "bob"), "food", {"text": "He loves pasta and pizza."})
    store.put(("users", "alice"), "hidden", {"text": "Dinner is at eight."}, index=False)
    for name in "alice", "bob":
        work("", name)
    found = store.search(("users",), query="What is for dinner?")
    assert [document.key for document in found] == ["food", "car", "hidden"]
    assert found[0].score > found[1].score and found[2].score is None


def test_lifetimes_are_minutes_and_a_read_renews_them(client):
    store = LongthreadStore(client, resources=USERS, ttl={"default_ttl": 2})
    store.put(("users", "alice"), "k", {})

    def document():
        return client.resource("alice").store.get(["users", "alice"], "k")

    first = document()
    assert (first.expires_at - first.updated_at).total_seconds() == pytest.approx(120, abs=0.01)
    store.get(("users", "alice"), "k", refresh_ttl=False)
    assert document().expires_at == first.expires_at
    store.search(("users",))
    assert document().expires_at > first.expires_at


def test_either_client_serves_both_kinds_of_call(client):
    store = LongthreadStore(AsyncLongthread(client.url, client.api_key))
    store.put(("a",), "k", {"n": 1})
    assert asyncio.run(LongthreadStore(client).aget(("a",), "k")).value == {"n": 1}


def test_mistakes_are_named(client):
    with pytest.raises(Invalid, match="a list of patterns"):
        LongthreadStore(client, resources=("users", "{resource}"))
    with pytest.raises(Invalid, match="a Longthread client"):
        LongthreadStore(client.resource("alice"))
    with pytest.raises(InvalidNamespaceError):
        LongthreadStore(client).batch([PutOp(("a.b",), "k", {})])
