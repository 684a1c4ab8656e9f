"""`longthread chat`, against a scripted model in each protocol."""

import json

import pytest

from longthread.local.web import Response, Server
from tests.rig.talk import assistant, calls

SHAPES = {"openai": "chat", "anthropic": "anthropic", "bedrock": "converse"}
FACT = {"text": "Keeps bees"}


class Talker:
    """Answers with each of `replies` in turn."""

    def __init__(self):
        self.replies, self.asked = [], []

    def __call__(self, request):
        self.asked.append(request.json())
        if isinstance(reply := self.replies.pop(0), Response):
            return reply
        content = reply["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        whole = {
            "completions": {"choices": [{"message": reply}]},
            "messages": {"content": blocks},
            "converse": {"output": {"message": reply}},
        }
        return Response.of(200, whole[request.target.rpartition("/")[2]])


@pytest.fixture
def talker(monkeypatch):
    server = Server(talker := Talker())
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{name}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name}_API_KEY", "dummy")
    monkeypatch.setenv("LONGTHREAD_MODEL", "openai:scripted")
    monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url)
    yield talker
    server.stop()


def storing_a_fact(shape):
    text = json.dumps(calls("storing", shape=shape, tool="store_fact")[0])
    return json.loads(
        text.replace('"{}"', json.dumps(json.dumps(FACT))).replace("{}", json.dumps(FACT))
    )


@pytest.mark.parametrize(("provider", "shape"), SHAPES.items())
def test_it_uses_its_tools_and_remembers_in_a_new_thread(sh, bob, talker, provider, shape):
    talker.replies = [storing_a_fact(shape), assistant("Noted.", shape), assistant("Bees.", shape)]
    ran = sh(f"chat @ -m {provider}:scripted", typed="I have hives\n\n/new\nMy hobby?\n")
    assert "Noted." in ran.out and "Bees." in ran.out and "[store_fact" in ran.err
    [fact] = bob.memories()
    first, second, third = map(json.dumps, talker.asked)
    assert "search_memory" in first and fact["id"] in second
    assert "Keeps bees" in third and "storing" not in json.dumps(talker.asked[2]["messages"])
    threads = bob.get("threads")["items"]
    assert [len(bob.messages(thread=it["id"])) for it in threads] == [2, 4]


def test_a_thread_goes_on_with_another_provider(sh, talker):
    talker.replies = [storing_a_fact("chat"), assistant("Noted."), assistant("Yes.", "converse")]
    assert sh("chat @ -t t I have hives").out == "Noted.\n"
    assert sh("chat @ -t t -m bedrock:x --no-tools", piped=b"Still there?\n").out == "Yes.\n"
    assert "toolConfig" not in talker.asked[2]
    assert talker.asked[2]["messages"][:2] == [
        {"role": "user", "content": [{"text": "I have hives"}]},
        assistant("Noted.", "converse"),
    ]


def test_a_turn_that_the_model_refuses_stores_nothing_and_the_chat_goes_on(sh, bob, talker):
    refusal = Response.of(400, {"error": {"message": "this model does not support tools"}})
    talker.replies = [refusal, Response.of(401, {}), assistant(""), assistant("Hi\x1b[2J")]
    assert "--no-tools" in sh("chat @ hello", code=5).err
    ran = sh("chat @ -t t", typed="one\ntwo\nthree\n/quit\nnever\n")
    assert "answered 401" in ran.err and "answered nothing" in ran.err and "\x1b" not in ran.out
    assert bob.messages(thread="t")[0]["message"]["content"] == "three"


def test_a_model_that_never_stops_calling_tools_is_stopped(sh, talker):
    talker.replies = [calls(f"c{n}", tool="no_such_tool")[0] for n in range(10)]
    assert "10 steps" in sh("chat @ hello", code=1).err
    assert "There is no tool" in talker.asked[-1]["messages"][-1]["content"]


def test_it_needs_a_model_but_no_resource(sh, bob, talker, monkeypatch):
    key = bob.post("keys", vault=bob.resource, access="write")["key"]
    monkeypatch.setenv("LONGTHREAD_API_KEY", key)
    talker.replies = [assistant("Hi")]
    sh("chat hello")
    assert sh("resources").rows[0][0] == "me"
    assert "openai:NAME" in sh("chat -m gpt hello", code=2).err
    monkeypatch.delenv("LONGTHREAD_MODEL")
    assert "LONGTHREAD_MODEL" in sh("chat hello", code=2).err


def test_a_model_that_takes_tools_only_without_reasoning_is_asked_so(sh, talker):
    refusal = Response.of(400, {"error": {"message": "Set reasoning_effort to 'none' for tools."}})
    talker.replies = [refusal, storing_a_fact("chat"), assistant("Noted."), refusal, refusal]
    assert sh("chat @ I have hives").out == "Noted.\n"
    assert [it.get("reasoning_effort") for it in talker.asked] == [None, "none", "none"]
    assert "--no-tools" in sh("chat @ hello", code=5).err
