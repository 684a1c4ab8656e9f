"""The parts that only AWS uses: SQS, the secret, correlation ids and the cold start."""

import json
import subprocess
import sys
import threading
import time
import uuid
from types import SimpleNamespace

import boto3
import pytest

from longthread.features.schedule.job import Job
from longthread.handlers import generate_context, update_memory
from longthread.local.api_gateway import http_event
from longthread.local.dispatcher import sqs_event
from longthread.local.runtime import Invocation
from longthread.local.web import Request, Response, Server
from longthread.runtime import secret
from longthread.values.address import Address
from tests.rig.paths import ROOT
from tests.rig.stack import running, sealed_environment
from tests.rig.talk import eventually, user


def test_jobs_travel_through_sqs_and_the_sweep_makes_up_for_a_lost_one(moto, model):
    sqs = boto3.client("sqs")
    urls = {
        f"LONGTHREAD_{name.upper()}_QUEUE_URL": sqs.create_queue(QueueName=name)["QueueUrl"]
        for name in ("index", "model")
    }
    with running({**model.variables(), **urls, "AWS_ENDPOINT_URL": moto}) as rig:
        client = rig.client("alice")
        client.append(user("remember one"))
        client.post("observe")
        client.settle()
        assert client.search("one", kinds=["observation"])["results"][0]["score"] == 1

        sqs.delete_queue(QueueUrl=urls["LONGTHREAD_INDEX_QUEUE_URL"])
        client.append(user("stored though its hint failed"), thread="another")
        assert client.get("status")["pending"]["index"] == 1
        sqs.create_queue(QueueName="index")
        client.settle()
        assert "hint failed" in client.search("hint")["results"][0]["text"]


def test_an_append_does_not_wait_for_the_queues_answer(served):
    arrived, may_answer = [], threading.Event()

    def hanging(request):
        arrived.append(request.json())
        may_answer.wait(60)
        return Response.of(200, {})

    sqs = Server(hanging)
    queue = {"AWS_ENDPOINT_URL": sqs.url, "LONGTHREAD_INDEX_QUEUE_URL": f"{sqs.url}/index"}
    body = json.dumps({"resource": str(uuid.uuid4()), "messages": [user("Hi")]}).encode()
    headers = {"Authorization": f"Bearer {served.stack.root_key}"}
    event = http_event(Request("POST", "/v1/messages", headers, len(body), body))
    # Had it waited, it would have timed out and said so. The process lives on, as under serve.
    _, reply, logged = invoke("update_memory", event, served.stack.variables | queue, linger=0.5)
    may_answer.set()
    sqs.stop()
    assert reply["statusCode"] == 200 and "HintsLost" not in str(logged)
    assert [request["Entries"][0]["MessageBody"][:6] for request in arrived] == ["index:"]


def test_a_callers_trace_is_in_the_log_of_the_request_and_of_its_job():
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    with running({"POWERTOOLS_METRICS_DISABLED": "false"}, workers=1) as rig:
        alice, log = rig.client("alice"), rig.stack.data / "functions.log"
        alice.http.headers["traceparent"] = f"00-{trace}-00f067aa0ba902b7-01"
        alice.append(user("Hello"))
        alice.http.headers["traceparent"] = f"00-{'0' * 32}-00f067aa0ba902b7-01"
        alice.get("threads")
        eventually(lambda: '"job"' in log.read_text())
        lines = [json.loads(line) for line in log.read_text().splitlines()]
    traced = [
        (line.get("route") or line["job"][:5], line["trace_id"])
        for line in lines
        if "trace_id" in line
    ]
    assert set(traced) == {("POST /v1/messages", trace), ("index", trace)}


def invoke(function, event, environment, linger=0):
    """Import the function's own app.py in a new process, and call it once."""
    program = f"""
import app, json, sys, time
loaded = sorted({{"boto3", "mcp", "numpy", "onnxruntime", "tiktoken"}} & sys.modules.keys())
class Context:
    aws_request_id = "id"
    def get_remaining_time_in_millis(self): return 29_000
print(json.dumps([loaded, app.handler({event!r}, Context())]))
time.sleep({linger})
"""
    folder = ROOT / "functions" / function
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=folder, env=environment, text=True
    )
    *metrics, last = map(json.loads, output.splitlines())
    return (*last, metrics)


@pytest.mark.parametrize(
    ("function", "method", "target"),
    [
        ("generate_context", "POST", "/v1/context"),
        ("update_memory", "GET", "/v1/threads?resource=a"),
        ("observe", "GET", "/v1/status?resource=a"),
    ],
)
def test_a_function_starts_light_and_reads_its_secret(served, moto, function, method, target):
    variables = served.stack.variables
    settings = {
        name: it
        for name, it in variables.items()
        if name.startswith(("UPSTASH", "LONGTHREAD_ROOT"))
    }
    arn = boto3.client("secretsmanager").create_secret(
        Name=function, SecretString=json.dumps(settings)
    )["ARN"]
    environment = {**sealed_environment(), "AWS_ENDPOINT_URL": moto, "LONGTHREAD_SECRET_ID": arn}
    headers = {"Authorization": f"Bearer {served.stack.root_key}"}
    event = http_event(Request(method, target, headers, 0, b'{"resource": "a"}'))
    loaded, reply, metrics = invoke(function, event, environment)
    assert (loaded, reply["statusCode"]) == ([], 200)
    assert "Latency" in metrics[-1]


