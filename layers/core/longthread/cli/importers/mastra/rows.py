"""Mastra's rows. libSQL and Upstash hold the same fields, in columns or as JSON."""

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from longthread.cli.failure import quoted
from longthread.cli.importers.mastra import jsonb
from longthread.cli.shapes import loaded
from longthread.values.jsontext import Json, JsonObject


def decoded(value: Json) -> Json:
    """JSON that may have been stored as text, as text within text, or as JSONB."""
    if isinstance(value, bytes):
        try:
            value = jsonb.decode(value)
        except ValueError:
            value = _as_text(value)
    try:
        while isinstance(value, str):
            value = loaded(value or "null")
    except json.JSONDecodeError as error:
        raise ValueError(f"{quoted(error.doc)} is not valid JSON") from None
    return value


def _as_text(value: Json) -> Json:
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError as error:
        raise ValueError(f"not valid UTF-8, at byte {error.start}") from None


def _content(value: Json) -> Json:
    """Before format 2 it was text, or the JSON of a list of parts."""
    try:
        content = decoded(value)
    except ValueError:
        if isinstance(value, bytes) or value.startswith('{"format"'):
            raise
        return value
    match content:
        case {"parts": list()} | [{"type": str()}, *_]:
            return content
        case {"format": 2, "content": str(text)}:
            return {**content, "parts": [{"type": "text", "text": text}]}
    return value


Metadata = Annotated[JsonObject, BeforeValidator(lambda value: decoded(value) or {})]


class _Row(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class Thread(_Row):
    id: str
    resource_id: str | None = None
    title: str | None = None
    metadata: Metadata = {}
    created_at: Json = None
    updated_at: Json = None


class Message(_Row):
    id: str
    thread_id: str = Field(validation_alias=AliasChoices("threadId", "thread_id"))
    resource_id: str | None = None
    role: str
    type: str | None = None
    content: Annotated[Any, BeforeValidator(_content)]
    created_at: Json
    index: int | None = Field(default=None, alias="_index", ge=-(2**53), le=2**53)


class Resource(_Row):
    id: str
    working_memory: Annotated[Any, BeforeValidator(_as_text)] = None
    metadata: Metadata = {}


class Chunk(_Row):
    """Observations that are made and paid for, but not yet in the log."""

    observations: str
    message_ids: list[str] = []
    last_observed_at: Json = None
    created_at: Json = None


class Generation(_Row):
    """An observation log between two reflections."""

    lookup_key: str
    thread_id: str | None = None
    resource_id: str | None = None
    generation_count: int = 0
    origin_type: str = "initial"
    active_observations: str | None = None
    buffered_observation_chunks: Annotated[
        list[Chunk], BeforeValidator(lambda value: decoded(value) or [])
    ] = []
    last_observed_at: Json = None
    observed_timezone: str | None = None
    created_at: Json
