"""The client and the OpenAPI document describe the same API."""

import inspect
import subprocess
import sys
import typing
from collections import defaultdict
from contextlib import suppress
from urllib.parse import parse_qs

import pytest

import longthread
from longthread import Invalid, Longthread
from longthread.client.routes import Routes
from longthread.handlers.openapi import document
from longthread.local.web import Response, Server

NOT_ROUTES = {"resource", "at", "delegate", "request", "paginate", "close"}
SAMPLES = {"limit": 1, "last": 1, "timeout": 1, "context": {}, "records": [], "memories": []}
# A listing sends these itself.
PAGING = {"cursor", "limit"}
NEVER_APPLIES = {
    # It is for text, and a document is JSON.
    ("PATCH", "/v1/store"): {"edits"},
    # The service ignores these, so that a reply can be sent back.
    ("PUT", "/v1/agents"): {"revision", "warnings"},
}


def calls(group):
    for name in dir(group):
        if not name.startswith("_") and name not in NOT_ROUTES:
            member = getattr(group, name)
            if isinstance(member, Routes):
                yield from calls(member)
            elif callable(member):
                yield member


def every_argument(call):
    names = []
    for name, parameter in inspect.signature(call).parameters.items():
        is_rest = parameter.kind is parameter.VAR_KEYWORD
        names += typing.get_args(parameter.annotation)[0].__annotations__ if is_rest else [name]
    return {name: SAMPLES.get(name, "x") for name in names}


@pytest.fixture(scope="module")
def sent():
    """The fields that reach each route when every call is made with every argument."""
    fields = defaultdict(set)

    def record(request):
        path, _, query = request.target.partition("?")
        fields[request.method, path].update(request.json() if request.body else parse_qs(query))
        return Response.of(422, {"code": "invalid", "detail": "Recorded."})

    server = Server(record)
    with Longthread(server.url, "key") as client:
        for call in [*calls(client), *calls(client.resource("r", thread="t", agent="a"))]:
            with suppress(Invalid):
                list(call(**every_argument(call)))
    server.stop()
    return fields


@pytest.fixture(scope="module")
def described():
    api = document()

    def fields(operation):
        names = {
            field["name"] for field in operation.get("parameters", ()) if field.get("in") == "query"
        }
        for content in operation.get("requestBody", {}).get("content", {}).values():
            schema = content["schema"]
            named = api["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2])
            names |= set((named or schema).get("properties", ()))
        return names

    return {
        (method.upper(), path): fields(operation)
        for path, operations in api["paths"].items()
        for method, operation in operations.items()
        if path.startswith("/v1/")
    }


def test_every_route_has_a_call(sent, described):
    assert set(sent) == set(described)


def test_every_field_can_be_sent_and_no_other(sent, described):
    differences = {
        route: (names - PAGING) ^ (sent[route] - PAGING) for route, names in described.items()
    }
    assert {route: names for route, names in differences.items() if names} == NEVER_APPLIES


def test_replies_declare_the_fields_that_the_service_answers():
    schemas = document()["components"]["schemas"]
    replies = longthread.replies
    renamed = {"Document": replies.WorkingMemory, "StoreDocument": replies.Document}
    models = {**vars(replies), **renamed, "Context": longthread.Context}
    missing = {
        name: set(schemas[name]["properties"]) - set(model.model_fields)
        for name, model in models.items()
        if name in schemas and hasattr(model, "model_fields")
    }
    assert len(missing) > 20
    assert {name: fields for name, fields in missing.items() if fields} == {}


def test_the_public_names_are_the_clients():
    from longthread import client

    assert longthread.__all__ == client.__all__
    assert all(getattr(longthread, name) is getattr(client, name) for name in client.__all__)


def test_importing_it_loads_nothing_of_the_servers():
    code = "import sys; from longthread import Longthread; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.split(".")[1] for name in modules if name.startswith("longthread.")}
    assert ours == {"client", "values"}
    servers = ("boto", "aws_", "upstash", "tiktoken", "numpy", "onnx", "mcp", "redis", "jsonschema")
    assert [name for name in modules if name.startswith(servers)] == []
