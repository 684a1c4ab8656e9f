"""Text as sentences, clauses and words, each with its terms: what a fact is looked for in.

A term is a stem, so that it also meets a word's other forms. Terms decide what is withheld. What is
erased goes by `spellings`.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from longthread.features.redaction.withholding import MARK
from longthread.language import lists, scripts, splitting, words
from longthread.language.stems import stems

Terms = frozenset[str]

# How a memory reports a fact, and a user asks for one to be kept. These are no part of the fact.
_REPORTING = (
    "user customer client said says mentioned stated told reported noted shared asked wants "
    "currently now please remember forget severe severely really recently actually still"
)
# The stemmer leaves "allergy" and "allergic" apart, and "pregnant" and "pregnancy".
_ENDING = re.compile(r"(?<=\w{5})i$|(?<=\w{5}n)[ct]$|(?<=hn)t$")
# It knows only English, so in other alphabets a word's opening stands for all its forms.
_FOREIGN_STEM_LETTERS = 5
_UNSPACED = re.compile(f"[{scripts.UNSPACED}]")
_PAIR = re.compile(f"(?=[{scripts.UNSPACED}]{{2}})")
_WORD = re.compile(rf"[{scripts.LETTER}]+(?:[-./:@][{scripts.LETTER}]+)*")
# The second is "the user", which would make a pair with the character after it.
_NO_TERM = re.compile(f"{re.escape(MARK)}|用户")
_INFLECTION = re.compile(r"(?<=\w{3})(?<!s)s$")


class Word(NamedTuple):
    """In a script without spaces, each pair of characters."""

    start: int
    end: int
    text: str
    terms: Terms


class Clause(NamedTuple):
    start: int
    end: int
    text: str
    terms: Terms

    @property
    def wording(self) -> str:
        """The same for the same words, whatever their case and punctuation."""
        return " ".join(words.words(self.text))

    def words(self) -> Iterator[Word]:
        """Those with a term, in order, with their places in the whole text."""
        spaced = (match.span() for match in _WORD.finditer(_UNSPACED.sub(" ", self.text)))
        pairs = ((match.start(), match.start() + 2) for match in _PAIR.finditer(self.text))
        for start, end in sorted((*spaced, *pairs)):
            if terms := terms_of(text := self.text[start:end]):
                yield Word(self.start + start, self.start + end, text, terms)


def terms_of(text: str) -> Terms:
    return _terms(text) - _reporting_terms()


def spelling(word: str) -> str:
    """A word without case, accents or an English -s. No other word is spelt the same."""
    return _INFLECTION.sub("", words.fold(word))


def sentences(text: str, is_wanted: Callable[[str], bool] = bool) -> list[list[Clause]]:
    """Clauses with no terms, such as "it is", are left out."""
    # What was forgotten earlier parts two clauses, as a bar does.
    plain = text.replace(MARK, "|" * len(MARK))
    found = (
        [
            Clause(start, end, text[start:end], terms)
            for start, end in splitting.clauses(plain, sentence)
            if (terms := terms_of(text[start:end]))
        ]
        for sentence in splitting.sentences(plain)
        if is_wanted(text[slice(*sentence)])
    )
    return [sentence for sentence in found if sentence]


def clauses(text: str) -> list[Clause]:
    return [clause for sentence in sentences(text) for clause in sentence]


def text_of(sentence: list[Clause], text: str) -> str:
    return text[sentence[0].start : sentence[-1].end]


def _terms(text: str) -> Terms:
    return frozenset(filter(None, map(_term, stems(_NO_TERM.sub(" ", text)))))


@lru_cache(maxsize=20_000)
def _term(stem: str) -> str:
    if stem.isascii() or not stem.isalpha():
        return _ENDING.sub("", stem)
    # A single Han character is part of too many words.
    return "" if len(stem) == 1 else stem[:_FOREIGN_STEM_LETTERS]


@cache
def _reporting_terms() -> Terms:
    return _terms(" ".join((_REPORTING, *lists.in_order("the_user"))))
