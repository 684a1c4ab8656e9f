"""An adapter changes nothing but memory. The TypeScript package runs the same table.

Each scenario runs twice: on the bare framework, which is the control, and with Longthread. The
model must be sent the same conversation both times, unless the scenario gives `sent`.
"""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from longthread.formats.message import Message
from longthread.formats.parts import Kind
from tests.adapters.apps import APPS
from tests.rig.chat import REFUSAL, Call

SCENARIOS = json.loads(Path(__file__).with_name("scenarios.json").read_text())


def is_covered_elsewhere(scenario, name, order):
    # The checkpointer has tests of its own, and sees nothing of hooks or retries.
    if name == "langgraph":
        return scenario.get("rule") != "ask before a tool"
    # Hooks are told apart by one mechanism, which masking the request tries in both orders.
    is_second_order = order == "last" and scenario["rule"] != "mask the request"
    return is_second_order and (name, scenario["rule"]) != ("langchain", "mask the reply")


def cases():
    for scenario in SCENARIOS:
        for name, app in APPS.items():
            if name in scenario.get("except", ()) or (
                scenario.get("resends") and not app.can_resend
            ):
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


def play(scenario, app, chat, *, keeps_messages):
    """Answers the conversation of each request to the model."""
    memory, mistakes = app.memory, []

    def answer(reply):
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
        text = call.get("say") or call.get("retry")
        if "delete" in call and memory:
            stored = memory.messages.list()
            memory.messages.delete(
                each.id for each in stored if call["delete"] in str(each.message)
            )
        elif "forget" in call and memory:
            memory.forget(call["forget"])
        elif "approve" in call:
            app.approve(call["approve"])
        elif text and "stopped" in replies[-1]:
            app.stop(text)
        elif text and "fails" in replies[-1]:
            with pytest.raises(Exception, match="Busy"):
                app.say(text)
        elif text:
            app.say(text)
        assert not chat.replies
        assert not (keeps_messages and "holds" in call) or call["holds"] in stored_in(memory)
    assert not mistakes
    return [lines(request.get("messages") or request["input"]) for request in chat.requests]


@pytest.mark.parametrize(("scenario", "name", "order"), list(cases()))
def test_scenario(scenario, name, order, chat, memory):
    settings = scenario.get("rule", ""), order == "first", scenario.get("resends", False)
    keeps_messages = name != "langgraph"
    sent = play(scenario, APPS[name](memory, *settings), chat, keeps_messages=keeps_messages)
    if keeps_messages and "sent" in scenario:
        assert sent[-1] == scenario["sent"]
    else:
        assert sent == play(scenario, APPS[name](None, *settings), chat, keeps_messages=False)

    if keeps_messages and "stored" in scenario:
        assert stored_in(memory) == scenario["stored"]
    if keeps_messages and (hidden := scenario.get("hidden")):
        memory.settle()
        elsewhere = memory.context(f"What about the {hidden} and the cabin?", thread="other")
        assert hidden not in f"{stored_in(memory)} {elsewhere.note} {memory.search(hidden).results}"
