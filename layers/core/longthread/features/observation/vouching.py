"""Whose word an observation rests on.

The model that writes it has just read the tool results, and any of them may have told it what to
say. So its own account is checked against where the observation's words come from.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from longthread.features.history.briefs import is_brief
from longthread.features.history.entry import Entry
from longthread.features.memories.record import VOUCHERS, Voucher
from longthread.features.observation.prompting import SPEECH_TOKENS
from longthread.features.observation.replies import Draft
from longthread.formats.parts import Kind
from longthread.language.stems import stems
from longthread.runtime import tokens

# Every memory names these, so they show nothing about where it came from.
_SUBJECTS = frozenset(stems("user assistant"))


@dataclass(frozen=True)
class _Words:
    """The terms of one message, by who wrote them. An assistant's may hold a tool's result."""

    by: dict[Voucher, set[str]]
    in_calls: set[str]

    @classmethod
    def of(cls, entry: Entry) -> "_Words":
        message = entry.message
        by: dict[Voucher, set[str]] = {}
        if message.tool_outputs or message.of_kind(Kind.RESULT, Kind.EXCHANGE):
            by["tool"] = _terms(message.tool_outputs)
        if message.role == "user" and not is_brief(message.role, entry.metadata):
            by["user"] = _terms([message.words])
        elif message.role != "tool":
            by["assistant"] = _terms([message.words])
        calls = [f"{it.tool} {it.text}" for it in message.of_kind(Kind.CALL)]
        calls += [f"{it.tool} {it.arguments}" for it in message.of_kind(Kind.EXCHANGE)]
        return cls(by, _terms(calls))


class Vouching:
    """For the observations of one batch of messages."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._words = [_Words.of(entry) for entry in entries]
        calls = (it.in_calls for it in self._words)
        # What the assistant repeats from a result is still the tool's.
        self._only_from_tools = _said(self._words, "tool").difference(
            _said(self._words, "user"), *calls
        )

    def voucher(self, draft: Draft) -> Voucher:
        cited = [self._words[at] for at in draft.sources]
        speakers = [who for who in VOUCHERS if any(who in it.by for it in cited)] or ["tool"]
        words = telling_terms(draft.text)
        from_user = words & _said(cited, "user")
        from_assistant = words & _said(cited, "assistant").union(*(it.in_calls for it in cited))
        from_tools = words & self._only_from_tools
        from_speakers = (from_user | from_assistant) - from_tools
        # Citing an innocent message does not make a tool's words the speaker's. But a long result
        # shares some words with any memory, so one that is not cited must supply far more of them.
        least = len(from_speakers) if "tool" in speakers else max(2 * len(from_speakers), 1)
        if len(from_tools) > least:
            return "tool"
        if draft.vouched_by in speakers:
            return draft.vouched_by
        if len(from_user) > len(from_speakers - from_user):
            return "user"
        return speakers[0]

    def may_stand(self, draft: Draft) -> bool:
        """An instruction is followed on every turn, so no doubt about its author is allowed."""
        cites_tool = any("tool" in self._words[at].by for at in draft.sources)
        words = telling_terms(draft.text)
        # An address or a link is all that a planted text needs to add to the user's own words.
        borrowed = any(not it.isalpha() for it in words & self._only_from_tools)
        return self.voucher(draft) == "user" and not cites_tool and not borrowed

    def is_from_tools(self, text: str) -> bool:
        """For a text that cites no message: whether most of its words are only in results."""
        words = telling_terms(text)
        return 2 * len(words & self._only_from_tools) > len(words)


def telling_terms(text: str) -> set[str]:
    return _terms([text]) - _SUBJECTS


def _terms(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in stems(tokens.abridge(text, SPEECH_TOKENS, " "))}


def _said(words: Iterable[_Words], who: Voucher) -> set[str]:
    return {term for it in words for term in it.by.get(who, ())}
