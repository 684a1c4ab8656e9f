"""Two working memories as one. Where they disagree, the one that is merged into keeps its value."""

import re
from typing import NamedTuple

from longthread.values import jsontext
from longthread.values.jsontext import Json

# A line of a form, such as "- **Name**: Ann".
_FIELD = re.compile(r"([^:]{1,100}:\**)(?:\s+(.*))?")


class Difference(NamedTuple):
    # A JSON pointer, or the label of a line of text. Empty for the whole document.
    path: str
    kept: Json
    other: Json


def combine(kept: Json, other: Json) -> tuple[Json, list[Difference]]:
    differences: list[Difference] = []
    if isinstance(kept, str) and isinstance(other, str):
        return _texts(kept, other, differences), differences
    return _values(kept, other, "", differences), differences


def _values(kept: Json, other: Json, path: str, differences: list[Difference]) -> Json:
    if isinstance(kept, dict) and isinstance(other, dict):
        steps = {name: name.replace("~", "~0").replace("/", "~1") for name in other}
        return kept | {
            name: _values(kept.get(name), value, f"{path}/{steps[name]}", differences)
            for name, value in other.items()
        }
    if isinstance(kept, list) and isinstance(other, list):
        known = set(map(jsontext.canonical, kept))
        return kept + [item for item in other if jsontext.canonical(item) not in known]
    if kept in (None, ""):
        return kept if other is None else other
    if other not in (None, "") and jsontext.canonical(kept) != jsontext.canonical(other):
        differences.append(Difference(path, kept, other))
    return kept


def _texts(kept: str, other: str, differences: list[Difference]) -> str:
    """Blank fields of a form are filled in, and any other new line goes at the end."""
    lines = kept.splitlines()
    fields: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        if match := _FIELD.fullmatch(line.rstrip()):
            fields.setdefault(match[1], []).append(at)
    known = {line.strip() for line in lines} | {""}
    for line in (line for line in other.splitlines() if line.strip() not in known):
        match = _FIELD.fullmatch(line.rstrip())
        # A label that stands twice does not say which line is meant.
        if not match or len(fields.get(match[1], ())) != 1:
            lines.append(line)
        elif not (value := lines[(at := fields[match[1]][0])].removeprefix(match[1]).strip()):
            lines[at] = line
        elif match[2]:
            differences.append(Difference(match[1].strip(" \t-*#:"), value, match[2]))
    return kept if lines == kept.splitlines() else "\n".join(lines)
