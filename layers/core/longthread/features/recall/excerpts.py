"""The sentences of a long text that bear on a query."""

from collections.abc import Mapping

from longthread.features.recall import terms
from longthread.language import splitting

GAP = " … "


def excerpt(text: str, rarity: Mapping[str, float], size: int) -> str:
    """The best sentence, and other good ones up to `size` characters. With none, the start."""
    spans = splitting.sentences(text)
    worth = [
        sum(rarity[term] for term in sorted(rarity.keys() & terms.terms(text[start:end])))
        for start, end in spans
    ]
    chosen: list[int] = []
    for at in sorted(range(len(spans)), key=lambda at: -worth[at]):
        size -= spans[at][1] - spans[at][0]
        if chosen and (size < 0 or worth[at] < max(worth) / 3):
            break
        chosen.append(at)

    runs: list[tuple[int, int]] = []
    for at in sorted(chosen):
        start = runs.pop()[0] if at - 1 in chosen else spans[at][0]
        runs.append((start, spans[at][1]))
    return GAP.join(text[start:end].strip() for start, end in runs)
