"""What a provider would refuse is repaired, in its own format too, and the repair is explained."""

import json

import pytest

from longthread.formats.placeholders import AFTER_RESULTS, INTERRUPTED
from tests.rig.conversations import CACHE_POINT, PDF, PNG, text
from tests.rig.provider_rules import FORMATS
from tests.rig.talk import SHAPES, assistant, calls, codes, prompt_in, result, user, wrapped

GO = user("Go.")
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
[CONVERSE_CALL] = calls("c1", shape="converse")
[CONVERSE_RESULT] = result("c1", shape="converse")["content"]


def document(name, format="pdf"):
    return {"document": {"name": name, "format": format, "source": {"bytes": PDF}}}


def said(*blocks):
    return user([{"text": block} if isinstance(block, str) else block for block in blocks])


def chat_call(name, arguments):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [GO, assistant(None, tool_calls=[call]), result("c1")]


def image(media_type):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": PNG}}


def cached(said):
    return user([{**text(said), "cache_control": {"type": "ephemeral"}}])


def item(**more):
    return [GO, {**calls("c1", shape="responses")[0], **more}, result("c1", shape="responses")]


# The format, what is stored, what is sent, and the repair's code.
REPAIRS = {
    "cut-off arguments": (
        "chat",
        chat_call("look", '{"port": "Cadiz'),
        chat_call("look", '{"input":"{\\"port\\": \\"Cadiz"}'),
        "arguments",
    ),
    "a tool's name": (
        "chat",
        chat_call("maps.look", "{}"),
        chat_call("maps_look", "{}"),
        "tool_name",
    ),
    "a name with a space": (
        "chat",
        [user("Hi.", name="Mary Ann")],
        [user("Hi.", name="Mary_Ann")],
        "speaker_name",
    ),
    "a name with no legal letter": (
        "chat",
        [user("Hi.", name="李明")],
        [user("李明: Hi.")],
        "speaker_name",
    ),
    "no calls": ("chat", [GO, assistant("No.", tool_calls=[])], [GO, assistant("No.")], "fields"),
    "a result that is no text": (
        "chat",
        [GO, *calls("c1"), result("c1", {"rain": 0})],
        [GO, *calls("c1"), result("c1", '{"rain":0}')],
        "rewritten",
    ),
    "a placeholder id": ("responses", item(id="__fake_id__"), item(), "id"),
    "an approval that never came": (
        "responses",
        [GO, {"type": "mcp_approval_request", "id": "m"}, GO],
        [GO, GO],
        "unpaired",
    ),
    "a hosted call with no result": (
        "anthropic",
        [GO, assistant([text("Looking."), THOUGHT, SEARCH]), GO],
        [GO, assistant([text("Looking.")]), GO],
        "unpaired",
    ),
    "thinking with no signature": (
        "anthropic",
        [GO, assistant([{**THOUGHT, "signature": ""}, text("So.")])],
        [GO, assistant([text("So.")])],
        "reasoning",
    ),
    "an empty result": (
        "anthropic",
        [GO, *calls("c1", shape="anthropic"), result("c1", [text("")], "anthropic")],
        [GO, *calls("c1", shape="anthropic"), result("c1", "[no output]", "anthropic")],
        "rewritten",
    ),
    "a mislabelled image": (
        "anthropic",
        [user([image("image/jpeg")])],
        [user([image("image/png")])],
        "rewritten",
    ),
    "two documents of one name": (
        "converse",
        [said("See.", document("lease"), document("lease"))],
        [said("See.", document("lease"), document("lease (2)"))],
        "document",
    ),
    "a bare document with a file's name": (
        "converse",
        [said(document("lease_v2.pdf"))],
        [said(document("lease v2 pdf"), "[attachment]")],
        "document",
    ),
    "a document beside a result": (
        "converse",
        [said("Go."), CONVERSE_CALL, said(CONVERSE_RESULT, "See.", document("a"))],
        [
            said("Go."),
            CONVERSE_CALL,
            said(CONVERSE_RESULT),
            assistant(AFTER_RESULTS, "converse"),
            said("See.", document("a")),
        ],
        "rewritten",
    ),
    "a turn after a result": (
        "converse",
        [said("Go."), CONVERSE_CALL, said(CONVERSE_RESULT), said("Stop.")],
        [
            said("Go."),
            CONVERSE_CALL,
            said(CONVERSE_RESULT),
            assistant(AFTER_RESULTS, "converse"),
            said("Stop."),
        ],
        "separated",
    ),
    "a cache point after a docx": (
        "converse",
        [said("See.", document("a", "docx"), CACHE_POINT)],
        [said("See.", CACHE_POINT, document("a", "docx"))],
        "cache_point",
    ),
}


def repairs(client, **options):
    context = client.context(recall=False, explain=True, **options)
    return [(repair["message"], repair["code"]) for repair in context["explanation"]["repairs"]]


@pytest.mark.parametrize("case", REPAIRS)
def test_it_is_repaired_whether_or_not_its_format_is_named(bob, case):
    format, stored, sent, code = REPAIRS[case]
    bob.append(*stored)
    assert prompt_in(bob, format) == sent
    assert code in [code for _, code in repairs(bob, format=format)]
    assert prompt_in(bob, None) == sent
    assert [item["message"] for item in bob.messages()] == stored


