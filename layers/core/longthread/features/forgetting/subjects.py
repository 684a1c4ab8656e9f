"""Whom a clause is about. "My sister lives in Oslo" does not tell where the user lives."""

import re

from longthread.features.forgetting.clauses import Terms, terms_of
from longthread.language import lists

# A name that opens a sentence and is followed by a verb, as in "Alice likes" or "The user's".
SUBJECT = re.compile(
    r"(?:[Tt]he )?((?:[A-Z][\w-]* ?){1,4}?)(?:['’]s\b| (?=(?:\w+s|\w+ed|can\w*|had|will)\b))"
)
_SOMEONE_ELSE = re.compile(
    r"\b(he|she|his|her|wife|husband|partner|sons?|daughters?|kids?|child(ren)?|mother|father|"
    r"mum|mom|dad|parents|sister|brother|grand\w+|aunt|uncle|cousin|friends?|boss|colleague|"
    r"neighbou?r|dog|cat)\b",
    re.IGNORECASE,
)
_THE_USER = re.compile(rf"\byou\b|{lists.pattern('i', 'the_user').pattern}", re.IGNORECASE)
_NO_SUBJECT = re.compile(r"\b(\w{3,}ly(?<!family)|still|already|yes|new|current|fact)\b", re.I)
_SMALL_WORDS = r"(?: (?:an?|the|in|at|from|with|been|got|still|also|now|\w+ly))*"
# What stands just before a thing that the user is or has. A memory may leave its subject out.
_IS_OR_HAS = re.compile(
    rf"(?:(?:\b(?:i|we|you|user) |^)(?:am|are|is|was|were|have|has|had)|"
    r"\b(?:i|we|you)['’](?:m|re|ve)|"
    rf"\b(?:my|our|your|user['’]s|being|having)|(?:someone|living|diagnosed) with|^as an?)"
    rf"{_SMALL_WORDS} $",
    re.IGNORECASE,
)


def others_in(text: str) -> Terms:
    """The people other than the user that a text speaks of. Pronouns have no terms."""
    return frozenset(match[0].lower().removesuffix("s") for match in _SOMEONE_ELSE.finditer(text))


def names_a_subject(before: str) -> bool:
    """In most languages, words that run straight into a fact say whom it is about."""
    run = re.split(r"[^\w '’]|\d", before)[-1]
    return not _THE_USER.search(run) and bool(terms_of(_NO_SUBJECT.sub("", run)))


def gives_to_the_user(before: str) -> bool:
    """Whether what follows these words is something that the user is or has."""
    return bool(_IS_OR_HAS.search(before[-80:]))
