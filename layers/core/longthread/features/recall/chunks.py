"""Splitting long text into pieces that are found, and shown, by themselves."""

from collections.abc import Collection, Sequence

from longthread.language import splitting
from longthread.language.stems import stems

# About what the smallest embedder reads.
SIZE = 900
MOST = 400


def split(text: str, size: int = SIZE) -> list[str]:
    """Pieces that cover the text. A huge text gets longer pieces rather than more than `MOST`."""
    return splitting.pieces(text, max(size, len(text) * 3 // (2 * MOST) + 2 * splitting.OVERLAP))


def overlapping(text: str, pieces: Sequence[str], parts: Sequence[str]) -> set[int]:
    """The positions of those pieces of the text that hold some of any of its parts."""
    if not parts:
        return set()
    spans = _spans(text, parts, overlap=0)
    return {
        at
        for at, (start, end) in enumerate(_spans(text, pieces, splitting.OVERLAP))
        if any(start < high and low < end for low, high in spans)
    }


def _spans(text: str, parts: Sequence[str], overlap: int) -> list[tuple[int, int]]:
    spans, end = [], 0
    for part in parts:
        start = text.find(part, max(end - overlap, 0))
        # What is not there word for word might be anywhere.
        spans.append((start, end := start + len(part)) if start >= 0 else (0, len(text)))
    return spans


def best_part(text: str, wanted: Collection[str], size: int = SIZE) -> str:
    """The piece of the text that has most of the wanted terms."""
    return max(
        split(text, size),
        key=lambda piece: len(set(stems(piece)).intersection(wanted)),
        default=text,
    )
