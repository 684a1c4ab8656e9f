"""Text as its words, without case or accents. Nothing here is stemmed, and nothing left out."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from longthread.language.scripts import LETTER, unspaced_run
from longthread.values import jsontext

_WORD = re.compile(rf"[{LETTER}]+(?:(?:[-./:@\\'’]|::)[{LETTER}]+)*")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_CLITIC = re.compile(r"['’](?:s|m|d|re|ve|ll)$|['’]")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LONGEST_WORD = 200


def words(text: str) -> list[str]:
    """Of "Zoë's café", "zoe" and "cafe". A path or an address is one word."""
    return [fold(without_clitic(word)) for word in as_written(text)]


def as_written(text: str) -> list[str]:
    """The words with their case. A script without spaces gives each pair of characters."""
    plain = _THOUSANDS.sub("", _unaccented(text))
    runs = [plain] if plain.isascii() else unspaced_run().split(plain)
    found: list[str] = []
    for spaced, unspaced in zip_longest(runs[::2], runs[1::2], fillvalue=""):
        found += [word[:_LONGEST_WORD] for word in _WORD.findall(spaced)]
        found += _pairs(unspaced)
    return found


def fold(text: str) -> str:
    folded = _unaccented(text).casefold()
    return folded if folded.isascii() else folded.translate(_UNDECOMPOSED)


def without_clitic(word: str) -> str:
    return word if word.isalnum() else _CLITIC.sub("", word)


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", jsontext.well_formed(text))
    return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))


def _pairs(run: str) -> Iterator[str]:
    # A Han character can be a word by itself; a kana or a Thai letter cannot.
    yield from (letter for letter in run if letter >= "\u3400" or len(run) == 1)
    yield from (run[at : at + 2] for at in range(len(run) - 1))
