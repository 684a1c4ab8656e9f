import json
import subprocess
import sys

import httpx
import pytest

from tests.rig.mcp_sdk import over_http, remember_and_read, tool_names
from tests.rig.talk import user
from tests.rig.tool_use import READING

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
REVISION = "2026-07-28"


def post(client, body=LIST, method="POST", headers=None, **query):
    return client.http.request(
        method,
        f"{client.url}/mcp",
        params={"resource": client.resource, **query} if client.resource else query,
        content=body if isinstance(body, str) else json.dumps(body),
        headers={"Content-Type": "application/json", **(headers or {})},
    )


def tool_call(name, arguments):
    return {**LIST, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(("mode", "revision"), [("auto", REVISION), ("legacy", "2025-11-25")])
def test_the_sdks_client_uses_the_same_tools_in_either_revision(bob, agent, mode, revision):
    url = f"{bob.url}/mcp?resource={bob.resource}&agent={agent}"
    agreed, tools = over_http(url, remember_and_read, mode, bob.key)
    assert agreed == revision
    listed = [it.model_dump(by_alias=True, exclude_none=True) for it in tools]
    assert listed == bob.get("tools", format="mcp")["items"]
    assert bob.get("working-memory", agent=agent)["value"] == {"city": "Oslo"}


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_older_handshakes_are_answered_without_a_session(bob, revision):
    about = {"capabilities": {}, "clientInfo": {"name": "editor", "version": "1"}}
    hello = {**LIST, "method": "initialize", "params": {"protocolVersion": revision, **about}}
    response = post(bob, hello)
    assert response.json()["result"]["protocolVersion"] == revision
    assert "mcp-session-id" not in response.headers
    assert post(bob, {"jsonrpc": "2.0", "method": "notifications/initialized"}).status_code == 202


def test_a_read_only_key_fixes_the_resource_and_cannot_write(bob):
    key = bob.post("keys", resource=bob.resource)["key"]

    async def talk(client):
        return await tool_names(client), await client.call_tool("store_fact", {"text": "x"})

    names, refusal = over_http(f"{bob.url}/mcp", talk, key=key)
    assert names == READING - {"memory_status"}
    assert refusal.is_error
    assert "write access" in refusal.content[0].text
    assert bob.memories() == []
    other = post(bob, headers={"Authorization": f"Bearer {key}"}, resource="another")
    assert other.status_code == 403


def test_the_url_sets_the_thread_the_scope_and_the_budget(bob):
    bob.append(user("word " * 500), thread="a b")
    options = {"thread": "a b", "scope": "thread", "max_tokens": 200}
    read = post(bob, tool_call("read_messages", {}), **options).json()["result"]
    assert "next_offset" in read["content"][0]["text"]
    elsewhere = post(bob, tool_call("read_messages", {"thread": "main"}), **options)
    assert elsewhere.json()["result"]["isError"]


@pytest.mark.parametrize(
    ("request_", "status", "saying"),
    [
        ({"headers": {"Authorization": "Bearer lt_wrong"}}, 401, "unknown or revoked"),
        ({"headers": {"Authorization": "Bearer a.b.c"}}, 401, "unknown or revoked"),
        ({"method": "GET"}, 405, "POST"),
        ({"method": "DELETE"}, 405, "POST"),
        ({"vault": "other"}, 422, "vault: unknown field"),
        ({"max_tokens": 5}, 422, "max_tokens"),
        ({"body": '{"jsonrpc": '}, 400, "not JSON"),
        ({"body": [LIST]}, 400, "object"),
        ({"body": {"hello": "zebrafish"}}, 400, ""),
        ({"headers": {"MCP-Protocol-Version": "2099-01-01"}}, 400, ""),
    ],
)
def test_a_bad_request_is_a_json_rpc_error_that_names_the_cause(rig, bob, request_, status, saying):
    response = post(bob, **request_)
    assert response.status_code == status
    assert saying in response.json()["error"]["message"]
    assert "zebrafish" not in (rig.stack.data / "functions.log").read_text()


def test_a_page_of_an_origin_that_is_not_listed_is_refused(bob):
    reply = post(bob, headers={"Origin": "https://elsewhere.example"}, resource="bob")
    assert reply.status_code == 403
    assert "LONGTHREAD_CORS_ORIGINS" in reply.json()["error"]["message"]


def test_a_key_for_the_whole_vault_is_told_to_name_a_resource(bob):
    assert "/mcp?resource=" in post(bob.of(None)).json()["error"]["message"]


def test_a_subscription_is_refused_and_does_not_hold_the_function(bob):
    prefix = "io.modelcontextprotocol/"
    meta = {f"{prefix}protocolVersion": REVISION, f"{prefix}clientCapabilities": {}}
    listen = {**LIST, "method": "subscriptions/listen"}
    params = {"_meta": meta, "notifications": {"toolsListChanged": True}}
    headers = {"MCP-Protocol-Version": REVISION, "Mcp-Method": listen["method"]}
    assert (
        post(bob, {**listen, "params": params}, headers=headers).json()["error"]["code"] == -32601
    )


def test_awkward_text_comes_back_from_a_tool(bob):
    bob.append(user("杭州 \0 half an emoji \ud83d"))
    text = post(bob, tool_call("read_messages", {})).json()["result"]["content"][0]["text"]
    assert json.loads(text)["text"] == "杭州 \0 half an emoji \ud83d"


def test_without_an_issuer_nothing_points_to_one(bob):
    assert httpx.post(f"{bob.url}/mcp").headers["www-authenticate"] == "Bearer"
    assert httpx.get(f"{bob.url}/.well-known/oauth-protected-resource/mcp").status_code == 404


def test_no_handler_loads_the_sdk_the_cryptography_or_the_formats_until_asked():
    script = "import sys, longthread.handlers.{}; print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script.format("mcp_server, longthread.handlers.generate_context")],
        text=True,
    ).split()
    assert not {"mcp", "jwt", "cryptography", "longthread.formats.conversion"} & set(loaded)
