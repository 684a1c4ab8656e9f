"""Wherever a request is stopped, its retry leaves all as the request itself would have."""

import pytest

from longthread.features.schedule.job import Job
from longthread.storage import keys
from longthread.values import clock
from longthread.values.address import Address
from tests.rig.client import Refused
from tests.rig.stopping import each_stop
from tests.rig.talk import assistant, user, wrapped

WORDS = ("Petrel", "Bergen", "harbour", "Again")
DOCUMENT = {"namespace": ["boats"], "key": "log"}
IMPORTED = [
    {"type": "thread", "id": "old", "remember": False},
    {"type": "message", "thread": "old", "id": "m1", "message": user("Petrel again.")},
    {"type": "memory", "id": "town", "text": "Likes Bergen."},
]
REQUESTS = {
    "hide": ("PATCH", "threads", {"thread": "main", "remember": False}),
    "regenerate": ("POST", "messages", {"messages": [assistant("Again.")], "after": "u1"}),
    "describe": ("PATCH", "threads", {"thread": "main", "title": "Boats", "metadata": {"a": 1}}),
    "delete a thread": ("DELETE", "threads", {"thread": "main"}),
    "erase": ("DELETE", "resources", {}),
    "clone": ("POST", "threads/clone", {"thread": "main", "new_thread": "copy"}),
    "fork": ("POST", "threads/fork", {"thread": "main", "at": "u2", "new_thread": "copy"}),
    "forget": ("POST", "forget", {"text": "Petrel"}),
    "delete a memory": ("DELETE", "memories", {"id": "boat"}),
    "delete a document": ("DELETE", "store", DOCUMENT),
    "clear working memory": ("DELETE", "working-memory", {}),
    "import": ("POST", "import", {"records": IMPORTED}),
}
IN_EVERY_RUN = ("hide", "regenerate")


def work_off(rig, client):
    """Do the jobs that need no model and are due within a minute, if the sweep knows of them."""
    redis, named = rig.stack.redis.client, keys.of(Address.of("default", client.resource).place)
    for _ in range(30):
        soon = redis.zrangebyscore(named["owed"], "-inf", clock.now_ms() + 45_000)
        waiting = [job for job in redis.zrange(named["owed"], 0, -1) if job.startswith("index")]
        jobs = {job for job in (*soon, *waiting) if Job.parse(job).queue == "index"}
        if not jobs:
            return
        for job in jobs:
            assert redis.zscore(named["due_index"], job) is not None, job
            redis.zadd(named["owed"], {job: 1})
            rig.end_pause(job)
        rig.deliver(*jobs)
    raise TimeoutError(jobs)


def history_in(client, thread):
    """Without the note, which has the time of day."""
    prompt = client.context(thread=thread, recall=False)
    return [message["content"].rpartition("</memory_note>")[2] for message in prompt["messages"]]


def all_that_shows(client):
    threads = client.get("threads")["items"]
    fresh = client.context(thread="new", input="Go on.", recall=False)
    return {
        "threads": {
            thread["id"]: (
                [thread[name] for name in ("title", "remember", "branch", "metadata")],
                [stored["message"] for stored in client.messages(thread=thread["id"])],
                history_in(client, thread["id"]),
            )
            for thread in threads
        },
        "hidden": [thread["id"] for thread in client.get("threads", remember=False)["items"]],
        "memories": sorted((one["text"], one["status"]) for one in client.memories(status="all")),
        "entities": [(one["name"], one["count"]) for one in client.get("entities")["items"]],
        "working memory": client.get("working-memory")["value"],
        "documents": [document["value"] for document in client.post("store/search")["items"]],
        "listed": sorted(hit["text"] for hit in client.search()["results"]),
        "found": sorted(hit["text"] for hit in client.search(" ".join(WORDS))["results"]),
        "system": [word for word in WORDS if word in fresh["system"]],
        "recap": [word for word in WORDS if word in (fresh["note"] or "")],
    }


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] * (name not in IN_EVERY_RUN))
        for name in REQUESTS
    ],
)
def test_a_retry_makes_up_for_a_stop_before_any_write(rig, bob, name):
    method, path, fields = REQUESTS[name]

    def prepare(client):
        client.append(
            wrapped(user("My boat is called Petrel."), "u1"),
            wrapped(assistant("Petrel is a fine name."), "a1"),
            wrapped(user("I sail from Bergen."), "u2"),
            wrapped(assistant("A fine harbour."), "a2"),
        )
        boat = {"id": "boat", "text": "Owns Petrel.", "entities": ["Petrel"]}
        port = {"id": "port", "text": "Sails from Bergen.", "sources": [{"id": "u2"}]}
        client.post("memories", thread="main", memories=[boat | {"sources": [{"id": "u1"}]}, port])
        client.patch(thread="main", patch={"boat": "Petrel"})
        client.put("store", **DOCUMENT, value={"text": "Petrel's log"})
        work_off(rig, client)

    def send(client):
        client.send(method, path, once=client.resource, resource=client.resource, **fields)

    prepare(bob)
    before = all_that_shows(bob)
    send(bob)
    work_off(rig, bob)
    expected = all_that_shows(bob)
    assert expected != before
    for client, writes in each_stop(rig, prepare, send):
        for lease in rig.stack.redis.client.keys(keys.LEASE_PREFIX + "*"):
            rig.stack.redis.client.delete(lease)
        try:
            send(client)
        except Refused as refusal:
            assert (method, refusal.status) == ("DELETE", 404), writes
        work_off(rig, client)
        assert all_that_shows(client) == expected, writes
