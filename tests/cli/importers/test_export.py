"""What `longthread export` writes, `longthread import` brings back."""

import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

from longthread import Longthread
from longthread.cli.importers import archive
from longthread.local.web import Response, Server
from tests.rig.client import Client
from tests.rig.imports import lines, said
from tests.rig.paths import ROOT
from tests.rig.talk import assistant, user

HEADER = {"type": "longthread", "version": 1}


def record(n, **fields):
    return {"type": "message", "thread": "main", "id": f"m{n}", "message": user(f"{n}"), **fields}


def export_of(*records):
    return lines(HEADER, *records, {"type": "end", "records": len(records)})


@pytest.fixture
def enter(bob, monkeypatch):
    """Point the command at a new vault, and answer a client of it."""

    def vault(name):
        key = bob.post("keys", vault=f"{bob.resource}-{name}", access="admin")["key"]
        monkeypatch.setenv("LONGTHREAD_API_KEY", key)
        return Client(bob.url, key, "alice")

    return vault


def test_a_vault_comes_back_equal(sh, enter, tmp_path):
    alice = enter("old")
    alice.put("agents", agent="tutor", retention_days=9_000)
    alice.append({"id": "m", "message": user("Olá\u2028\ud83d")}, assistant("Hi"), thread="t")
    alice.patch(patch={"diet": "vegan"})
    alice.patch(patch={"diet": "vegetarian"})
    alice.post("memories", memories=[{"text": "Says olá", "sources": [{"thread": "t", "id": "m"}]}])
    alice.put("store", namespace=["a"], key="k", value={"data": [{"n": 1}]})
    alice.of("rui").append(user("Bom dia"))
    path = tmp_path / "vault.jsonl.gz"
    assert "1 agent, 2 resources, 2 threads, 3 messages" in sh(f"export -o {path}").err
    assert path.stat().st_mode & 0o777 == 0o600

    enter("new")
    foreseen = sh(f"import {path} --json --dry-run").json
    assert sh(f"import {path} --json").json == {**foreseen, "dry_run": False}
    assert sh(f"import {path} --json").json["existing"] == foreseen["added"]

    def by_line(text):
        records = map(json.loads, text.split("\n")[:-1])
        return sorted(json.dumps(it, sort_keys=True) for it in records)

    assert by_line(sh("export").out) == by_line(gzip.decompress(path.read_bytes()).decode())


def test_a_resource_can_be_piped_into_another(sh, bob):
    bob.append(user("Hi"))
    sh(f"import - -r {bob.resource}-copy", piped=sh("export @").out.encode())
    assert said(bob.of(f"{bob.resource}-copy")) == [("user", "Hi")]


def test_a_fixed_key_exports_its_own_resource(sh, bob, monkeypatch):
    bob.append(user("Hi"))
    monkeypatch.setenv("LONGTHREAD_API_KEY", bob.post("keys", resource=bob.resource)["key"])
    assert sh("export").out == sh("export @").out


def test_a_resource_that_is_erased_during_a_vaults_export_is_left_out(enter):
    alice = enter("busy")
    for name in ("alice", "rui"):
        alice.of(name).append(user("Hi"))
    exported = archive.lines(Longthread(alice.url, alice.key), None)
    _, first = next(exported), next(exported)
    alice.delete("resources", resource=({"alice", "rui"} - {first["id"]}).pop())
    assert [it["type"] for it in exported] == ["thread", "message", "end"]


def test_a_failed_export_leaves_the_last_one(sh, tmp_path):
    (path := tmp_path / "backup").write_text("the last one")
    sh(f"export @ -o {path}", code=3)
    assert [it.read_text() for it in tmp_path.iterdir()] == ["the last one"]


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (lines(HEADER, record(1)), "line 2: the export stops here"),
        (lines(HEADER, record(1), {"type": "end", "records": 2}), "had 2 records, but 1 are here"),
        (lines({**HEADER, "version": 2}), "line 1: the export has version 2"),
        (export_of(record(1), {"type": "dream"}), "line 3: this release knows no record of type"),
        (export_of(record(1), record(2, colour="red")), "line 3: colour: unknown field"),
    ],
    ids=range(5),
)
def test_a_damaged_export_is_refused(load, bob, text, saying):
    assert saying in load(text, code=1)
    assert said(bob) == []


def test_a_record_that_only_the_service_refuses_can_be_skipped(load, bob):
    load(export_of(record(1), record(2, colour="red"), record(3)), "@ --skip-invalid")
    assert said(bob) == [("user", "1"), ("user", "3")]


@pytest.mark.long
def test_an_interrupted_import_is_finished_by_running_it_again(load, bob, monkeypatch, request):
    text, pages = lines(*map(record, range(1_100))), []

    def refuse_the_second(page):
        pages.append(page)
        if len(pages) == 2:
            return Response.of(403, {"status": 403, "code": "forbidden", "detail": "No."})
        return Response.of(200, bob.post("import", **page.json()))

    proxy = Server(refuse_the_second)
    request.addfinalizer(proxy.stop)
    monkeypatch.setenv("LONGTHREAD_URL", proxy.url)
    assert "Run the command again" in load(text, code=4)
    assert load(text)["added"] == {"message": 101}
    assert [text for _, text in said(bob)] == list(map(str, range(1_100)))


def test_the_manuals_example_runs(sh, enter, tmp_path, monkeypatch):
    enter("manual")
    monkeypatch.chdir(tmp_path)
    Path("tests").symlink_to(ROOT / "tests")
    session = re.search(r"```console\n(.*?)```", (ROOT / "docs/importing.md").read_text(), re.S)[1]
    for step in session.split("$ longthread ")[1:]:
        command, _, printed = step.partition("\n")
        ran = sh(shlex.join(command.split()))
        assert ran.out + ran.err == printed


def test_a_history_that_is_split_among_records_is_joined_and_two_documents_are_not(load, bob):
    def record(value, *revisions):
        history = [{"revision": n, "value": f"v{n}", "created_at": "2026-01-01"} for n in revisions]
        return {"type": "working_memory", "value": value, "revision": 4, "history": history}

    opening = {"type": "resource", "id": "any", "version": 1}
    two = [opening, record("v4", 4, 3), record("other", 4)]
    assert "another working memory" in load(two, code=1)
    load([opening, record("v4", 4, 3), record("v4", 3, 2, 1)])
    kept = bob.get("working-memory/history")["items"]
    assert [revision["value"] for revision in kept] == ["v4", "v3", "v2", "v1"]
