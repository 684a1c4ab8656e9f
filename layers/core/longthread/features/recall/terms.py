"""The terms by which ranking matches a text, and their weights."""

from collections import Counter

from longthread.language.stems import stems

# BM25's constants, with the mean length of a chat message.
_SATURATION, _LENGTH_PENALTY, _MEAN_LENGTH = 1.2, 0.75, 24


def terms(text: str) -> list[str]:
    return stems(text)


def weights(found: list[str]) -> dict[str, float]:
    """A document's half of BM25."""
    return {term: saturate(count, len(found)) for term, count in Counter(found).items()}


def saturate(count: int, length: int) -> float:
    norm = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / _MEAN_LENGTH
    return count * (_SATURATION + 1) / (count + _SATURATION * norm)
