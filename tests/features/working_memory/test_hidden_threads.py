"""What a thread wrote in working memory is hidden with it, and comes back with it."""

import random

import pytest

from tests.rig.talk import text_of, user, wrapped


def write(client, thread, agent="default", **arguments):
    client.append(user("Hello"), thread=thread, agent=agent)
    call = {"name": "update_working_memory", "arguments": arguments}
    assert not client.post("tools/call", thread=thread, agent=agent, **call)["is_error"]


def remember(client, thread, is_remembered):
    client.send("PATCH", "threads", thread=thread, remember=is_remembered)


def value(client, **fields):
    return client.get("working-memory", **fields)["value"]


@pytest.fixture
def written(bob):
    write(bob, "home", patch={"city": "Oslo", "likes": ["tea"]})
    write(bob, "gift", patch={"city": "Rome", "ring": {"size": 52}}, append={"/likes": ["opals"]})
    write(bob, "home", append={"/likes": ["jam"]})
    return value(bob)


def test_only_its_own_prompts_show_what_it_wrote_until_it_is_remembered_again(bob, written):
    assert "Rome" in text_of(bob.context(thread="home", recall=False))
    remember(bob, "gift", False)
    assert value(bob) == {"city": "Oslo", "likes": ["tea", "jam"]}
    for thread in ("home", "new", "gift"):
        prompt = text_of(bob.context(thread=thread, recall=False))
        assert [word in prompt for word in ("Rome", "ring", "opals")] == [thread == "gift"] * 3
    remember(bob, "gift", True)
    assert value(bob) == written | {"likes": ["tea", "jam", "opals"]}
    assert value(bob, thread="gift", scope="thread") is None


def test_what_was_written_meanwhile_is_newer_and_stays(bob, written):
    remember(bob, "gift", False)
    bob.patch(patch={"city": "Ghent"})
    remember(bob, "gift", True)
    assert (value(bob)["city"], value(bob)["ring"]) == ("Ghent", {"size": 52})


def test_what_was_forgotten_does_not_come_back_in_its_place(rig, bob, written):
    bob.post("memories", memories=[{"id": "city", "text": "Lives in Oslo"}])
    bob.post("forget", memories=["city"])
    remember(bob, "gift", False)
    assert "city" not in value(bob)


def test_your_own_write_goes_with_the_thread_only_if_it_names_it(bob):
    bob.append(user("Hello"))
    bob.patch(patch={"plan": "gold"})
    bob.patch(patch={"mood": "sad"}, thread="main")
    remember(bob, "main", False)
    assert value(bob) == {"plan": "gold"}


def test_a_line_of_a_template_is_blank_again(bob, agent):
    bob.put("agents", agent=agent, working_memory={"template": "- Name:\n- Plans:\n- Pets:"})
    write(bob, "gift", agent, edits=[{"old": "Plans:", "new": "Plans: propose"}])
    write(bob, "home", agent, edits=[{"old": "Name:", "new": "Name: Bob"}])
    remember(bob, "gift", False)
    assert value(bob, agent=agent) == "- Name: Bob\n- Plans:\n- Pets:"
    remember(bob, "gift", True)
    assert value(bob, agent=agent) == "- Name: Bob\n- Plans: propose\n- Pets:"


def test_in_any_order_no_hidden_threads_value_is_shown_and_no_others_is_lost(bob):
    chance, hidden, last = random.Random(1), set(), {}
    for thread in "abc":
        bob.append(user("Hello"), thread=thread)
    for step in range(60):
        thread, field = chance.choice("abc"), chance.choice("xy")
        if thread in hidden or chance.random() < 0.4:
            hidden ^= {thread}
            remember(bob, thread, thread not in hidden)
        else:
            last[field] = f"{thread}{step}"
            bob.patch(patch={field: last[field]}, thread=thread)
        shown = value(bob) or {}
        assert not hidden & {word[0] for word in shown.values()}, step
        assert shown.items() >= {pair for pair in last.items() if pair[1][0] not in hidden}, step


@pytest.mark.parametrize(
    ("before", "written"),
    [({"likes": ["tea"]}, "Plans: propose"), ("Likes: tea", {"ring": 52}), ("Likes: tea", {})],
)
def test_what_a_thread_replaced_with_another_kind_of_document_comes_back(bob, before, written):
    bob.append(user("Hello"), thread="gift")
    bob.put("working-memory", value=before)
    bob.put("working-memory", value=written, thread="gift")
    remember(bob, "gift", False)
    assert value(bob) == before
    remember(bob, "gift", True)
    if written:
        assert written in (value(bob), value(bob, thread="gift", scope="thread"))


def test_texts_and_objects_in_any_order_never_show_a_hidden_threads_word(bob):
    chance, hidden = random.Random(2), set()
    for thread in "abc":
        bob.append(user("Hello"), thread=thread)
    for step in range(80):
        thread = chance.choice("abc")
        if thread in hidden or chance.random() < 0.4:
            hidden ^= {thread}
            remember(bob, thread, thread not in hidden)
        else:
            word, field = f"by-{thread}-{step}", chance.choice("xy")
            kinds = [f"{field}: {word}", {field: word}, {field: [word]}, {}, ""]
            bob.put("working-memory", value=chance.choice(kinds), thread=thread)
        assert not any(f"by-{thread}" in str(value(bob)) for thread in hidden), step


def test_a_fork_takes_nothing_away_and_hiding_it_hides_the_whole_conversation(rig, bob, written):
    bob.append(wrapped(user("Or emeralds?"), "last"), thread="gift")
    bob.post("threads/fork", thread="gift", at="last", new_thread="gift-2")
    rig.drain(bob.resource)
    assert value(bob) == written
    remember(bob, "gift-2", False)
    assert value(bob) == {"city": "Oslo", "likes": ["tea", "jam"]}
    remember(bob, "gift-2", True)
    assert value(bob)["ring"] == {"size": 52}
