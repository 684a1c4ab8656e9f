"""Retries, errors, paging and finding the service, through a relay that can misbehave."""

import asyncio
import itertools
import os
import pickle
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from longthread import (
    AsyncLongthread,
    Invalid,
    Longthread,
    NotConfigured,
    Throttled,
    TimedOut,
    TooLarge,
    Unauthorized,
    Unavailable,
    Unreachable,
)
from longthread.client import connection, discovery, routes
from longthread.local.web import Response, Server

LOST = object()


class Relay:
    """Each of `faults` takes one request: a reply in the service's place, or its own reply lost."""

    def __init__(self, url):
        self.faults, self.requests = [], []
        self._http = httpx.Client(base_url=url, verify=False)
        self.server = Server(self._serve)

    def _serve(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, Response):
            return fault
        reply = self._http.request(
            request.method, request.target, headers=request.headers, content=request.body
        )
        return None if fault is LOST else Response(reply.status_code, reply.content)


@pytest.fixture
def relay(client):
    relay = Relay(client.url)
    yield relay
    relay.server.stop()


@pytest.fixture
def relayed(client, relay):
    with Longthread(relay.server.url, client.api_key) as through:
        yield through.resource("alice")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []

    async def pause(seconds):
        taken.append(seconds)

    monkeypatch.setattr(connection, "pause", pause)
    return taken


@pytest.fixture
def unconfigured(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("LONGTHREAD_URL", raising=False)
    monkeypatch.delenv("LONGTHREAD_API_KEY", raising=False)


def test_a_write_whose_reply_was_lost_happens_once(relay, relayed):
    relay.faults = [LOST, Response.of(503, {"message": "Service Unavailable"}), LOST]
    assert relayed.working_memory.patch(increment={"/visits": 1}).value == {"visits": 1}
    assert relayed.working_memory.patch(increment={"/visits": 1}).value == {"visits": 2}


def test_the_asynchronous_client_retries_too(client, relay):
    relay.faults = [LOST]
    memory = AsyncLongthread(relay.server.url, client.api_key).resource("alice")
    assert asyncio.run(memory.append("Hello.")).items[0].seq == 1
    assert len(relay.requests) == 2


def test_a_key_of_the_callers_spans_calls(memory):
    first, second = (memory.append("Hello.", idempotency_key="delivery 7") for _ in range(2))
    assert first == second
    with pytest.raises(Invalid, match="idempotency_key"):
        memory.append("Hello.", idempotency_key="a\nb")


def test_pauses_grow_and_heed_the_service(relay, relayed, pauses):
    slow_down = Response.of(429, {"message": "Too Many Requests"})
    relay.faults = [slow_down, slow_down, Response(429, b"", {"Retry-After": "5"}), slow_down]
    with pytest.raises(Throttled):
        relayed.status()
    assert len(relay.requests) == 4
    assert 0.1 < pauses[0] <= pauses[1] < 5 < pauses[2] <= 8


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        (Response.of(503, {"code": "misconfigured", "detail": "No model."}), Unavailable, "model"),
        (Response.of(413, {"message": "Request Entity Too Large"}), TooLarge, "413"),
        (Response(200, b"<html>Welcome</html>"), Unreachable, "not Longthread"),
        (Response.of(200, {"hello": 1}), Unreachable, "not Longthread"),
        (Response.of(404, {"message": "Not Found"}), Unreachable, "not Longthread"),
        (Response(302, b"", {"Location": "/login"}), Unreachable, "302"),
    ],
)
def test_what_will_not_pass_is_not_retried(relay, relayed, reply, kind, cause):
    relay.faults = [reply]
    with pytest.raises(kind, match=cause):
        relayed.status()
    assert len(relay.requests) == 1


def test_an_error_keeps_its_facts_across_processes(relay, relayed):
    problem = b'{"code": "too_large", "detail": "Too long.", "limit": 5}'
    relay.faults = [Response(413, problem, {"X-Request-Id": "r1"})]
    with pytest.raises(TooLarge) as raised:
        relayed.status()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (str(error), error.facts, error.request_id) == ("Too long.", {"limit": 5}, "r1")


