"""What stands in a text in place of what was redacted."""

import re
from collections import Counter
from collections.abc import Iterable

from longthread.values.jsontext import Json

_LABELS = {"secrets": "secret", "cards": "card", "emails": "email", "phones": "phone"}
MASK = re.compile(r"\[redacted ([\w-]{1,40})\]")


def mask_of(kind: str) -> str:
    return f"[redacted {_LABELS.get(kind, kind)}]"


def with_masks(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """The spans are in order, and each names its kind."""
    pieces, done = [], 0
    for start, end, kind in spans:
        pieces += [text[done:start], mask_of(kind)]
        done = end
    return "".join((*pieces, text[done:]))


def masks_in(value: Json) -> dict[str, int]:
    """How many masks of each kind a stored value holds."""
    kinds = {label: kind for kind, label in _LABELS.items()}
    return dict(Counter(kinds.get(label, label) for label in MASK.findall(str(value))))
