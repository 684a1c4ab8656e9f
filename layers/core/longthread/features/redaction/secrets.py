"""A secret stays in the thread where it was said. Text that leaves its thread comes through here.

Unlike an agent's `redact`, this needs no setting, changes nothing that is stored, and never fails.
"""

import re
from collections.abc import Sequence
from typing import Final

from longthread.features.redaction.finding import Span, find
from longthread.features.redaction.masks import mask_of, with_masks

_KINDS: Final = ("secrets", "cards")
_LABEL_CHARACTERS = 20


def masked(text: str) -> str:
    return with_masks(text, find(text, _KINDS))


def restored(rewritten: str, original: str) -> str:
    """Put secrets back in what a model made of a masked text, where their labels are unchanged."""
    spans = find(original, _KINDS)
    for at, (start, end, kind) in enumerate(spans):
        before = original[max(start - _LABEL_CHARACTERS, spans[at - 1].end if at else 0) : start]
        # In JSON, only its own field or line.
        label = re.split(r"[{\[,]|\\n", before)[-1].removeprefix('"')
        rewritten = rewritten.replace(label + mask_of(kind), label + original[start:end], 1)
    return rewritten


def masked_pieces(text: str, pieces: Sequence[str]) -> list[str]:
    """Mask consecutive pieces of a text. A piece alone may lack a label, or half of a key."""
    if not (spans := find(text, _KINDS)):
        return list(pieces)
    shown, at = [], -1
    for piece in pieces:
        # Pieces may overlap a little, but never by half.
        at = text.index(piece, at + 1)
        within = (span for span in spans if span.start < at + len(piece) and at < span.end)
        shown.append(with_masks(piece, [Span(max(a - at, 0), b - at, k) for a, b, k in within]))
        at += (len(piece) - 1) // 2
    return shown
