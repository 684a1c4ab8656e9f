"""A store may stop a script half way, and keep its writes. No retry then doubles anything."""

import uuid
from contextlib import suppress

import pytest

from longthread.features.history import unfinished
from longthread.features.schedule.job import Job
from longthread.storage import keys
from longthread.values.address import Address
from tests.rig.client import Refused
from tests.rig.stopping import each_stop
from tests.rig.talk import assistant, user, wrapped


def texts(messages):
    return [message.get("message", message)["content"] for message in messages]


def recapped(client):
    return client.context(thread="new", input="Go on.", recall=False)["note"]


def shown(client):
    """The thread's messages, which a list and a prompt must agree on."""
    listed = texts(client.messages())
    assert texts(client.context(recall=False)["messages"]) == listed
    return listed


@pytest.mark.parametrize(
    ("earlier", "own_ids", "twice"),
    [([], False, False), ([], True, True), (["Zero."], False, True), (["Zero."], True, False)],
)
def test_a_turn_is_stored_once_though_another_comes_before_its_retry(rig, earlier, own_ids, twice):
    said = [user("One."), assistant("Two.")]
    turn = [wrapped(message, f"m{n}") for n, message in enumerate(said)] if own_ids else said

    def prepare(client):
        for text in earlier:
            client.append(user(text))

    def append(client):
        return client.append(*turn, once=client.resource)

    for client, writes in each_stop(rig, prepare, append, twice=twice):
        is_stored = "One." in shown(client)
        client.append(user("Other."))
        receipts = append(client)["items"]
        later = ["One.", "Two.", "Other."] if is_stored else ["Other.", "One.", "Two."]
        assert shown(client) == [*earlier, *later], writes
        ours = [m for m in client.messages() if m["message"] in said]
        assert [(m["id"], m["seq"]) for m in ours] == [(r["id"], r["seq"]) for r in receipts]
        assert recapped(client).count("Two.") == 1, writes


