"""Text as sentences and clauses, each with its terms: the pieces in which a fact is forgotten."""

from functools import cache
from typing import NamedTuple

from longthread.features.forgetting.mark import MARK
from longthread.language import splitting
from longthread.language.stems import stems

# So that "allergy" meets "allergic", which stemming leaves apart.
_STEM_LETTERS = 5
# How a memory reports a fact, and a user asks for one to be kept. These are no part of the fact.
_REPORTING = (
    "user customer client said says mentioned stated told reported noted shared asked wants "
    "currently now please remember forget"
)


class Clause(NamedTuple):
    start: int
    end: int
    text: str
    terms: frozenset[str]


def terms_of(text: str) -> frozenset[str]:
    return _stems(text) - _reporting_terms()


def sentences(text: str) -> list[list[Clause]]:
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
    )
    return [sentence for sentence in found if sentence]


def clauses(text: str) -> list[Clause]:
    return [clause for sentence in sentences(text) for clause in sentence]


def _stems(text: str) -> frozenset[str]:
    return frozenset(it[:_STEM_LETTERS] if it.isalpha() else it for it in stems(text))


@cache
def _reporting_terms() -> frozenset[str]:
    return _stems(_REPORTING)
