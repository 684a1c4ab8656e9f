"""The JSON Schemas of the background model's replies: one for each job, whatever the input.

A provider may take minutes to compile a schema that it has not seen. Each comes with bounds, which
keep small models from looping, and without, for providers that refuse those keywords. No item of a
list ends in free text, after which some models would end the list.
"""

from longthread.features.memories.record import PRIORITIES, VOUCHERS
from longthread.values.jsontext import Json, JsonObject

_BOUNDS = ("maxLength", "minItems", "maxItems")


def _text(most: int) -> JsonObject:
    return {"type": "string", "maxLength": most}


def _text_or_null(most: int) -> JsonObject:
    return {"type": ["string", "null"], "maxLength": most}


def _list_of(items: JsonObject, most: int) -> JsonObject:
    return {"type": "array", "items": items, "maxItems": most}


def _object(**properties: JsonObject) -> JsonObject:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _both(schema: JsonObject) -> tuple[JsonObject, ...]:
    return schema, _unbounded(schema)


def _unbounded(schema: JsonObject) -> JsonObject:
    kept: dict[str, Json] = {name: part for name, part in schema.items() if name not in _BOUNDS}
    return {
        name: _unbounded(part) if isinstance(part, dict) else part for name, part in kept.items()
    }


def _memories(**fields: JsonObject) -> JsonObject:
    return _list_of(_object(text=_text(600), **fields, sources=_SOURCES), 100)


_BOOLEAN: JsonObject = {"type": "boolean"}
_NUMBERS = _list_of({"type": "integer"}, 300)
_SOURCES: JsonObject = {**_NUMBERS, "minItems": 1}
_DATE = _text_or_null(10)
_DETAILS: dict[str, JsonObject] = {
    "priority": {"type": "string", "enum": list(PRIORITIES)},
    "date": _DATE,
    "entities": _list_of(_text(80), 8),
}
_RETIRE = _list_of(_object(reason=_text(200), source={"type": "integer"}), 100)
_SKILL = _object(name=_text(64), when=_text(300), steps=_list_of(_text(300), 15), sources=_SOURCES)

OBSERVE = _both(
    _object(
        title=_text(100),
        current_task=_text(800),
        took_over=_list_of(_text(6), 3),
        memories=_memories(
            **_DETAILS,
            vouched_by={"type": "string", "enum": list(VOUCHERS)},
            standing=_BOOLEAN,
            replaces=_list_of(_text(6), 20),
            merged=_text_or_null(600),
        ),
    )
)
REFLECT = _both(
    _object(
        memories=_memories(**_DETAILS, conflict=_BOOLEAN, outdated=_NUMBERS),
        keep=_NUMBERS,
        retire=_RETIRE,
        skills=_list_of(_SKILL, 10),
    )
)
PROFILE = _both(_object(memories=_memories(section=_text(64), until=_DATE), retire=_RETIRE))
