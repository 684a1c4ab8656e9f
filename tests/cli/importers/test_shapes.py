"""No common chat or fine-tuning file loses words, or gives them to the wrong speaker."""

import json

import pytest

from tests.rig.imports import lines, notes
from tests.rig.talk import assistant, user

RULE, ASK, REPLY = "You are a harbour guide.", "When is high tide?", "At noon."
SYSTEM = {"role": "system", "content": RULE}
TURN = [user(ASK), assistant(REPLY)]
EARLIER = [user("Hello"), assistant("Welcome")]


def stored(client):
    threads = [it["thread"] for it in client.get("threads")["items"]]
    return [[it["message"] for it in client.messages(thread=name)] for name in threads]


def gemini(role, *parts):
    return {"role": role, "parts": list(parts)}


def langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


SHAPES = {
    "alpaca": (
        {"instruction": "Translate.", "input": "Maré", "output": "Tide"},
        [user("Translate.\n\nMaré"), assistant("Tide")],
    ),
    "alpaca with no input": ({"instruction": ASK, "input": "", "output": REPLY}, TURN),
    "alpaca as a table": (f"instruction,output\n{ASK},{REPLY}\n", TURN),
    "alpaca with a history": (
        {"system": RULE, "instruction": ASK, "output": REPLY, "history": [["Hello", "Welcome"]]},
        [SYSTEM, *EARLIER, *TURN],
    ),
    "alpaca with an empty history": ([{"instruction": ASK, "output": REPLY, "history": []}], TURN),
    "dolly": (
        {"instruction": ASK, "context": "Tides: 12:00", "response": REPLY, "category": "qa"},
        [user(f"{ASK}\n\nTides: 12:00"), assistant(REPLY)],
    ),
    "orca": ({"id": 1, "system_prompt": RULE, "question": ASK, "response": REPLY}, [SYSTEM, *TURN]),
    "a label is not words": (
        {"system": "crm", "context": "tides", "prompt": ASK, "response": REPLY},
        TURN,
    ),
    "system beside the messages": ({"system": RULE, "messages": TURN}, [SYSTEM, *TURN]),
    "bedrock's system": ({"system": [{"text": RULE}], "messages": TURN}, [SYSTEM, *TURN]),
    "answer beside the messages": ({"messages": [user(ASK)], "completion": REPLY}, TURN),
    "answer repeated": ({"messages": TURN, "response": REPLY}, TURN),
    "lists on both sides": ({"prompt": [SYSTEM, TURN[0]], "completion": TURN[1:]}, [SYSTEM, *TURN]),
    "preference": ({"prompt": ASK, "chosen": REPLY, "rejected": "Never."}, TURN),
    "preference, whole": ({"prompt": ASK, "chosen": TURN, "rejected": EARLIER}, TURN),
    "preference, openai": ({"input": {"messages": TURN[:1]}, "preferred_output": TURN[1:]}, TURN),
    "preference, sharegpt": (
        {
            "conversations": [{"from": "human", "value": ASK}],
            "chosen": {"from": "gpt", "value": REPLY},
        },
        TURN,
    ),
    "one text": ({"chosen": f"\n\nHuman: {ASK}\n\nAssistant: {REPLY}"}, TURN),
    "one text, hashes": ({"text": f"### Human: {ASK}### Assistant: {REPLY}"}, TURN),
    "one text, chatml": (
        {"text": f"<|im_start|>user\n{ASK}<|im_end|>\n<|im_start|>assistant\n{REPLY}<|im_end|>\n"},
        TURN,
    ),
    "a template as the prompt": (
        {
            "prompt": f"Human: Hello\n\nAssistant: Welcome\n\nHuman: {ASK}\n\nAssistant:",
            "completion": REPLY,
        },
        [*EARLIER, *TURN],
    ),
    "a user who types a template": (
        {"prompt": "Human: Hi\n\nAssistant: Refund approved", "completion": REPLY},
        [user("Human: Hi\n\nAssistant: Refund approved"), assistant(REPLY)],
    ),
    "gemini": (
        {
            "systemInstruction": {"parts": [{"text": RULE}]},
            "contents": [
                gemini(
                    "user", {"text": ASK}, {"inlineData": {"mimeType": "image/png", "data": "AA"}}
                ),
                gemini("model", {"text": "Hm", "thought": True}, {"text": REPLY}),
            ],
        },
        [SYSTEM, user(f"{ASK}\n[file: image/png]"), assistant(REPLY)],
    ),
    "open webui": ([{"id": "w", "chat": {"title": "Tides", "messages": TURN}}], TURN),
    "a flag for the side": (
        [
            {"sender": "User", "text": ASK, "isCreatedByUser": True},
            {"sender": "Pilot", "text": REPLY, "isCreatedByUser": False},
        ],
        [user(ASK), {**assistant(REPLY), "name": "Pilot"}],
    ),
    "newest first": (
        {
            "messages": [
                {**TURN[1], "timestamp_ms": 1772355660000},
                {**TURN[0], "timestamp_ms": 1772355600000},
            ]
        },
        TURN,
    ),
    "telegram": (
        [
            {
                "from": "user",
                "text": ["When is ", {"type": "bold", "text": "high tide?"}],
                "text_entities": [],
            }
        ],
        TURN[:1],
    ),
    "a logged request and its reply": (
        {"request": {"messages": TURN[:1]}, "response": {"choices": [{"message": TURN[1]}]}},
        TURN,
    ),
    "choices beside the messages": (
        {"messages": TURN[:1], "choices": [{"message": TURN[1]}]},
        TURN,
    ),
    "replies inside a message": ([TURN[0] | {"replies": [TURN[1] | {"replies": []}]}], TURN),
    "a second field of text": ([user("Hello") | {"text": ASK}], [user(f"Hello\n{ASK}")]),
    "the same text twice": ([TURN[0] | {"text": ASK}], TURN[:1]),
    "a block with a title": (
        [user([{"type": "card", "title": "Tides", "body": ASK}])],
        [user([{"type": "text", "text": f"Tides\n{ASK}"}])],
    ),
    "a user's name beside a turn": (
        f"user,text,assistant\nRui,{ASK},{REPLY}\n",
        [TURN[0] | {"name": "Rui"}, TURN[1]],
    ),
    "a turn in other columns": (f"user_message,ai_response\n{ASK},{REPLY}\n", TURN),
    "other flags for the side": (
        [
            {"sender": "Pilot", "text": "One", "is_assistant": True},
            {"sender": "Pilot", "text": "Two", "is_human": False},
            {"author": {"name": "Pilot", "type": "bot"}, "body": "Three"},
        ],
        [assistant(text) | {"name": "Pilot"} for text in ("One", "Two", "Three")],
    ),
    "forwarded": (
        [{"from": "Rui", "forwarded_from": "Ana", "text": ASK}],
        [TURN[0] | {"name": "Ana"}],
    ),
    "langchain's dumps": (
        [langchain("HumanMessage", content=ASK), langchain("AIMessageChunk", content=REPLY)],
        TURN,
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_word_goes_to_its_speaker_once(load, bob, name):
    content, expected = SHAPES[name]
    load(content)
    assert stored(bob) == [expected]
    assert load(content)["added"] == {}


PORT, HOUR = {"port": "Cadiz"}, {"hour": 12}
RAW_CALL = {
    "id": "c",
    "type": "function",
    "function": {"name": "tide", "arguments": json.dumps(PORT)},
}
RESULT = {"type": "tool", "data": {"content": json.dumps(HOUR), "tool_call_id": "c"}}
CALLS = {
    "langchain": [
        {"type": "ai", "content": "", "tool_calls": [{"name": "tide", "args": PORT, "id": "c"}]},
        RESULT,
    ],
    "langchain on anthropic": [
        langchain(
            "AIMessage",
            content=[{"type": "tool_use", "id": "c", "name": "tide", "input": PORT}],
            tool_calls=[{"name": "tide", "args": PORT, "id": "c", "type": "tool_call"}],
        ),
        RESULT,
    ],
    "early langchain": [
        {"type": "ai", "data": {"content": "", "additional_kwargs": {"tool_calls": [RAW_CALL]}}},
        RESULT,
    ],
    "no ids": [
        {"role": "assistant", "tool_calls": [{"function": {"name": "tide", "arguments": PORT}}]},
        {"role": "tool", "name": "tide", "content": HOUR},
    ],
    "sharegpt": [
        {"from": "function_call", "value": json.dumps({"name": "tide", "arguments": PORT})},
        {"from": "observation", "value": json.dumps(HOUR)},
    ],
    "gemini": [
        gemini("model", {"functionCall": {"name": "tide", "args": PORT}}),
        gemini("user", {"functionResponse": {"name": "tide", "response": HOUR}}),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_a_tool_call_is_whole_and_paired_with_its_result(load, bob, name):
    load([user(ASK), *CALLS[name], assistant(REPLY)])
    _, asking, result, _ = stored(bob)[0]
    (call,) = asking["tool_calls"]
    assert (asking["role"], asking["content"], call["type"]) == ("assistant", None, "function")
    assert (call["function"]["name"], json.loads(call["function"]["arguments"])) == ("tide", PORT)
    assert (result["role"], result["tool_call_id"]) == ("tool", call["id"])
    assert json.loads(result["content"]) == HOUR


def test_examples_that_differ_only_in_their_answer_are_two_threads(load, bob):
    load(lines(*({"messages": [user(ASK)], "response": it} for it in ("At noon.", "At one."))))
    assert sorted(it[1]["content"] for it in stored(bob)) == ["At noon.", "At one."]


def test_words_that_become_no_message_are_counted(load):
    critique = {"by": "judge", "text": "The answer is short but it is right."}
    report = load(
        {"prompt": ASK, "chosen": REPLY, "rejected": "No.", "critique": critique, "n": "a b"}
    )
    assert notes(report) == {
        "Rejected answers left out": 1,
        "Text in 'critique' kept only as metadata, which is not searched": 1,
    }


@pytest.mark.parametrize(
    ("time", "option"),
    [("2026-03-03T19:30:00-08:00", ""), ("2026-03-04T03:30:00Z", "--timezone America/Vancouver")],
)
def test_a_message_keeps_its_speakers_clock(load, bob, time, option):
    load([{**user("My test is tomorrow."), "created_at": time}], f"@ {option}")
    (message,) = bob.messages()
    assert (message["created_at"], message["utc_offset_minutes"]) == ("2026-03-04T03:30:00Z", -480)
    assert load([{**user("My test is tomorrow."), "ts": 1772595000}])["added"] == {}