def test_only_four_stored_cache_points_are_sent(bob):
    bob.append(*map(cached, "abcde"))
    assert prompt_in(bob, "anthropic") == [*map(cached, "abcd"), user([text("e")])]


def test_a_cache_point_of_an_hour_never_follows_a_shorter_one(bob):
    hour = user([text("a") | {"cache_control": {"type": "ephemeral", "ttl": "1h"}}])
    bob.append(hour, cached("b"), hour)
    assert prompt_in(bob, "anthropic") == [hour, cached("b"), cached("a")]


UI_CALL = {"type": "tool-look", "toolCallId": "c1", "state": "input-available", "input": {}}


@pytest.mark.parametrize("shape", [*SHAPES, "ui"])
def test_a_call_that_never_got_its_result_is_said_to_be_interrupted(bob, shape):
    asked = (
        [{"role": "assistant", "parts": [UI_CALL]}] if shape == "ui" else calls("c1", shape=shape)
    )
    bob.append(GO, wrapped(*asked, "asked"))
    for format in (*FORMATS, None):
        sent = json.dumps(prompt_in(bob, format, input="Never mind."))
        assert sent.index("look") < sent.index(INTERRUPTED) < sent.index("Never mind."), format
    assert repairs(bob, input="Never mind.", format="chat") == [("asked", "interrupted")]


def test_a_message_of_ours_has_no_id_and_is_not_among_the_last_messages(bob):
    bob.append(wrapped(GO, "u1"), wrapped(*calls("c1"), "a1"), wrapped(user("Stop."), "u2"))
    context = bob.context(recall=False, last_messages=3)
    assert (context["message_ids"], codes(context)) == (["u1", "a1", None, "u2"], [])


def test_a_call_stays_out_if_reasoning_was_signed_without_it(bob):
    bob.append(GO, *calls("a", "b", shape="anthropic"), result("a", shape="anthropic"))
    before = prompt_in(bob, "anthropic")
    bob.append(assistant([THOUGHT, text("Done.")]))
    assert prompt_in(bob, "anthropic", input="Thanks.")[:3] == before


def test_a_denied_call_is_said_to_be_denied(bob):
    denied = {
        "state": "approval-responded",
        "approval": {"id": "a", "approved": False, "reason": "Too dear."},
    }
    bob.append(GO, {"role": "assistant", "parts": [UI_CALL | denied]})
    assert prompt_in(bob, "chat")[-1]["content"].endswith(
        "did not approve this tool call. Too dear."
    )
    outcome = prompt_in(bob, "ai-sdk")[-1]["content"][-1]
    assert outcome["output"] == {"type": "execution-denied", "reason": "Too dear."}


def test_each_result_that_replaces_an_interrupted_one_is_a_cut(bob):
    bob.append(GO, *calls("a", "b"), user("Stop."))
    bob.context(recall=False)
    for id in "ab":
        bob.append(result(id))
        assert bob.context(recall=False)["cut"]


def test_the_explanation_names_what_was_left_out_and_says_why(bob):
    bob.append(wrapped(result("c9"), "orphan"), wrapped(user(" "), "blank"), GO)
    assert repairs(bob) == [("orphan", "unpaired"), ("blank", "blank")]
    first = bob.context(explain=True)["explanation"]["repairs"][0]
    assert "lacks its other half" in first["detail"]


def test_two_calls_that_await_approval_under_one_id_each_keep_their_request(bob):
    asking = {"type": "tool-pay", "toolCallId": "c1", "state": "approval-requested"}
    parts = [{**asking, "input": {"sum": n}, "approval": {"id": f"a{n}"}} for n in (1, 2)]
    bob.append(user("Pay both."), {"role": "assistant", "parts": parts})
    first, asks_first, second, asks_second = prompt_in(bob, "ai-sdk")[-1]["content"]
    assert first["toolCallId"] == asks_first["toolCallId"] == "c1"
    assert second["toolCallId"] == asks_second["toolCallId"] != "c1"


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_half_an_emoji_is_nowhere_in_a_prompt(rig, bob, format):
    half = "\ud83d"
    function = {"name": "look_up", "arguments": json.dumps({f"key{half}": f"sails {half}"})}
    call = {"id": "c", "type": "function", "function": function}
    bob.append(user(f"My boat is the Petrel {half}"), thread="earlier")
    bob.append(
        user(f"Look it up {half}"),
        {"role": "assistant", "content": None, "tool_calls": [call]},
        result("c", f"Found {half}"),
        assistant("Done 😀"),
    )
    bob.patch(patch={"boat": half})
    rig.drain(bob.resource)
    context = bob.context(input=f"What is my boat called? {half}", format=format)
    found = bob.post("tools/call", name="search_memory", arguments={"query": "boat"})["text"]
    for shown in (context["messages"], context["note"]):
        assert "Petrel \ufffd" in json.dumps(shown, ensure_ascii=False)
    sent = json.dumps([context["system"], context["messages"], found], ensure_ascii=False)
    assert half not in sent
    assert "Done 😀" in sent
