"""A turn costs the same however much is stored. Counted on the wire, as Upstash would bill it."""

import pytest

from tests.rig.stack import running
from tests.rig.talk import assistant, calls, result, turns, user, wrapped

# Requests in sequence, and billed commands.
BUDGETS = {
    "context, nothing new to pin": (1, 20),
    "context, pinning a note": (2, 20),
    "context with recall": (3, 30),
    "context in a tool loop": (1, 20),
    "append": (1, 20),
    "append to a new thread": (1, 20),
    "patch": (2, 16),
    "list threads": (2, 10),
    "search": (3, 30),
}


@pytest.fixture(scope="module")
def quiet():
    with running(by_hand=True, workers=1) as rig:
        yield rig


def fill(rig, name, messages):
    client = rig.client(name)
    client.append(wrapped(user("My bicycle is a green Brompton"), at="2026-01-01"), thread="old")
    rig.drain(name)
    for start in range(0, messages // 2, 500):
        client.append(*turns(min(500, messages // 2), start=start))
    return client


def one_round(rig, client, n):
    costs = {}

    def measure(name, request):
        with rig.tap.recording() as traffic:
            reply = request()
        costs[name] = traffic
        return reply

    small = {"max_tokens": 2000}
    client.patch(patch={"round": n}, remove=["/scratch"])
    client.context(recall=False, **small)
    measure(
        "context, nothing new to pin", lambda: client.context(input="hi", recall=False, **small)
    )
    measure("patch", lambda: client.patch(patch={"scratch": n}))
    assert measure(
        "context, pinning a note", lambda: client.context(input="hi", recall=False, **small)
    )["note"]
    question = f"What colour is my bicycle, for the {n}th time?"
    # Long enough for the query to be embedded before Redis has answered, even on a busy machine.
    delay = rig.tap.delay_seconds
    rig.tap.delay_seconds = 10 * delay
    recalled = measure("context with recall", lambda: client.context(input=question, **small))
    rig.tap.delay_seconds = delay
    assert "Brompton" in recalled["note"]
    measure(
        "append", lambda: client.append(wrapped(user(question), f"q{n}"), *calls("c"), result("c"))
    )
    client.context(**small)
    measure("context in a tool loop", lambda: client.context(**small))
    client.append(assistant("Green."))
    measure(
        "append to a new thread", lambda: client.append(*turns(1), thread=f"t{n}", agent="other")
    )
    measure("list threads", lambda: client.get("threads", limit=2))
    measure("search", lambda: client.search("bicycle"))
    return costs


def costs_of(rig, client, first=0):
    """The least of three rounds: a script's first use and the format's check are not warm costs."""
    rounds = [one_round(rig, client, n) for n in range(first, first + 3)]
    return {
        name: min((it[name] for it in rounds), key=lambda it: (it.commands, it.in_sequence))
        for name in BUDGETS
    }


def test_budgets_hold_and_do_not_grow_with_the_thread_or_the_database(quiet):
    long = fill(quiet, "long", 10_000)
    # Enough that requests which go side by side overlap, as on a real network.
    quiet.tap.delay_seconds = 0.04
    baseline, grown = costs_of(quiet, fill(quiet, "short", 100)), costs_of(quiet, long)
    for name, (requests, commands) in BUDGETS.items():
        assert grown[name].in_sequence <= requests, name
        assert baseline[name].in_sequence <= requests, name
        assert grown[name].commands == baseline[name].commands <= commands, name
        assert grown[name].size <= baseline[name].size * 1.1, name


@pytest.mark.long
def test_ten_thousand_other_threads_change_no_count(quiet):
    quiet.tap.reset()
    client = fill(quiet, "crowded", 100)
    before = costs_of(quiet, client)
    quiet.add_threads("crowded", 10_000)
    after = costs_of(quiet, client, first=3)
    assert {name: it.commands for name, it in after.items()} == {
        name: it.commands for name, it in before.items()
    }


def test_a_model_reads_its_working_memory_in_two_requests(quiet):
    client = quiet.client("reader")
    for patch in ({}, {"city": "Oslo"}):
        client.patch(patch=patch)
        # The first reading of a revision also notes that the model has seen it.
        client.post("tools/call", name="read_working_memory")
        with quiet.tap.recording() as traffic:
            client.post("tools/call", name="read_working_memory")
        assert len(traffic) == 2
