"""MCP serves the clients that exist, and briefs a model that has no other memory."""

import json

import pytest

from tests.api.mcp.test_endpoint import LIST, post, tool_call
from tests.rig.mcp_sdk import over_http, tool_names

RULE = "Always answer in metric units."
SKILL = {"name": "Release", "when": "A version is ready", "steps": ["make test", "make ship"]}


def result(client, name, arguments):
    return post(client, tool_call(name, arguments)).json()["result"]


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        (None, None),
        ("*/*", "text/plain"),
        ("application/json", "application/json; charset=utf-8"),
        ("text/event-stream", "application/json"),
    ],
)
def test_a_client_is_served_whatever_it_accepts_or_calls_its_body(bob, accept, kind):
    url = f"{bob.url}/mcp?resource={bob.resource}"
    request = bob.http.build_request("POST", url, content=json.dumps(LIST))
    del request.headers["Accept"]
    request.headers.update({n: v for n, v in {"Accept": accept, "Content-Type": kind}.items() if v})
    assert bob.http.send(request).json()["result"]["tools"]


def test_arguments_that_a_client_adds_are_ignored(bob):
    added = {"toolCallId": "c1", "sessionId": "s", "action": "sendMessage", "chatInput": "Hi"}
    stored = result(bob, "store_fact", {"text": "Keeps bees", "wait_for_previous": True, **added})
    assert not stored["isError"]
    [fact] = bob.memories()
    assert not result(bob, "forget_memory", {"ids": [fact["id"]], **added})["isError"]
    assert bob.memories() == []


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("store_fact", {"text": "Has no bees", "supercedes": ["m"]}),
        ("store_fact", {"text": "Has no bees", "resource": "another"}),
        ("forget_memory", {"ids": ["m"], "dry_run": True}),
    ],
)
def test_an_argument_that_the_model_meant_is_not_ignored(bob, tool, arguments):
    bob.post("memories", memories=[{"id": "m", "text": "Keeps bees"}])
    assert "unknown field" in result(bob, tool, arguments)["content"][0]["text"]
    assert [memory["id"] for memory in bob.memories()] == ["m"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_briefing_is_in_the_instructions_and_is_a_resource(bob, mode):
    bob.post("memories", memories=[{"text": RULE, "standing": True}])

    async def talk(client):
        await client.call_tool("store_skill", SKILL)
        [listed] = (await client.list_resources()).resources
        return client.instructions, (await client.read_resource(listed.uri)).contents[0].text

    instructions, briefing = over_http(
        f"{bob.url}/mcp?resource={bob.resource}", talk, mode, bob.key
    )
    assert RULE in instructions and RULE in briefing and "Release" in briefing
    assert bob.get("threads")["items"] == []


def test_a_skill_is_stored_read_and_replaced_by_its_name(bob):
    result(bob, "store_skill", SKILL)
    result(bob, "store_skill", SKILL | {"name": "release", "steps": ["make all"]})
    read = result(bob, "read_skill", {"name": "Release"})["content"][0]["text"]
    assert "1. make all" in read and len(bob.memories(kinds="skill")) == 1
    assert result(bob, "store_skill", SKILL | {"steps": ["x" * 50_000]})["isError"]


def test_an_operators_chores_are_offered_only_by_name(bob):
    url = f"{bob.url}/mcp?resource={bob.resource}"
    offered = over_http(url, tool_names, key=bob.key)
    assert "store_skill" in offered and offered.isdisjoint(["memory_status", "request_reflection"])
    assert over_http(f"{url}&tool=memory_status", tool_names, key=bob.key) == {"memory_status"}
