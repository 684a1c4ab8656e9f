"""Listing threads as a chat product's sidebar does."""

import json

import pytest

from longthread.features.recall import mentions
from longthread.features.threads import listing
from longthread.values.address import Address, Operation
from tests.rig.model import faithful
from tests.rig.talk import assistant, refused, user, wrapped


def found(client, **filters):
    if "metadata" in filters:
        filters["metadata"] = json.dumps(filters["metadata"])
    return [thread["id"] for page in client.pages("threads", **filters) for thread in page]


def title_of(client, thread):
    [listed] = [one for one in client.get("threads")["items"] if one["id"] == thread]
    assert listed["title"] == client.get("threads", thread=thread)["items"][0]["title"]
    return listed["title"]


def test_a_thread_is_titled_by_its_first_turn_until_the_model_or_the_application_does(
    rig, bob, model
):
    opening = "Help me plan a long weekend in Lisbon, with a day trip to Sintra if there is time"
    bob.append({"role": "system", "content": "Be brief."}, wrapped(user(opening), "u1"), thread="t")
    bob.append(assistant("Gladly."), user("And Porto?"), thread="t")
    assert title_of(bob, "t") == "Help me plan a long weekend in Lisbon, with a day trip to…"
    bob.append(wrapped(user("Plan a week in Madrid"), "u1"), thread="t")
    assert title_of(bob, "t") == "Plan a week in Madrid"

    drawn = {"title": "Iberian holiday", "current_task": "Choose a hotel"}
    model.script = lambda asked: {**faithful(asked), **drawn}
    bob.post("observe", thread="t")
    rig.drain(bob.resource)
    assert (title_of(bob, "t"), found(bob, query="iberian")) == ("Iberian holiday", ["t"])
    assert bob.get("threads")["items"][0]["current_task"] == "Choose a hotel"
    bob.send("PATCH", "threads", thread="t", title="Summer")
    assert (title_of(bob, "t"), found(bob, query="iberian")) == ("Summer", [])


def test_a_title_from_the_first_turn_goes_with_its_words(rig, bob):
    bob.append(wrapped(user("Where is 12 Elm Street, and how far is it?"), "u1"), thread="a")
    bob.append(wrapped(user("My diagnosis came today"), "u1"), assistant("Oh."), thread="b")
    bob.post("forget", text="12 Elm Street")
    bob.delete("messages", thread="b", id="u1")
    assert "Elm" not in title_of(bob, "a") and title_of(bob, "b") is None


def test_a_query_finds_threads_with_all_its_words_in_the_title_or_the_messages(rig, bob):
    bob.post("threads", thread="taxes", title="Tax return for Zoë")
    bob.append(user("Hello"), assistant("Keep the receipts."), thread="taxes")
    bob.append(user("Hi"), user("Where are the receipts?"), user("In the boat."), thread="boat")
    bob.append(user("Hi"), user("请帮我预订东京的酒店"), thread="tokyo")
    rig.drain(bob.resource)
    assert found(bob, query="receipt") == ["boat", "taxes"]
    assert found(bob, query="the RECEIPTS zoe") == ["taxes"]
    assert found(bob, query="boat receipts") == ["boat"]
    assert found(bob, query="东京") == ["tokyo"]
    assert found(bob, query="qwxzzy") == found(bob, query="boat tax") == found(bob, query="?") == []
    bob.delete("threads", thread="boat")
    assert found(bob, query="receipts") == ["taxes"]


def test_a_word_in_many_threads_is_paged_through_to_the_end(rig, bob, monkeypatch):
    for n in range(14):
        said = [user("Hi"), *(user(f"Invoice {k} is due") for k in range(3 * (n % 2)))]
        bob.append(*said, thread=f"t{n}")
    rig.drain(bob.resource)
    monkeypatch.setattr(mentions, "_POINTS", 4)
    monkeypatch.setattr(listing, "_WINDOW", 3)
    listed, place = rig.services().thread_list, Address.of("default", bob.resource).place
    pages = [listed.search(place, "invoice", 2, None, listing.Wanted())]
    while cursor := pages[-1].next_cursor:
        pages.append(listed.search(place, "invoice", 2, int(cursor), listing.Wanted()))
    assert [one.id for page in pages for one in page.items] == [f"t{n}" for n in range(13, 0, -2)]


def test_threads_with_tasks_are_listed_within_the_budget_and_lose_a_task_with_its_message(
    rig, bob, model
):
    model.script = lambda _: {"memories": [], "current_task": "Book the ferry"}
    for n in range(12):
        bob.append({"id": "m", "message": user("Help me to travel")}, thread=f"t{n}")
        bob.post("observe", thread=f"t{n}")
    rig.drain(bob.resource, "observe")
    bob.delete("messages", thread="t0", id="m")
    with rig.tap.recording() as traffic:
        tasks = {one["id"]: one["current_task"] for one in bob.get("threads")["items"]}
    assert tasks == {f"t{n}": "Book the ferry" if n else None for n in range(12)}
    assert traffic.commands <= 10


def test_metadata_narrows_the_list_and_follows_changes(bob):
    for n in range(6):
        bob.post("threads", thread=f"t{n}", metadata={"project": n % 2, "pinned": n < 3})
    assert found(bob, metadata={"project": 1}, limit=2) == ["t5", "t3", "t1"]
    assert found(bob, metadata={"project": 0, "pinned": True}) == ["t2", "t0"]
    assert found(bob, metadata={"project": "1"}) == []
    bob.send("PATCH", "threads", thread="t2", metadata={"pinned": None})
    bob.append(user("Hi"), thread="t0")
    assert found(bob, metadata={"pinned": True}) == ["t0", "t1"]
    with refused(422, saying="metadata"):
        bob.get("threads", metadata="[1]")


@pytest.mark.parametrize("count", [1_050, pytest.param(10_000, marks=pytest.mark.long)])
def test_a_page_costs_the_same_among_many_threads(rig, bob, count):
    def costs():
        measured = []
        for filters in (
            {},
            {"metadata": '{"kind": "chat"}'},
            {"query": "ferry"},
            {"remember": True},
        ):
            rounds = []
            for _ in range(3):
                with rig.tap.recording() as traffic:
                    assert bob.get("threads", limit=5, **filters)["items"]
                rounds.append((len(traffic), traffic.commands))
            measured.append(min(rounds))
        return measured

    def add(numbers):
        for n in numbers:
            address = Address.of("default", bob.resource, f"t{n}")
            threads.create(address, {"metadata": {"kind": "chat"}}, Operation.unkeyed())

    threads = rig.services().threads
    bob.append(user("Hi"), user("When is the ferry?"), thread="ferry")
    rig.drain(bob.resource)
    add(range(20))
    few = costs()
    add(range(20, count))
    many = costs()
    assert all(one <= other for one, other in zip(many, few, strict=True)), (few, many)
    assert many[0][0] == 2 and many[0][1] <= 10
    assert len(found(bob, metadata={"kind": "chat"}, limit=1000)) == count
