"""Finding, without a model, the passages that tell a fact.

There are two tests. Anywhere in a resource, a sentence must *tell* the fact. Near a place where it
is told, it is enough that a clause *touches* it, as the reply "Oslo is lovely!" does. Both are
guesses, so what they find is only ever withheld.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

from pydantic import Field

from longthread.features.forgetting import subjects
from longthread.features.forgetting.clauses import Clause, Terms, Word, sentences, terms_of, text_of
from longthread.features.forgetting.statement import Statement, is_particular, undated
from longthread.language.splitting import Span
from longthread.values.address import digest
from longthread.values.wire import Model

_MOST_OTHER_TERMS = 3
_SHARE_OF_PARTICULARS = 0.6
# Of a long fact's cues, a sentence that has this share tells it, in whatever other words.
_SHARE_OF_A_LONG_FACT, _LEAST_OF_A_LONG_FACT = 0.6, 4


class Facts(Model):
    """What is being forgotten, as salted digests."""

    salt: str
    statements: tuple[Statement, ...] = ()
    # Clauses that are known to tell one: the digest of each, and of one of its terms.
    known: dict[str, str] = Field(default={})
    # Those of them that tell it wherever they stand. The rest are too common for that.
    known_anywhere: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls,
        salt: str,
        texts: Iterable[str],
        spared: Terms = frozenset(),
        speakers: Terms = frozenset(),
    ) -> Self:
        """Each sentence of the texts is a fact."""
        said = (text_of(sentence, text) for text in texts for sentence in sentences(text))
        statements = (Statement.of(text, spared, speakers, cls(salt=salt).hidden) for text in said)
        return cls(salt=salt, statements=tuple(dict.fromkeys(statements)))

    def knowing(self, anywhere: Sequence[Clause], nearby: Sequence[Clause] = ()) -> Self:
        said = (*anywhere, *nearby)
        known = {self.digest(c.wording): self.digest(max(c.terms, key=len)) for c in said}
        return type(self)(
            salt=self.salt,
            statements=self.statements,
            known=self.known | known,
            known_anywhere=self.known_anywhere | {self.digest(c.wording) for c in anywhere},
        )

    def passages(
        self, text: str, field: str = "", *, is_near: bool = False, is_note: bool = False
    ) -> list[Span]:
        """`field` labels the text. A note, such as working memory, is about the user throughout."""
        said = sentences(text, self._has_a_clue) if self._has_a_clue(text) else []
        if not (is_near or any(self._tells(one, text, field, is_note) for one in said)):
            return []
        return [
            self._trimmed(clause)
            for sentence in said
            for clause in sentence
            if self.digest(clause.wording) in self.known or self.touches(clause, field)
        ]

    def touches(self, clause: Clause, field: str = "") -> bool:
        own = self.hidden(clause.terms)
        for statement in self._cued_by(own):
            if statement.identifier and statement.identifier <= own:
                return True
            is_touched = statement.is_touched_by(own | self.hidden(terms_of(field)))
            if is_touched and not self._tells_a_like_fact(clause, statement):
                # Whoever is named after the fact only comes into it: "in Oslo with my son".
                cued = [word.end for word in clause.words() if self.cues_in(word.terms)]
                opening = clause.text[: min(cued, default=clause.end) - clause.start]
                if self._is_about_its_subject(f"{field} {opening}", statement):
                    return True
        return False

    def may_echo(self, sentence: list[Clause], text: str) -> list[Clause]:
        """Its clauses that name a particular of a fact, if it is the user's own and no question.

        That is too little to withhold them by. Their meaning must be close too: see echoes.py.
        """
        whole = text[sentence[0].start : sentence[-1].end + 1]
        if whole.endswith("?") or not subjects.mentions_the_user(whole):
            return []
        return [
            clause
            for statement in self.statements
            for clause in self._cued_in(sentence, statement)
            if self.hidden(clause.terms) & statement.particulars
            and self._is_about_its_subject(clause.text, statement)
        ]

    def cues_in(self, terms: Terms) -> Terms:
        return frozenset(term for term in self.hidden(terms) if term in self._by_cue)

    def digest(self, text: str) -> str:
        return _digest(self.salt, text)

    def hidden(self, terms: Terms) -> Terms:
        return frozenset(_digest(self.salt, term) for term in terms)

    def _tells(self, sentence: list[Clause], text: str, field: str, is_note: bool) -> bool:
        said = self.hidden(frozenset().union(*(clause.terms for clause in sentence)))
        for statement in self._cued_by(said):
            if statement.identifier and statement.identifier <= said:
                return True
            if not (telling := self._cued_in(sentence, statement)):
                continue
            whole = text[sentence[0].start : sentence[-1].end + 1]
            is_personal = subjects.mentions_the_user(whole)
            # In a note, a line's label may name someone else: "Wife's employer: Acme".
            context = " ".join((field, *(part.text for part in (sentence if is_note else telling))))
            if self._is_about_its_subject(context, statement) and (
                self._states(telling, statement, said | self.hidden(terms_of(field)), is_personal)
                or any(self._takes_for_granted(part, statement, is_note) for part in telling)
                or (
                    is_personal
                    and not whole.endswith("?")
                    and any(self._gives_away(p, statement) for p in telling)
                )
            ):
                return True
        return any(self.digest(clause.wording) in self.known_anywhere for clause in sentence)

    def _cued_in(self, sentence: list[Clause], statement: Statement) -> list[Clause]:
        cued = (clause for clause in sentence if self.hidden(clause.terms) & statement.cues)
        return [clause for clause in cued if not self._tells_a_like_fact(clause, statement)]

    def _tells_a_like_fact(self, clause: Clause, statement: Statement) -> bool:
        """As "allergic to peanuts" does, where the fact is an allergy to shellfish.

        It lacks some of the fact's particulars, and has one of its own beside a word of the fact.
        """
        terms = self.hidden(clause.terms)
        has_its_name = any(key <= terms for key in statement.names)
        if has_its_name or len(statement.particulars & terms) >= _SHARE_OF_PARTICULARS * len(
            statement.particulars
        ):
            return False
        said = [(word, bool(self.hidden(word.terms) & statement.terms)) for word in clause.words()]
        return any(
            is_shared and not is_other_shared and is_particular(other)
            for pair in pairwise(said)
            for (_, is_shared), (other, is_other_shared) in (pair, pair[::-1])
        )

    def _states(
        self, telling: Sequence[Clause], statement: Statement, said: Terms, is_personal: bool
    ) -> bool:
        shared = len(statement.cues & said)
        if shared >= max(_SHARE_OF_A_LONG_FACT * len(statement.cues), _LEAST_OF_A_LONG_FACT):
            return all(key <= said for key in statement.keys[-1:])
        # All its terms and little else will do, and so will its keys where it is said of the user.
        more = self.hidden(frozenset().union(*(part.terms for part in telling))) - statement.terms
        is_bare = len(more) <= min(_MOST_OTHER_TERMS, 2 * (len(statement.terms) - 1))
        has_keys = bool(statement.keys) and all(key <= said for key in statement.keys)
        has_most = len(statement.terms & said) >= max(
            2, _SHARE_OF_A_LONG_FACT * len(statement.terms)
        )
        return (
            (statement.terms <= said and is_bare)
            or (has_keys and has_most and (is_personal or statement.is_anothers))
        ) and not any(self._has_another_subject(part, statement) for part in telling)

    def _takes_for_granted(self, clause: Clause, statement: Statement, is_note: bool) -> bool:
        """As "Since you are HIV positive" does, where the fact is a diagnosis."""
        terms = self.hidden(clause.terms)
        keys = [key for key in statement.keys[-1:] if key <= terms]
        if not (keys and statement.is_short) or statement.is_anothers:
            return False
        if is_note and len(terms - statement.terms) <= 1:
            return True
        before, done = "", clause.start
        for word in clause.words():
            own = self.hidden(word.terms)
            before += clause.text[done - clause.start : word.start - clause.start]
            if own & keys[0] and subjects.gives_to_the_user(before):
                return True
            # Someone else may speak of the user by name.
            before, done = before + ("user" if own <= statement.subject else word.text), word.end
        return False

    def _gives_away(self, clause: Clause, statement: Statement) -> bool:
        holds_one = not statement.giveaways.isdisjoint(self.hidden(clause.terms))
        return holds_one and not self._has_another_subject(clause, statement)

    def _is_about_its_subject(self, text: str, statement: Statement) -> bool:
        return statement.is_anothers or not subjects.mentions_another(text)

    def _has_another_subject(self, clause: Clause, statement: Statement) -> bool:
        own = statement.terms | statement.subject
        if not self.hidden(subjects.named_subject(clause.text)) <= own:
            return True
        starts = (word.start for word in clause.words() if self.hidden(word.terms) & own)
        before = clause.text[: next(starts, clause.start) - clause.start]
        return subjects.names_a_subject(undated(before))

    def _has_a_clue(self, text: str) -> bool:
        return not self.clues.isdisjoint(self.hidden(terms_of(text)))

    def _trimmed(self, clause: Clause) -> Span:
        """Without an end that says something else: "at 12 Elm Street | with a peanut allergy"."""
        said = list(clause.words())
        cued = [at for at, word in enumerate(said) if self.cues_in(word.terms)]
        # One that was recognised by its meaning may tell the fact in any of its words.
        if len(cued) < 2 and not (cued and self.touches(clause)):
            return clause.start, clause.end
        before, after = said[: cued[0]], said[cued[-1] + 1 :]
        if not (_says_something(before) or _says_something(after)):
            return clause.start, clause.end
        return (
            said[cued[0]].start if before else clause.start,
            said[cued[-1]].end if after else clause.end,
        )

    def _cued_by(self, terms: Terms) -> set[Statement]:
        return {statement for term in terms for statement in self._by_cue.get(term, ())}

    @cached_property
    def _by_cue(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for statement in self.statements:
            for cue in statement.cues:
                found[cue].append(statement)
        return dict(found)

    @cached_property
    def clues(self) -> Terms:
        """A text with none of these terms tells none of the facts."""
        return frozenset((*self._by_cue, *self.known.values()))


def _says_something(words: Sequence[Word]) -> bool:
    """Two words, or a number. Of a script without spaces, it takes more pairs."""
    weights = (0.4 if not word.text.isascii() and len(word.text) == 2 else 1 for word in words)
    return sum(weights) >= 2 or any(word.text.isdigit() for word in words)


@lru_cache(maxsize=50_000)
def _digest(salt: str, term: str) -> str:
    return digest(salt, term, length=12)
