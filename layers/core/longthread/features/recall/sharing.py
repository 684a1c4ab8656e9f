"""Searching a user and their shared resources as one."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

from longthread.features.recall.card import Card
from longthread.features.recall.ranking import Hit
from longthread.values import markup
from longthread.values.errors import Caveat
from longthread.values.wire import Notice


def with_own_share(hits: Sequence[Hit], own: Iterable[Hit]) -> list[Hit]:
    """The one ranking, except that shared cards never get ahead of the user's by more than a card.

    `own` is what would be worth showing with nothing shared. In a large team something always
    matches better, so by score alone the user's own words could all be left out.
    """
    waiting = deque(hit.card for hit in own)
    scores: dict[Card, float] = {}
    shared_lead = 0

    def place(card: Card, score: float) -> None:
        nonlocal shared_lead
        if card not in scores:
            scores[card] = score
            shared_lead += card.tokens if card.shared else -card.tokens

    for hit in hits:
        place(hit.card, hit.score)
        while waiting and shared_lead > 0:
            # With the score of the hit before it, so that scores still fall down the list.
            place(waiting.popleft(), hit.score)
    return [Hit(card, score) for card, score in scores.items()]


def by_resource(cards: Sequence[Card], render: Callable[[list[Card]], str]) -> str:
    """The user's own, and then each shared resource's under its name."""
    names = sorted({card.shared for card in cards if card.shared})
    shared = (
        section(name, render([card for card in cards if card.shared == name])) for name in names
    )
    return markup.lines(render([card for card in cards if not card.shared]), *shared)


def section(resource: str, rendered: str) -> str:
    """All that a prompt quotes from a shared resource stands in one: see context/quotation.py."""
    return markup.frame("from_shared", rendered, f"resource={markup.json_line(resource)}")


def unknown(names: Iterable[str]) -> list[Notice]:
    detail = "Nothing is stored for the shared resource {}."
    return [
        Notice.of(Caveat.SHARED_UNKNOWN, detail.format(markup.json_line(name))) for name in names
    ]
