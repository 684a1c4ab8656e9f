"""The real command lines, each with our hooks and a scripted model: `make test-agents`."""

import json
import os
from uuid import uuid4

import pytest

from tests.coding_agents.machine import Machine
from tests.coding_agents.scripted import REPLY, ScriptedModel
from tests.rig.client import Client
from tests.rig.paths import COMMAND

RULE = "Never push to main."
DECISION = "We decided to deduplicate Stripe webhooks with a unique index in Postgres."
PROMPT = "How do we deduplicate Stripe webhooks? Run `expr 40 + 2`"
LOGS = {"claude": ".claude/projects", "codex": ".codex/sessions"}


@pytest.fixture
def scripted():
    with ScriptedModel() as model:
        yield model
        model.shutdown()


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_the_model_is_briefed_and_the_turn_is_stored(served, scripted, tmp_path, agent):
    key = served.client().post("keys", vault=f"vault-{uuid4()}", access="admin")["key"]
    project = Client(served.stack.url, key, "git.example/acme/ledger")
    project.post("memories", memories=[{"text": RULE, "standing": True}])
    project.append({"role": "user", "content": DECISION}, thread="yesterday")
    project.settle()
    machine = Machine(tmp_path, os.environ["CODING_AGENTS"], scripted.url)
    folder = machine.checkout("ledger", "git@git.example:acme/ledger.git")
    service = {"LONGTHREAD_URL": project.url, "LONGTHREAD_API_KEY": key}
    # Only these commands get the key. The hooks must find it where `install` has put it.
    machine.run([*COMMAND, "hook", "install", agent], folder, service)

    assert REPLY in machine.ask(agent, folder, PROMPT)

    sent = json.dumps(scripted.requests[-1])
    assert RULE in sent and DECISION in sent
    [thread] = {thread["id"] for thread in project.get("threads")["items"]} - {"yesterday"}
    asked, call, result, reply = (stored["message"] for stored in project.messages(thread=thread))
    assert (asked["content"], reply["content"]) == (PROMPT, REPLY)
    assert "40 + 2" in json.dumps(call) and result["content"] == "42"
    if agent in LOGS:
        report = machine.run([*COMMAND, "import", LOGS[agent], "--json"], tmp_path, service)
        assert json.loads(report)["existing"] == {"thread": 1, "message": 4}
        assert json.loads(report)["added"] == {}
