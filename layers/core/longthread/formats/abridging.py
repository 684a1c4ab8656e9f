"""Shortening a long text to its head, its tail and the lines between them that stand out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from longthread.runtime import tokens

MARK = " [… shortened …] "
_GAP = "\n[…]\n"
# Output that is JSON has its line breaks escaped, or has records in place of lines.
_LINE_END = re.compile(r"\n|\\n|(?<=\}),\s*(?=\{)")
_ALARM = re.compile(
    r"\b(?:fail(?:ed|ure|ing)?|\w*errors?|\w*exception|traceback|panic(?:ked)?|fatal|critical|"
    r"warn(?:ing)?|denied|refused|timeout|aborted|not ok)\b|[✗✘❌]"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
# Numbers, hashes and ids, in which lines of one kind differ.
_VARIABLE = re.compile(r"\b[0-9a-f]*\d\w*|\d+")
_LINE_CHARACTERS = 300
# So many lines at least make a pattern, if this share of them follow it.
_FEWEST_LINES, _MOST_OF_THEM = 20, 0.9


def abridge(text: str, limit: int, mark: str = MARK) -> str:
    """In at most `limit` tokens, if `mark` fits. The mark stands where the head breaks off."""
    if tokens.fits(text, limit):
        return text
    room = limit - tokens.count(mark)
    lines = _LINE_END.split(text)
    ranked = _standing_out(lines)
    while room > 0:
        ending = tokens.tail(text, room // 4)
        start = tokens.head(text, room // 2 - room // 12)
        between = range(len(_LINE_END.findall(start)), len(lines) - len(_LINE_END.findall(ending)))
        middle = _middle(lines, [at for at in ranked if at in between], room // 3)
        start = tokens.head(text, room - room // 4 - tokens.count(middle))
        abridged = start + mark + middle + ending
        excess = tokens.count(abridged) - limit
        if excess <= 0:
            return abridged
        room -= excess
    return mark.strip()


def _middle(lines: Sequence[str], ranked: Sequence[int], room: int) -> str:
    """The first of the ranked lines that fit, in the text's order."""
    taken: dict[int, str] = {}
    for at in ranked:
        line = _clipped(lines[at])
        if (room := room - tokens.count(line + _GAP)) < 0:
            break
        taken[at] = line
    runs = groupby(enumerate(sorted(taken)), key=lambda pair: pair[1] - pair[0])
    return "".join("\n".join(taken[at] for _, at in run) + _GAP for _, run in runs)


def _clipped(line: str) -> str:
    alarm = _ALARM.search(line.lower())
    start = max(alarm.end() - _LINE_CHARACTERS * 2 // 3, 0) if alarm else 0
    return line[start : start + _LINE_CHARACTERS]


def _standing_out(lines: Sequence[str]) -> list[int]:
    """Their positions, best first: one of each kind comes before a second of any."""
    kinds = [_VARIABLE.sub("0", line[: 4 * _LINE_CHARACTERS].lower().strip()) for line in lines]
    counts = Counter(filter(None, kinds))
    alarms = {kind: found[0] for kind in counts if (found := _ALARM.search(kind))}
    alarm_counts = Counter(alarms[kind] for kind in kinds if kind in alarms)
    odd = set(_odd_kinds(counts))
    seen: Counter[str] = Counter()
    ranks = []
    for at, kind in enumerate(kinds):
        if kind in alarms or kind in odd:
            seen[kind] += 1
            # A word that thousands of lines have, such as a warning's, says less than a rare one.
            commonness = alarm_counts[alarms[kind]] if kind in alarms else _FEWEST_LINES
            ranks.append((seen[kind], commonness, at))
    return [at for *_, at in sorted(ranks)]


def _odd_kinds(counts: Counter[str]) -> Iterator[str]:
    """Those that break a pattern, which tells in any language."""
    if (total := counts.total()) < _FEWEST_LINES:
        return
    words = {kind: set(_WORD.findall(kind)) for kind in counts}
    lines_with: Counter[str] = Counter()
    for kind, count in counts.items():
        lines_with.update(words[kind] if count == 1 else dict.fromkeys(words[kind], count))
    usual = {word for word, count in lines_with.items() if count >= total * _MOST_OF_THEM}
    most_recur = sum(count for count in counts.values() if count > 2) >= total * _MOST_OF_THEM
    for kind, count in counts.items():
        if not usual <= words[kind] or (most_recur and count <= 2):
            yield kind
