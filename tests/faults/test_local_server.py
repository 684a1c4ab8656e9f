import json
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse

import httpx
import pytest

from longthread.local.web import Response, Server


def test_a_request_whose_sender_dies_in_the_middle_is_not_carried_out():
    served = []
    server = Server(lambda request: served.append(request) or Response.of(200, {}))
    try:
        with socket.create_connection(server.server_address, timeout=60) as connection:
            connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: 20\r\n\r\n")
            connection.shutdown(socket.SHUT_WR)
            assert (connection.recv(100), served) == (b"", [])
    finally:
        server.stop()


def test_an_odd_method_or_an_endless_url_gets_a_problem_like_any_other(bob):
    assert bob.http.request("TRACE", "messages").json()["code"] == "method_not_allowed"
    with closing(HTTPConnection(bob.url.removeprefix("http://"))) as connection:
        connection.request("GET", "/v1/messages?id=" + "x" * 66_000)
        assert json.load(connection.getresponse())["code"] == "too_large"


def sent_raw(server, request):
    with socket.create_connection(server.server_address, timeout=60) as connection:
        connection.sendall(request)
        with HTTPResponse(connection) as response:
            response.begin()
            return response.status, json.load(response)


@pytest.fixture
def echo():
    server = Server(lambda request: Response.of(200, [request.target, request.body.decode()]))
    yield server
    server.stop()


@pytest.mark.parametrize(
    "rest",
    [
        *(b"Content-Length: %s\r\n\r\n" % length for length in (b"abc", b"-1", b"1, 2")),
        b"Transfer-Encoding: chunked\r\n\r\nxyz\r\n",
        b"no colon\r\n\r\n",
    ],
)
def test_malformed_http_is_refused_with_no_traceback(echo, rest, caplog):
    status, problem = sent_raw(echo, b"POST / HTTP/1.1\r\n" + rest)
    assert (status, problem["status"], caplog.text) == (400, 400, "")


def test_a_url_may_be_unescaped_and_a_body_chunked(echo):
    request = "POST /?to=Zoë HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
    assert sent_raw(echo, request.encode()) == (200, ["/?to=Zo%C3%AB", "hi"])


@pytest.mark.parametrize("command", ["'SADD', KEYS[1], ARGV[1]", "'HSET', KEYS[1], ARGV[1], 1"])
def test_the_gateway_holds_members_and_field_names_to_32_kb(rig, agent, command):
    url, token = (
        rig.stack.variables[f"UPSTASH_REDIS_REST_{setting}"] for setting in ("URL", "TOKEN")
    )
    replies = [
        httpx.post(
            url,
            json=["EVAL", f"return redis.call({command})", 1, agent, "x" * size],
            headers={"Authorization": f"Bearer {token}"},
        ).json()
        for size in (32_768, 32_769)
    ]
    rig.stack.redis.client.delete(agent)
    assert replies[0] == {"result": 1}
    assert "max field size exceeded" in replies[1]["error"]
