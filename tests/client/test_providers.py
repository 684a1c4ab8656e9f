"""The providers' own objects go in, and their SDKs' arguments come out."""

import json

import boto3
import pytest
from anthropic import Anthropic
from openai import OpenAI

from longthread import Invalid
from tests.rig.chat import Call
from tests.rig.provider_rules import assert_follows_rules
from tests.rig.talk import assistant, calls, result, user

PICTURE = {"image": {"format": "png", "source": {"bytes": b"\x89PNG\xff"}}}


def test_anthropics_reply_returns_signed_with_breakpoints_that_the_next_call_matches(chat, memory):
    def step(new):
        prompt = memory.append(new, context={"format": "anthropic"}).context
        return Anthropic().messages.create(model="m", max_tokens=9, **prompt.arguments("Be brief."))

    def marked():
        return [
            at for at, message in enumerate(chat.messages) if "cache_control" in json.dumps(message)
        ]

    call = Call("weather")
    chat.replies = ["Hello.", call]
    reply = step([step("Hello."), "How is the weather?"])
    assert marked() == [1], "the note of the latest turn will go"
    assert chat.requests[-1]["system"][-1]["cache_control"] == {"type": "ephemeral"}
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Mild."}
    step([reply, {"role": "user", "content": [result]}])
    assert marked()[-1] == 4
    assert chat.messages[3] == {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
            {"type": "tool_use", "id": call.id, "name": "weather", "input": {}},
        ],
    }


def test_stored_breakpoints_never_add_up_to_more_than_a_request_may_have(memory):
    block = {"type": "text", "text": "Hello.", "cache_control": {"type": "ephemeral"}}
    memory.append([{"role": role, "content": [block]} for role in ("user", "assistant") * 4])
    arguments = memory.context("Again.", format="anthropic").arguments("Be brief.")
    assert json.dumps(arguments).count("cache_control") == 2
    assert "cache_control" in arguments["messages"][7]["content"][0]


def test_bytes_go_to_and_from_boto3(chat, memory):
    bedrock, question = boto3.client("bedrock-runtime"), {"role": "user", "content": [PICTURE]}
    reply = bedrock.converse(modelId="m", **memory.context(question, format="converse").arguments())
    memory.append([question, reply])
    prompt = memory.context("And now?", format="converse")
    assert prompt.arguments(cache=False)["messages"][0] == question
    bedrock.converse(modelId="m", **prompt.arguments("Be brief."))
    assert chat.messages[1]["content"][-1] == chat.requests[-1]["system"][-1]
    assert "cachePoint" in chat.messages[1]["content"][-1]


def test_a_cache_point_follows_neither_a_docx_nor_a_tool_result(memory):
    docx = {"document": {"name": "lease", "format": "docx", "source": {"bytes": b"PK"}}}
    memory.append([user([{"text": "See."}, docx]), assistant("Seen.", "converse")])
    memory.append([user("Go.", "converse"), *calls("c1", shape="converse")])
    memory.append(result("c1", shape="converse"))
    for last, marked in ((0, [0]), (4, [3])):
        context = memory.context(format="converse", recall=False)
        cut_short = context.model_copy(
            update={"messages": context.messages[: last + 1], "breakpoints": [last]}
        )
        sent = cut_short.arguments()["messages"]
        assert_follows_rules(sent, "converse")
        assert [at for at, message in enumerate(sent) if "cachePoint" in str(message)] == marked


def test_openais_objects_are_stored_as_they_came(chat, memory):
    openai = OpenAI()
    chat.replies = [Call("weather"), "Mild."]
    response = openai.responses.create(model="m", input="Hello.")
    memory.append([response.output, openai.chat.completions.parse(model="m", messages=[])])
    thought, call, answer = (item.message for item in memory.messages.list())
    assert [thought, call] == [item.to_dict() for item in response.output]
    assert (answer["role"], answer["content"]) == ("assistant", "Mild.")
    assert "parsed" not in answer


def test_arguments_need_a_format(memory):
    with pytest.raises(Invalid, match='format="chat"'):
        memory.context("Hello.").arguments()