@pytest.mark.parametrize(
    ("preview", "counted"), [(False, [[1]]), pytest.param(True, [], marks=pytest.mark.long)]
)
def test_a_cut_by_an_append_is_counted_unless_it_is_a_preview(served, alice, preview, counted):
    tight = {"last_messages": 1, "recall": False}
    alice.append(user("One"), context=tight)
    fields = {"resource": alice.resource, "messages": [user("Two")]}
    body = json.dumps(fields | {"context": tight | {"preview": preview}}).encode()
    headers = {"Authorization": f"Bearer {alice.key}"}
    event = http_event(Request("POST", "/v1/messages", headers, len(body), body))
    _, reply, metrics = invoke("update_memory", event, served.stack.variables)
    assert json.loads(reply["body"])["context"]["cut"]
    assert [it["Cuts"] for it in metrics if "Cuts" in it] == counted


def test_a_job_that_meets_an_outage_is_kept_and_not_counted_as_a_bug(served):
    settings = {**served.stack.variables, "UPSTASH_REDIS_REST_TOKEN": "wrong"}
    event = sqs_event([Job("index", Address.of("default", "a").place).name])
    _, reply, logged = invoke("observe", event, {**sealed_environment(), **settings})
    assert len(reply["batchItemFailures"]) == 1
    assert {name for line in logged for name in line} & {"Unavailable", "Faults"} == {"Unavailable"}


def test_generate_context_imports_nothing_that_only_writes():
    program = "import app, sys; print(*sys.modules)"
    folder = ROOT / "functions/generate_context"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
    packages = {
        name
        for it in modules.split()
        if it.startswith("longthread.")
        for name in it.split(".")[1:3]
    }
    assert "context" in packages
    writers = {"client", "documents", "erasure", "observation", "schedule", "tools", "transfer"}
    assert not packages & writers


def test_a_new_secret_is_taken_up_without_a_deployment(served, moto, monkeypatch):
    secrets, now = boto3.client("secretsmanager"), [0]
    wanted = ("UPSTASH", "LONGTHREAD_EMBEDDER")
    settings = {k: v for k, v in served.stack.variables.items() if k.startswith(wanted)}
    secrets.create_secret(Name="rotated")
    monkeypatch.setenv("LONGTHREAD_SECRET_ID", "rotated")
    monkeypatch.setattr(secret, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def store(**changes):
        secrets.put_secret_value(SecretId="rotated", SecretString=json.dumps(settings | changes))

    def status(key, after=0):
        now[0] += after
        request = Request(
            "GET", "/v1/threads?resource=a", {"Authorization": f"Bearer {key}"}, 0, b""
        )
        return update_memory.handler(http_event(request), Invocation(time.monotonic() + 29))[
            "statusCode"
        ]

    def warnings(after=0):
        now[0] += after
        body = b'{"resource": "rotating", "thread": "new", "input": "Where do I keep my bicycle?"}'
        event = http_event(Request("POST", "/v1/context", {"Authorization": "Bearer old"}, 0, body))
        reply = generate_context.handler(event, Invocation(time.monotonic() + 29))
        return [it["code"] for it in json.loads(reply["body"])["warnings"]]

    served.client("rotating").append(user("My bicycle is in the shed."))
    store(LONGTHREAD_ROOT_KEY="old", UPSTASH_VECTOR_REST_TOKEN="replaced")
    assert warnings() == ["recall_unavailable"]
    store(LONGTHREAD_ROOT_KEY="old")
    assert warnings(after=3) == []

    store(LONGTHREAD_ROOT_KEY="old", UPSTASH_REDIS_REST_TOKEN="replaced")
    assert status("old", after=301) == 503
    store(LONGTHREAD_ROOT_KEY="old")
    assert status("old", after=3) == 200
    store(LONGTHREAD_ROOT_KEY="new")
    assert (status("old", after=200), status("new")) == (200, 401)
    assert (status("old", after=101), status("new")) == (401, 200)
    secrets.delete_secret(SecretId="rotated", ForceDeleteWithoutRecovery=True)
    assert status("new", after=301) == 200


@pytest.mark.parametrize(
    ("stage", "path", "status"),
    [
        ("live", "/live/v1/health", 200),
        ("live", "/v1/health", 200),
        ("$default", "/live/v1/health", 404),
    ],
)
def test_routes_are_found_under_a_named_stage(stage, path, status):
    event = http_event(Request("GET", path, {}, 0, b""))
    event["requestContext"]["stage"] = stage
    assert update_memory.handler(event, Invocation(time.monotonic() + 29))["statusCode"] == status


def test_a_reply_carries_the_callers_request_id_if_it_is_fit_for_a_log(alice):
    def answered(sent):
        return alice.http.get("threads", headers={"X-Request-Id": sent}).headers["X-Request-Id"]

    assert answered("turn-17") == "turn-17"
    assert uuid.UUID(answered("two words")) != uuid.UUID(answered("x" * 129))
