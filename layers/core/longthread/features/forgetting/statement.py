"""One sentence of a memory, as the terms by which its fact can be recognised."""

import re
from collections.abc import Callable, Sequence
from typing import Self

from longthread.features.forgetting import subjects
from longthread.features.forgetting.clauses import Terms, Word, clauses, terms_of
from longthread.language import lists, scripts
from longthread.runtime import tokens
from longthread.values.wire import Model

# A fact with no more cues than this can be told by one word.
_SHORT = 4
# A longer fact tells of several matters, so no word sets it apart.
_MOST_CUES_OF_ONE_MATTER = 6
# Ranks in the vocabulary of tokens: "gambling" is past the first, and "lithium" the second.
_UNCOMMON, _RARE = 15_000, 70_000
_NAME_WORD = r"(?:[A-Z\d][\w'’]*|[\w.+-]+@\w+)(?:[-./]\w+)*"
_NAME = re.compile(rf"(?<![\w'’]){_NAME_WORD}(?: {_NAME_WORD})*")
# An address, a long number or code, or an email address. No two facts share one by chance.
_IDENTIFIER = re.compile(r"^\d\S* [A-Z]\S* [A-Z]|^[A-Z]\w{8,} \d+$|(\d[ .-]?){5}|@")
_MONTHS = [name.title() for name in lists.in_order("months")]
_MONTH = f"(?:{'|'.join(name[:3] for name in _MONTHS)})[a-z]*"
_DATE = re.compile(
    rf"\b(?:(?:\d\d? )?{_MONTH}(?: \d\d?,?)? (?:19|20)\d\d|\d\d? {_MONTH}|{_MONTH} \d\d?|"
    rf"(?<=in )(?:{'|'.join(_MONTHS)})|"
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
    # The names of whom it is about: its subject, and who told it.
    subject: Terms = frozenset()
    # Whether it is about someone other than the user.
    is_anothers: bool = False
    # Each tells it when it is said of the user: a rare word of a short fact, or a large number.
    giveaways: Terms = frozenset()
    # What sets it apart from facts of the same sort: its uncommon words, names and numbers.
    particulars: Terms = frozenset()
    # Those of them that no like fact shares: each whole name, and each large number.
    names: tuple[Terms, ...] = ()

    @classmethod
    def of(cls, text: str, spared: Terms, speakers: Terms, hide: Callable[[Terms], Terms]) -> Self:
        """`spared` are the terms of other memories."""
        plain = undated(text)
        terms, subject = terms_of(plain) or terms_of(text), subjects.SUBJECT.match(plain)
        rest = plain[subject.end() :] if subject else plain[:1].lower() + plain[1:]
        cues = terms_of(rest) - spared - speakers or terms_of(rest) or terms
        names = {
            name: terms_of(name)
            for name in _NAME.findall(rest)
            if terms_of(name) & cues and not (name.isdigit() and len(name) < 4)
        }
        telling = [word for part in clauses(rest) for word in part.words() if word.terms & cues]
        is_short = len(telling) <= _SHORT and not scripts.has_unspaced(rest)
        # Its verb and its names, such as a town's, come up in too many other matters.
        nouns = [w for w in telling if w.start and w.text.isalpha() and not w.text.istitle()]
        rare = _rare(nouns) if is_short and not any(map(_IDENTIFIER.search, names)) else []
        things = rare or [word.terms for word in telling[-1:] if is_short]
        identifiers = (
            found
            for name, found in names.items()
            if _IDENTIFIER.search(name) and 4 * len(found) >= len(terms)
        )
        numbers = frozenset(cue for cue in cues if cue.isdigit() and len(cue) > 4)
        uncommon = (w.terms for w in telling if w.start and w.text.isalpha() and is_particular(w))
        particulars = cues & numbers.union(*uncommon, *names.values())
        return cls(
            terms=hide(terms),
            cues=hide(cues),
            keys=tuple(map(hide, dict.fromkeys((*rare, *(names.values() or things))))),
            identifier=hide(next(identifiers, frozenset())),
            subject=hide(terms_of(subject[1]) if subject and terms_of(subject[1]) else speakers),
            is_anothers=subjects.is_about_another(text),
            giveaways=hide(numbers.union(*([] if rest.startswith("the ") else rare))),
            particulars=hide(particulars if len(cues) <= _MOST_CUES_OF_ONE_MATTER else frozenset()),
            names=tuple(
                map(hide, (*names.values(), *(frozenset([one]) for one in sorted(numbers))))
            ),
        )

    @property
    def is_short(self) -> bool:
        return len(self.cues.difference(*self.keys)) < _SHORT - 1

    def is_touched_by(self, terms: Terms) -> bool:
        shared = len(self.cues & terms)
        is_much = shared >= 2 and (2 * shared >= len(self.cues) or 2 * shared > len(terms))
        is_named = any(key <= terms for key in self.keys) or not self.giveaways.isdisjoint(terms)
        return is_much or is_named or self.cues <= terms


def _rare(words: Sequence[Word]) -> list[Terms]:
    """The rarest comes last. A participle, as in "was diagnosed with", is said of much else."""
    ranked = sorted((w for w in words if w.text[-2:] != "ed"), key=lambda w: tokens.rarity(w.text))
    rarest = [word for word in ranked[-1:] if tokens.rarity(word.text) > _UNCOMMON]
    others = (word for word in ranked[:-1] if word.text.isascii() and word.text[-3:] != "ing")
    return [word.terms for word in (*(w for w in others if tokens.rarity(w.text) > _RARE), *rarest)]


def is_particular(word: Word) -> bool:
    """A number, or an uncommon word that may name a thing."""
    is_thing = not word.text.endswith(("ed", "ing", "ly")) and not scripts.has_unspaced(word.text)
    return word.text.isdigit() or (is_thing and tokens.rarity(word.text.lower()) > _UNCOMMON)


def undated(text: str) -> str:
    """The observer adds dates that no message spells out, and many facts share a date."""
    return _DATE.sub(",", text)


def has_a_name(text: str) -> bool:
    subject = subjects.SUBJECT.match(text)
    return bool(_NAME.search(undated(text), subject.end() if subject else 1))
