"""Telling English from other languages, by script and by the commonest words."""

import re
from typing import Literal

from longthread.language import lists

Language = Literal["english", "other", "perhaps_other", "unknown"]

_SAMPLE = 600
_TOKEN = re.compile(r"[^\s,;:!?()\"¿¡]+")
# Greek letters stand in formulas, so a word of one letter is not enough.
# It is slow to compile, so that is left until a text is not ASCII.
_NOT_LATIN = "[\u0370-\u1dff\u1f00-\u1fff]{2,}|[\u3040-\u9fff\uac00-\ud7af]{1,2}"
# One such word proves nothing: "import os", "per se".
_LEAST_WORDS, _LEAST_SHARE = 1.5, 0.1


def language_of(text: str) -> Language:
    """Code, names and a word or two by themselves are `unknown`."""
    sample = text[:_SAMPLE].replace("’", "'")
    written = [token.rstrip(".") for token in _TOKEN.findall(sample)]
    english = other = 0.0
    for at, word in enumerate(written):
        lower = word.lower()
        english += (lower in lists.named("english")) + (lower in lists.named("also_english")) / 2
        # A capital within a sentence opens a name, such as Los Angeles or Zürich.
        if word.islower() or (at == 0 and word.istitle()):
            is_accented = not word.isascii() and word.isalpha()
            other += (lower in lists.named("foreign")) + is_accented * 0.75
            other += (lower in lists.named("also_foreign")) * 0.6
    if not sample.isascii():
        other += _LEAST_WORDS * len(re.findall(_NOT_LATIN, sample))
    if other > english and other >= _LEAST_SHARE * len(written):
        return "other" if other >= _LEAST_WORDS else "perhaps_other"
    return "english" if english >= 1 and english > other else "unknown"
