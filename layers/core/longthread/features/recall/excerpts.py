"""The sentences of a long text that bear on a query."""

from collections.abc import Iterable, Mapping

from longthread.language import splitting
from longthread.language.stems import stems

GAP = " … "


def excerpt(text: str, rarity: Mapping[str, float], size: int) -> str:
    """The best sentence, and other good ones up to `size` characters. With none, the start."""
    spans = splitting.sentences(text)
    worth = [
        sum(rarity[term] for term in sorted(rarity.keys() & stems(text[start:end])))
        for start, end in spans
    ]
    chosen: list[int] = []
    for at in sorted(range(len(spans)), key=lambda at: -worth[at]):
        size -= spans[at][1] - spans[at][0]
        if chosen and (size < 0 or worth[at] < max(worth) / 3):
            break
        chosen.append(at)
    return joined(text, [spans[at] for at in chosen])


def outcome(text: str, rarity: Mapping[str, float], size: int) -> str:
    """An excerpt with the last line, where a command says how it went."""
    body, _, last = text.rstrip().rpartition("\n")
    if not body.strip() or len(last) > size // 2:
        return excerpt(text, rarity, size)
    return excerpt(body, rarity, size - len(last)) + GAP + last.strip()


def joined(text: str, spans: Iterable[splitting.Span]) -> str:
    """These stretches of the text in its order, with a mark wherever something is left out."""
    runs: list[splitting.Span] = []
    for start, end in sorted(spans):
        is_next = bool(runs) and not text[runs[-1][1] : start].strip()
        runs.append((runs.pop()[0] if is_next else start, end))
    return GAP.join(text[start:end].strip() for start, end in runs)
