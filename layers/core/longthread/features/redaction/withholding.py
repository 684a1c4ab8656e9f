"""A passage that is withheld: it stays stored, and no model is shown it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pydantic import Field

from longthread.language import scripts
from longthread.values.wire import Id, Model

# Stands where words were erased, and where a model would have read a withheld passage.
MARK = "[forgotten]"
_MARKS = re.compile(r"\[forgotten\](?: \[forgotten\])+")


class Passage(Model):
    """Words of a message or a memory that were found to tell a forgotten fact."""

    text: str = Field(pattern=r"\S")
    forgetting: Id = Field(description="What withheld it. POST /v1/forget/undo takes this id.")


def veiled(text: str, passages: Sequence[Passage]) -> str:
    held = tuple(passage.text for passage in passages if passage.text in text)
    return _MARKS.sub(MARK, _any_of(held).sub(MARK, text)) if held else text


def places(text: str, passage: Passage) -> list[tuple[int, int]]:
    found = _any_of((passage.text,)).finditer(text) if passage.text in text else ()
    return [match.span() for match in found if match[0] == passage.text]


@lru_cache(maxsize=64)
def _any_of(texts: tuple[str, ...]) -> re.Pattern[str]:
    """As whole words, so that withholding "Anna" leaves "Annapolis"."""
    letter = f"[^\\W_{scripts.UNSPACED}]"

    def whole(text: str) -> str:
        before = rf"(?:(?<!{letter})|(?<=\\[nt]))" if re.match(letter, text) else ""
        return before + re.escape(text) + (f"(?!{letter})" if re.match(letter, text[-1]) else "")

    # A mark is matched too, so that no passage is found within one.
    return re.compile("|".join(map(whole, sorted({*texts, MARK}, key=len, reverse=True))))
