"""What a provider needs back comes back, and words are words wherever they sit."""

import json

import pytest

from tests.rig.conversations import PNG, PNG_URL, mcp_result, text
from tests.rig.provider_rules import FORMATS, objects_in
from tests.rig.talk import assistant, calls, codes, prompt_in, result, user

GO = user("Go.")
SIGNED_ID = "call_7__thought__" + "Ab+/" * 30
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
SDK_CALL = {"type": "tool-call", "toolCallId": "c1", "toolName": "pay", "input": {}}
REQUEST = {"type": "tool-approval-request", "approvalId": "a1", "toolCallId": "c1"}
APPROVED = {"type": "tool-approval-response", "approvalId": "a1", "approved": True}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
HOSTED = {"call_id": None, "execution": "server"}
MCP = {"name": "ask", "arguments": "{}", "server_label": "wiki"}


def block_of(messages):
    return (messages[0] if isinstance(messages, list) else messages)["content"][0]


KEPT_WHOLE = {
    "an id that holds a signature": ("chat", [GO, *calls(SIGNED_ID), result(SIGNED_ID)]),
    "a gateway's reasoning": (
        "chat",
        [
            GO,
            {**calls("c1")[0], "reasoning_content": "Hm.", "thinking_blocks": [THOUGHT]},
            result("c1"),
        ],
    ),
    "an unknown field and block in chat": (
        "chat",
        [
            user([text("See."), {"type": "scan_url", "scan_url": {"url": "u"}}]),
            assistant("Seen.", mood="calm"),
        ],
    ),
    "a refusal, and a spoken answer's id": (
        "chat",
        [
            GO,
            assistant(None, refusal="I cannot."),
            GO,
            {"role": "assistant", "audio": {"id": "audio_1"}},
        ],
    ),
    "a compaction": ("responses", [{"type": "compaction", "encrypted_content": "x"}, GO]),
    "a hosted search with no id": (
        "responses",
        [
            GO,
            {"type": "tool_search_call", "arguments": {}, **HOSTED},
            {"type": "tool_search_output", "tools": [], **HOSTED},
        ],
    ),
    "an unknown item with a call id": (
        "responses",
        [GO, {"type": "radar_call", "call_id": "r"}, GO],
    ),
    "an approval for OpenAI to act on": (
        "responses",
        [
            GO,
            {"type": "mcp_approval_request", "id": "m1", **MCP},
            {"type": "mcp_approval_response", "approval_request_id": "m1", "approve": True},
        ],
    ),
    "an unknown block in anthropic": (
        "anthropic",
        [GO, assistant([{"type": "sketch", "lines": 3}, text("So.")])],
    ),
    "a paused turn": ("anthropic", [GO, assistant([SEARCH])]),
    "a hosted result that comes a step late": (
        "anthropic",
        [
            GO,
            assistant([SEARCH, block_of(calls("c1", shape="anthropic"))]),
            result("c1", shape="anthropic"),
            assistant([FOUND, text("So.")]),
        ],
    ),
    "an unknown block, and an id with a colon": (
        "converse",
        [
            {"role": "user", "content": [{"text": "Go."}, {"sketch": {"lines": 3}}]},
            *calls("functions.look:0", shape="converse"),
            result("functions.look:0", shape="converse"),
        ],
    ),
    "an approved call for the SDK to run": (
        "ai-sdk",
        [
            GO,
            assistant([SDK_CALL, REQUEST]),
            {"role": "tool", "content": [APPROVED]},
        ],
    ),
}


@pytest.mark.parametrize("case", KEPT_WHOLE)
def test_in_its_own_format_or_with_none_it_comes_back_whole(bob, case):
    format, messages = KEPT_WHOLE[case]
    bob.append(*messages)
    for asked in (format, None):
        context = bob.context(format=asked, recall=False, explain=True)
        assert (context["messages"], codes(context)) == (messages, [])
        assert context["explanation"]["repairs"] == []
    for other in FORMATS:
        prompt_in(bob, other)


def test_an_id_that_only_its_own_server_takes_is_replaced_in_any_other_format(bob):
    bob.append(GO, *calls(SIGNED_ID), result(SIGNED_ID))
    assert [format for format in FORMATS if SIGNED_ID in json.dumps(prompt_in(bob, format))] == [
        "chat"
    ]


@pytest.mark.parametrize("between", [[], [user("Hurry.")]])
def test_one_message_may_answer_the_calls_of_two(bob, between):
    first, second = (calls(id, shape="anthropic") for id in "ab")
    answers = user([block_of(result(id, f"for {id}", "anthropic")) for id in "ab"])
    bob.append(GO, *first, *between, *second, answers)
    for format in FORMATS:
        sent = json.dumps(prompt_in(bob, format))
        assert "for a" in sent and "for b" in sent, format


def test_a_cut_never_parts_a_hosted_call_from_its_result(bob):
    bob.append(*KEPT_WHOLE["a hosted result that comes a step late"][1], assistant("Done."))
    assert prompt_in(bob, "anthropic", last_messages=3) == [GO, assistant("Done.")]


