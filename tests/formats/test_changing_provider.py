"""Words, tool traffic and reasoning, stored in one provider's shape and asked for in another's."""

import base64

import pytest

from longthread.formats.message import Message
from tests.rig.shapes import (
    FORMATS,
    ONE_TALK,
    THINKING,
    chat_call,
    converted,
    exchange,
    invocation,
    text,
)
from tests.rig.talk import (
    assert_valid,
    assistant,
    codes,
    refused,
    result,
    user,
    wrapped,
)


def test_a_conversation_in_any_shape_becomes_the_same_in_each_format(bob):
    for shape, messages in ONE_TALK.items():
        bob.append(*messages, thread=shape)
        for format in FORMATS:
            context = converted(bob, format, thread=shape, scope="thread")
            assert (context["messages"], codes(context)) == (ONE_TALK[format], []), (shape, format)
        assert [item["message"] for item in bob.messages(thread=shape)] == messages


@pytest.mark.parametrize("shape", THINKING)
def test_reasoning_stays_for_its_own_provider_and_is_dropped_with_a_warning_for_others(bob, shape):
    bob.append(user("Is it?"), *(wrapped(raw, f"r{n}") for n, raw in enumerate(THINKING[shape])))
    for format in FORMATS:
        context = converted(bob, format)
        if format == shape:
            assert (context["messages"][1:], codes(context)) == (THINKING[shape], [])
        else:
            plain = assistant("Yes.", "converse" if format == "converse" else "chat")
            assert (context["messages"][1:], codes(context)) == ([plain], ["reasoning_dropped"])
            assert '["r0"]' in context["warnings"][0]["detail"]


def test_a_whole_reply_object_loses_only_what_a_request_would_refuse(bob):
    [reply] = THINKING["anthropic"]
    about = {"id": "msg_1", "type": "message", "stop_reason": "end_turn", "usage": {}}
    nulls = {"refusal": None, "tool_calls": None, "function_call": None, "annotations": []}
    bob.append(user("Is it?"), {**reply, **about}, user("Sure?"), assistant("Sure.", **nulls))
    assert converted(bob, "anthropic")["messages"][1::2] == [reply, assistant("Sure.")]
    for format in ("chat", "responses"):
        assert converted(bob, format)["messages"][1::2] == [assistant("Yes."), assistant("Sure.")]


def test_a_failure_stays_a_failure_and_a_falsy_result_stays_a_result(bob):
    failed = exchange("a", None, state="output-error", errorText="No such city")
    bob.append(user("Go."), {"role": "assistant", "parts": [failed, invocation("b", 0)]})
    results = converted(bob, "chat")["messages"][2:]
    assert [raw["content"] for raw in results] == ["Error: No such city", "0"]
    blocks = converted(bob, "anthropic")["messages"][2]["content"]
    assert [block.get("is_error") for block in blocks] == [True, None]
    blocks = converted(bob, "converse")["messages"][2]["content"]
    assert [block["toolResult"].get("status") for block in blocks] == ["error", None]


def test_ids_names_and_arguments_that_a_provider_would_refuse_are_mended(bob):
    odd = [chat_call("functions.look:0", "maps.look", '{"cut sho'), chat_call("x" * 70, "b", "")]
    custom = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "select 1"}}
    step = [
        {"role": "assistant", "content": None, "tool_calls": [*odd, custom]},
        *(result(id, f"for {id[0]}") for id in ("c", "x" * 70, "functions.look:0")),
    ]
    bob.append(user("Go."), *step, *step)
    for format in FORMATS:
        assert_valid(converted(bob, format), 16_000)
    messages = converted(bob, "anthropic")["messages"]
    blocks = [block for message in messages[1:] for block in message["content"]]
    answers = {
        block["tool_use_id"]: block["content"] for block in blocks if block["type"] == "tool_result"
    }
    uses = [block for block in blocks if block["type"] == "tool_use"]
    assert len(answers) == 6
    assert all(id.replace("_", "").isalnum() and len(id) <= 64 for id in answers)
    assert [(use["name"], use["input"], answers[use["id"]]) for use in uses] == 2 * [
        ("maps_look", {"input": '{"cut sho'}, "for f"),
        ("b", {}, "for x"),
        ("sql", {"input": "select 1"}, "for c"),
    ]


def test_a_malformed_call_is_rebuilt_even_for_its_own_format(bob):
    broken = assistant(None, tool_calls=[{"id": "a", "function": "look"}])
    bob.append(user("Go."), broken, result("a"))
    assert converted(bob, "chat")["messages"][1]["tool_calls"][0]["function"]["name"] == "tool"


def test_a_providers_own_tools_are_left_out_for_others_but_cited_text_crosses(bob):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    cited = {"citationsContent": {"content": [{"text": "It rains."}], "citations": []}}
    reply = {"role": "assistant", "content": [search, found, text("Sunny.")]}
    bob.append(user("Today?"), reply, user("Then?"), {"role": "assistant", "content": [cited]})
    context = converted(bob, "chat")
    assert context["messages"][1::2] == [assistant("Sunny."), assistant("It rains.")]
    assert codes(context) == ["not_converted"]
    assert converted(bob, "anthropic")["messages"][1] == reply


def test_speakers_are_told_apart_where_the_format_has_no_name(bob):
    bob.append(user("Hi.", name="Ana"))
    assert converted(bob, "chat")["messages"] == [user("Hi.", name="Ana")]
    assert converted(bob, "anthropic")["messages"] == [user("Ana: Hi.")]


@pytest.mark.parametrize("format", FORMATS)
def test_the_note_opens_the_latest_turn_in_the_new_format(bob, format):
    bob.append(*ONE_TALK["mastra"])
    bob.context(recall=False)
    bob.patch(patch={"city": "Faro"})
    context = converted(bob, format, input="And now?")
    assert "Faro" in context["note"]
    words_sent = [part.text for part in Message.read(context["messages"][-1]).parts]
    assert "\n\n".join(words_sent) == context["note"] + "\n\nAnd now?"


@pytest.mark.parametrize("format", FORMATS)
def test_a_message_that_grows_in_conversion_still_keeps_to_the_budget(bob, format):
    dense = base64.b64encode(b"1 " * 1_500).decode()
    file = {"type": "file", "mediaType": "text/plain", "data": dense}
    steps = [part for n in range(25) for part in (exchange(f"c{n}", "ok"), text("so"))]
    bob.append({"role": "user", "parts": [text("Sum these."), file]})
    bob.append({"role": "assistant", "parts": [text("Summed.")]})
    assert_valid(converted(bob, format, 1_000), 1_000)
    bob.append(user("Again."), {"role": "assistant", "parts": steps})
    assert_valid(converted(bob, format, 1_000), 1_000)


def test_an_append_converts_its_context_and_a_wrong_format_is_named(bob):
    reply = bob.append(user("Hi."), context={"format": "converse", "recall": False})
    assert reply["context"]["messages"] == [user("Hi.", "converse")]
    with refused(422, saying="anthropic"):
        bob.context(format="gemini")
    with refused(422, saying="at most 1000"):
        bob.context(drop_tools=[0] * 5_000)
