import base64
import json
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from longthread.formats.conversion.converter import convert
from longthread.formats.message import Message
from tests.rig.provider_types import assert_messages_accepted
from tests.rig.talk import (
    SHAPES,
    assert_valid,
    assistant,
    calls,
    codes,
    refused,
    result,
    user,
    words,
    wrapped,
)

FORMATS = ("chat", "responses", "anthropic", "converse")
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n pixels").decode()
PDF = base64.b64encode(b"%PDF-1.7 pages").decode()
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG}", f"data:application/pdf;base64,{PDF}"
LINK = "https://example.com/cat.png"
ARGUMENTS = {"city": "Porto"}
ARGUMENTS_TEXT = '{"city":"Porto"}'


def chat_call(id, name="weather", arguments=ARGUMENTS_TEXT):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def base64_source(media_type, data):
    return {"type": "base64", "media_type": media_type, "data": data}


def exchange(id, output, **more):
    state = {"state": "output-available", "input": ARGUMENTS, "output": output}
    return {"type": "tool-weather", "toolCallId": id, **state, **more}


def invocation(id, outcome):
    state = {"toolCallId": id, "toolName": "weather", "args": ARGUMENTS, "result": outcome}
    return {"type": "tool-invocation", "toolInvocation": {"state": "result", **state}}


def text(said):
    return {"type": "text", "text": said}


# One conversation, as each provider and framework would store it.
ONE_TALK = {
    "chat": [
        {"role": "user", "content": [
            text("Here?"), {"type": "image_url", "image_url": {"url": PNG_URL}},
        ]},
        assistant("Looking.", tool_calls=[chat_call("a"), chat_call("b")]),
        result("a", "19"),
        result("b", "dry"),
        assistant("Mild."),
    ],
    "responses": [
        {"role": "user", "content": [
            {"type": "input_text", "text": "Here?"},
            {"type": "input_image", "image_url": PNG_URL, "detail": "auto"},
        ]},
        assistant("Looking."),
        *({"type": "function_call", "call_id": id, **chat_call(id)["function"]} for id in "ab"),
        result("a", "19", "responses"),
        result("b", "dry", "responses"),
        assistant("Mild."),
    ],
    "anthropic": [
        {"role": "user", "content": [
            text("Here?"), {"type": "image", "source": base64_source("image/png", PNG)},
        ]},
        {"role": "assistant", "content": [
            text("Looking."),
            *({"type": "tool_use", "id": id, "name": "weather", "input": ARGUMENTS} for id in "ab"),
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "a", "content": "19"},
            {"type": "tool_result", "tool_use_id": "b", "content": "dry"},
        ]},
        assistant("Mild."),
    ],
    "converse": [
        {"role": "user", "content": [
            {"text": "Here?"}, {"image": {"format": "png", "source": {"bytes": PNG}}},
        ]},
        {"role": "assistant", "content": [
            {"text": "Looking."},
            *({"toolUse": {"toolUseId": id, "name": "weather", "input": ARGUMENTS}} for id in "ab"),
        ]},
        {"role": "user", "content": [
            {"toolResult": {"toolUseId": "a", "content": [{"text": "19"}]}},
            {"toolResult": {"toolUseId": "b", "content": [{"text": "dry"}]}},
        ]},
        assistant("Mild.", "converse"),
    ],
    "ai_sdk": [
        {"role": "user", "content": [text("Here?"), {"type": "image", "image": PNG}]},
        {"role": "assistant", "content": [
            text("Looking."),
            *(
                {"type": "tool-call", "toolCallId": id, "toolName": "weather", "input": ARGUMENTS}
                for id in "ab"
            ),
        ]},
        result("a", "19", "ai_sdk"),
        result("b", "dry", "ai_sdk"),
        assistant("Mild."),
    ],
    "ai_sdk_parts": [
        {"id": "u", "role": "user", "parts": [
            text("Here?"), {"type": "file", "mediaType": "image/png", "url": PNG_URL},
        ]},
        {"id": "r", "role": "assistant", "parts": [
            {"type": "step-start"}, text("Looking."), exchange("a", "19"), exchange("b", "dry"),
            {"type": "step-start"}, text("Mild."),
        ]},
    ],
    "mastra": [
        {"role": "user", "content": {
            "format": 2, "parts": [text("Here?")],
            "experimental_attachments": [{"url": PNG_URL, "contentType": "image/png"}],
        }},
        {"role": "assistant", "content": {"format": 2, "content": "Mild.", "parts": [
            text("Looking."), invocation("a", 19), invocation("b", "dry"), text("Mild."),
        ]}},
    ],
}  # fmt: skip


