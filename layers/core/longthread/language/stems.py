"""The stems of a text's telling words, so that "walked" meets "walking".

Two different words can share a stem. So a stem may find or withhold a text, and never erases one.
"""

import re
from functools import cache, lru_cache
from typing import Any

from longthread.language import lists, scripts, words

_SEGMENT_JOINER = re.compile(r"[/\\:@]+")
_JOINER = re.compile(r"[-./:@\\_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d)")


def stems(text: str) -> list[str]:
    found: list[str] = []
    for word in words.as_written(text):
        # A script without spaces comes in pairs of characters, which have no stem.
        found += (word,) if scripts.has_unspaced(word) else _of_word(word)
    return found


@lru_cache(maxsize=20_000)
def _of_word(word: str) -> tuple[str, ...]:
    word = words.without_clitic(word)
    segments = [segment for segment in _SEGMENT_JOINER.split(word) if segment]
    pieces = [piece for piece in _JOINER.split(word) if piece]
    humps = [hump for piece in pieces for hump in _HUMP.split(piece)]
    # An identifier counts whole, by path segment and by word, so that an exact match wins.
    exact = [words.fold(part) for part in (word, *segments, *pieces) if part not in humps]
    telling = [hump for hump in map(words.fold, humps) if hump not in lists.named("stop_words")]
    return tuple(dict.fromkeys(_stemmer().stemWords([*exact, *telling])))


@cache
def _stemmer() -> Any:
    import Stemmer

    # Without its cache it keeps no state between words.
    return Stemmer.Stemmer("english", 0)
