"""Text in parts: pieces of a given size, sentences, and clauses."""

import re
from collections.abc import Iterator
from functools import cache

from longthread.language import lists
from longthread.language.scripts import UNSPACED

# Where a part starts and ends in its text.
Span = tuple[int, int]

OVERLAP = 64
# Where to break a piece, best first. The last resort is a fixed length with an overlap.
_BREAKS = ("\n\n", "\n", ". ", "。", ", ", " ", ",")
_LONGEST_SENTENCE = 500


def pieces(text: str, size: int) -> list[str]:
    """Pieces of about `size` characters that cover the text."""
    return [text[start:end] for start, end in _pieces(text, (0, len(text)), size)]


def sentences(text: str) -> list[Span]:
    """Sentences and lines, each with the space after it. Minified JSON, say, comes in pieces."""
    ends = [*(match.end() for match in _sentence_end(text.isascii()).finditer(text)), len(text)]
    spans = zip((0, *ends), ends, strict=False)
    return [piece for span in spans for piece in _pieces(text, span, _LONGEST_SENTENCE)]


def clauses(text: str, sentence: Span) -> list[Span]:
    """The parts of a sentence, without the marks, joining words and spaces between them."""
    start, end = sentence
    breaks = [match.span() for match in _clause_break().finditer(text, start, end)]
    spans = []
    for low, high in (*breaks, (end, end)):
        if clause := text[start:low].strip():
            first = text.index(clause, start)
            spans.append((first, first + len(clause)))
        start = high
    return spans


def _pieces(text: str, within: Span, size: int) -> Iterator[Span]:
    start, last = within
    # A little over is better than a last piece of a few words.
    while last - start > size * 1.25:
        low, high = start + size * 2 // 3, start + size
        breaks = (at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, low, high)) >= 0)
        end = next(breaks, None)
        if text[start : end or high].strip():
            yield start, end or high
        start = end or high - min(OVERLAP, size // 3)
    if text[start:last].strip():
        yield start, last


@cache
def _sentence_end(is_ascii: bool) -> re.Pattern[str]:
    """A sentence ends with its space. The stop in "1. Mix" or in "e.g. this" ends none."""
    # These ranges are slow to compile.
    or_unspaced = "" if is_ascii else f"|(?=[{UNSPACED}])"
    return re.compile(
        rf"[.!?](?<!\b\d\.)(?<!\b\d\d\.)(?:[\"')\]”]* +(?![a-z ]){or_unspaced})|[。！？।؟]\s*|\n\s*"
    )


@cache
def _clause_break() -> re.Pattern[str]:
    joining = "|".join(lists.in_order("joining"))
    return re.compile(
        # Chinese and Japanese put no space after a comma, even an ASCII one.
        rf"[,;:.!?](?=[\s\"')\]{UNSPACED}]|$)|\\?\"|\\n|[(){{}}|，、；：—،。！？।؟]| [-–] |"
        # A single capital is an initial or a grade.
        rf"(?<![\w'’-])(?:(?![A-Z] )(?i:{joining})|with(?= (?:my|our) ))(?= )"
    )
