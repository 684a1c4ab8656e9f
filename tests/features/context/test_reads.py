"""A warm function reads only what is new, and yet shows every change."""

import random

import pytest

from longthread.features.context.contract import ContextOptions
from longthread.values.address import Address
from tests.features.context.test_running_turn import picture
from tests.rig.stack import running
from tests.rig.talk import assistant, calls, result, text_of, turns, user, words, wrapped


@pytest.fixture(scope="module")
def quiet():
    with running(by_hand=True, workers=1) as rig:
        yield rig


def read_by(rig, request):
    with rig.tap.recording() as traffic:
        reply = request()
    return reply, traffic.size


def test_messages_and_memories_that_were_seen_are_not_sent_again(quiet):
    client = quiet.client("warm")
    client.post("memories", memories=[{"text": words(12, f"fact{n}")} for n in range(40)])
    client.append(*turns(80, size=50))
    first, cold = read_by(quiet, lambda: client.context(recall=False))
    client.append(*turns(1))
    second, warm = read_by(quiet, lambda: client.context(recall=False))
    assert second["messages"] == [*first["messages"], *turns(1)]
    assert warm < cold / 8


def test_every_change_to_what_was_seen_shows_at_once(quiet):
    client = quiet.client("changing")
    client.append(wrapped(user("alpha"), "a"), assistant("bravo"), wrapped(user("delta"), "d"))
    for change, gone in (
        (lambda: client.append(wrapped(user("echo"), "d")), "delta"),
        (lambda: client.post("forget", text="bravo"), "bravo"),
        (lambda: client.delete("messages", id="a"), "alpha"),
        (lambda: (client.delete("threads", thread="main"), client.append(*turns(2))), "echo"),
    ):
        assert gone in text_of(client.context(recall=False))
        change()
        assert gone not in text_of(client.context(recall=False))


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long)])
def test_a_warm_function_and_a_cold_one_give_the_same_prompt_after_any_change(quiet, seed):
    rng, client, said = random.Random(seed), quiet.client(f"same {seed}"), []

    def say(n):
        said.append((rng.choice(["main", "main", "other"]), f"m{n}", f"word{n}x"))
        text = words(rng.choice([5, 5, 7000]), said[-1][2])
        client.append(wrapped(user(text), f"m{n}"), assistant("Yes."), thread=said[-1][0])

    def learn(n):
        thread, id, word = rng.choice(said)
        sources = [{"thread": thread, "id": id}]
        client.post("memories", memories=[{"text": f"Fact {n} of {word}", "sources": sources}])

    def edit(n):
        thread, id, word = rng.choice(said)
        client.append(wrapped(user(f"{word} again {n}"), id), thread=thread)

    def delete(_):
        thread, id, _ = said.pop(rng.randrange(len(said)))
        client.delete("messages", thread=thread, id=id)

    def forget(_):
        client.post("forget", text=rng.choice(said)[2])

    def forget_memory(_):
        if memories := client.memories():
            client.post("forget", memories=[rng.choice(memories)["id"]])

    def hide(_):
        client.send("PATCH", "threads", thread="other", remember=rng.random() < 0.5)

    client.append(user("Hello"), thread="other")
    changes = [say, say, learn, learn, edit, delete, forget, forget_memory, hide]
    options, address = {"recall": False, "max_tokens": 9000}, Address.of("default", client.resource)
    for n in range(30):
        (rng.choice(changes) if len(said) > 2 else say)(n)
        cold = quiet.services().context.build(address, ContextOptions(**options, preview=True))
        warm = client.context(**options)
        assert (warm["system"], warm["messages"]) == (cold.system, cold.messages), n


def test_a_wrong_guess_of_who_is_private_costs_no_cut(quiet):
    client, scout = quiet.client("guessing"), {"agent": "scout"}
    client.append(wrapped(user("My locker is 417"), at="2026-01-01"), thread="old", **scout)
    quiet.drain(client.resource)
    first = client.append(user("Which locker is mine?"), context={})["context"]
    assert "417" in first["note"]
    client.put("agents", private=True, **scout)
    client.context(thread="elsewhere")
    client.put("agents", private=False, **scout)
    context = client.append(*calls("c"), result("c"), context={})["context"]
    assert (context["cut"], context["note"]) == (False, first["note"])


def test_an_old_paste_is_not_fetched_even_by_a_cold_function(quiet):
    client = quiet.client("paste")
    client.append(user(words(70_000, "start") + " end"), *turns(40, size=10))
    context, size = read_by(quiet, lambda: client.context(recall=False))
    assert all(word in context["messages"][0]["content"] for word in ("start", "shortened", "end"))
    assert size < 70_000


def test_a_loop_of_screenshots_reads_each_once(quiet):
    client = quiet.client("screens")
    client.append(user("Fill in the form.", "anthropic"))
    for n in range(12):
        shot = [picture(500_000, edge=900, shade=n)]
        client.append(*calls(f"c{n}", shape="anthropic"), result(f"c{n}", shot, "anthropic"))
        context, size = read_by(quiet, lambda: client.context(recall=False))
        assert context["messages"][-1]["content"][0]["content"] == shot
        assert len(context["messages"]) == 2 * n + 3
        assert size < 750_000
