"""The terms by which ranking matches a text, and their weights."""

import re
from collections import Counter
from functools import cache, lru_cache

from longthread.language import lists

# BM25's constants, with the mean length of a chat message.
_SATURATION, _LENGTH_PENALTY, _MEAN_LENGTH = 1.2, 0.75, 24
_ROOT_LETTERS = 5


@lru_cache(maxsize=20_000)
def root(term: str) -> str:
    """What the forms of a word share in a language for which we have no stemmer.

    Polish "kolano", "kolanie" and "kolanem" all give "kolan*".
    """
    return _ending().sub("", term)[:_ROOT_LETTERS] + "*" if term.isalpha() and term[2:] else term


def weights(found: list[str], *, with_roots: bool = False) -> dict[str, float]:
    """A document's half of BM25."""
    counts = Counter(map(root, found) if with_roots else ()) | Counter(found)
    return {term: _saturate(count, len(found)) for term, count in counts.items()}


def _saturate(count: int, length: int) -> float:
    norm = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / _MEAN_LENGTH
    return count * (_SATURATION + 1) / (count + _SATURATION * norm)


@cache
def _ending() -> re.Pattern[str]:
    return re.compile(f"(?<=...)(?:{'|'.join(lists.in_order('endings'))}|[aeiouyаеиоуыьюя]+)$")
