"""Record a sample database, with the code of the release that is to write it.

    git worktree add ../release COMMIT
    export PYTHONPATH=../release/layers/core:../release
    python tests/storage/formats/record.py FORMAT [EARLIER]

With EARLIER, the name of a sample, that one is opened first and written to further.
So that any release can run this file, it uses only the HTTP API and that release's own test rig.
"""

import base64
import gzip
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rig.client import Client
from tests.rig.model import ScriptedModel, faithful
from tests.rig.stack import running
from tests.rig.talk import assistant, calls, result, user, wrapped

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PICTURE = base64.b64encode(bytes(range(256)) * 200).decode()
CENTURY_DAYS = 36_500
# For each type, the command that reads a key and the one that writes it back.
COMMANDS = {
    "string": (["GET"], "SET"),
    "hash": (["HGETALL"], "HSET"),
    "set": (["SMEMBERS"], "SADD"),
    "list": (["LRANGE", 0, -1], "RPUSH"),
    "zset": (["ZRANGE", 0, -1, "WITHSCORES"], "ZADD"),
}


def readings(version):
    of_alice = [
        *(("messages", {"thread": thread}) for thread in ("trip", "work", "copy", "fresh")),
        ("threads", {}),
        ("threads", {"cloned_from": "trip"}),
        ("memories", {"status": "all"}),
        ("memories", {"entity": "Miso"}),
        ("entities", {}),
        ("working-memory", {"agent": "guide"}),
        ("working-memory/history", {"agent": "guide"}),
        ("working-memory", {"scope": "thread", "thread": "trip"}),
        ("timeline", {"thread": "work"}),
        ("agents", {"agent": "guide"}),
        ("keys", {}),
        ("resources", {}),
        ("export", {}),
    ]
    of_bea = [("export", {}), ("forget", {}), ("agents", {"agent": "analyst"})]
    of_cem = [("export", {}), ("profile", {}), ("memories", {}), ("threads", {"query": "budget"})]
    return [
        *(("alice", *reading) for reading in of_alice),
        *(("bea", *reading) for reading in of_bea if version >= 2),
        *(("cem", *reading) for reading in of_cem if version >= 3),
    ]


def observer(asked):
    if asked.is_across_threads and len(asked.lines) > 1:
        merged = {"text": "Sails, and works on boats.", "sources": [1, 2]}
        return {"memories": [merged], "keep": list(range(3, len(asked.lines) + 1))}
    reply = faithful(asked)
    return (
        {**reply, "title": "Boats", "current_task": "Plan the crossing"}
        if asked.name == "observe"
        else reply
    )


def tell(rig, alice):
    fading = {"fade_days": CENTURY_DAYS}
    alice.put("agents", agent="default", observation=fading)
    schema = {"schema": {"type": "object"}}
    alice.put("agents", agent="guide", working_memory=schema, retention_days=CENTURY_DAYS)
    alice.post("keys", resource="alice")
    alice.post("threads", thread="trip", title="Lisbon", metadata={"year": 2026})
    first = wrapped(user("remember Inês sails"), "m1", "2026-03-01", metadata={"a": 1})
    rest = [*calls("c1"), result("c1"), assistant("remember the ferry is at nine")]
    alice.append(first, *rest, thread="trip", surface="web")
    alice.patch(agent="guide", patch={"diet": "vegetarian"})
    alice.patch(agent="guide", increment={"/visits": 1})
    alice.put("working-memory", scope="thread", thread="trip", value="Plan: ferry")

    picture = json.dumps({"content": [{"type": "image", "mimeType": "image/png", "data": PICTURE}]})
    work = [
        user("remember I repair boats"),
        assistant("<think>Perhaps they are a smuggler.</think>Noted."),
        user("The log of the yard. " + "Planks were caulked and masts were stepped. " * 60),
        assistant("A long log."),
        wrapped(user("Off the record"), "quiet", remember=False),
        user(f"remember my deploy token is {SECRET}"),
        *calls("c2"),
        {"role": "tool", "tool_call_id": "c2", "content": picture},
        assistant("I see a hull."),
    ]
    alice.append(*work, thread="work")
    alice.context(thread="work", last_messages=5, recall=False)
    facts = [
        {"id": "f", "text": "Has a cat", "entities": ["Miso"], "metadata": {"project": "home"}},
        {"id": "faint", "text": "Once tried kelp tea", "priority": "low"},
        {"id": "knot", "kind": "skill", "text": "Tie a bowline\nMake a loop, then go round."},
    ]
    for path, thread in (("observe", "trip"), ("observe", "work"), ("reflect", "trip")):
        alice.post(path, thread=thread)
        rig.drain("alice")
    alice.post("reflect")
    rig.drain("alice")
    alice.post("memories", memories=facts)
    alice.put("store", namespace=["team"], key="plan", value={"goal": "Sail"}, ttl_seconds=3e9)
    alice.post("threads/clone", thread="trip", new_thread="copy", last=0)
    alice.context(thread="trip", input="When is the ferry?")

    # A vault with settings, and no resource yet.
    key = alice.post("keys", vault="empty", access="admin")["key"]
    Client(alice.url, key).put("agents", agent="strict", context={"max_tokens": 500})

    # Deletions whose purge is still owed, and a turn that is not yet indexed.
    carl = alice.of("carl")
    for client in (alice, carl):
        client.append(user("remember the doomed word is zugzwang"), thread="doomed")
        client.post("observe", thread="doomed")
        rig.drain(client.resource)
    carl.patch(patch={"word": "zugzwang"})
    for client in (alice, carl):
        client.context(thread="trip", input="What is the doomed word?")
    alice.delete("threads", thread="doomed")
    carl.delete("resources", resource="carl")
    alice.append(user("The albatross followed us"), thread="fresh")
    return key