CHANGES = {
    "pop": (lambda client: client.post("messages/pop", once=client.resource), ["One."]),
    "delete": (lambda client: client.delete("messages", id="m2", once=client.resource), ["One."]),
    "edit": (
        lambda client: client.append(wrapped(assistant("New."), "m2"), once=client.resource),
        ["One.", "New."],
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_message_is_removed_or_replaced_once_and_in_every_copy(rig, change):
    act, expected = CHANGES[change]

    def prepare(client):
        client.append(user("One."), wrapped(assistant("Two."), "m2"))

    for client, writes in each_stop(rig, prepare, act):
        act(client)
        assert shown(client) == expected, writes
        assert "Two." not in recapped(client), writes


@pytest.mark.parametrize("what", ["working-memory", "store"])
def test_a_patch_is_made_once_though_another_comes_before_its_retry(rig, what):
    where = {"namespace": ["n"], "key": "k"} if what == "store" else {}

    def add(client, value=1):
        once = f"{client.resource}{value}"
        return client.send("PATCH", what, append={"/list": [value]}, once=once, **where)

    for client, writes in each_stop(rig, lambda client: add(client, 0), add):
        add(client, 2)
        add(client)
        assert sorted(client.get(what, **where)["value"]["list"]) == [0, 1, 2], writes


@pytest.mark.parametrize("what", ["working-memory", "store"])
def test_the_retry_of_a_conditional_write_is_not_refused_for_its_own_change(rig, what):
    where = {"namespace": ["n"], "key": "k"} if what == "store" else {}

    def put(client, n=1):
        once = f"{client.resource}{n}"
        return client.send("PUT", what, value={"n": n}, if_revision=n, once=once, **where)

    for client, writes in each_stop(rig, lambda client: put(client, 0), put):
        assert put(client)["revision"] == 2, writes
        assert client.get(what, **where)["value"] == {"n": 1}, writes


@pytest.mark.parametrize("twice", [False, True])
def test_a_memory_is_stored_once_though_another_comes_before_its_retry(rig, twice):
    def remember(client, text="Has a cat."):
        memory = {"text": text, "entities": ["Tom"]}
        client.post("memories", memories=[memory], once=client.resource + text)

    for client, writes in each_stop(rig, lambda _: None, remember, twice=twice):
        remember(client, "Has a dog.")
        remember(client)
        assert sorted(m["text"] for m in client.memories()) == ["Has a cat.", "Has a dog."], writes
        assert client.context(recall=False)["system"].count("Has a cat.") == 1, writes
        assert [entity["count"] for entity in client.get("entities")["items"]] == [2], writes


def test_a_stretch_is_observed_once(rig, model):
    model.script = lambda _: {"memories": [{"text": f"Fact {uuid.uuid4()}.", "sources": [1]}]}

    def prepare(client):
        client.append(user("I have a cat."))
        client.post("observe")

    def observe(client):
        rig.deliver(*rig.due(client.resource, "observe"))

    for client, writes in each_stop(rig, prepare, observe):
        for job in rig.due(client.resource, "observe"):
            rig.stack.redis.client.delete(keys.lease(job))
            rig.end_pause(job)
            rig.deliver(job)
        assert len(client.memories(kinds="observation")) == 1, writes
        assert client.context(thread="new", recall=False)["system"].count("Fact ") == 1, writes


def test_clearing_up_late_takes_nothing_from_the_retry(rig, bob):
    def append():
        return bob.append(user("One."), once=bob.resource)

    bob.append(user("Zero."))
    rig.stack.gateway.stops = [8, 0, 0]
    with suppress(Refused):
        append()
    rig.stack.gateway.stops, sent = [], []

    def overtake(command):
        sent.append(command)
        if len(sent) == 2:
            append()

    unfinished.clear_up(rig.services(overtake).redis, Address.of("default", bob.resource).place)
    assert shown(bob) == ["Zero.", "One."]


def test_a_temporary_chat_is_made_whole(rig):
    def create(client):
        return client.post("threads", thread="t", remember=False, once=client.resource)

    for client, writes in each_stop(rig, lambda _: None, create):
        create(client)
        client.append(user("Off the record."), thread="t")
        assert not recapped(client), writes


def test_a_thread_whose_deletion_was_stopped_is_either_whole_or_purged(rig):
    def prepare(client):
        client.append(user("One."))

    for client, writes in each_stop(rig, prepare, lambda c: c.delete("threads", thread="main")):
        rig.drain(client.resource, "purge")
        place = Address.of("default", client.resource).place
        stored = rig.stack.redis.client.keys(keys.message(place, "*"))
        assert len(stored) == len(shown(client)) == len(client.get("threads")["items"]), writes


def listed_memories(client):
    return sorted((m["text"], m["status"]) for m in client.memories(status="all"))


def prompted_memories(client):
    system = client.context(thread="new", recall=False)["system"]
    return [town for town in ("Oslo", "Bergen", "Tromsø") if town in system]


def counted_entities(client):
    return sorted((entity["name"], entity["count"]) for entity in client.get("entities")["items"])


def lives_in(town, **more):
    return {"id": town, "text": f"Lives in {town}.", "entities": [town], **more}


MEMORY_CHANGES = {
    "correct": lambda client: client.post(
        "memories", memories=[lives_in("Tromsø", supersedes=["Bergen"])]
    ),
    "edit": lambda client: client.send("PATCH", "memories", id="Bergen", text="Lives in Tromsø."),
    "delete": lambda client: client.delete("messages", id="moved"),
}


@pytest.mark.parametrize(
    ("change", "read"),
    [("correct", prompted_memories), ("edit", listed_memories), ("delete", counted_entities)],
)
def test_the_first_read_after_a_stop_shows_a_change_of_memories_whole_or_not_at_all(
    rig, bob, change, read
):
    def prepare(client):
        client.append(wrapped(user("We have moved."), "moved"))
        client.post("memories", memories=[lives_in("Oslo")])
        moved = lives_in("Bergen", supersedes=["Oslo"], sources=[{"thread": "main", "id": "moved"}])
        client.post("memories", memories=[moved])

    def state(client):
        return read(client), listed_memories(client), prompted_memories(client)

    prepare(bob)
    before = state(bob)
    MEMORY_CHANGES[change](bob)
    after = state(bob)
    assert before != after
    for client, writes in each_stop(rig, prepare, MEMORY_CHANGES[change]):
        assert state(client) in (before, after), writes


@pytest.mark.parametrize("change", CHANGES)
def test_the_first_prompt_after_a_stop_shows_a_message_as_it_was_or_as_it_was_to_be(rig, change):
    act, expected = CHANGES[change]

    def prepare(client):
        client.append(user("One."), wrapped(assistant("Two."), "m2"))

    for client, writes in each_stop(rig, prepare, act):
        prompted = texts(client.context(recall=False)["messages"])
        assert prompted in (["One.", "Two."], expected), writes
        assert shown(client) == prompted, writes


def test_a_clearing_up_that_is_stopped_too_hides_nothing_from_the_index_or_the_prompt(rig):
    def prepare(client):
        client.append(user("The zebra escaped."))
        rig.stack.gateway.stops = [8, 0, 0]
        with suppress(Refused):
            client.append(user("Lost."))

    for client, writes in each_stop(rig, prepare, lambda client: client.append(user("Other."))):
        assert shown(client)[0] == "The zebra escaped.", writes
        rig.drain(client.resource, "index")
        assert "The zebra escaped." in [hit["text"] for hit in client.search()["results"]], writes


def test_a_turn_whose_indexing_waits_is_known_to_the_sweep(rig):
    def prepare(client):
        client.append(user("One."))
        rig.drain(client.resource, "index")

    def append(client):
        return client.append(user("Two."), once=client.resource)

    for client, writes in each_stop(rig, prepare, append, twice=False):
        named = keys.of(Address.of("default", client.resource).place)
        owed = rig.stack.redis.client.zrange(named["owed"], 0, -1)
        [job] = [job for job in owed if job.startswith("index")]
        assert rig.stack.redis.client.zscore(named["due_index"], job), writes


@pytest.mark.long
def test_a_merge_that_is_stopped_keeps_a_thread_s_name_and_its_hiding(rig):
    def prepare(client):
        guest = rig.client(client.resource + "-guest")
        guest.post("threads", thread="visit", remember=False)
        guest.append(user("One."), thread="visit")

    def merge(client):
        guest = rig.client(client.resource + "-guest")
        return guest.post("resources/merge", into=client.resource, once=client.resource)

    for client, writes in each_stop(rig, prepare, merge):
        guest = Address.of("default", client.resource + "-guest").place.whole_resource
        rig.stack.redis.client.delete(keys.lease(Job("merge", guest).name))
        rig.drain(client.resource + "-guest", "purge")
        assert merge(client)["done"], writes
        threads = client.get("threads", remember=False)["items"]
        assert [thread["id"] for thread in threads] == ["visit"], writes
        assert texts(client.messages(thread="visit")) == ["One."], writes
        assert not recapped(client), writes


FIRST_WRITES = {
    "append": lambda client: client.append(user("One."), thread="new"),
    "create": lambda client: client.post("threads", thread="new", title="New"),
    "delete": lambda client: client.delete("threads", thread="main"),
}


@pytest.mark.parametrize("write", FIRST_WRITES)
def test_with_no_retry_a_list_and_an_export_have_only_whole_threads(rig, write):
    def prepare(client):
        client.append(user("Zero."))

    for client, writes in each_stop(rig, prepare, FIRST_WRITES[write]):
        listed = {thread["id"] for thread in client.get("threads")["items"]}
        records = client.get("export")["items"]
        assert listed == {record["id"] for record in records if record["type"] == "thread"}, writes


@pytest.mark.parametrize("remember", [False, True])
def test_a_stopped_change_of_remember_can_be_taken_back(rig, remember):
    def describe(client, remember):
        client.send("PATCH", "threads", thread="main", remember=remember)

    def prepare(client):
        client.append(user("One."))
        describe(client, remember)

    for client, writes in each_stop(rig, prepare, lambda client: describe(client, not remember)):
        describe(client, remember)
        rig.drain(client.resource, "index")
        assert len(client.get("threads", remember=remember)["items"]) == 1, writes
        assert not client.get("threads", remember=not remember)["items"], writes
        assert bool(client.search()["results"]) == bool(recapped(client)) == remember, writes


def test_clearing_working_memory_leaves_no_history_after_a_retry(rig):
    def clear(client):
        client.delete("working-memory", once=client.resource)

    for client, writes in each_stop(rig, lambda client: client.patch(patch={"pet": "Tom"}), clear):
        clear(client)
        client.patch(patch={"town": "Oslo"})
        assert "Tom" not in str(client.get("export")), writes


@pytest.mark.parametrize("what", ["threads", "resources"])
def test_a_deletion_that_the_service_repeats_is_not_answered_with_not_found(rig, what):
    answers = []

    def delete(client):
        where = {"thread": "main"} if what == "threads" else {}
        answers.append(client.delete(what, resource=client.resource, **where))

    for _, writes in each_stop(rig, lambda c: c.append(user("One.")), delete, twice=False):
        assert answers == [{"deleted": 1}] * (writes + 1), writes
