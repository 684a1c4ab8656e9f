"""Which parts of a document are searched by meaning. The paths are those of LangGraph's store."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject
from longthread.values.wire import either

_STEP = re.compile(r"\{([^{}]+)\}|\[(\*|-?\d{1,9})\]|([^.\[\]{}]+)")


def _readable(path: str) -> str:
    if _STEP.sub("", path).strip("."):
        raise ValueError("expected a path such as a.b, items[*].text or {title,body}")
    return path


_Path = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(_readable)]
_Paths = Annotated[list[_Path], Field(max_length=32)]
Indexing = Annotated[bool | _Paths, either(bool, _Paths)]


def texts(value: JsonObject, index: bool | list[str]) -> list[str]:
    """One for each part that the paths pick."""
    paths = index if isinstance(index, list) else ["$"] * index
    parts = (part for path in paths for part in ([value] if path == "$" else _picked(value, path)))
    found = ("\n".join(_lines(part, "")) for part in parts)
    return list(dict.fromkeys(text for text in found if text.strip()))


def _picked(value: Json, path: str) -> list[Json]:
    nodes = [value]
    for step in _STEP.findall(path):
        # Once each, or `{a,a}.{a,a}...` would double them at every step.
        children = (child for node in nodes for child in _children(node, *step))
        nodes = list({id(child): child for child in children}.values())
    return nodes


def _children(node: Json, several: str, position: str, field: str) -> list[Json]:
    if several:
        return [part for path in several.split(",") for part in _picked(node, path.strip())]
    if isinstance(node, list):
        if "*" in (position, field):
            return node
        return [node[int(position)]] if position and -len(node) <= int(position) < len(node) else []
    if isinstance(node, dict):
        return list(node.values()) if field == "*" else [node[field]] if field in node else []
    return []


def _lines(node: Json, label: str) -> Iterator[str]:
    """Closer to prose than JSON is, which suits an embedder."""
    if isinstance(node, dict):
        for name, child in node.items():
            yield from _lines(child, f"{name[:64]}: ")
    elif isinstance(node, list):
        for at, child in enumerate(node):
            yield from _lines(child, "" if at else label)
    elif node is not None:
        yield label + (node if isinstance(node, str) else jsontext.dump(node))
