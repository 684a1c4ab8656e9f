"""Checking requests against the providers' own SDK types and botocore's model."""

import base64
import re
from functools import cache

from pydantic import TypeAdapter


def assert_tools_accepted(tools, format):
    if format == "converse":
        _assert_converse(toolConfig={"tools": tools})
    else:
        _assert_typed(tools, _adapters(format)[1])


def assert_messages_accepted(messages: object, format: str) -> None:
    if format == "converse":
        _assert_converse(messages=_with_bytes(messages))
    else:
        _assert_typed(messages, _adapters(format)[0])


@cache
def _adapters(format):
    if format == "anthropic":
        from anthropic.types import MessageParam as Message
        from anthropic.types import ToolParam as Tool
    elif format == "chat":
        from openai.types.chat import ChatCompletionFunctionToolParam as Tool
        from openai.types.chat import ChatCompletionMessageParam as Message
    else:
        from openai.types.responses import FunctionToolParam as Tool
        from openai.types.responses import ResponseInputItemParam as Message
    return TypeAdapter(Message), TypeAdapter(Tool)


def _assert_typed(items, adapter):
    for item in items:
        # Validation drops unknown fields, and leaves an Iterable unchecked until it is read.
        assert _read_through(adapter.validate_python(item)) == item


def _read_through(value):
    if isinstance(value, dict):
        return {name: _read_through(child) for name, child in value.items()}
    is_many = hasattr(value, "__iter__") and not isinstance(value, str)
    return list(map(_read_through, value)) if is_many else value


@cache
def _shape(service, operation):
    import botocore.session

    model = botocore.session.get_session().get_service_model(service)
    return model.operation_model(operation).input_shape


def assert_botocore_takes(service, operation, request):
    from botocore.validate import validate_parameters

    validate_parameters(request, _shape(service, operation))


def _assert_converse(**request):
    assert_botocore_takes("bedrock-runtime", "Converse", {"modelId": "model", **request})
    _assert_constraints(request, _shape("bedrock-runtime", "Converse"))


def _assert_constraints(value, shape):
    """Those that botocore leaves to the service."""
    if shape.type_name == "structure" and not shape.is_document_type:
        for name, child in value.items():
            _assert_constraints(child, shape.members[name])
    elif shape.type_name == "list":
        for child in value:
            _assert_constraints(child, shape.member)
    elif shape.type_name == "string":
        assert not shape.enum or value in shape.enum
        assert len(value) <= shape.metadata.get("max", len(value))
        assert re.fullmatch(shape.metadata.get("pattern", "(?s).*"), value), value


def _with_bytes(value):
    if isinstance(value, list):
        return list(map(_with_bytes, value))
    if not isinstance(value, dict):
        return value
    return {
        name: base64.b64decode(child, validate=True) if name == "bytes" else _with_bytes(child)
        for name, child in value.items()
    }
