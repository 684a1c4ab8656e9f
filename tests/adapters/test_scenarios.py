"""An adapter changes nothing but memory. The TypeScript package runs the same table.

Each scenario runs twice: on the bare framework, which is the control, and with Longthread. The
model must be sent the same conversation both times, unless the scenario gives `sent`.
"""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from longthread.client.connection import Connection
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from tests.adapters.apps import APPS
from tests.rig.chat import REFUSAL, Call

SCENARIOS = json.loads(Path(__file__).with_name("scenarios.json").read_text())
CONTROLS = {}


def is_covered_elsewhere(scenario, name, order):
    # The checkpointer has tests of its own, and sees nothing of hooks or retries.
    if name == "langgraph":
        return scenario.get("rule") != "ask before a tool"
    # These two stand in the same place among the hooks, wherever they are listed.
    is_at_the_end = (
        "reply" in scenario.get("rule", "") or scenario.get("late") or "found" in scenario
    )
    return order == "last" and name in ("pydantic-ai", "strands") and not is_at_the_end


def cases():
    for scenario in SCENARIOS:
        for name, app in APPS.items():
            if name in scenario.get("except", ()) or name not in scenario.get("only", [name]):
                continue
            if scenario.get("resends") and not app.can_resend:
                continue
            has_order = scenario.get("orders") and name not in ("openai-agents", "langgraph")
            for order in ("first", "last") if has_order else ("first",):
                marks = [pytest.mark.long] if is_covered_elsewhere(scenario, name, order) else []
                label = f"{name} {order}: {scenario['name']}"
                yield pytest.param(scenario, name, order, id=label, marks=marks)


def lines(messages):
    """A conversation in any provider's shape, without its note."""
    found = []
    for message in map(Message.read, messages):
        for part in message.parts if message.role != "system" else ():
            text = re.sub(r"(?s)<memory_note.*</memory_note>", "", part.text).strip()
            if part.kind is Kind.CALL:
                found.append(f"call: {part.tool}")
            elif part.kind is Kind.RESULT:
                is_booked = "Cabin" in text or text == "Final result processed."
                found.append(
                    f"result: {text if 'Cabin' in text else 'Cabin 7' if is_booked else 'other'}"
                )
            # Some of Bedrock's models refuse a request straight after a result.
            elif part.kind is Kind.TEXT and text and text != "[tool results received]":
                found.append(f"{message.raw['role']}: {text}")
    return found


def stored_in(memory):
    return lines(stored.message for stored in memory.messages.list())


def act(app, call, replies):
    text, memory = call.get("say") or call.get("retry"), app.memory
    if "delete" in call and memory:
        stored = memory.messages.list()
        memory.messages.delete(each.id for each in stored if call["delete"] in str(each.message))
    elif "forget" in call and memory:
        memory.forget(call["forget"])
    elif "approve" in call:
        app.approve(call["approve"])
    elif "blocked" in call:
        with pytest.raises(Exception, match=r"Blocked|tripwire"):
            app.say(text)
    elif text and "stopped" in replies[-1]:
        app.stop(text)
    elif text and "fails" in replies[-1]:
        with pytest.raises(Exception, match="Busy"):
            app.say(text)
    elif text:
        app.say(text)


def play(scenario, app, chat, *, keeps_messages, meanwhile=lambda: None):
    """Answers the conversation of each request to the model."""
    memory, mistakes = app.memory, []

    def answer(reply):
        meanwhile()
        if keeps_messages and "stored" in reply and stored_in(memory) != reply["stored"]:
            mistakes.append(stored_in(memory))
        return REFUSAL if "fails" in reply else reply.get("text") or Call(reply["call"])

    chat.requests.clear()
    for call in scenario["calls"]:
        replies = [
            {"text": reply} if type(reply) is str else reply for reply in call.get("replies", ())
        ]
        chat.replies = [partial(answer, reply) for reply in replies]
        app.memory = None if call.get("elsewhere") else memory
        act(app, call, replies)
        assert not chat.replies
        assert not (keeps_messages and "holds" in call) or call["holds"] in stored_in(memory)
    assert not mistakes
    return [lines(request.get("messages") or request["input"]) for request in chat.requests]


@pytest.mark.parametrize(("scenario", "name", "order"), list(cases()))
def test_scenario(scenario, name, order, chat, memory, work, monkeypatch):
    written, send = [], Connection.send

    def noting(connection, method, path, fields, *more):
        written.extend(fields.get("messages", ()))
        return send(connection, method, path, fields, *more)

    monkeypatch.setattr(Connection, "send", noting)
    settings = scenario.get("rule", ""), order == "first", scenario.get("resends", False)
    keeps_messages = name != "langgraph"
    app, found_early = APPS[name](memory, *settings), []

    def index():
        work()
        found_early.append(scenario["hidden"] in memory.search(scenario["hidden"]).text)

    # A hook that ends a run masks steps that were stored as they ended, and may be indexed by then.
    late = {"meanwhile": index} if scenario.get("late") else {}
    sent = play(scenario, app, chat, keeps_messages=keeps_messages, **late)
    assert not (late and keeps_messages) or found_early == [False, True, False]
    if keeps_messages and "sent" in scenario:
        assert sent[-1] == scenario["sent"]
    else:
        # Without Longthread there is no order, so one control serves both.
        if (control := (scenario["name"], name)) not in CONTROLS:
            bare = APPS[name](None, *settings)
            CONTROLS[control] = play(scenario, bare, chat, keeps_messages=False)
        assert sent == CONTROLS[control]

    if keeps_messages and "stored" in scenario:
        assert stored_in(memory) == scenario["stored"]
    if keeps_messages and (hidden := scenario.get("hidden")):
        # Indexing and observing may run at any moment, so a mask must never come late.
        if "rule" in scenario and not scenario.get("late"):
            assert hidden not in str([sent for sent in written if sent.get("remember", True)])
        work()
        elsewhere = memory.context(f"What about the {hidden} and the cabin?", thread="other")
        assert hidden not in f"{stored_in(memory)} {elsewhere.note} {memory.search(hidden).results}"
        assert scenario.get("found", "") in memory.search("cabin").text
