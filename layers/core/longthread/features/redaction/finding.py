"""Finding what some kinds of redaction match in a text.

A coding agent's hook runs this on every turn, so nothing that it imports may load pydantic.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from longthread.features.redaction.masks import MASK
from longthread.features.redaction.rules import RULES, Rule
from longthread.runtime import patterns

if TYPE_CHECKING:
    from longthread.features.agents.settings import Redact

# RE2's time is linear, but in the pattern as well as the text. Searching a window at a time
# gives the clock a say. A match longer than the overlap may be cut short.
_WINDOW, _OVERLAP = 100_000, 20_000
_CONTEXT_BYTES, _AFTER_A_LABEL_BYTES = 48, 300
_ESCAPE = re.compile(rb"\\[nrt]|%(?:0[9AaDd]|2[0-9A-Fa-f]|3[A-Fa-f])")
_WORD = re.compile(rb"\w+|.[\x80-\xbf]*", re.DOTALL)


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def find(
    text: str, kinds: tuple[Redact, ...], check_time: Callable[[], None] = lambda: None
) -> list[Span]:
    """In order. Matches that overlap are joined, under the kind of the first."""
    data = _encoded(text)
    # An escape ends in a letter or a digit, which would hide where the next word starts.
    readings = dict.fromkeys((data, _ESCAPE.sub(lambda escape: b"\n" * len(escape[0]), data)))
    found = (span for reading in readings for span in _matches(reading, kinds, check_time))
    spans: list[Span] = []
    # How far the last span reaches, in bytes and in characters.
    done = length = 0
    for start, end, kind in sorted(found, key=lambda span: (span.start, -span.end)):
        if start >= done:
            done, length = start, length + len(_decoded(data[done:start]))
            spans.append(Span(length, length, kind))
        if end > done:
            done, length = end, length + len(_decoded(data[done:end]))
            spans[-1] = spans[-1]._replace(end=length)
    return spans


def _matches(
    data: bytes, kinds: tuple[Redact, ...], check_time: Callable[[], None]
) -> Iterator[Span]:
    for low in range(0, len(data), _WINDOW):
        high = low + _WINDOW + _OVERLAP
        check_time()
        for kind, rule, pattern in _each(kinds) if _any(kinds).search(data, low, high) else ():
            at, group = low, pattern.groupindex.get(b"masked", 0)
            while at < len(data) and (match := pattern.search(data, at, high)):
                check_time()
                start, end = _value(rule, data, *match.span(group))
                if is_masked := start < end and _confirmed(rule, data, start, end):
                    yield Span(start, end, kind)
                # Trying again from each word of a long match would take quadratic time.
                is_passed = is_masked or match.end() - match.start() > _AFTER_A_LABEL_BYTES
                at = max(match.end(), end) if is_passed else _next_word(data, match.start())


def _value(rule: Rule, data: bytes, start: int, end: int) -> tuple[int, int]:
    if not rule.value_after:
        return start, end
    after = data[end : end + _AFTER_A_LABEL_BYTES].decode(errors="surrogateescape")
    if (span := rule.value_after(after)) == (0, 0):
        return span
    low, high = (end + len(after[:at].encode(errors="surrogateescape")) for at in span)
    # What was read may end in the middle of a character.
    while low < high < len(data) and 0x80 <= data[high] < 0xC0:
        high += 1
    return low, high


def _next_word(data: bytes, at: int) -> int:
    """What a rule turned down may overlap what it wants: a year, and then a card's number."""
    word = _WORD.match(data, at)
    return word.end() if word else at + 1


def _confirmed(rule: Rule, data: bytes, start: int, end: int) -> bool:
    edges = (max(start - _CONTEXT_BYTES, 0), start), (start, end), (end, end + _CONTEXT_BYTES)
    before, value, after = (data[low:high].decode(errors="ignore") for low, high in edges)
    # A mask is left as it is, so that a stored message can be sent again unchanged.
    masks = MASK.finditer(before + value + after) if "[" in before + value else ()
    if any(mask.start() <= len(before) and len(before + value) <= mask.end() for mask in masks):
        return False
    return rule.confirms(value, before, after)


def _rules(kinds: tuple[Redact, ...]) -> list[tuple[str, Rule]]:
    return [
        (kind if isinstance(kind, str) else kind.name, rule)
        for kind in kinds
        for rule in (RULES[kind] if isinstance(kind, str) else (Rule(kind.pattern),))
    ]


@lru_cache(maxsize=64)
def _any(kinds: tuple[Redact, ...]) -> Any:
    """One pattern for all the rules, which clears most texts in a single pass."""
    return patterns.any_of([rule.pattern for _, rule in _rules(kinds)])


@lru_cache(maxsize=64)
def _each(kinds: tuple[Redact, ...]) -> list[tuple[str, Rule, Any]]:
    return [(kind, rule, patterns.compiled(rule.pattern)) for kind, rule in _rules(kinds)]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
