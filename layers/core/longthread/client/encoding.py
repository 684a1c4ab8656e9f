"""From what callers hold (text, SDK objects, whole replies) to messages and ids."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel

from longthread.client.errors import invalid
from longthread.client.payload import query
from longthread.client.replies import JsonObject
from longthread.values.batching import batches

# Text (a user's message), a provider's message or whole reply, or an envelope.
Message: TypeAlias = str | Mapping[str, Any] | BaseModel
Messages: TypeAlias = Message | Iterable[Message | Iterable[Message]]

# What the SDKs' `parse` and `stream` add to a message, and their APIs do not take back.
_SDK_FIELDS = {"parsed", "parsed_arguments", "parsed_output"}
# API Gateway takes 10,240 bytes of URL and headers, and the address and key need some.
_QUERY_BYTES = 5_000
_IDS_PER_QUERY = 100


def listed(given: str | Iterable[str] | None) -> list[str] | None:
    """One name where several may be given is that name, and not its letters."""
    return None if given is None else [given] if isinstance(given, str) else list(given)


def in_queries(ids: str | Iterable[str]) -> Iterator[list[str]]:
    """Ids in as few groups as fit in a URL."""
    unique = dict.fromkeys(listed(ids) or ())
    return batches(unique, _IDS_PER_QUERY, lambda id: len(query({"id": id})) + 1, _QUERY_BYTES)


def messages(given: Messages) -> list[Any]:
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if isinstance(given, BaseModel):
        return _within(_as_received(given))
    if isinstance(given, Mapping):
        return _within(given)
    if isinstance(given, Iterable) and not isinstance(given, bytes):
        return [message for item in given for message in messages(item)]
    raise invalid(f"A message is text, a dict or an SDK's object, not {type(given).__name__}.")


def as_brief(given: Mapping[str, Any], delegated_by: str) -> Mapping[str, Any]:
    """Mark a message in the user's role as another agent's, so that it is not the user's word."""
    envelope = {"message": given} if given.keys() & {"role", "type"} else given
    if envelope.get("message", {}).get("role") != "user":
        return given
    metadata = {"delegated_by": delegated_by, **(envelope.get("metadata") or {})}
    return {**envelope, "metadata": metadata}


def _within(given: Mapping[str, Any]) -> list[Any]:
    """The messages of a provider's whole reply, without its usage and ids. Else the message."""
    match given:
        case {"choices": [{"message": message}, *_]} | {"output": {"message": message}} if (
            "type" not in given
        ):
            return [message]
        case {"object": "response", "output": list(items)}:
            return items
        case {"role": role, "content": content, "usage": _, "model": _}:
            return [{"role": role, "content": content}]
        case {"message": message} if given.keys().isdisjoint(("role", "type")):
            inner = messages(message)
            if len(inner) != 1:
                raise invalid(f"An envelope holds one message, not {len(inner)}.")
            return [{**given, "message": inner[0]}]
    if isinstance(content := given.get("content"), list):
        return [{**given, "content": [_as_received(block) for block in content]}]
    return [given]


def _as_received(value: Any) -> Any:
    """An SDK's object as the JSON that the provider sent."""
    if isinstance(value, list):
        return [_as_received(item) for item in value]
    if not isinstance(value, BaseModel):
        return value
    declared, given = type(value).model_fields, value.model_fields_set - _SDK_FIELDS
    fields: JsonObject = {
        field.alias or name: _as_received(getattr(value, name))
        for name, field in declared.items()
        # A default such as `role = "user"` is part of the message; a null one was never sent.
        if name in given or (name not in _SDK_FIELDS and getattr(value, name, None) is not None)
    }
    return fields | (value.model_extra or {})
