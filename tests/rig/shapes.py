"""The same messages as each provider and framework has them, and a checked prompt of them."""

import base64

from longthread.formats.message import Message
from tests.rig.provider_types import assert_messages_accepted
from tests.rig.talk import (
    assistant,
    result,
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