def test_a_wrong_key_a_silent_service_and_a_stopped_one_are_told_apart(client):
    with pytest.raises(Unauthorized):
        Longthread(client.url, "wrong").resource("alice").status()
    may_answer = threading.Event()
    server = Server(lambda _: may_answer.wait() and None)
    with pytest.raises(TimedOut):
        Longthread(server.url, "key", timeout=0.05, retries=0).health()
    may_answer.set()
    server.stop()
    with pytest.raises(Unreachable, match="No Longthread answered"):
        Longthread(server.url, "key").health()


def test_pages_are_fetched_as_they_are_reached(relay, relayed, monkeypatch):
    monkeypatch.setattr(routes, "PAGE_ITEMS", 2)
    for key in "abcde":
        relayed.store.put("letters", key, {})
    relayed.append(list("abcde"))
    assert [item.seq for item in relayed.messages.list()] == [1, 2, 3, 4, 5]
    assert [item.seq for item in relayed.messages.list(last=3)] == [3, 4, 5]
    assert [document.key for document in relayed.store.search(offset=1, limit=3)] == list("bcd")
    relay.requests.clear()
    assert len(list(itertools.islice(relayed.store.search(), 3))) == 3
    assert len(relay.requests) == 2


def test_many_ids_are_deleted_in_urls_that_a_gateway_takes(relay, relayed):
    ids = [f"{n}{'é' * 100}" for n in range(30)]
    relayed.append([{"id": id, "message": "Hello."} for id in ids])
    relayed.messages.delete(ids)
    assert max(len(request.target) for request in relay.requests) < 8_000
    assert relayed.messages.list() == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_opens_its_own_socket():
    class TellsThePort(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = b'{"port": %d}' % self.client_address[1]
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    server = ThreadingHTTPServer(("127.0.0.1", 0), TellsThePort)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with Longthread(f"http://127.0.0.1:{server.server_port}", "key") as client:
        parents = client.health()
        assert client.health() == parents
        if not (child := os.fork()):
            is_shared = True
            try:
                is_shared = client.health() == parents
            finally:
                os._exit(is_shared)
        assert os.waitpid(child, 0)[1] == 0
    server.shutdown()


def test_the_local_server_is_found_and_its_key_goes_nowhere_else(unconfigured, client, relay):
    with pytest.raises(NotConfigured, match="longthread serve"):
        Longthread()
    with discovery.announced(client.url, client.api_key):
        assert Longthread().resource("alice").status().resource == "new"
        assert Longthread(f" {client.url}/v1/\r\n").api_key == client.api_key
        with pytest.raises(NotConfigured, match="no key"):
            Longthread(relay.server.url)


def test_a_second_server_does_not_take_the_first_ones_clients(unconfigured):
    with discovery.announced("http://127.0.0.1:1", "first") as is_first:
        with discovery.announced("http://127.0.0.1:2", "second") as is_also_first:
            assert (is_first, is_also_first, Longthread().api_key) == (True, False, "first")
        assert Longthread().api_key == "first"
    with discovery.announced("http://127.0.0.1:3", "next"):
        assert Longthread().api_key == "next"


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        ("127.0.0.1:1", "key", "is not a URL"),
        ("http://127.0.0.1:99999", "key", "is not a URL"),
        ("http://me:secret@127.0.0.1:1", "key", "no user name"),
        ("http://127.0.0.1:1", "a secret", "has a space"),
    ],
)
def test_bad_settings_are_named_without_their_secrets(unconfigured, url, key, cause):
    with pytest.raises(NotConfigured, match=cause) as raised:
        Longthread(url, key)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("value", [object(), float("nan"), {1, 2}])
def test_what_json_cannot_hold_is_refused(memory, value):
    with pytest.raises(Invalid, match="cannot be written as JSON"):
        memory.working_memory.patch({"field": value})