def test_a_thread_may_open_with_the_assistant(bob):
    question = "Shall I move your visit to Friday?"
    bob.append(assistant(question))
    for format in (*FORMATS, None):
        sent = prompt_in(bob, format, input="Yes please")
        assert question in json.dumps(sent[-2])
        assert len(sent) == (2 if format in ("chat", "responses", "anthropic") else 3)


def test_a_long_thread_with_no_user_turn_keeps_its_end(bob):
    bob.append(*(assistant(f"Reading {n}: " + "steady " * 50) for n in range(40)))
    context = bob.context(format="converse", max_tokens=600, recall=False)
    assert [raw["role"] for raw in context["messages"]] == ["user", "assistant"]
    assert "Reading 39" in json.dumps(context["messages"])
    assert context["tokens"]["total"] <= 600


SAID = "The lease ends in Marchwood"
WORDS = {
    "citation": [GO, assistant([{"citationsContent": {"content": [{"text": SAID}]}}])],
    "guarded": [user([{"guardContent": {"text": {"text": SAID}}}])],
    "refusal": [GO, assistant(None, refusal=SAID)],
    "transcript": [GO, assistant(None, audio={"id": "a", "data": "UklG", "transcript": SAID})],
    "compaction": [GO, assistant([{"type": "compaction", "content": SAID}])],
    "document": [
        user(
            [
                {
                    "type": "document",
                    "source": {"type": "text", "media_type": "text/plain", "data": SAID},
                }
            ]
        )
    ],
    "search result": [
        user([{"type": "search_result", "source": "s", "title": "t", "content": [text(SAID)]}])
    ],
    "hosted tool": [GO, {"type": "mcp_call", "id": "m", **MCP, "output": SAID}],
    "steering": [
        GO,
        {
            "role": "assistant",
            "parts": [
                text("Well."),
                {"type": "steering-message", "id": "s", "parts": [text(SAID)]},
                text("So."),
            ],
        },
    ],
}


@pytest.mark.parametrize("place", WORDS)
def test_words_are_searched_and_converted_wherever_they_sit(rig, bob, place):
    bob.append(*WORDS[place])
    rig.drain(bob.resource, "index")
    assert SAID in bob.search("Marchwood")["results"][0]["text"]
    for format in FORMATS:
        assert SAID in json.dumps(prompt_in(bob, format)), format


def test_what_a_hosted_tool_found_crosses_as_a_result_and_not_as_the_assistants_words(bob):
    bob.append(*WORDS["hosted tool"])
    assert [(raw["role"], raw["content"]) for raw in prompt_in(bob, "chat")[1:]] == [
        ("assistant", None),
        ("tool", SAID),
    ]


def ui_result(output):
    part = {"type": "tool-look", "toolCallId": "c1", "state": "output-available", "input": {}}
    return [{"role": "assistant", "parts": [{**part, "output": output}]}]


PICTURES = {
    "MCP's, in a UI part": ui_result(mcp_result("Taken.")),
    "MCP's, written out": [*calls("c1"), result("c1", json.dumps(mcp_result("Taken.")))],
    "MCP's blocks": [
        *calls("c1", shape="anthropic"),
        result("c1", mcp_result("Taken.")["content"], "anthropic"),
    ],
    "an MCP resource": ui_result(
        {
            "content": [
                text("Taken."),
                {
                    "type": "resource",
                    "resource": {"uri": "a", "mimeType": "image/png", "blob": PNG},
                },
            ]
        }
    ),
    "a data URL in a field": ui_result({"status": "Taken.", "screenshot": PNG_URL}),
    "bare base64 in a field": ui_result({"status": "Taken.", "screenshot": PNG}),
}


@pytest.mark.parametrize("wrapping", PICTURES)
def test_a_picture_in_a_tools_output_is_sent_as_a_picture(bob, wrapping):
    bob.append(GO, *PICTURES[wrapping])
    for format in FORMATS:
        sent = prompt_in(bob, format)
        holders = [
            name for block in objects_in(sent) for name in block if block[name] in (PNG, PNG_URL)
        ]
        assert holders in (["url"], ["image_url"], ["data"], ["bytes"]), format
        assert (json.dumps(sent).count(PNG), "Taken." in json.dumps(sent)) == (1, True)


@pytest.mark.parametrize(
    "call",
    [
        {"id": "c1", "function": {"name": "look", "arguments": {"for": "rain"}}},
        {"id": "c1", "name": "look", "args": {"for": "rain"}, "type": "tool_call"},
    ],
)
def test_ollamas_and_langchains_calls_are_converted_only_when_a_format_is_named(bob, call):
    stored = [GO, assistant("", tool_calls=[call]), result("c1")]
    bob.append(*stored)
    assert prompt_in(bob, None) == stored
    [sent] = prompt_in(bob, "chat")[1]["tool_calls"]
    assert sent["function"] == {"name": "look", "arguments": '{"for":"rain"}'}


def test_data_that_only_names_a_media_type_stays_as_it_is(bob):
    listing = json.dumps([{"mimeType": "application/vnd.folder", "data": "Taxes"}])
    bob.append(GO, *calls("c1"), result("c1", listing))
    assert prompt_in(bob, "chat")[-1] == result("c1", listing)
