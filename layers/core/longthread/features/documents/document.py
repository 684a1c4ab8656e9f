"""A document, and the line that holds it: `generation revision ttl_ms body`."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from longthread.features.documents import name as names
from longthread.features.documents.paths import Indexing
from longthread.values import clock, jsontext
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model, Time

LONGEST_TTL_SECONDS = 100 * 366 * 24 * 3600
Ttl = Annotated[float, Field(gt=0, le=LONGEST_TTL_SECONDS)]


class Body(Model):
    namespace: list[str]
    key: str
    value: JsonObject
    index: Indexing
    created_at: Time
    updated_at: Time

    @property
    def name(self) -> str:
        return names.encode(self.namespace, self.key)

    def dump(self) -> str:
        return jsontext.dump(self.model_dump())


@dataclass(frozen=True)
class Stored:
    """A document with what Redis keeps beside it."""

    body: Body
    generation: str = ""
    revision: int = 0
    ttl_ms: int = 0
    expires_ms: int = 0

    @classmethod
    def load(cls, line: str, expires_ms: str = "") -> "Stored":
        generation, revision, ttl_ms, body = line.split(" ", 3)
        numbers = int(revision), int(ttl_ms), int(expires_ms or 0)
        return cls(Body.model_validate(json.loads(body)), generation, *numbers)

    @property
    def version(self) -> str:
        """The start of the line, which changes whenever the document does."""
        return f"{self.generation} {self.revision} "


class StoreDocument(Model):
    namespace: list[str]
    key: str
    value: JsonObject
    revision: int
    created_at: Time
    updated_at: Time
    expires_at: Time | None

    @staticmethod
    def fields_of(stored: Stored) -> JsonObject:
        fields = {name: value for name, value in stored.body if name != "index"}
        expires_at = clock.from_ms(stored.expires_ms) if stored.expires_ms else None
        return {**fields, "revision": stored.revision, "expires_at": expires_at}

    @classmethod
    def of(cls, stored: Stored) -> "StoreDocument":
        return cls(**cls.fields_of(stored))


def ttl_ms(seconds: float | None) -> int:
    return max(round(seconds * 1000), 1) if seconds else 0
