"""Counting o200k_base tokens, offline, for any text."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from longthread.values.errors import Fault, Problem

if TYPE_CHECKING:
    import tiktoken

# The vocabulary and its splitting pattern define the encoding, which is OpenAI's (tiktoken, MIT).
_VOCABULARY = Path(__file__).with_name("o200k_base.gz")
# The file lists the tokens by rank, which loads far sooner than tiktoken's own form does.
_BETWEEN_TOKENS = b"\xf8\xf9"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CLITIC = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CLITIC}|{_LEAD}{_UPPER}+{_LOWER}*{_CLITIC}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# tiktoken panics on a million spaces, so it only ever sees a slice.
_SLICE_CHARACTERS = 20_000
# No token spans the start of a word's leading space or the end of a number.
_TOKEN_EDGE = re.compile(r"(?<=\S)(?= \w)|(?<=[0-9])(?=[A-Za-z,\n])")
_LONGEST_TOKEN_CHARACTERS = 128


def count(text: str) -> int:
    return sum(len(_encoding().encode_ordinary(piece)) for piece in _slices(text))


def rarity(word: str) -> int:
    """Its rank in the vocabulary, which is by frequency. A word of several tokens outranks all."""
    first, *more = _encoding().encode_ordinary(f" {word}")
    return _encoding().n_vocab if more else first


def load() -> None:
    """Now, rather than at the first count."""
    _encoding()


def head(text: str, limit: int) -> str:
    """The start of the text, in at most `limit` tokens."""
    taken = _encode(text[: max(limit, 0) * _LONGEST_TOKEN_CHARACTERS], enough=limit)[:limit]
    return text[: len(_encoding().decode(taken, errors="ignore"))] if limit > 0 else ""


def tail(text: str, limit: int) -> str:
    """The end of the text, in at most `limit` tokens."""
    if limit <= 0:
        return ""
    return _encoding().decode(_encode(text[-limit * 8 :])[-limit:], errors="ignore")


def fits(text: str, limit: int) -> bool:
    """Counts no further than the limit."""
    return len(_encode(text, enough=limit + 1)) <= limit


def fair_share(sizes: Sequence[int], total: int) -> int:
    """The highest cap at which the sizes, each held to it, add up to no more than `total`."""
    for taken, size in enumerate(sorted(sizes)):
        share = total // (len(sizes) - taken)
        if size > share:
            return max(share, 0)
        total -= size
    return max(sizes, default=0)


def _encode(text: str, enough: float = float("inf")) -> list[int]:
    encoded: list[int] = []
    for piece in _slices(text):
        if len(encoded) >= enough:
            break
        encoded += _encoding().encode_ordinary(piece)
    return encoded


def _slices(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + _SLICE_CHARACTERS
        if edge := _TOKEN_EDGE.search(text, end, end + _SLICE_CHARACTERS):
            end = edge.start()
        yield text[start:end]
        start = end


@cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    ranks = _ranks()
    encoding = tiktoken.Encoding(
        "o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={}
    )
    # tiktoken has made its own copy, and keeps ours, some 25 MB, only to be pickled.
    ranks.clear()
    return encoding


def _ranks() -> dict[bytes, int]:
    try:
        tokens = gzip.decompress(_VOCABULARY.read_bytes()).split(_BETWEEN_TOKENS)
    except (OSError, EOFError, zlib.error):
        detail = "The token vocabulary is damaged. Reinstall Longthread."
        raise Problem(Fault.MISCONFIGURED, detail) from None
    return dict(zip(tokens, range(len(tokens)), strict=True))
