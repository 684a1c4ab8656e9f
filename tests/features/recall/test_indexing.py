"""Indexing gets past any legal text and any slow embedder."""

import random
import time
import uuid

import pytest

from longthread.features.recall.catching_up import waiting
from longthread.local.web import Response
from tests.rig.embedders import HostedSearchModels
from tests.rig.stack import running
from tests.rig.talk import user, wrapped


@pytest.fixture(scope="module")
def _hosted():
    embedder = HostedSearchModels()
    with running({**embedder.variables(), "LONGTHREAD_EMBEDDER": "openai:e"}, by_hand=True) as rig:
        yield rig, embedder
    embedder.server.stop()


@pytest.fixture
def rig(_hosted):
    return _hosted[0]


@pytest.fixture
def embedder(_hosted):
    yield _hosted[1]
    _hosted[1].on_texts = lambda _: None


@pytest.fixture
def bob(rig):
    return rig.client(f"bob-{uuid.uuid4()}")


def work(rig, client, pieces, seconds=60):
    """Do up to so many pieces, without the pauses between tries."""
    for _ in range(pieces):
        for job in rig.due(client.resource, "index"):
            rig.end_pause(job)
            rig.deliver(job, seconds=seconds)


def best(client, query):
    return client.search(query, limit=1)["results"][0]["text"]


def chinese(characters):
    chance = random.Random(0)
    return "".join(chr(chance.randrange(0x4E00, 0x6000)) for _ in range(characters))


@pytest.mark.parametrize("size", [40_000, pytest.param(600_000, marks=pytest.mark.long)])
def test_the_largest_message_is_indexed_to_its_end_and_so_is_what_follows(rig, bob, size):
    bob.append(user(f"{chinese(size)} zebrafish"), user("I keep bees"))
    work(rig, bob, 100)
    assert bob.get("status")["pending"]["index"] == 0
    assert "zebrafish" in str(bob.search("zebrafish", limit=2)["results"])
    assert "I keep bees" in str(bob.search("bees", limit=2)["results"])


@pytest.mark.parametrize("change", ["edit", "delete", "delete the thread"])
def test_a_message_that_changes_while_half_indexed_leaves_nothing_behind(rig, bob, change):
    bob.append(wrapped(user("quagga herd. " * 20_000), "m"))
    work(rig, bob, 1)
    assert "quagga" in best(bob, "quagga") and rig.due(bob.resource, "index")
    if change == "edit":
        bob.append(wrapped(user("okapi calf. " * 20_000 + "tapir"), "m"))
    elif change == "delete":
        bob.delete("messages", id="m")
    else:
        bob.delete("threads", thread="main")
    rig.drain(bob.resource, "purge")
    work(rig, bob, 10)
    assert "quagga" not in rig.dump()
    assert "tapir" in best(bob, "tapir") if change == "edit" else not rig.vector_count(bob.resource)


def test_the_example_sentences_are_embedded_once_for_all_processes(rig, bob, embedder):
    bob.append(user("I keep bees"))
    work(rig, bob, 1)
    embedded = []
    embedder.on_texts = embedded.extend
    bob.append(user("The ferry was late"), thread="later")
    fresh = rig.services()
    fresh.catch_up.run(waiting(rig.due(bob.resource, "index")))
    assert embedded == ["user: The ferry was late"]


def test_a_batch_that_times_out_shrinks(rig, bob, embedder):
    sizes = []

    def slow(texts):
        sizes.append(len(texts))
        time.sleep(3 if len(texts) > 30 else 0)

    # The example sentences are embedded first, and would be counted.
    bob.append(user("I keep bees"), thread="earlier")
    work(rig, bob, 1)
    embedder.on_texts = slow
    bob.append(*(user(f"note {n}") for n in range(40)))
    work(rig, bob, 1, seconds=13.5)
    work(rig, bob, 10)
    assert sizes == [40, 10, 20, 10]
    assert bob.get("status")["last_error"] is None


@pytest.mark.parametrize("status", [400, 500])
def test_a_text_that_is_always_refused_is_set_aside_until_it_changes(rig, bob, embedder, status):
    embedder.on_texts = lambda texts: Response(status, b"") if "POISON" in str(texts) else None
    bob.append(*(wrapped(user("POISON" if n == 7 else f"note {n}"), f"m{n}") for n in range(20)))
    bob.post("memories", memories=[{"text": "POISON"}, {"text": "Keeps bees"}])
    work(rig, bob, 40)
    state = bob.get("status")
    assert state["pending"]["index"] == 0
    assert sorted(state["set_aside"], key=lambda aside: aside["thread"]) == [
        {"thread": "", "first_seq": 0, "last_seq": 0, "reason": "not_indexed"},
        {"thread": "main", "first_seq": 8, "last_seq": 8, "reason": "not_indexed"},
    ]
    assert rig.vector_count(bob.resource) == 20
    bob.append(wrapped(user("harmless"), "m7"))
    work(rig, bob, 2)
    assert bob.get("status")["set_aside_count"] == 1


@pytest.mark.parametrize("status", [400, 429, 503])
def test_an_outage_sets_nothing_aside(rig, bob, embedder, status):
    embedder.on_texts = lambda _: Response(status, b"")
    bob.append(user("I keep bees"))
    work(rig, bob, 8)
    embedder.on_texts = lambda _: None
    work(rig, bob, 1)
    assert bob.get("status")["set_aside"] == []
    assert rig.vector_count(bob.resource) == 1
