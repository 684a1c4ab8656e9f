"""What a turn asks of memory."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from longthread.features.recall import cues, dates, terms
from longthread.language import lists, words
from longthread.values import jsontext

_LONGEST = 2_000
_MOST_TERMS = 64
_BORROWED_CHARACTERS = 300
_GREETING = re.compile(r"\b(how are (you|things)( doing| today)?|how.s it going|what.s up)\W*")
_QUESTION = re.compile(r"[?？]|\b(what|where|when|who|which|why|how)\b")
_LEANS_BACK = re.compile(
    r"^\W*(and|but|so|also|(what|how) about)\b"
    r"|\b(it|its|that|those|they|them|he|she|him|her|his)\b",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"[_./:@\\]|\d(?!\d*(st|nd|rd|th)$)")
_ASKS_OF_THE_PAST = re.compile(
    r"\b(before|used to|previous(ly)?|originally|formerly|at first|earlier|my old|when did)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Query:
    text: str
    today: date
    # Those of its terms that are known to name a speaker.
    speakers: frozenset[str] = frozenset()

    @classmethod
    def of(cls, text: str, today: date) -> "Query":
        if len(text) > _LONGEST:
            # A question stands before or after what was pasted. The embedder reads the start.
            text = f"{text[: _LONGEST // 4]}\n{text[-_LONGEST // 4 :]}"
        return cls(jsontext.well_formed(text).strip(), today)

    def borrowing(self, earlier: list[str]) -> "Query":
        """With the words of the turn before, which a follow-up leaves unsaid."""
        borrowed = (text[:_BORROWED_CHARACTERS] for text in earlier)
        return Query.of("\n".join((self.text, *borrowed)), self.today)

    @property
    def topic(self) -> str:
        """The text without speakers' names, which would make all that they said seem alike."""
        kept = (word for word in self.text.split() if self.speakers.isdisjoint(terms.terms(word)))
        return " ".join(kept) or self.text

    @cached_property
    def terms(self) -> list[str]:
        unique = dict.fromkeys(terms.terms(self.text))
        return sorted(unique, key=len, reverse=True)[:_MOST_TERMS]

    @cached_property
    def identifiers(self) -> list[str]:
        """Codes, paths and numbers, but not the parts of a date."""
        least_digits = 5 if self.periods else 3
        return [
            term
            for term in self.terms
            if (len(term) >= least_digits if term.isdigit() else _IDENTIFIER.search(term))
        ]

    @cached_property
    def periods(self) -> list[dates.Period]:
        return dates.periods(self.text, self.today)[:4]

    @property
    def needs_memory(self) -> bool:
        text = _GREETING.sub("", words.fold(self.text))
        said = set(re.findall(r"\w+", text))
        own = said - lists.named("pleasantries")
        is_empty = not own - lists.named("stop_words") - lists.named("padding")
        return bool(said) and not (is_empty and own != said and not _QUESTION.search(text))

    @property
    def is_follow_up(self) -> bool:
        own = set(self.terms).difference(terms.terms(" ".join(lists.named("pointers"))))
        return not own or (len(own) <= 2 and bool(_LEANS_BACK.search(self.text)))

    @property
    def resumes(self) -> bool:
        """Whether it takes up an earlier talk, without saying what that was about."""
        return self.is_follow_up or bool(cues.RESUMES.search(self.text))

    @property
    def asks_of_the_past(self) -> bool:
        return bool(_ASKS_OF_THE_PAST.search(self.text))
