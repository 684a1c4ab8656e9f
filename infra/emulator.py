"""The output of `sam build` on the Lambda emulator that ships with SAM, without Docker.

API Gateway's and SQS's parts are played here, with the events that SAM generates.
"""

import base64
import json
import os
import signal
import socket
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from infra import templates
from infra.surroundings import ARCHITECTURE, Surroundings
from longthread.local.web import Request, Response, Server
from longthread.values.jsontext import JsonObject

# The Makefile makes both: SAM, and Python 3.13 with Lambda's runtime client and nothing else.
SAM = templates.ROOT / ".venv" / "sam"
PYTHON = templates.ROOT / ".venv" / "runtime" / "bin" / "python"
LAYER = templates.BUILD / "CoreLayer" / "python"
_START_SECONDS = 30


class Function(ExitStack):
    """One instance. The emulator crashes if two invocations overlap."""

    def __init__(self, folder: Path, variables: dict[str, str], log: Path) -> None:
        super().__init__()
        self._lock = threading.Lock()
        [emulator] = SAM.glob(f"lib/*/site-packages/samcli/local/rapid/*rie-{ARCHITECTURE}")
        front, runtime = _free_ports()
        addresses = ["--runtime-interface-emulator-address", f"127.0.0.1:{front}"]
        addresses += ["--runtime-api-address", f"127.0.0.1:{runtime}"]
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [emulator, *addresses, PYTHON, "-B", "-m", "awslambdaric", "app.handler"],
                cwd=folder,
                env={**variables, "PYTHONPATH": str(LAYER), "LANG": "C.UTF-8"},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.callback(self.process.wait)
        self.callback(os.killpg, self.process.pid, signal.SIGINT)
        self._http = self.enter_context(httpx.Client(timeout=None, trust_env=False))
        self._url = f"http://127.0.0.1:{front}/2015-03-31/functions/function/invocations"

    def invoke(self, event: JsonObject) -> JsonObject:
        give_up_at = time.monotonic() + _START_SECONDS
        with self._lock:
            while True:
                try:
                    reply = self._http.post(self._url, json=event)
                    break
                except httpx.ConnectError:
                    if time.monotonic() > give_up_at:
                        raise
                    time.sleep(0.02)
        # It answers 200 for an exception too, and plain text for a timeout.
        if not reply.text.startswith("{") or "errorType" in reply.json():
            raise ChildProcessError(reply.text[:2000])
        return dict(reply.json())


class Emulator(ExitStack):
    def __init__(self, around: Surroundings, log: Path) -> None:
        super().__init__()
        self._around, self._log = around, log
        self._template = templates.load(around.write_template("emulated.json"))
        self._routes = templates.functions_by_path(self._template)
        self._stopped = threading.Event()
        self.functions: dict[str, Function] = {}

    def start(self) -> None:
        with ThreadPoolExecutor() as pool:
            kinds = ("apigateway http-api-proxy", "sqs receive-message")
            self._http_event, self._sqs_event = pool.map(_generated, kinds)
        for name in templates.resources(self._template, "Serverless::Function"):
            self.start_cold(name)
        server = Server(self._gateway)
        self.callback(server.stop)
        self.url = server.url
        self._around.stack.dispatcher.stop()

    def start_cold(self, name: str) -> Function:
        """A new instance of that function, in place of the one that it had."""
        shared = self._template["Globals"]["Function"]
        own = self._template["Resources"][name]["Properties"]
        variables = {
            **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
            **dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_LAMBDA_FUNCTION_TIMEOUT": str(own.get("Timeout", shared["Timeout"])),
            **shared["Environment"]["Variables"],
        }
        if name in self.functions:
            self.functions[name].close()
        function = Function(templates.BUILD / own["CodeUri"], variables, self._log)
        self.functions[name] = self.enter_context(function)
        return function

    def poll(self) -> None:
        """Feed the queues to the function from now on. Nothing sweeps, so no hint may be lost."""
        pool = self.enter_context(ThreadPoolExecutor())
        for url in self._around.queue_urls.values():
            self.callback(pool.submit(self._poll, url).result)
        self.callback(self._stopped.set)

    def _gateway(self, request: Request) -> Response:
        path, _, query = request.target.partition("?")
        is_text = request.headers.get("content-type") == "application/json"
        context = self._http_event["requestContext"]
        http = {**context["http"], "method": request.method, "path": path}
        event = self._http_event | {
            "rawPath": path,
            "rawQueryString": query,
            "headers": request.headers,
            "requestContext": {**context, "http": http, "requestId": str(uuid.uuid4())},
            "body": (request.body if is_text else base64.b64encode(request.body)).decode(),
            "isBase64Encoded": not is_text,
        }
        reply = self.functions[self._routes.get(path, self._routes["/{proxy+}"])].invoke(event)
        return Response(reply["statusCode"], reply["body"].encode(), reply["headers"])

    def _poll(self, url: str) -> None:
        sqs = self._around.sqs
        while not self._stopped.is_set():
            asked = sqs.receive_message(
                QueueUrl=url,
                MaxNumberOfMessages=5,
                MessageAttributeNames=["All"],
                WaitTimeSeconds=1,
            )
            if messages := asked.get("Messages"):
                event = {"Records": list(map(self._record, messages))}
                failures = self.functions["Observe"].invoke(event)["batchItemFailures"]
                for message in messages:
                    if {"itemIdentifier": message["MessageId"]} not in failures:
                        sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])

    def _record(self, message: Any) -> JsonObject:
        attributes = {
            name: {"stringValue": given["StringValue"], "dataType": given["DataType"]}
            for name, given in message.get("MessageAttributes", {}).items()
        }
        return {
            **self._sqs_event["Records"][0],
            "messageId": message["MessageId"],
            "body": message["Body"],
            "messageAttributes": attributes,
        }


def _generated(kind: str) -> JsonObject:
    command = [str(SAM / "bin" / "sam"), "local", "generate-event", *kind.split()]
    quiet = {**os.environ, "SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": str(SAM)}
    return dict(json.loads(subprocess.check_output(command, env=quiet)))


def _free_ports() -> list[int]:
    loopback = ("127.0.0.1", 0)
    with socket.create_server(loopback) as one, socket.create_server(loopback) as other:
        return [bound.getsockname()[1] for bound in (one, other)]
