"""The marks in ChatGPT's text that its app shows as names, links, citations and widgets."""

import json
import re
from collections.abc import Iterator

from longthread.values.jsontext import Json

# Private-use characters open a mark, part its kind and arguments, and close it.
_MARK = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_PARTS = "\ue202"
# These point into a search that the export does not hold.
_REFERENCE = re.compile(r"turn\d+[a-z]*\d*|L\d+(-L\d+)?")
# Older forms of citation, a mark that was cut off, and the ends of a highlight.
_DEBRIS = re.compile(
    r" ?(【[\d:]+†[^】\n]*】|&#8203;``【oaicite:\d+】``&#8203;)"
    r"| ?:contentReference\[\w+:\d+\]\{index=\d+\}"
    r"|\ue200[a-z_]*(\ue202turn\w*)*|[\ue201-\ue206]"
)
_WORDS = ("name", "product_name", "title", "content")


def as_shown(text: str, *, is_users: bool = False) -> str:
    """The words that a reader saw. A user's text has only the whole marks that they pasted."""
    text = _MARK.sub(_replacement, text)
    return text if is_users else _DEBRIS.sub("", text)


def _replacement(mark: re.Match[str]) -> str:
    kind, *arguments = mark[2].split(_PARTS)
    shown = [
        words
        for argument in arguments
        if not _REFERENCE.fullmatch(argument)
        for words in _shown(argument)
    ]
    if kind == "url" and len(shown) == 2:
        shown = [f"{shown[0]} ({shown[1]})"]
    # A mark that leaves nothing takes its space along, unless that parts two words.
    is_needed = shown or mark.string[mark.end() : mark.end() + 1].isalnum()
    return (mark[1] if is_needed else "") + ", ".join(shown)


def _shown(argument: str) -> list[str]:
    if not argument.startswith(("[", "{")):
        return [argument] if argument else []
    try:
        return list(_names(json.loads(argument)))
    except ValueError:
        return re.findall(r'"([^"]+)"', argument)[1:2]


def _names(value: Json) -> Iterator[str]:
    match value:
        case [str(), str(name), *_]:
            # Its type or its reference comes first.
            yield name
        case dict():
            yield from (value[field] for field in _WORDS if isinstance(value.get(field), str))
            inner = [held for held in value.values() if isinstance(held, dict)]
            selections = value.get("selections")
            for held in [*inner, *(selections if isinstance(selections, list) else ())]:
                yield from _names(held)
