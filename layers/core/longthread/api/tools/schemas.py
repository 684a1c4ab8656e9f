"""JSON Schemas in the small subset that every provider takes, and their strict forms."""

from dataclasses import dataclass

from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject

_SCALARS = ("string", "integer", "number", "boolean")
# Some provider refuses each of these, so a model reads them in the description.
_CONSTRAINTS = (
    *("format", "pattern", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)
_COMPOSITES = {"allOf", "anyOf", "oneOf", "patternProperties", "prefixItems"}
# Well inside OpenAI's limits of ten levels and 1,000 enum values. They also end a recursion.
_MOST_LEVELS = 6
_MOST_PARTS = 300


class _NotPortable(Exception):
    pass


def of_arguments(schema: JsonObject) -> JsonObject:
    """A tool's own schema, as pydantic writes it. An object with no fields stays open."""
    fields = _Reduction(schema, is_foreign=False).reduce({"properties": {}, **schema})
    return {name: value for name, value in fields.items() if name != "description"}


def of_document(schema: JsonObject | None) -> JsonObject | None:
    """A user's schema, or None if the subset cannot say what it allows."""
    try:
        shape = _Reduction(schema, is_foreign=True).reduce(schema) if schema else None
    except _NotPortable:
        return None
    return shape if shape and shape["type"] == "object" else None


def of_patch(shape: JsonObject) -> JsonObject:
    """A patch names only what changes. An array is replaced whole, so its items stay whole."""
    if "properties" not in shape:
        return shape
    fields = {name: of_patch(field) for name, field in shape["properties"].items()}
    return {**shape, "properties": fields, "required": []}


def strict(schema: JsonObject, *, all_required: bool) -> JsonObject:
    """With no open object. With `all_required`, as OpenAI has it, null stands for left out."""
    if schema["type"] == "array":
        return {**schema, "items": strict(schema["items"], all_required=all_required)}
    if schema["type"] != "object":
        return schema
    if "properties" not in schema:
        return {"type": "string", "description": f"As JSON text. {schema['description']}"}
    fields = {
        name: strict(field, all_required=all_required)
        for name, field in schema["properties"].items()
    }
    if not all_required:
        return {**schema, "properties": fields}
    fields = {
        name: field if name in schema["required"] else _or_null(field)
        for name, field in fields.items()
    }
    return {**schema, "properties": fields, "required": list(fields)}


def _or_null(schema: JsonObject) -> JsonObject:
    described = {name: value for name, value in schema.items() if name == "description"}
    bare = {name: value for name, value in schema.items() if name != "description"}
    if bare["type"] in _SCALARS and "enum" not in bare:
        return {**schema, "type": [bare["type"], "null"]}
    return {"anyOf": [bare, {"type": "null"}], **described}


@dataclass
class _Reduction:
    root: JsonObject
    is_foreign: bool
    parts: int = 0

    def reduce(self, node: Json, level: int = 0) -> JsonObject:
        node = self._unwrapped(node)
        values = [value for value in node.get("enum", [node.get("const")]) if value is not None]
        self.parts += 1 + len(values)
        if level > _MOST_LEVELS or self.parts > _MOST_PARTS or node.keys() & _COMPOSITES:
            raise _NotPortable
        kind = _type_of(node, values)
        reduced: JsonObject = {"type": kind, **({"enum": values} if values else {})}
        if description := self._description(node):
            reduced["description"] = description
        if kind == "array":
            return {**reduced, "items": self.reduce(node.get("items"), level + 1)}
        return {**reduced, **self._fields(node, level)} if kind == "object" else reduced

    def _fields(self, node: JsonObject, level: int) -> JsonObject:
        if self.is_foreign and (not node.get("properties") or node.get("additionalProperties")):
            raise _NotPortable
        if "properties" not in node:
            return {}
        fields = {name: self.reduce(field, level + 1) for name, field in node["properties"].items()}
        required = [name for name in fields if name in node.get("required", ())]
        # In the subset null means left out, so it has no way to ask for a null.
        if any(_allows_null(node["properties"][name]) for name in required):
            raise _NotPortable
        return {
            "properties": fields,
            "required": required,
            "additionalProperties": False,
        }

    def _unwrapped(self, node: Json) -> JsonObject:
        """Through references, and through a choice between one thing and null."""
        for _ in range(_MOST_LEVELS):
            match node:
                case {"$ref": str(reference), **rest}:
                    node = {**self._referent(reference), **rest}
                case {
                    "anyOf": [dict(one), {"type": "null"}] | [{"type": "null"}, dict(one)],
                    **rest,
                }:
                    node = {**one, **rest}
                case dict():
                    return node
        raise _NotPortable

    def _referent(self, reference: str) -> JsonObject:
        match reference.split("/"):
            case ["#", "$defs" | "definitions" as section, name]:
                if isinstance(found := self.root.get(section, {}).get(name), dict):
                    return found
        raise _NotPortable

    def _description(self, node: JsonObject) -> str:
        limits = {name: node[name] for name in _CONSTRAINTS if name in node and self.is_foreign}
        return f"{node.get('description', '')} {jsontext.dump(limits) if limits else ''}".strip()


def _type_of(node: JsonObject, values: list[Json]) -> str:
    implied = "object" if "properties" in node else "string" if values else []
    stated = node.get("type", implied)
    kinds = [kind for kind in ([stated] if isinstance(stated, str) else stated) if kind != "null"]
    if len(kinds) != 1 or (values and kinds[0] not in _SCALARS):
        raise _NotPortable
    if kinds[0] == "string" and not all(isinstance(value, str) for value in values):
        raise _NotPortable
    return str(kinds[0])


def _allows_null(node: JsonObject) -> bool:
    return "anyOf" in node or "null" in node.get("type", ()) or None in node.get("enum", ())
