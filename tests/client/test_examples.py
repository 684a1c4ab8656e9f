"""Each example runs as it stands, on the real SDK or framework and the scripted model."""

import json
from pathlib import Path

import pytest

from tests.rig.chat import Call

EXAMPLES = Path(__file__).parents[2] / "examples"
FIRST_STEPS = sorted(
    {path.stem for path in EXAMPLES.glob("*.py")} - {"supervisor", "support_agent", "tool_loop"}
)


def run(name):
    # Not runpy: it would make this the main module, which a function forked meanwhile runs again.
    path = EXAMPLES / f"{name}.py"
    exec(compile(path.read_bytes(), path, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("name", FIRST_STEPS)
def test_ten_lines_remember_across_threads(name, chat, capsys):
    chat.replies = ["Noted.\n"]
    run(name)
    first, *_, second = capsys.readouterr().out.splitlines()
    assert "Taberna Azul" not in first
    assert "Taberna Azul" in second
    assert len([line for line in (EXAMPLES / f"{name}.py").read_text().splitlines() if line]) <= 10


def test_a_model_stores_a_fact_with_its_tool(chat, memory):
    chat.replies = [Call("store_fact", {"text": "Alice wants to eat at Taberna Azul."}), "Noted."]
    run("tool_loop")
    assert [fact.text for fact in memory.memories.list()] == ["Alice wants to eat at Taberna Azul."]
    roles = [item.message["role"] for item in memory.messages.list(thread="dinner")]
    assert roles == ["user", "assistant", "tool", "assistant"]


def test_parallel_subagents_lose_no_finding(chat, memory):
    chat.replies = [f"Finding {n}." for n in range(4)]
    run("supervisor")
    findings = memory.store.get("trip", "research").value["findings"]
    assert sorted(entry["finding"] for entry in findings) == [f"Finding {n}." for n in range(4)]
    assert all(entry["finding"] in chat.prompt for entry in findings)
    for second_delegation in chat.requests[2:4]:
        system, _question = second_delegation["messages"]
        assert "cities_covered" in json.dumps(system)
    for topic in "food", "hotels":
        notes = memory.at(agent=topic).working_memory.get()
        assert notes.value == {"cities_covered": ["Lisbon", "Porto"]}
    assert len(list(memory.threads.list())) == 5


def test_support_knows_the_company_and_never_hears_the_analyst(chat):
    chat.replies = ["I am sorry about the kettle.", "Kettle churn risk: offer no refund.", "Soon."]
    run("support_agent")
    _, analyst, support = map(json.dumps, chat.requests)
    assert "My kettle leaks" in analyst and "My kettle leaks" in support
    assert "within 30 days" in support and "churn" not in support
