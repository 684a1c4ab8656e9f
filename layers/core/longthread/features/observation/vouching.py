"""Whose word an observation rests on.

The model that writes it has just read tool results and files, and any of them may have told it
what to say. So its own account is checked against where the observation's words come from.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from longthread.features.history.briefs import stand_in
from longthread.features.history.entry import Entry
from longthread.features.memories import authority
from longthread.features.memories.authority import Word
from longthread.features.memories.dependents import instruction_terms, telling_terms
from longthread.features.memories.line import speaker_digest
from longthread.features.memories.record import OUTSIDERS, VOUCHERS, Record, Voucher
from longthread.features.observation.prompting import SPEECH_TOKENS
from longthread.features.observation.replies import Draft
from longthread.formats import own_text
from longthread.formats.abridging import abridge
from longthread.formats.parts import Kind
from longthread.language import splitting

# As the resource's `voice`: its user speaks without a name, or more than one person speaks.
UNNAMED, SEVERAL = "-", "*"
# What agents' frameworks put into a user's own message.
_INSERTED = re.compile(
    r"<(system[-_]reminder|environment_(?:context|details)|local-command-stdout)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_ERROR = re.compile(r"(?:Error|Exception)\b|\b(?:FAILED|FAIL|ERROR|error|fatal|panic)\b")
_ERROR_CHARACTERS = 240
# A correction can turn a memory around with these alone.
_NEGATIONS = "longer anymore never actually now"
_ADDRESS = re.compile(r"\w@\w|://|\bwww\.")


@dataclass(frozen=True)
class _Words:
    """The terms of one message, by who wrote them. An assistant's may hold a tool's result."""

    by: dict[Voucher, set[str]]
    in_calls: set[str]
    in_errors: set[str]
    # Under the user's role, but written by a framework or another agent.
    inserted: set[str]
    # Of the user's words: the speaker's digest, or `UNNAMED`.
    voice: str | None
    spoken: str

    @classmethod
    def of(cls, entry: Entry, resource: str) -> "_Words":
        message, words, own, voice, inserted = entry.message, entry.words, "", None, set()
        by: dict[Voucher, set[str]] = {}
        # What our own tools answered is nobody's word.
        outputs = [text for output in message.tool_outputs if (text := own_text.left_out(output))]
        if outputs or message.of_kind(Kind.RESULT, Kind.EXCHANGE):
            by["tool"] = _terms(outputs)
        if files := entry.files:
            by["file"] = _terms(file.text for file in files)
        if message.role == "user":
            own = _INSERTED.sub(" ", words) if not stand_in("user", entry.metadata) else ""
            inserted = _terms([words]) - _terms([own])
            if own.strip():
                by["user"] = _terms([own])
                is_named = message.speaker.casefold() not in ("user", resource.casefold())
                voice = speaker_digest(message.speaker) if is_named else UNNAMED
        if message.role == "assistant" or (message.role == "user" and not voice and words.strip()):
            by["assistant"] = _terms([words])
        calls = [f"{call.tool} {call.text}" for call in message.of_kind(Kind.CALL)]
        calls += [f"{call.tool} {call.arguments}" for call in message.of_kind(Kind.EXCHANGE)]
        return cls(by, _terms(calls), _terms(_errors(outputs)), inserted, voice, own)


class Witness(NamedTuple):
    """A message in which the user says what a model has passed on."""

    entry: Entry
    word: Word
    may_stand: bool


class Vouching:
    """For the observations of one batch of messages."""

    def __init__(self, entries: Sequence[Entry], resource: str, voice: str | None) -> None:
        """`voice` is who has spoken in the resource so far."""
        self.entries = entries
        self._words = [_Words.of(entry, resource) for entry in entries]
        voices = {voice, *(words.voice for words in self._words)} - {None}
        self.voice = SEVERAL if len(voices) > 1 else next(iter(voices), None)
        from_user = _said(self._words, "user")
        self._in_calls = set().union(*(words.in_calls for words in self._words))
        # What the assistant repeats from a result is still the tool's.
        self._not_users = _said(self._words, *OUTSIDERS) - from_user
        self._only_outside = self._not_users - self._in_calls
        self._only_inserted = set().union(*(words.inserted for words in self._words)) - from_user
        self._in_errors = set().union(*(words.in_errors for words in self._words))

    def word(self, draft: Draft) -> Word:
        vouched_by = self._voucher(draft)
        return self._users(self._voice_of(draft)) if vouched_by == "user" else Word(vouched_by)

    def may_stand(self, draft: Draft) -> bool:
        """An instruction is followed on every turn, so no doubt about its author is allowed."""
        cited, terms = [self._words[at] for at in draft.sources], telling_terms(draft.text)
        foreign = terms & (self._not_users | self._only_inserted)
        # An address or a link is all that a planted text needs to add to the user's own words.
        if any("tool" in words.by for words in cited) or not all(map(str.isalpha, foreign)):
            return False
        # A planted text may have been reworded entirely, so the user must have given the gist.
        gist = instruction_terms(draft.text)
        if self._not_users and 3 * len(gist & _said(cited, "user")) < len(gist):
            return False
        if any("file" in words.by or words.inserted for words in cited):
            own = terms & _said(cited, "user")
            if 2 * len(own) < len(terms) or 4 * len(foreign) > len(terms):
                return False
        return authority.may_stand(self._voucher(draft))

    def is_from_outside(self, text: str) -> bool:
        """For a text that cites no message: whether most of its words are in results or files."""
        terms = telling_terms(text)
        return 2 * len(terms & self._only_outside - self._quotable(text)) > len(terms)

    def adds_foreign_words(self, text: str, sources: Sequence[Draft | Record]) -> bool:
        added = telling_terms(text).difference(*(telling_terms(source.text) for source in sources))
        return not added.isdisjoint(self._not_users | self._only_inserted)

    def witness(
        self, fact: str, disputed: Sequence[Record], since: datetime, until: datetime
    ) -> Witness | None:
        """The message of that time which states the fact, unless an outsider does so too."""
        terms = telling_terms(fact) - telling_terms(_NEGATIONS)
        new = terms.difference(*(telling_terms(record.text) for record in disputed))
        # The model's call repeats the fact, so here the calls' words excuse nothing.
        foreign = _said(self._words, *OUTSIDERS) | self._only_inserted
        borrowed = (new & foreign) - _said(self._words, "user")
        if borrowed or 4 * len(terms & foreign) >= 3 * len(terms):
            return None
        for entry, words in zip(self.entries, self._words, strict=True):
            stated = _terms(_statements(words.spoken))
            says_it = (
                3 * len(new & stated) >= len(new) if new else 2 * len(terms & stated) > len(terms)
            )
            if words.voice and says_it and since <= entry.header.created_at <= until:
                return Witness(entry, self._users(words.voice), foreign.isdisjoint(new))
        return None

    def _users(self, voice: str) -> Word:
        if voice == UNNAMED:
            return Word("user")
        return Word("user", voice, in_company=self.voice == SEVERAL)

    def _voucher(self, draft: Draft) -> Voucher:
        cited, terms = [self._words[at] for at in draft.sources], telling_terms(draft.text)
        heard = [who for who in VOUCHERS if any(who in said.by for said in cited)]
        speakers: list[Voucher] = heard or ["tool"]
        from_user = terms & _said(cited, "user")
        in_calls = (words.in_calls for words in cited)
        from_assistant = terms & _said(cited, "assistant").union(*in_calls)
        from_outside = terms & self._only_outside
        from_speakers = (from_user | from_assistant) - from_outside
        if self._is_account_of_an_error(draft, from_outside, from_speakers):
            return "assistant"
        # Citing an innocent message does not make a tool's words the speaker's. But a long result
        # shares some words with any memory, so one that is not cited must supply far more of them.
        cites_outsider = speakers[0] in OUTSIDERS
        least = len(from_speakers) if cites_outsider else max(2 * len(from_speakers), 1)
        if len(from_outside) > least:
            return max(OUTSIDERS, key=lambda who: len(from_outside & _said(self._words, who)))
        if len(terms & self._only_inserted) > len(from_user):
            return "assistant"
        # A file that gave it no words is not what it rests on.
        telling = [who for who in speakers if who != "file" or from_outside]
        likeliest: Voucher = telling[0] if telling else "file"
        if len(from_user) > len(from_speakers - from_user):
            likeliest = "user"
        claimed = draft.vouched_by if draft.vouched_by in speakers else None
        # A result does not become the user's word because the assistant passed it to a tool.
        is_passed_on = len(terms & self._not_users & self._in_calls) > max(3 * len(from_user), 1)
        voucher = claimed or likeliest
        return "assistant" if voucher == "user" and is_passed_on else voucher

    def _is_account_of_an_error(
        self, draft: Draft, from_outside: set[str], from_speakers: set[str]
    ) -> bool:
        """What the assistant did is its own word, also with the error that it met copied in."""
        quoted = from_outside & self._quotable(draft.text)
        own = from_speakers | (telling_terms(draft.text) & self._in_calls)
        is_claimed = draft.vouched_by in (None, "assistant")
        return is_claimed and bool(quoted) and len(own) > max(len(from_outside - quoted), 1)

    def _quotable(self, text: str) -> set[str]:
        return set() if _ADDRESS.search(text) else self._in_errors

    def _voice_of(self, draft: Draft) -> str:
        """The cited speaker, unless the words are plainly another's."""
        terms = telling_terms(draft.text)
        cited = {self._words[at].voice for at in draft.sources}

        def weight(voice: str) -> float:
            own = (words for words in self._words if words.voice == voice)
            shared = len(terms & _said(own, "user"))
            return 2 * shared + 1.5 if voice in cited else shared

        voices = dict.fromkeys(words.voice for words in self._words if words.voice)
        return max(voices, key=weight)


def _statements(text: str) -> list[str]:
    sentences = (text[start:end].strip() for start, end in splitting.sentences(text))
    return [sentence for sentence in sentences if not sentence.endswith(("?", "\uff1f", "؟"))]


def _errors(outputs: Iterable[str]) -> list[str]:
    lines = (line[:_ERROR_CHARACTERS] for output in outputs for line in output.splitlines())
    return [line for line in lines if _ERROR.search(line)]


def _terms(texts: Iterable[str]) -> set[str]:
    abridged = (abridge(text, SPEECH_TOKENS, " ") for text in texts)
    return {term for text in abridged for term in telling_terms(text)}


def _said(words: Iterable[_Words], *vouchers: Voucher) -> set[str]:
    return {term for one in words for who in vouchers for term in one.by.get(who, ())}
