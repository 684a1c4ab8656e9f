"""Whom a clause is about. "My sister lives in Oslo" does not tell where the user lives."""

import re

from longthread.features.forgetting.clauses import Terms, terms_of
from longthread.language import lists

# A name that opens a sentence and is followed by a verb, as in "Alice likes" or "The user's".
SUBJECT = re.compile(
    r"(?!(?:Has|Had|Is|Was) )(?:[Tt]he )?"
    r"((?:[A-Z][\w-]* ?){1,4}?)(?:['’]s\b| (?=(?:\w+s|\w+ed|can\w*|had|will)\b))"
)
_RELATIVE = (
    r"wife|husband|partner|sons?|daughters?|kids?|child(ren)?|mother|father|mum|mom|dad|parents|"
    r"sister|brother|grand\w+|aunt|uncle|cousin|friends?|boss|colleague|neighbou?r|dog|cat|"
    r"herman[oa]|prim[oa]|madre|padre|frère|sœur|mère|père|bruder|schwester|mutter|vater"
)
_A_RELATIVE = re.compile(rf"\b({_RELATIVE})\b", re.IGNORECASE)
_SOMEONE_ELSE = re.compile(rf"\b(he|she|his|her|{_RELATIVE})\b", re.IGNORECASE)
_YOU = r"\b(?:you|du|tu|tú|vous|você|ты|вы)\b|[你您]"
_THE_USER = re.compile(rf"{_YOU}|\bj['’]|{lists.pattern('i', 'the_user').pattern}", re.IGNORECASE)
_THE_USERS = rf"\b(?:your|user['’]s)|{lists.pattern('my').pattern}"
_NO_SUBJECT = re.compile(
    r"\b(\w{3,}ly(?<!family)|still|since|when|because|given|living|already|yes|new|current|fact)\b",
    re.I,
)
_SMALL_WORDS = r"(?: (?:an?|the|in|at|from|with|been|got|still|also|now|\w+ly))*"
# What stands just before a thing that the user is or has. A memory may leave its subject out.
_IS_OR_HAS = re.compile(
    rf"(?:(?:\b(?:i|we|you|user) |^)(?:am|are|is|was|were|have|has|had)|"
    r"\b(?:i|we|you)['’](?:m|re|ve)|"
    rf"(?:{_THE_USERS})(?: \w+ (?:of|at))?|\b(?:being|having)|"
    r"(?:someone|living|diagnosed) with|^as an?)"
    rf"{_SMALL_WORDS} $",
    re.IGNORECASE,
)


def mentions_another(text: str) -> bool:
    return bool(_SOMEONE_ELSE.search(text))


def is_about_another(fact: str) -> bool:
    """In a memory, "she" and "his" may be the user."""
    return bool(_A_RELATIVE.search(fact))


def mentions_the_user(text: str) -> bool:
    return bool(_THE_USER.search(text) or re.search(_THE_USERS, text, re.IGNORECASE))


def names_a_subject(before: str) -> bool:
    """In most languages, words that run straight into a fact say whom it is about."""
    run = re.split(r"[^\w '’]|\d", before)[-1]
    return not _THE_USER.search(run) and bool(terms_of(_NO_SUBJECT.sub("", run)))


def named_subject(clause: str) -> Terms:
    named = SUBJECT.match(clause)
    return terms_of(_NO_SUBJECT.sub("", named[1] if named else ""))


def gives_to_the_user(before: str) -> bool:
    """Whether what follows these words is something that the user is or has."""
    return bool(_IS_OR_HAS.search(before[-80:]))
