"""Finding a phrase in any letter case, by a salted digest, so that the job never holds it."""

import hashlib
import json
import re
import secrets
import unicodedata
from array import array
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from longthread.features.redaction.withholding import MARK
from longthread.language import lists, scripts, words
from longthread.language.splitting import Span
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Model

_LEAST_LETTERS = 4
_ALIKE = str.maketrans({"ı": "i", "\u0307": "", "’": "'", "\u200b": "", "\u00ad": ""})
# One character as JSON or a URL escapes it. In a URL that is never an ASCII letter or digit.
_ESCAPED = re.compile(
    r"(?:\\u(?i:d[89ab][0-9a-f]{2}))?\\u(?i:[0-9a-f]{4})|"
    r"(?i:%(?:2[0-9a-f]|3[a-f]|40)|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3})"
)
_PIECE = re.compile(rf"{re.escape(MARK)}|{_ESCAPED.pattern}|.", re.DOTALL)
_ENDS_IN_AN_ESCAPE = re.compile(r"(\\[nt]|%[23][0-9A-Fa-f])$")


class Phrase(Model):
    """Words that the caller named, and that are therefore erased."""

    salt: str
    digest: str
    # Of the folded phrase. Together they leave few places whose digest must be taken.
    first: str
    last: str
    length: int

    @classmethod
    def of(cls, text: str) -> "Phrase":
        folded, salt = fold(text), secrets.token_hex(16)
        # A character of those scripts says as much as two letters do.
        spelt = [character for character in text if character.isalnum() or _is_sign(character)]
        letters = len(spelt) + sum(map(scripts.has_unspaced, spelt))
        if (
            letters < _LEAST_LETTERS
            or len(folded) < 2
            or lists.named("stop_words").issuperset(words.words(text))
        ):
            detail = (
                f"text: give at least {_LEAST_LETTERS} letters or digits, and more than common "
                "words. This would take too much with it."
            )
            raise Problem(Fault.INVALID, detail)
        return cls(
            salt=salt,
            digest=_digest(salt, folded),
            first=folded[0],
            last=folded[-1],
            length=len(folded),
        )

    def spans(self, text: str) -> list[Span]:
        """Only as whole words: forgetting Alexander leaves Alexanderplatz."""
        return list(self._spans(text)) if self.may_be_in(fold(text)) else []

    def may_be_in(self, folded: str) -> bool:
        return any(True for _ in self._starts(folded))

    def _spans(self, text: str) -> Iterator[Span]:
        folded, starts, ends = _folded_with_offsets(text)
        done = 0
        for at in self._starts(folded):
            start, end = starts[at], ends[at + self.length - 1]
            while end < len(text) and _is_sign(text[end]):
                end += 1
            if start >= done and not _is_in_a_word(text, start, end):
                yield start, (done := end)

    def _starts(self, folded: str) -> Iterator[int]:
        for match in self._candidates.finditer(folded):
            at = match.start()
            if _digest(self.salt, folded[at : at + self.length]) == self.digest:
                yield at

    @cached_property
    def _candidates(self) -> re.Pattern[str]:
        first, last = re.escape(self.first), re.escape(self.last)
        return re.compile(f"{first}(?=.{{{self.length - 2}}}{last})", re.DOTALL)


def _digest(salt: str, text: str) -> str:
    return hashlib.blake2b((salt + text).encode(errors="replace"), digest_size=16).hexdigest()


def _letters(text: str) -> str:
    if "%" in text or "\\u" in text:
        text = _ESCAPED.sub(_unescaped, text)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKD", text).casefold().translate(_ALIKE)


def _unescaped(escape: re.Match[str]) -> str:
    return unquote(escape[0]) if escape[0][0] == "%" else str(json.loads(f'"{escape[0]}"'))


def _is_sign(character: str) -> bool:
    """An accent or a vowel sign, which is part of a word though it is no letter. Not an emoji's."""
    return unicodedata.category(character).startswith("M") and character != "\ufe0f"


def fold(text: str) -> str:
    """Without what differs between spellings of one phrase: case, spacing and Unicode's forms."""
    return " ".join(_letters(text).split())


def _folded_with_offsets(text: str) -> tuple[str, "array[int]", "array[int]"]:
    """As `fold`, but slowly, with where in the text each character starts and ends."""
    letters: list[str] = []
    starts, ends = array("I"), array("I")
    for piece in _PIECE.finditer(text):
        # A mark matches nothing, or forgetting "forgotten" would never end.
        for letter in "\0" if piece[0] == MARK else _letters(piece[0]):
            if not letter.isspace() or letters[-1:] != [" "]:
                letters.append(" " if letter.isspace() else letter)
                starts.append(piece.start())
                ends.append(piece.end())
    return "".join(letters), starts, ends


def _is_in_a_word(text: str, start: int, end: int) -> bool:
    def joins(pair: str) -> bool:
        is_spelt = all(character.isalpha() or _is_sign(character) for character in pair)
        is_alike = pair.isdigit() or (is_spelt and not scripts.has_unspaced(pair))
        is_hump = pair[:1].islower() and pair[1:].isupper()
        return len(pair) == 2 and is_alike and not is_hump

    follows_escape = _ENDS_IN_AN_ESCAPE.search(text[max(start - 3, 0) : start])
    starts_inside = start > 0 and not follows_escape and joins(text[start - 1 : start + 1])
    return starts_inside or joins(text[end - 1 : end + 1])
