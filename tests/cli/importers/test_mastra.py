"""Mastra's three sources, made here in the layouts that it writes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from longthread.local.web import Response, Server
from tests.rig.imports import encoded, lines, notes

TEXTS = ["I keep bees.", "How many hives?", "Four hives.", "Noted.", "One swarmed.", "Catch it."]
FIRST_LOG = """<observation-group id="a" range="m0:m1">
Date: Mar 1, 2026
* 🔴 (09:00) User keeps bees
  * -> as a hobby
</observation-group>"""
SECOND_LOG = """Date: Mar 1, 2026
* 🔴 (09:00) User is a hobby beekeeper

--- message boundary (2026-03-01T09:03:00.000Z) ---

Date: Mar 1, 2026
* 🟢 (09:02) User has four hives
* ✅ Hives were counted"""


def at(minute):
    return f"2026-03-01T09:{minute:02}:00.000Z"


def message(n, **fields):
    content = {"format": 2, "parts": [{"type": "text", "text": TEXTS[n]}]}
    role = "assistant" if n % 2 else "user"
    return {"id": f"m{n}", "role": role, "content": content, "createdAt": at(n), **fields}


def thread(resource, **metadata):
    metadata |= {"workingMemory": "# Plan\n- Buy a smoker", "topic": "bees"}
    row = {"id": "t:1", "resourceId": resource, "title": "Bees", "metadata": metadata}
    return {**row, "createdAt": at(0), "updatedAt": at(9)}


def profile(resource):
    return {"id": resource, "workingMemory": '{"name": "Ana"}', "metadata": {"plan": "pro"}}


def generation(resource, count, log, until, **fields):
    return {
        **{"id": f"g{count}", "lookupKey": "thread:t:1", "threadId": "t:1", "resourceId": resource},
        **{"generationCount": count, "originType": "reflection" if count else "initial"},
        **{"activeObservations": log, "lastObservedAt": at(until), "createdAt": at(count * 2)},
        **{"observedTimezone": "Europe/Madrid", "bufferedObservationChunks": None, **fields},
    }


def libsql(resource, generations=(), messages=None, **metadata):
    messages = messages or [message(n) for n in reversed(range(6))]
    tables = {
        "mastra_threads": [thread(resource, **metadata)],
        "mastra_resources": [profile(resource)],
        "mastra_messages": [{"thread_id": "t:1", "resourceId": None, **it} for it in messages],
        "mastra_observational_memory": generations,
        "mastra_scorers": [{"id": 1}],
    }

    def cell(name, value):
        if name == "metadata":
            return encoded(value)
        return json.dumps(value) if isinstance(value, dict | list) else value

    with closing(sqlite3.connect(":memory:")) as database:
        for table, rows in tables.items():
            for row in rows:
                database.execute(f"create table if not exists {table} ({', '.join(row)})")
                cells = [cell(*it) for it in row.items()]
                database.execute(f"insert into {table} values ({','.join('?' * len(row))})", cells)
        return database.serialize()


def redis_keys(resource):
    # In each pair the times are equal, and only `_index` gives the order.
    rows = [message(n, threadId="t:1", createdAt=at(n - n % 2), _index=n % 2) for n in range(6)]
    values = {f"mastra_messages:threadId:t:1:id:{it['id']}": it for it in reversed(rows)}
    values["mastra_threads:id:t:1"] = thread(resource)
    values[f"mastra_resources:{resource}"] = {**profile(resource), "metadata": '{"plan": "pro"}'}
    return {key: json.dumps(value) for key, value in values.items()}


def assert_moved_in(client):
    stored = client.messages(thread="t:1")
    assert [(it["id"], it["message"]["content"]) for it in stored] == [
        (f"m{n}", message(n)["content"]) for n in range(6)
    ]
    assert stored[2]["created_at"] == "2026-03-01T09:02:00Z"
    (found,) = client.get("threads")["items"]
    assert (found["title"], found["metadata"]) == ("Bees", {"topic": "bees"})
    assert client.get("working-memory")["value"] == {"name": "Ana"}
    assert client.get("store", namespace="mastra", key="metadata")["value"] == {"plan": "pro"}
    context = client.context(thread="t:1", recall=False, format="chat")
    assert "Ana" in context["system"] and "Buy a smoker" in context["system"]
    assert len(context["messages"]) == 6


def test_a_libsql_file_moves_in_and_is_not_changed(load, bob):
    database = libsql(bob.resource)
    assert notes(load(database, "")) == {"Rows of Mastra's other tables, left out": 1}
    assert_moved_in(bob)
    assert Path("in").read_bytes() == database


def test_a_database_in_use_is_read_with_its_write_ahead_log(sh, bob, tmp_path):
    (path := tmp_path / "in use?.db").write_bytes(libsql(bob.resource))
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("pragma journal_mode = wal")
        writer.execute("update mastra_threads set title = 'Wasps'")
        for beside in "-shm", "-wal":
            assert "name only that" in sh(f"import '{path}' '{path}{beside}'", code=1).err
        sh(f"import '{path}'")
    assert bob.get("threads")["items"][0]["title"] == "Wasps"
    sh(f"import '{path}'")
    assert [it.name for it in tmp_path.iterdir()] == [path.name]


@pytest.mark.parametrize(
    "dumped",
    [
        lambda keys: {key: {"type": "string", "value": it} for key, it in keys.items()},
        lambda keys: keys,
        lambda keys: lines(*({"key": key, "value": it} for key, it in keys.items())),
    ],
)
def test_a_dump_of_upstash_moves_in(load, bob, dumped):
    others = {"cache:1": "x", "thread:t:1:messages": [["gone", 0]], "msg-idx:m0": "t:1"}
    assert notes(load(dumped(others | redis_keys(bob.resource)), "")) == {"Other keys, left out": 1}
    assert_moved_in(bob)


@pytest.fixture
def upstash(bob, monkeypatch):
    """Repeats a key, fails once, and refuses a large reply, as the service may."""
    keys, commands = redis_keys(bob.resource), []

    def serve(request):
        name, *words = request.json()
        commands.append(name)
        if not request.carries("token"):
            return Response.of(401, {"error": "WRONGPASS"})
        if len(commands) == 2:
            return Response.of(503, {})
        if name == "SCAN":
            page = ["7", list(keys)[:5]] if words[0] == "0" else ["0", list(keys)[4:]]
            return Response.of(200, {"result": page})
        if len(words) > 3:
            return Response.of(400, {"error": "ERR max request size exceeded"})
        return Response.of(200, {"result": [keys[key] for key in words]})

    server = Server(serve)
    monkeypatch.setenv("MASTRA_UPSTASH_TOKEN", "token")
    yield server.url, commands
    server.stop()


def test_a_live_database_moves_in_and_is_only_read(sh, bob, upstash):
    url, commands = upstash
    assert sh(f"import {url} --json").json["notes"] == []
    assert_moved_in(bob)
    assert set(commands) == {"SCAN", "MGET"}


def test_the_services_own_token_goes_only_to_its_own_database(sh, upstash, monkeypatch):
    url, commands = upstash
    monkeypatch.delenv("MASTRA_UPSTASH_TOKEN")
    monkeypatch.setenv("UPSTASH_REDIS_REST_TOKEN", "another")
    assert "set MASTRA_UPSTASH_TOKEN" in sh(f"import {url}", code=1).err
    assert "hunter2" not in sh(f"import {url.replace('//', '//a:hunter2@')}", code=1).err
    assert commands == []
    monkeypatch.setenv("UPSTASH_REDIS_REST_URL", url)
    assert "WRONGPASS; use the standard token" in sh(f"import {url}", code=1).err


def test_observations_keep_their_lineage_and_are_not_paid_for_again(load, bob, rig, model):
    chunks = [{"observations": "* 🟡 A hive swarmed", "messageIds": ["m4"], "createdAt": at(5)}]
    generations = [
        generation(bob.resource, 1, SECOND_LOG, 3, bufferedObservationChunks=chunks),
        generation(bob.resource, 0, FIRST_LOG, 1),
    ]
    load(libsql(bob.resource, generations), "")
    found = {it["text"]: it for it in bob.memories(status="all")}
    assert {
        text: (it["kind"], it["status"], it["priority"], [s["id"] for s in it["sources"]])
        for text, it in found.items()
    } == {
        "User keeps bees; as a hobby": ("observation", "superseded", "high", ["m0", "m1"]),
        "User is a hobby beekeeper": ("reflection", "active", "high", ["m0", "m1"]),
        "User has four hives": ("observation", "active", "low", ["m2", "m3"]),
        "Done: Hives were counted": ("observation", "active", "medium", ["m2", "m3"]),
        "A hive swarmed": ("observation", "active", "medium", ["m4"]),
    }
    assert found["User has four hives"]["occurred_at"] == "2026-03-01T08:02:00Z"
    parent = found["User keeps bees; as a hobby"]
    assert found["User is a hobby beekeeper"]["parents"] == [parent["id"]]
    assert "hobby beekeeper" in bob.context(thread="next", input="Hi", recall=False)["system"]

    bob.post("observe", thread="t:1")
    rig.drain(bob.resource, "observe")
    (asked,) = model.asked
    assert len(asked.lines) == 1 and "Catch it." in asked.lines[0]
    assert load(libsql(bob.resource, generations), "")["added"] == {}


def test_an_observation_goes_with_its_short_source_among_many_long_messages(load, bob):
    long = [message(1, id=f"x{n}", content="Where the user keeps things") for n in range(30)]
    messages = [*long, message(2, content="In Tavira.")]
    log = generation(bob.resource, 0, "* The user keeps things in Tavira", 3)
    load(libsql(bob.resource, [log], messages), "")
    bob.delete("messages", thread="t:1", id="m2")
    assert bob.memories() == []


def test_a_resources_log_is_filed_by_thread(load, bob):
    log = '<thread id="t:1">\n* 🔴 Keeps bees\n</thread>\n<thread id="9f">Date: May 1-5\n* Away'
    shared = generation(bob.resource, 0, log, 5, lookupKey="resource:r", threadId=None)
    load(libsql(bob.resource, [shared], mastra={"om": {"lastObservedAt": at(1)}}), "")
    assert {it["text"]: it["thread"] for it in bob.memories()} == {
        "Keeps bees": "t:1",
        "May 1-5: Away": None,
    }


def test_older_messages_signals_and_orphans_are_kept(load, bob):
    estimate = {"mastra": {"tokenEstimate": {"tokens": 2}}}
    parts = [{"type": "text", "text": "Hi", "providerMetadata": estimate}, {"type": "data-om-end"}]
    signal = {"format": 2, "parts": parts, "metadata": {"signal": {"type": "user"}}}
    messages = [
        message(0, content="42"),
        message(1, content=[{"type": "text", "text": "Old"}]),
        message(2, content=signal, role="signal"),
        message(3, thread_id="lost", resourceId=bob.resource),
    ]
    load(libsql(bob.resource, messages=messages), "")
    assert [it["message"] for it in bob.messages(thread="t:1")] == [
        {"role": "user", "content": "42"},
        {"role": "assistant", "content": [{"type": "text", "text": "Old"}]},
        {"role": "user", "content": {**signal, "parts": [{"type": "text", "text": "Hi"}]}},
    ]
    assert len(bob.messages(thread="lost")) == 1


def test_a_broken_row_or_file_is_named(load, bob):
    database = libsql(bob.resource, messages=[message(0, content='{"format":2,"par')])
    assert "in, mastra_messages row 'm0': content" in load(database, code=1)
    assert "in: SQLite cannot read it" in load(database[:5_000], code=1)


def test_a_cell_that_is_not_utf8_is_a_fault_of_its_row_alone(load, bob):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(libsql(bob.resource))
        database.executescript(
            "update mastra_messages set content = cast(x'636166e9' as text) where id = 'm5';"
            "update mastra_threads set metadata = cast(metadata as text);"
            "update mastra_resources set workingMemory = cast(workingMemory as blob);"
        )
        damaged = database.serialize()
    assert "row 'm5': content: not valid UTF-8, at byte 3" in load(damaged, code=1)
    assert load(damaged, "--skip-invalid")["added"]["message"] == 5
    assert bob.get("threads")["items"][0]["metadata"] == {"topic": "bees"}
    assert bob.get("working-memory")["value"] == {"name": "Ana"}


def test_a_keys_value_that_is_not_json_is_quoted(load):
    error = load({"mastra_threads:id:t": "Bees"}, code=1)
    assert "key mastra_threads:id:t: 'Bees' is not valid JSON" in error
