"""A passage that is withheld: it stays stored, and no model is shown it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pydantic import Field

from longthread.language import scripts
from longthread.values.wire import Id, Model

# Stands where words were erased, and where a model would have read a withheld passage.
MARK = "[forgotten]"


class Passage(Model):
    """Words of a message or a memory that were found to tell a forgotten fact."""

    text: str = Field(min_length=1)
    forgetting: Id = Field(description="What withheld it. POST /v1/forget/undo takes this id.")


def veiled(text: str, passages: Sequence[Passage]) -> str:
    held = tuple(passage.text for passage in passages if passage.text in text)
    return _any_of(held).sub(MARK, text) if held else text


@lru_cache(maxsize=64)
def _any_of(texts: tuple[str, ...]) -> re.Pattern[str]:
    """As whole words, so that withholding "Anna" leaves "Annapolis"."""
    letter = f"[^\\W_{scripts.UNSPACED}]"

    def whole(text: str) -> str:
        before = rf"(?:(?<!{letter})|(?<=\\[nt]))" if re.match(letter, text) else ""
        return before + re.escape(text) + (f"(?!{letter})" if re.match(letter, text[-1]) else "")

    return re.compile("|".join((re.escape(MARK), *map(whole, sorted(texts, key=len)[::-1]))))
