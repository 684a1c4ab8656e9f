"""The latest value of each extractor in a thread."""

import json

from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Place
from longthread.values.jsontext import Json
from longthread.values.wire import Model, Time

_READ = Script(__file__, "extractions.lua")


class Extraction(Model):
    name: str
    value: Json = None
    updated_at: Time | None = None
    error: str | None = None


def read_extractions(redis: Redis, place: Place) -> dict[str, Extraction]:
    stored = redis.run(_READ, keys.of(place))["stored"]
    found = (Extraction.model_validate(json.loads(text)) for text in stored)
    return dict(sorted((extraction.name, extraction) for extraction in found))
