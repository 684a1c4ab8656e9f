"""A schema's fields with nothing filled in, which shows a model what working memory is for."""

from collections.abc import Iterator
from urllib.parse import unquote

from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject

# References can make a small schema stand for a vast form. Past these, a field is not opened.
_MOST_FIELDS = 200
_MOST_LEVELS = 6


def blank_form(schema: JsonObject) -> Json:
    """None if the schema names no field."""
    return _Form(schema).of(schema, ())


class _Form:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._fields = 0

    def of(self, node: Json, around: tuple[set[int], ...]) -> Json:
        """`around` has the schemas at each level that this one is inside, so that a cycle ends."""
        if len(around) > _MOST_LEVELS or self._fields > _MOST_FIELDS:
            return None
        branches = [*self._branches(node, set().union(*around))]
        fields = dict(pair for branch in branches for pair in branch.get("properties", {}).items())
        self._fields += len(fields) or 1
        inside = (*around, {id(branch) for branch in branches})
        if fields:
            return {name: self.of(field, inside) for name, field in fields.items()}
        items = next((branch["items"] for branch in branches if "items" in branch), None)
        return [item] if items and (item := self.of(items, inside)) else None

    def _branches(self, node: Json, seen: set[int]) -> Iterator[JsonObject]:
        """The schema, with all that it refers to or offers a choice of."""
        waiting = [node]
        while waiting:
            if isinstance(node := waiting.pop(0), dict) and id(node) not in seen:
                seen.add(id(node))
                yield node
                waiting.append(self._referent(node.get("$ref")))
                for keyword in ("allOf", "anyOf", "oneOf"):
                    waiting += node.get(keyword, ())

    def _referent(self, reference: Json) -> Json:
        if not (isinstance(reference, str) and reference.startswith("#")):
            return None
        node: Json = self._root
        for name in jsontext.steps_of(unquote(reference)):
            node = node.get(name) if isinstance(node, dict) else None
        return node
