"""Working memory's revisions as differences."""

import difflib
import json
import re
from collections.abc import Sequence

from longthread.values.jsontext import Json, JsonObject

_LINES_AROUND = 2


def written(value: Json) -> str:
    """As the page shows it. The page could not do this itself: it would round a long number."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def changes(revisions: Sequence[JsonObject]) -> list[list[str]]:
    """For each revision, newest first: the lines taken ("- "), added ("+ ") and kept ("  ")."""
    values = [revision["value"] for revision in revisions]
    return list(map(_difference, [*values[1:], {}], values))


def _difference(before: Json, after: Json) -> list[str]:
    # A line of a JSON document names its own place, so it needs no lines around it.
    around = _LINES_AROUND if isinstance(after, str) else 0
    # The first lines would name the files and the first place.
    hunks = list(difflib.unified_diff(_lines(before), _lines(after), n=around))[3:]
    return [
        "  …" if line[0] == "@" else f"{line[0]} {line[1:]}"
        for line in hunks
        if around or line[0] != "@"
    ]


def _lines(value: Json, path: str = "") -> list[str]:
    """Text's own, or one for each value in a document."""
    if isinstance(value, str) and not path:
        return value.split("\n")
    if isinstance(value, dict) and (value or not path):
        fields = sorted(value.items())
        return [line for name, inner in fields for line in _lines(inner, f"{path}/{_step(name)}")]
    if isinstance(value, list) and value:
        # With no positions, so that the items after an added one do not count as changed.
        return [f"{path}[]: {_json(item)}" for item in value]
    return [f"{path}: {_json(value)}"]


def _step(name: str) -> str:
    """Quoted if it could be taken for more than one name."""
    return name if re.fullmatch(r"[\w-]+( [\w-]+)*", name) else _json(name)


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
