"""What a turn asks of memory."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property

from longthread.features.recall import cues, dates, terms
from longthread.language import lists, splitting, words
from longthread.language.detection import language_of
from longthread.language.stems import stems
from longthread.runtime import tokens
from longthread.values import jsontext

_LONGEST, _LONGEST_READ = 2_000, 20_000
_MOST_TERMS = 64
_BORROWED_CHARACTERS = 300
_GREETING = re.compile(
    r"\bhow( are| have| is| has|.?re|.?s) (you|things|life|everything|it (been|going))"
    r"( been| doing| going| today)*\b\W*"
    r"|\b(how( is| was|.?s) your (day|week|weekend|morning|evening)( going| been)?( so far)?"
    r"|what.?s (up|new)|long time no see"
    r"|wie geht.?(s| es)( dir| ihnen)?|como estas|que tal|ca va|как дела)\b\W*"
)
# A name after a pleasantry or a comma, as in "Hey Emily!", addresses someone and asks nothing.
_ADDRESS = re.compile(r"(\w+|,) +([A-ZА-Я]\w+)(?=\s*(?:[,.!?]|$))")
_DRAWN_OUT = re.compile(r"([a-z])\1{2,}")
_QUESTION = re.compile(r"[?？]|\b(what|where|when|who|which|why|how)\b")
_LEANS_BACK = re.compile(
    r"^\W*(and|but|so|also|(what|how) about)\b"
    r"|\b(it|its|that|those|they|them|he|she|him|her|his)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_IDENTIFIER = re.compile(r"[_./:@\\]|\d(?!\d*(st|nd|rd|th)$)")
# In the token vocabulary, a word's rank is taken to lie between these.
_COMMONEST, _RAREST = 400, 50_000


@dataclass(frozen=True)
class Query:
    """A turn or a search, and what its wording says of the answer that it wants."""

    text: str
    today: date
    # Those of its terms that are known to name a speaker.
    speakers: frozenset[str] = frozenset()
    # The name that came with the turn.
    asker: str = ""
    # A turn, unlike a search, also gets the user's constraints.
    is_turn: bool = False

    @classmethod
    def of(cls, text: str, today: date) -> "Query":
        # A question stands before or after what was pasted.
        text = _ends(jsontext.well_formed(text), _LONGEST_READ)
        text = "".join({sentence.strip(): sentence for sentence in _sentences(text)}.values())
        return cls(_ends(text, _LONGEST).strip(), today)

    @classmethod
    def of_turn(cls, said: str, today: date, asker: str = "", *, is_asked: bool = False) -> "Query":
        """Small talk leaves it with no text. `is_asked`: the caller chose the words."""
        query = replace(cls.of(said, today), asker=asker, is_turn=True)
        return query if is_asked or query.needs_memory else replace(query, text="")

    def borrowing(self, earlier: list[str]) -> "Query":
        """With the words of the turn before, which a follow-up leaves unsaid."""
        borrowed = [text[:_BORROWED_CHARACTERS] for text in earlier]
        # "Continue" must not find code that has the word.
        own = [self.text] if self._own_terms else []
        return replace(self, text=Query.of("\n".join((*own, *borrowed)), self.today).text)

    def without(self, is_routine: Callable[[str], bool]) -> "Query":
        """Without the sentences that come with many turns, if something is left to ask."""
        own = (sentence for sentence in _sentences(self.text) if not is_routine(sentence.strip()))
        rest = replace(self, text="".join(own).strip())
        return rest if rest.text != self.text and rest.needs_memory and rest._own_terms else self

    @property
    def sentences(self) -> list[str]:
        return [sentence.strip() for sentence in _sentences(self.text)]

    @property
    def topic(self) -> str:
        """The text without speakers' names, which would make all that they said seem alike."""
        kept = (word for word in self.text.split() if self.speakers.isdisjoint(stems(word)))
        return " ".join(kept) or self.text

    @cached_property
    def terms(self) -> list[str]:
        unique = list(dict.fromkeys(stems(self.text)))
        if language_of(self.text) == "other":
            # "Ich" and "ein" say as little of the subject as English stop words do.
            unique = [term for term in unique if term not in _foreign_terms()] or unique
        return sorted(unique, key=len, reverse=True)[:_MOST_TERMS]

    @property
    def keywords(self) -> dict[str, float]:
        """What Vector is asked for: the terms but for speakers' names, and their roots.

        Vector weighs a term by its rarity in the whole namespace, where all of one user's terms are
        rare. So each is also weighed by its word's rarity in the language.
        """
        topic = set(self.terms) - self.speakers or set(self.terms)
        return {
            keyword: math.log(min(max(tokens.rarity(word.lower()), _COMMONEST), _RAREST) / 40)
            for word in dict.fromkeys(words.as_written(self.text))
            for term in sorted(topic.intersection(stems(word)))
            for keyword in (term, terms.root(term))
        }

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

    @cached_property
    def needs_memory(self) -> bool:
        plain = _ADDRESS.sub(_without_address, self.text)
        text, greetings = _GREETING.subn("", _DRAWN_OUT.sub(r"\1", words.fold(plain)))
        said = set(re.findall(r"\w+", text))
        own = said - lists.named("pleasantries")
        is_empty = not own - lists.named("stop_words") - lists.named("padding")
        return bool(said) and not (
            is_empty and (own != said or greetings) and not _QUESTION.search(text)
        )

    @property
    def is_follow_up(self) -> bool:
        own = self._own_terms
        return not own or (len(own) <= 2 and bool(_LEANS_BACK.search(self.text)))

    @cached_property
    def _own_terms(self) -> set[str]:
        return set(self.terms).difference(stems(" ".join(lists.in_order("pointers"))))

    @cached_property
    def names(self) -> set[str]:
        """The terms of the words that it capitalises within a sentence."""
        return set(stems(" ".join(_NAME.findall(self.text))))

    @cached_property
    def about(self) -> str:
        """The asker's name, if the query is about them."""
        if not self.asker or self.speakers:
            return ""
        is_own = lists.pattern("i", "my").search(self.text) or language_of(self.text) == "other"
        return self.asker if is_own else ""

    @cached_property
    def asks_how_many(self) -> bool:
        return cues.ASKS_HOW_MANY.is_in(self.text)

    @cached_property
    def asks_what_was_replied(self) -> bool:
        return cues.ASKS_WHAT_WAS_REPLIED.is_in(self.text)

    @property
    def resumes(self) -> bool:
        """Whether it takes up an earlier talk, without saying what that was about."""
        return self.is_follow_up or cues.RESUMES.is_in(self.text)


@cache
def _foreign_terms() -> frozenset[str]:
    names = ("foreign", "other_stop_words", "i", "my", "joining")
    return frozenset(stems(" ".join(word for name in names for word in lists.in_order(name))))


def _ends(text: str, longest: int) -> str:
    return f"{text[: longest // 4]}\n{text[-longest // 4 :]}" if len(text) > longest else text


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in splitting.sentences(text)]


def _without_address(match: re.Match[str]) -> str:
    is_pleasantry = words.fold(match[1]) in {*lists.named("pleasantries"), "morning", "evening"}
    return match[1] if is_pleasantry or match[1] == "," else match[0]
