"""A secret stays in the thread where it was said. Text that leaves its thread comes through here.

Unlike an agent's `redact`, this needs no setting, changes nothing that is stored, and never fails.
"""

from collections.abc import Sequence
from typing import Final

from longthread.features.redaction.finding import Span, find
from longthread.features.redaction.masks import with_masks

_KINDS: Final = ("secrets", "cards")


def masked(text: str) -> str:
    return with_masks(text, find(text, _KINDS))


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