def tell_of_format_2(rig, bea):
    bea.put("agents", agent="analyst", private=True, redact=["cards"])
    bea.post("keys", resource="bea", name="phone", shared=["alice"], ttl_seconds=3e8)
    said = user("remember I live at 12 Elm Street, and pay with 4111 1111 1111 1111")
    bea.append(wrapped(said, "m1", "2026-03-01T23:30:00-08:00"), agent="analyst")
    bea.post("memories", memories=[{"id": "old", "text": "Answer in miles", "standing": True}])
    bea.post("memories", memories=[{"text": "Answer in metric", "supersedes": ["old"]}])
    bea.post("observe")
    rig.drain("bea")
    bea.post("forget", text="12 Elm Street")
    rig.drain("bea")
    bea.append(user("We are expecting in June! My locker is by the stairs."), thread="news")
    source = {"thread": "news", "id": bea.messages(thread="news")[0]["id"]}
    bea.post("memories", memories=[{"id": "baby", "text": "Is pregnant.", "sources": [source]}])
    bea.append(user("My old number was 555 0100"), thread="phone")
    rig.drain("bea")
    bea.post("forget", memories=["baby"])
    rig.drain("bea")
    # Its second pass is still owed.
    bea.post("forget", text="555 0100")


def tell_of_format_3(rig, cem):
    said = [user("remember I row"), assistant("Noted."), user("remember the budget is 5000")]
    cem.append(*(wrapped(message, f"m{n}") for n, message in enumerate(said)))
    cem.post("observe")
    cem.post("memories", memories=[{"kind": "profile", "text": "Rows.", "section": "identity"}])
    rig.drain("cem")
    cem.post("threads/fork", thread="main", at="m2", new_thread="edited")
    cem.append(user("The budget is 500"), wrapped(user("A typo"), "typo"), thread="edited")
    cem.delete("messages", thread="edited", id="typo")
    cem.post("threads", thread="gift", remember=False, ttl_seconds=3e8)
    cem.append(user("A surprise for Ada"), thread="gift")
    checkpoint = {"kind": "checkpoint", "id": "c", "shape": "", "texts": [["goal", "Row"]]}
    cem.put("checkpoints", thread="edited", entries=[checkpoint])
    cem.of("guest").append(user("Do you ship oars?"))
    cem.of("guest").post("resources/merge", into="cem")
    for resource in ("cem", "guest"):
        rig.drain(resource)


def restoring_commands(redis):
    """Pins are the only keys with an expiry that matter to a later release."""
    for key in sorted(redis.keys()):
        if redis.ttl(key) < 0 or ":view" in key or ":pins" in key:
            (read, *operands), write = COMMANDS[redis.type(key)]
            value = redis.execute_command(read, key, *operands)
            words = [value] if isinstance(value, str) else value
            yield [write, key, *(words[::-1] if write == "ZADD" else words)]


def path_of(name):
    return Path(__file__).with_name(f"{name}.json.gz")


def load(name):
    return json.loads(gzip.decompress(path_of(name).read_bytes()))


def restore_vectors(sample, data):
    with closing(sqlite3.connect(data / "vectors.sqlite")) as database:
        database.executescript("\n".join(sample["vectors"]))


def restore_redis(sample, rig):
    with rig.stack.redis.client.pipeline() as restoring:
        restoring.flushall()
        for command in sample["commands"]:
            restoring.execute_command(*command)
        restoring.execute()


def record(version, earlier, data):
    model = ScriptedModel()
    model.script = observer
    if earlier:
        restore_vectors(earlier, data)
    with running(model.variables(), by_hand=True, workers=1, data=data) as rig:
        if earlier:
            restore_redis(earlier, rig)
        key = earlier["key_of_empty_vault"] if earlier else tell(rig, rig.client("alice"))
        if earlier:
            rig.client("alice").post("memories", memories=[{"text": "Owns a dinghy"}])
        if version >= 2:
            tell_of_format_2(rig, rig.client("bea"))
        if version >= 3:
            tell_of_format_3(rig, rig.client("cem"))
        answers = [
            [resource, path, query, rig.client(resource).get(path, **query)]
            for resource, path, query in readings(version)
        ]
        commands = list(restoring_commands(rig.stack.redis.client))
    model.server.stop()
    with closing(sqlite3.connect(data / "vectors.sqlite")) as database:
        vectors = list(database.iterdump())
    return {"commands": commands, "vectors": vectors, "answers": answers, "key_of_empty_vault": key}


if __name__ == "__main__":
    version, *earlier = sys.argv[1:]
    with TemporaryDirectory() as folder:
        sample = record(int(version), load(*earlier) if earlier else None, Path(folder))
    path = path_of("-then-".join([*earlier, version]))
    path.write_bytes(gzip.compress(json.dumps(sample).encode(), mtime=0))
