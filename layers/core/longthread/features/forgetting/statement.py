"""One sentence of a memory, as the terms by which its fact can be recognised."""

import re
from collections.abc import Callable
from typing import Self

from longthread.features.forgetting import subjects
from longthread.features.forgetting.clauses import Terms, clauses, terms_of
from longthread.language import lists, scripts
from longthread.values.wire import Model

# A fact with no more cues than this can be told by one word.
_SHORT = 3
_NAME_WORD = r"(?:[A-Z\d][\w'’]*|[\w.+-]+@\w+)(?:[-./]\w+)*"
_NAME = re.compile(rf"(?<![\w'’]){_NAME_WORD}(?: {_NAME_WORD})*")
# An address, a long number or code, or an email address. No two facts share one by chance.
_IDENTIFIER = re.compile(r"^\d\S* [A-Z]\S* [A-Z]|(\d[ .-]?){5}|@")
_MONTH = f"(?:{'|'.join(name[:3].title() for name in lists.in_order('months'))})[a-z]*"
_DATE = re.compile(
    rf"\b(?:(?:\d\d? )?{_MONTH}(?: \d\d?,?)? (?:19|20)\d\d|\d\d? {_MONTH}|{_MONTH} \d\d?|"
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|(?<=in )(?:19|20)\d\d)\b"
)


class Statement(Model):
    """What is known of a fact. Each term is a salted digest, so that it holds none of the words."""

    terms: Terms
    # Those that point to this fact: not its subject, its date, or what other memories say too.
    cues: Terms
    # Each brings the fact to mind: a name, or a word of a short fact. The last says most.
    keys: tuple[Terms, ...] = ()
    identifier: Terms
    # The people other than the user whom it is about.
    others: Terms = frozenset()

    @classmethod
    def of(cls, text: str, spared: Terms, hide: Callable[[Terms], Terms]) -> Self:
        """`spared` are the terms of other memories, and the names of speakers."""
        plain = undated(text)
        terms, subject = terms_of(plain) or terms_of(text), subjects.SUBJECT.match(plain)
        rest = plain[subject.end() :] if subject else plain[:1].lower() + plain[1:]
        cues = terms_of(rest) - spared or terms_of(rest) or terms
        names = {name: terms_of(name) for name in _NAME.findall(rest) if terms_of(name) & cues}
        telling = [word for part in clauses(rest) for word in part.words() if word.terms & cues]
        is_short = len(telling) <= _SHORT and not scripts.has_unspaced(rest)
        # Its verb, as in "likes jazz" or "was diagnosed with diabetes", is said of much else.
        things = [w.terms for w in telling[:-1] if rest[: w.start].strip() and w.text[-2:] != "ed"]
        things += (word.terms for word in telling[-1:])
        identifiers = (
            found
            for name, found in names.items()
            if _IDENTIFIER.search(name) and 3 * len(found) >= len(terms)
        )
        return cls(
            terms=hide(terms),
            cues=hide(cues),
            keys=tuple(map(hide, names.values() or (things if is_short else []))),
            identifier=hide(next(identifiers, frozenset())),
            others=hide(subjects.others_in(text)),
        )

    @property
    def is_short(self) -> bool:
        return len(self.cues.difference(*self.keys)) < _SHORT

    def is_touched_by(self, terms: Terms) -> bool:
        shared = len(self.cues & terms)
        is_much = shared >= 2 and (2 * shared >= len(self.cues) or 2 * shared > len(terms))
        return is_much or self.cues <= terms or any(key <= terms for key in self.keys)


def undated(text: str) -> str:
    """The observer adds dates that no message spells out, and many facts share a date."""
    return _DATE.sub(",", text)


def has_a_name(text: str) -> bool:
    subject = subjects.SUBJECT.match(text)
    return bool(_NAME.search(undated(text), subject.end() if subject else 1))