def converted(client, format, budget=16_000, **options):
    context = client.context(format=format, recall=False, max_tokens=budget, **options)
    messages = context["messages"]
    assert_messages_accepted(messages, format)
    assert len(context["message_ids"]) == len(messages)
    counted = sum(Message.read(raw).count_tokens() for raw in messages)
    assert counted <= context["tokens"]["total"] <= budget
    if format == "converse":
        assert all(raw["role"] == ("user", "assistant")[n % 2] for n, raw in enumerate(messages))
    return context


def test_a_conversation_in_any_shape_becomes_the_same_in_each_format(bob):
    for shape, messages in ONE_TALK.items():
        bob.append(*messages, thread=shape)
        for format in FORMATS:
            context = converted(bob, format, thread=shape, scope="thread")
            assert (context["messages"], codes(context)) == (ONE_TALK[format], []), (shape, format)
        assert [item["message"] for item in bob.messages(thread=shape)] == messages


THINKING = {
    "anthropic": [{"role": "assistant", "content": [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "redacted_thinking", "data": "x"},
        text("Yes."),
    ]}],
    "converse": [{"role": "assistant", "content": [
        {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}},
        {"text": "Yes."},
    ]}],
    "responses": [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"},
        {"type": "message", "id": "msg_1", "status": "completed", "role": "assistant",
         "content": [{"type": "output_text", "text": "Yes.", "annotations": []}]},
    ],
}  # fmt: skip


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


@pytest.mark.parametrize(
    ("block", "payload", "takers"),
    [
        ({"type": "file", "file": {"filename": "a b.pdf", "file_data": PDF_URL}}, PDF, FORMATS),
        ({"type": "document", "source": base64_source("application/pdf", PDF)}, PDF, FORMATS),
        ({"document": {"format": "pdf", "name": "a", "source": {"bytes": PDF}}}, PDF, FORMATS),
        ({"type": "file", "mimeType": "image/jpg", "data": PNG}, "png", FORMATS),
        ({"type": "file", "mediaType": "text/csv", "data": "YSxiCjEsMg=="}, "a,b", FORMATS),
        ({"type": "image", "image": LINK}, LINK, FORMATS[:3]),
        ({"type": "input_file", "file_id": "file-1"}, "file-1", FORMATS[:2]),
        ({"type": "image", "source": {"type": "file", "file_id": "f1"}}, "f1", ["anthropic"]),
        ({"type": "file", "filename": "a.docx", "data": "UEsD"}, "UEsD", FORMATS[1::2]),
        ({"audio": {"format": "wav", "source": {"bytes": "UklG"}}}, "UklG", FORMATS[::3]),
        ({"type": "image", "image": "not base64!"}, "", []),
    ],
)
def test_an_attachment_crosses_or_is_marked_and_warned_of(bob, block, payload, takers):
    bob.append({"role": "user", "content": [block]})
    for format in FORMATS:
        context = converted(bob, format)
        sent = json.dumps(context["messages"])
        if format in takers:
            assert (payload in sent, codes(context)) == (True, []), format
        else:
            assert ("attachment left out" in sent, codes(context)) == (True, ["not_converted"])


