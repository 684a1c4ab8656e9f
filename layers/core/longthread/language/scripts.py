"""Writing systems, as ranges to put between the brackets of a regular expression."""

import re
from functools import cache

# No space marks where a word ends: Thai, Lao, Burmese, Khmer, kana and Han. Korean counts too,
# since its particles attach to the word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
)
# Python's \w leaves out the vowel signs of Indic scripts.
LETTER = "\\w\u0900-\u0963\u0981-\u0dff"


def has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(unspaced_run().search(text))


@cache
def unspaced_run() -> re.Pattern[str]:
    """Ranges so wide take milliseconds to compile, which text in ASCII need not wait for."""
    return re.compile(f"([{UNSPACED}]+)")
