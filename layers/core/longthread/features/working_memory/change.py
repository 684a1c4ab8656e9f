"""What a PATCH does to a document. Nothing here changes its input."""

import copy
import math
import re
from typing import Annotated

from pydantic import Field, StrictFloat, StrictInt

from longthread.values import jsontext, limits
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject
from longthread.values.wire import Model

Pointer = Annotated[str, Field(pattern=r"^(/([^~/]|~[01])*)+$", max_length=2_000)]
_Few = Field(max_length=1_000)
MOST_CHANGE_BYTES = 8 * limits.DOCUMENT_BYTES
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")


class Edit(Model):
    old: str = Field(description="Must occur exactly once. Empty adds `new` as a last line.")
    new: str


class Change(Model):
    """Applied as one, in the order of its fields."""

    patch: JsonObject | None = Field(default=None, description="RFC 7396: null removes a field.")
    remove: Annotated[list[Pointer], _Few] | None = None
    append: Annotated[dict[Pointer, list[Json]], _Few] | None = None
    increment: Annotated[dict[Pointer, StrictInt | StrictFloat], _Few] | None = None
    edits: Annotated[list[Edit], _Few] | None = Field(default=None, description="For text.")


def apply(change: Change, value: Json, template: str | None = None) -> Json:
    structured = change.patch or change.remove or change.append or change.increment
    is_text = isinstance(value, str) or (value is None and template is not None)
    if change.edits and (structured or isinstance(value, dict)):
        raise _inapplicable("edits are for text, and cannot be applied to JSON")
    if change.edits:
        return _edit(value if value is not None else template or "", change.edits)
    if not structured:
        return value
    if is_text:
        raise _inapplicable("the document is text; use edits, or PUT")

    # Before the costly copy. A patch can be larger than its result, by the fields that it removes.
    size = jsontext.wire_size(jsontext.dump([change.patch, change.append]))
    limits.require_within("The change", size, MOST_CHANGE_BYTES)
    document = copy.deepcopy(merge(value or {}, change.patch or {}))
    _remove(document, change.remove or [])
    for pointer, items in (change.append or {}).items():
        _append(document, pointer, items)
    for pointer, amount in (change.increment or {}).items():
        _increment(document, pointer, amount)
    return document if document or value is not None else None


def merge(target: Json, patch: Json) -> Json:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge(merged.get(name), value)
    return merged


def differences(old: Json, new: Json) -> Json:
    """The fields of `new` that `old` lacks or has otherwise."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {
        name: differences(old.get(name), value)
        for name, value in new.items()
        if name not in old or jsontext.canonical(old[name]) != jsontext.canonical(value)
    }


def removes_something(old: Json, new: Json) -> bool:
    """Whether something was taken away, as against added or given a new value."""
    if isinstance(old, dict):
        return not isinstance(new, dict) or any(
            name not in new or _loses_within(value, new[name]) for name, value in old.items()
        )
    if isinstance(old, str):
        return not isinstance(new, str) or _is_thinned(old.split(), new.split())
    return False


def _loses_within(old: Json, new: Json) -> bool:
    if isinstance(old, list):
        return not isinstance(new, list) or len(new) < len(old)
    return removes_something(old, new) if isinstance(old, dict) else new is None and old is not None


def _is_thinned(old: list[str], new: list[str]) -> bool:
    remaining = iter(old)
    return len(new) < len(old) and all(word in remaining for word in new)


def _edit(text: str, edits: list[Edit]) -> str:
    for at, edit in enumerate(edits):
        if not edit.old:
            text += ("\n" if text and not text.endswith("\n") else "") + edit.new
        elif (found := text.count(edit.old)) == 1:
            text = text.replace(edit.old, edit.new)
        else:
            raise _inapplicable(f"edits[{at}].old must occur once, but occurs {found} times")
        # With room for a later edit to shrink it again.
        limits.require_within("The text", len(text), 2 * limits.DOCUMENT_BYTES, "characters")
    return text


def _remove(document: JsonObject, pointers: list[str]) -> None:
    # Find all before removing any, so that each index means the array as the caller saw it.
    slots = [slot for pointer in pointers if (slot := _find(document, pointer, create=False))]
    unique = {(id(parent), at): (parent, at) for parent, at in slots}.values()
    for parent, at in sorted(unique, key=lambda slot: -slot[1] if isinstance(slot[1], int) else 0):
        del parent[at]


def _append(document: JsonObject, pointer: str, items: list[Json]) -> None:
    parent, at, current = _writable(document, pointer)
    if not isinstance(current, list | None):
        raise _inapplicable(f"cannot append to {pointer}, which is not an array")
    parent[at] = [*(current or []), *copy.deepcopy(items)]


def _increment(document: JsonObject, pointer: str, amount: float) -> None:
    parent, at, current = _writable(document, pointer)
    if isinstance(current, bool) or not isinstance(current, int | float | None):
        raise _inapplicable(f"cannot increment {pointer}, which is not a number")
    try:
        total = (current or 0) + amount
        is_finite = math.isfinite(total)
    except OverflowError:
        is_finite = False
    if not is_finite:
        raise _inapplicable(f"incrementing {pointer} would overflow")
    parent[at] = total


def _writable(document: JsonObject, pointer: str) -> tuple[Json, str | int, Json]:
    slot = _find(document, pointer, create=True)
    if slot is None:
        raise _inapplicable(f"{pointer} leads through a value that has no such part")
    parent, at = slot
    return parent, at, parent.get(at) if isinstance(parent, dict) else parent[at]


def _find(document: JsonObject, pointer: str, *, create: bool) -> tuple[Json, str | int] | None:
    """The container and key that a pointer names. With `create`, missing objects are made."""
    steps = jsontext.steps_of(pointer)
    limits.require_within("A pointer", len(steps), limits.NESTING_LEVELS, "steps")
    node: Json = document
    for depth, step in enumerate(steps, start=1):
        at: str | int = step
        if isinstance(node, list) and _INDEX.fullmatch(step) and int(step) < len(node):
            at = int(step)
        elif not isinstance(node, dict) or not (create or step in node):
            return None
        if depth == len(steps):
            return node, at
        if create and isinstance(node, dict) and node.get(at) is None:
            node[at] = {}
        node = node[at]
    return None


def _inapplicable(reason: str) -> Problem:
    return Problem(Fault.INAPPLICABLE_CHANGE, f"The change does not apply: {reason}.")