def test_converse_documents_have_distinct_names_and_some_text(bob):
    file = {"type": "input_file", "filename": "résumé_v2.pdf", "file_data": PDF_URL}
    bob.append({"role": "user", "content": [file, file]}, assistant("ok"))
    sent = converted(bob, "converse", input=[{"role": "user", "content": [file]}])["messages"]
    names = [
        block["document"]["name"] for m in sent for block in m["content"] if "document" in block
    ]
    assert names == ["r sum v2 pdf (1-1)", "r sum v2 pdf (1-2)", "r sum v2 pdf (3-1)"]
    assert all(any("text" in block for block in message["content"]) for message in sent)


def test_an_image_in_a_result_crosses_and_in_chat_follows_the_last_result(bob):
    image = {"type": "image", "source": base64_source("image/png", PNG)}
    asked = calls("a", "b", shape="anthropic")
    bob.append(user("Look."), *asked, result("a", [image], "anthropic"), result("b"))
    for format in FORMATS:
        context = converted(bob, format)
        assert (PNG in json.dumps(context["messages"]), codes(context)) == (True, [])
    roles = [raw["role"] for raw in converted(bob, "chat")["messages"]]
    assert roles == ["user", "assistant", "tool", "tool", "user"]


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


@st.composite
def turn(draw):
    shapes, sizes = st.sampled_from(SHAPES), st.sampled_from([3, 40, 300])
    messages = [user(words(draw(sizes)), draw(st.sampled_from(["chat", "anthropic", "converse"])))]
    for ids in draw(st.lists(st.sampled_from(["a", "ab", "."]), max_size=2)):
        answered = draw(st.permutations(ids))[draw(st.integers(0, 1)) :]
        messages += calls(*ids, shape=draw(shapes))
        messages += [result(id, words(draw(sizes)), draw(shapes)) for id in answered]
    parts = [exchange("a", words(draw(sizes))), text("So.")]
    endings = [
        [],
        [assistant("Done.")],
        [{"role": "assistant", "parts": parts}],
        *THINKING.values(),
    ]
    return messages + draw(st.sampled_from(endings))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(turn(), min_size=2, max_size=4), st.sampled_from(FORMATS))
def test_a_thread_of_mixed_shapes_is_valid_within_budget_and_stable(bob, turns, format):
    client, before = bob.of(str(uuid.uuid4())), None
    for messages in turns:
        client.append(*messages)
        context = converted(client, format, 1_000)
        if format != "responses":
            assert_valid(context, 1_000)
        if before and not context["cut"]:
            stable = before["stable"]
            assert context["messages"][:stable] == before["messages"][:stable]
        before = context


FIELDS = """type text source data url image_url file image document format bytes output toolResult
toolUse toolUseId content state toolCallId toolInvocation result value is_error id name tool_use_id
citationsContent mediaType status"""
WORDS = """image file document text tool_use tool_result tool-result tool-x output-available content
result data:;base64, é"""
NAMES = st.sampled_from(FIELDS.split())
LEAVES = st.none() | st.booleans() | st.integers(0, 1) | st.sampled_from(WORDS.split())
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=6
)
BLOCKS = st.builds(
    lambda kind, rest: {**rest, **kind},
    st.dictionaries(st.just("type"), LEAVES),
    st.dictionaries(NAMES, VALUES, max_size=4),
)


@settings(max_examples=150)
@given(
    st.sampled_from(["user", "assistant", "tool"]),
    st.lists(BLOCKS | LEAVES, min_size=1, max_size=3),
)
def test_any_storable_message_converts_and_is_counted_exactly(role, content):
    message = Message.read({"role": role, "content": content})
    for format in () if message.is_blank else FORMATS:
        outcome = convert(message, format, 1)
        counted = sum(written.count_tokens() for written in outcome.messages)
        assert message.count_tokens() + outcome.added_tokens(message) == counted
