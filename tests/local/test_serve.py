"""The command line, as a user runs it."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
import yaml

from tests.rig.client import Client
from tests.rig.paths import COMMAND
from tests.rig.stack import sealed_environment
from tests.rig.talk import user


@pytest.fixture
def environment(tmp_path):
    return {**sealed_environment(), "XDG_DATA_HOME": str(tmp_path / "home")}


def run(environment, *arguments):
    return subprocess.run(
        [*COMMAND, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )


@contextmanager
def serving(environment, data):
    arguments = [*COMMAND, "serve", "--port", "0", "--data", data]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            banner = "".join(server.stdout.readline() for _ in range(9))
            url = re.search(r"http://\S+", banner)[0]
            yield server, Client(url, (data / "root-key").read_text().strip(), "alice"), banner
        finally:
            server.terminate()


def descendants(pid):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True).splitlines()
    children = [int(line.split()[0]) for line in table if int(line.split()[1]) == pid]
    return children + [it for child in children for it in descendants(child)]


def still_running(pids):
    for _ in range(100):
        states = subprocess.run(
            ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True
        )
        if not (alive := [it for it in states.stdout.split() if not it.startswith("Z")]):
            break
        time.sleep(0.1)
    return alive


def test_data_survives_kill_9_and_nothing_is_left_running(environment, tmp_path):
    data = tmp_path / "my data"
    with serving(environment, data) as (server, client, banner):
        suggested = subprocess.check_output(banner.partition("Try:")[2], shell=True, text=True)
        assert '"content":"Hello"' in suggested
        client.append(user("My bicycle is green"), user("It rains"))
        client.patch(patch={"a": 1})
        client.settle()
        started = descendants(server.pid)
        os.kill(server.pid, signal.SIGKILL)
    with serving(environment, data) as (server, client, _):
        assert client.get("working-memory")["value"] == {"a": 1}
        assert "alice" in run(environment, "resources").stdout
        best = client.search("cycling")["results"][0]
        assert (best["text"], best["score"] > 0) == ("My bicycle is green", True)
        started += descendants(server.pid)
    assert server.returncode == 0
    assert len(started) > 4
    assert not still_running(started)


@pytest.mark.long
def test_commands_find_the_local_server_and_a_skill_is_written_out(environment, tmp_path):
    skill = {"kind": "skill", "text": "fix-vpn:\nWhen: it drops\n1. Restart \x1b[31mit"}
    with serving(environment, tmp_path / "data") as (_, client, _):
        client.post(
            "memories",
            memories=[{**skill, "metadata": {"name": "fix-vpn", "when": "When: it drops"}}],
        )
        assert run(environment, "skill", "--resource", "alice").stdout == "fix-vpn\n"
        assert "\x1b" not in run(environment, "skill", "fix-vpn", "--resource", "alice").stdout
        run(environment, "skill", "fix-vpn", "--resource", "alice", "--out", tmp_path / "fix-vpn")
        taken = run(environment, "serve", "--port", client.url.rpartition(":")[2])
    _, front, body = (tmp_path / "fix-vpn/SKILL.md").read_text().split("---\n")
    assert yaml.safe_load(front) == {"name": "fix-vpn", "description": "When: it drops"}
    assert "\n1. Restart" in body
    assert (taken.returncode, "--port" in taken.stderr) == (1, True)


@pytest.mark.parametrize(
    ("variables", "command", "code", "saying"),
    [
        ({"LONGTHREAD_REDIS_URL": "127.0.0.1"}, "serve", 1, "LONGTHREAD_REDIS_URL must be like"),
        ({}, "reindex", 2, "longthread serve"),
        ({"LONGTHREAD_MODEL": "gpt"}, "demo", 1, "LONGTHREAD_MODEL must be"),
        pytest.param(
            {"LONGTHREAD_EMBEDDER_DIR": "/nowhere"},
            "demo",
            1,
            "tokenizer.json",
            marks=pytest.mark.long,
        ),
        ({"UPSTASH_REDIS_REST_URL": "http://127.0.0.1:9"}, "demo", 1, "UPSTASH_REDIS_REST_TOKEN"),
    ],
)
def test_a_mistake_is_one_line(environment, variables, command, code, saying):
    failed = run(environment | variables, command)
    assert (failed.returncode, failed.stderr.count("\n")) == (code, 1)
    assert saying in failed.stderr


def test_the_demo_ends_in_a_prompt_that_knows_the_other_thread(environment, model):
    environment["LONGTHREAD_REDIS_URL"] = "only for serve"
    prompt = run(environment, "demo").stdout.partition("--- system ---")[2]
    assert "allergic to shellfish" in prompt
    assert '"lookups":12' in prompt
    model.script = lambda _: {"memories": [{"text": "An observation.", "sources": [1]}]}
    observed = run(environment | model.variables(), "demo").stdout
    assert "An observation." in observed.partition("--- system ---")[2]
