"""Carrying a model's change over to a document that has moved on since the model saw it."""

import re
from collections import Counter

from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject


def rebased(patch: Json, shown: Json, current: Json, *, yields: bool = False) -> Json:
    """The patch, without undoing what others have changed between `shown` and `current`.

    Where both have set one value the patch wins, unless it `yields`.
    """
    if patch is None or _same(shown, current):
        return patch
    if yields and current is None:
        return None
    if isinstance(patch, dict) and isinstance(current, dict | None):
        before, now = shown if isinstance(shown, dict) else {}, current or {}
        return {
            name: rebased(new, before.get(name), now.get(name), yields=yields)
            for name, new in patch.items()
        }
    if _same(patch, shown):
        # It only repeats what it saw. In a model's patch, null leaves a field as it is.
        return None
    if isinstance(patch, list) and isinstance(current, list | None):
        return _merged_list(patch, shown if isinstance(shown, list) else [], current or [])
    return None if yields else patch


def without_nulls(value: Json, shape: JsonObject | None = None) -> Json:
    """Inside an array a null is data, unless strict mode put it there for a field left out."""
    if isinstance(value, list) and shape:
        return [without_nulls(item, shape.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    shapes = (shape or {}).get("properties", {})
    kept = {name: without_nulls(field, shapes.get(name)) for name, field in value.items()}
    # An object of nothing but nulls is itself untouched.
    return {
        name: field
        for name, field in kept.items()
        if field is not None and (field != {} or not value[name])
    }


def undoes_text(text: str, shown: str, current: str) -> bool:
    """Whether a whole new text lacks words that were added since, or has some that were removed."""
    new, before, now = (Counter(re.findall(r"\w+", value)) for value in (text, shown, current))
    if before == now:
        return shown != current and text != current
    lacks = any(new[word] < now[word] for word in now - before)
    return lacks or any(new[word] >= before[word] for word in before - now)


def has_moved(pointer: str, shown: Json, current: Json) -> bool:
    """Whether a pointer goes through an index at which another item now stands."""
    for step in jsontext.steps_of(pointer):
        if isinstance(shown, list) and isinstance(current, list) and re.fullmatch(r"\d{1,9}", step):
            at = int(step)
            return at < len(shown) and not _same(shown[at : at + 1], current[at : at + 1])
        if not (isinstance(shown, dict) and isinstance(current, dict)):
            break
        shown, current = shown.get(step), current.get(step)
    return False


def _merged_list(sent: list[Json], shown: list[Json], current: list[Json]) -> list[Json]:
    before, now, new = (Counter(map(jsontext.canonical, items)) for items in (shown, current, sent))
    # What both sides did counts once.
    to_drop, to_add = (before - now) - (before - new), (now - before) - (new - before)
    kept = [item for item in sent if not _take(to_drop, item)]
    return kept + [item for item in current if _take(to_add, item)]


def _take(counts: Counter[str], item: Json) -> bool:
    text = jsontext.canonical(item)
    counts[text] -= 1
    return counts[text] >= 0


def _same(first: Json, second: Json) -> bool:
    return jsontext.canonical(first) == jsontext.canonical(second)
