"""Finding, without a model, the clauses that tell a fact.

There are two tests. Anywhere in a resource, a sentence must *state* the fact: have all its terms
and little else, or its identifier. Close to where it is known to be told, it is enough that a
clause *touches* it, as the reply "Oslo is lovely!" does. Terms are kept as salted digests, so that
the job holds none of the words.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby

from longthread.features.forgetting.clauses import Clause, sentences, terms_of
from longthread.features.forgetting.mark import marked
from longthread.language import lists
from longthread.values.address import digest
from longthread.values.wire import Model

_MOST_OTHER_TERMS = 3
# A clause with fewer, such as "love dancing", is said of too many things.
_LEAST_TERMS_OF_A_WORDING = 3
_SUBJECT = re.compile(
    r"(?:[Tt]he )?((?:[A-Z][\w-]* ?)+?)(?:['’]s\b| (?=(?:\w+s|\w+ed|can\w*|had|will)\b))"
)
_NAME_WORD = r"(?:[A-Z\d][\w'’]*|[\w.+-]+@\w+)(?:[-./]\w+)*"
_NAME = re.compile(rf"(?<![\w'’]){_NAME_WORD}(?: {_NAME_WORD})*")
# An address, a long number or code, or an email address. No two facts share one by chance.
_IDENTIFIER = re.compile(r"^\d\S* [A-Z]\S* [A-Z]|(\d[ .-]?){5}|@")
_MONTH = f"(?:{'|'.join(name[:3].title() for name in lists.in_order('months'))})[a-z]*"
_DATE = re.compile(
    rf"\b(?:(?:\d\d? )?{_MONTH}(?: \d\d?,?)? (?:19|20)\d\d|\d\d? {_MONTH}|{_MONTH} \d\d?|"
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|(?<=in )(?:19|20)\d\d)\b"
)
_PAIRED = re.compile(r'["(){}|]')
_SOMEONE_ELSE = re.compile(
    r"\b(he|she|his|her|wife|husband|partner|sons?|daughters?|kids?|child(ren)?|mother|father|"
    r"mum|mom|dad|parents|sister|brother|grand\w+|aunt|uncle|cousin|friends?|boss|colleague|"
    r"neighbou?r|dog|cat)\b",
    re.IGNORECASE,
)
# Words before a fact that leave it the user's own.
_THE_USER = re.compile(rf"\byou\b|{lists.pattern('i', 'the_user').pattern}", re.IGNORECASE)
_NO_SUBJECT = re.compile(r"\b(\w{3,}ly(?<!family)|still|already|yes|new|current|fact)\b", re.I)

Terms = frozenset[str]


class Statement(Model):
    """One sentence of a memory."""

    terms: Terms
    # Those that point to this fact: not its subject, nor what other memories say as well.
    cues: Terms
    names: tuple[Terms, ...]
    identifier: Terms

    def is_touched_by(self, terms: Terms) -> bool:
        shared = len(self.cues & terms)
        is_mostly_cues = shared >= 2 and 2 * shared > len(terms)
        return (
            is_mostly_cues or 2 * shared >= len(self.cues) or any(it <= terms for it in self.names)
        )


class Facts(Model):
    salt: str
    statements: tuple[Statement, ...] = ()
    # The terms of each clause of a message that they were drawn from.
    wordings: frozenset[Terms] = frozenset()

    @classmethod
    def of(
        cls,
        salt: str,
        texts: Iterable[str],
        wordings: Iterable[Clause] = (),
        spared: Terms = frozenset(),
    ) -> "Facts":
        """Each sentence of the texts is a fact. `spared` are the terms of other memories."""
        blank = cls(salt=salt)
        statements = (
            blank._statement(text[sentence[0].start : sentence[-1].end], spared)
            for text in texts
            for sentence in sentences(text)
        )
        return cls(
            salt=salt,
            statements=tuple(dict.fromkeys(statements)),
            wordings=frozenset(blank._hidden(it.terms) for it in wordings),
        )

    def edit(self, text: str, field: str = "") -> str:
        """Take the facts out of a text that states one."""
        is_stated = any(self._is_stated_in(sentence, field) for sentence in sentences(text))
        return self.edit_near(text, field) if is_stated else text

    def edit_near(self, text: str, field: str = "") -> str:
        """Take out every clause that touches one."""
        spans: list[tuple[int, int]] = []
        for sentence in sentences(text):
            for is_touched, run in groupby(sentence, lambda it: self.touches(it, field)):
                spans += _joined(text, list(run)) if is_touched else []
        return marked(text, spans)

    def touches(self, clause: Clause, field: str = "") -> bool:
        own = self._hidden(clause.terms)
        labelled = own | self._hidden(terms_of(field))
        statements = (it for term in own for it in self._by_cue.get(term, ()))
        return own in self.wordings or any(it.is_touched_by(labelled) for it in statements)

    def cues_in(self, terms: Terms) -> Terms:
        return frozenset(it for it in self._hidden(terms) if it in self._by_cue)

    def _is_stated_in(self, sentence: Sequence[Clause], field: str) -> bool:
        hidden = [self._hidden(clause.terms) for clause in sentence]
        said = frozenset().union(*hidden)
        for statement in {it for term in said for it in self._by_cue.get(term, ())}:
            if statement.identifier and statement.identifier <= said:
                return True
            if statement.terms <= said | self._hidden(terms_of(field)):
                pairs = zip(sentence, hidden, strict=True)
                telling = [clause for clause, terms in pairs if terms & statement.cues]
                if self._says_no_more(telling, statement):
                    return True
        return any(len(it) >= _LEAST_TERMS_OF_A_WORDING and it in self.wordings for it in hidden)

    def _says_no_more(self, telling: Sequence[Clause], statement: Statement) -> bool:
        """As against "My sister lives in Oslo", where the fact is that the user does."""
        terms = self._hidden(frozenset().union(*(it.terms for it in telling)))
        most = min(_MOST_OTHER_TERMS, 2 * (len(statement.terms) - 1))
        people = (it[0] for clause in telling for it in _SOMEONE_ELSE.finditer(clause.text))
        subjects = (it[1] for clause in telling if (it := _SUBJECT.match(clause.text)))
        others = self._hidden(terms_of(" ".join((*people, *subjects)))) - statement.terms
        is_short = len(terms - statement.terms) <= most
        return (
            is_short and not others and not any(self._has_subject(it, statement) for it in telling)
        )

    def _has_subject(self, clause: Clause, statement: Statement) -> bool:
        """In most languages, words that run straight into the fact say whom it is about."""
        words = re.finditer(r"\w+", clause.text)
        starts = (it.start() for it in words if self._hidden(terms_of(it[0])) & statement.terms)
        before = re.split(r"[^\w '’]|\d", undated(clause.text[: next(starts, 0)]))[-1]
        return not _THE_USER.search(before) and bool(terms_of(_NO_SUBJECT.sub("", before)))

    def _statement(self, text: str, spared: Terms) -> Statement:
        terms, subject = terms_of(text), _SUBJECT.match(text)
        rest = text[subject.end() :] if subject else text[:1].lower() + text[1:]
        cues = terms_of(rest) - spared or terms_of(rest) or terms
        names = {it: terms_of(it) for it in _NAME.findall(undated(rest)) if terms_of(it) & cues}
        identifiers = (
            found
            for name, found in names.items()
            if _IDENTIFIER.search(name) and 3 * len(found) >= len(terms_of(undated(text)))
        )
        return Statement(
            terms=self._hidden(terms),
            cues=self._hidden(cues),
            names=tuple(map(self._hidden, names.values())),
            identifier=self._hidden(next(identifiers, frozenset())),
        )

    def _hidden(self, terms: Terms) -> Terms:
        return frozenset(_digest(self.salt, term) for term in terms)

    @cached_property
    def _by_cue(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for statement in self.statements:
            for cue in statement.cues:
                found[cue].append(statement)
        return dict(found)


def _joined(text: str, run: list[Clause]) -> list[tuple[int, int]]:
    """As one span, unless that would take half of a pair of quotes or brackets."""
    start, end = run[0].start, run[-1].end
    return (
        [(it.start, it.end) for it in run] if _PAIRED.search(text, start, end) else [(start, end)]
    )


def undated(text: str) -> str:
    """The observer adds dates that no message spells out, and many facts share a date."""
    return _DATE.sub(",", text)


@lru_cache(maxsize=50_000)
def _digest(salt: str, term: str) -> str:
    return digest(salt, term, length=12)
