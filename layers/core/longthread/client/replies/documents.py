"""Working memory, and the documents that agents share."""

from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from longthread.client.replies.base import Notice, Redacted, Reply
from longthread.values.jsontext import JsonObject

Schema = TypeVar("Schema", bound=BaseModel)


class WorkingMemory(Redacted):
    value: Any
    revision: int
    warnings: list[Notice] = Field(default=[])

    def parse(self, schema: type[Schema]) -> Schema:
        """The value as a pydantic model. Before the first write, the model's defaults."""
        return schema.model_validate({} if self.value is None else self.value)


class WrittenDocument(Reply):
    agent: str
    scope: str
    revision: int


class Revision(Reply):
    revision: int
    value: Any
    created_at: datetime


class Document(Redacted):
    namespace: list[str]
    key: str
    value: JsonObject
    revision: int
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


class FoundDocument(Document):
    score: float | None
