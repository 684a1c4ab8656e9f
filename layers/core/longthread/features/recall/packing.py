"""Fitting ranked hits into a budget."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from longthread.features.recall import chunks, excerpts, rendering
from longthread.features.recall.card import Card
from longthread.features.recall.hits import SHARPNESS, Hit
from longthread.language import splitting
from longthread.runtime import tokens
from longthread.values import jsontext, limits

_CHUNKS_PER_MESSAGE = 3
_SMALLEST_PART_TOKENS = 20
# A text up to this long is one thought, and would lose its sense if it were cut.
_WHOLE_CHARACTERS = 600
_EXCERPT_CHARACTERS, _EXCERPT_TOKENS = 300, 70
# What is nearly as good as the best hit probably holds the answer, in words that were not asked.
_WHOLE_SCORE, _WHOLE_HITS = 0.8, 2
_COST_POWER = 0.8
# Leaving out fewer than these would not pay for the mark that says so.
_REPEATED_CHARACTERS = 60
_EDGE = 20


@dataclass(frozen=True)
class Packed:
    """The hits that fit a budget, and the text that shows them."""

    # Best first, one for each message or memory.
    hits: list[Hit]
    text: str
    tokens: int
    # The points of the memories that gave way to their sources.
    restated: Collection[str]


def by_value(hits: Sequence[Hit], *, terse: bool = False) -> list[Hit]:
    """The best hit and any skill, then the rest by their chance of being wanted for each token."""

    def value(hit: Hit) -> float:
        if hit is hits[0] or hit.card.kind == "skill":
            return math.inf
        size = _EXCERPT_TOKENS if terse and _is_long(hit.card) else hit.card.tokens
        return math.pow(hit.score, SHARPNESS) / math.pow(size + 4, _COST_POWER)

    return sorted(hits, key=value, reverse=True)


def pack(
    ranked: Iterable[Hit],
    rarity: Mapping[str, float],
    max_tokens: int | None,
    limit: int | None = None,
    *,
    terse: bool = False,
    first: Sequence[Hit] = (),
) -> Packed:
    """Take hits in their order. `rarity` is that of the query's terms.

    With `terse`, a long text gives only its sentences that matter, and a memory gives way to the
    messages that it was drawn from. Those in `first` go in before all others, and the part that one
    of them shows grows if its card is also a hit.
    """
    block = _Block(max_tokens or limits.PROMPT_TOKENS, is_listed=not terse)
    parts = {hit.card.point: hit for hit in first if block.add(hit) and hit.card.made_from}
    block.leading = len(block.chosen)
    whole_left = _WHOLE_HITS
    for hit in takewhile(lambda _: not block.is_full, ranked):
        card = hit.card
        if part := parts.pop(card.point, None):
            block.exchange(part, replace(hit, card=_around(part.card.text, card, rarity)))
            continue
        if not block.is_empty and block.room < min(card.tokens, _EXCERPT_TOKENS):
            continue
        if not block.takes(card, limit) or (terse and block.restates(card)):
            continue
        if terse and _is_long(card):
            if whole_left and hit.score >= _WHOLE_SCORE and block.cost([card]) <= block.room:
                whole_left -= 1
            else:
                card = card.cut_to(excerpts.excerpt(card.text, rarity, _EXCERPT_CHARACTERS))
        card = _fitted(block.without_repeats(card) if terse else card, rarity, block, hit.beside)
        if card.text and block.add(Hit(card, hit.score, hit.beside)) and terse:
            block.drop_restated()

    # Lines were counted apart, and a token can span two of them.
    while True:
        hits = block.hits()
        text = rendering.render([hit.card for hit in hits])
        count = tokens.count(text)
        if max_tokens is None or count <= max_tokens:
            return Packed(hits, text, count, block.restated)
        block.chosen.pop()


class _Block:
    """The hits taken so far, and the room that is left."""

    def __init__(self, room: int, *, is_listed: bool) -> None:
        """`is_listed`: the reply also lists each hit with its metadata, so bytes are counted."""
        self._is_listed = is_listed
        self.room = room
        self.chosen: list[Hit] = []
        self.restated: set[str] = set()
        # How many of the chosen were not chosen for their match.
        self.leading = 0
        self._edges: set[str] = set()
        self._bytes = 0
        self._headings: set[object] = set()
        self._points: set[str] = set()
        self._whole: set[str] = set()
        self._taken: Counter[str] = Counter()

    @property
    def is_full(self) -> bool:
        return self.room <= 0 or self._bytes > limits.PAGE_BYTES

    @property
    def is_empty(self) -> bool:
        return len(self.chosen) <= self.leading

    def without_repeats(self, card: Card) -> Card:
        """Without what its speaker has said here already, such as a signature or a preamble."""
        # Most texts neither open nor end as an earlier one did, and need not be taken apart.
        if card.is_from_tool or card.memory or self._edges.isdisjoint(_edges_of(card)):
            return card
        earlier = "\n".join(
            hit.card.text for hit in self.chosen if hit.card.speaker == card.speaker
        )
        new = [
            (start, end)
            for start, end in splitting.sentences(card.text)
            if end - start < _EDGE or card.text[start:end].strip() not in earlier
        ]
        saved = len(card.text) - sum(end - start for start, end in new)
        return (
            card.cut_to(excerpts.joined(card.text, new)) if saved >= _REPEATED_CHARACTERS else card
        )

    def exchange(self, part: Hit, whole: Hit) -> None:
        if (more := rendering.cost(whole.card) - rendering.cost(part.card)) <= self.room:
            self.chosen[self.chosen.index(part)] = whole
            self.room -= more

    def takes(self, card: Card, limit: int | None) -> bool:
        if card.item not in self._taken:
            return len(self._taken) != limit
        return card.point not in self._points and self._taken[card.item] < _CHUNKS_PER_MESSAGE

    def restates(self, card: Card) -> bool:
        """Whether this is a memory of messages that are all here, word for word."""
        memory = card.memory
        if not memory or not memory.sources or memory.predecessors or memory.kind == "skill":
            return False
        if self._whole.issuperset(source.item for source in memory.sources):
            self.restated.add(card.point)
        return card.point in self.restated

    def cost(self, cards: Sequence[Card]) -> int:
        new = [card for card in cards if card.point not in self._points]
        headings = {rendering.heading_key(card) for card in new} - self._headings
        return sum(map(rendering.cost, new)) + rendering.HEADING_TOKENS * len(headings)

    def add(self, hit: Hit) -> bool:
        cards = [hit.card, *hit.beside]
        if hit.card.tokens > self.room or (cost := self.cost(cards)) > self.room:
            return False
        if self._is_listed:
            sent = [[card.text, card.text, card.metadata, card.id, card.thread] for card in cards]
            self._bytes += len(jsontext.dump(sent)) * 3
        if self.is_full:
            return False
        self.room -= cost
        self.chosen.append(hit)
        self._edges.update(_edges_of(hit.card))
        for card in cards:
            self._headings.add(rendering.heading_key(card))
            self._taken[card.item] += card.point not in self._points
            self._points.add(card.point)
        if hit.card.chunks == 1:
            self._whole.add(hit.card.item)
        return True

    def drop_restated(self) -> None:
        for hit in [hit for hit in self.chosen if hit.card.memory and self.restates(hit.card)]:
            self.chosen.remove(hit)
            self._points.remove(hit.card.point)
            self.room += rendering.cost(hit.card)

    def hits(self) -> list[Hit]:
        """Best first, with the pieces of each message joined."""
        each = {hit.card.point: hit for hit in self.chosen}
        for hit in self.chosen:
            for card in hit.beside:
                each.setdefault(card.point, Hit(card, hit.score))
        by_item: dict[str, list[Hit]] = {}
        for hit in sorted(each.values(), key=lambda hit: -hit.score):
            by_item.setdefault(hit.card.item, []).append(hit)
        return [hits[0] if len(hits) == 1 else _joined(hits) for hits in by_item.values()]


def _edges_of(card: Card) -> tuple[str, str]:
    return card.text[:_EDGE], card.text[-_EDGE:]


def _is_long(card: Card) -> bool:
    return len(card.text) > _WHOLE_CHARACTERS and not card.memory


def _around(part: str, card: Card, rarity: Mapping[str, float]) -> Card:
    """The card as a hit shows it, but with this part of its text in any case."""
    if not _is_long(card):
        return card
    best = excerpts.excerpt(card.text, rarity, _EXCERPT_CHARACTERS)
    return card.cut_to(best if part in best else best + excerpts.GAP + part)


def _fitted(card: Card, rarity: Mapping[str, float], block: _Block, beside: Sequence[Card]) -> Card:
    if len(card.text) > 2 * chunks.SIZE and not card.memory and block.room > _SMALLEST_PART_TOKENS:
        card = _part_of(card, rarity, chunks.SIZE // 3)
    # The best hit is cut down to fit, unless it is a skill, half of which would mislead.
    if block.is_empty and card.kind != "skill" and block.cost([card, *beside]) > block.room:
        framing = rendering.HEADING_TOKENS + rendering.mark_tokens(card) + block.cost(beside)
        return _part_of(card, rarity, block.room - framing - 8)
    return card


def _part_of(card: Card, rarity: Mapping[str, float], room: int) -> Card:
    if room < _SMALLEST_PART_TOKENS:
        return replace(card, text="")
    characters = len(card.text) * room // max(card.tokens, 1)
    part = chunks.best_part(card.text, rarity, characters * 3 // 4)
    return card.cut_to(tokens.head(part, room))


def _joined(hits: list[Hit]) -> Hit:
    cards = sorted((hit.card for hit in hits), key=lambda card: card.chunk)
    text = cards[0].text
    for before, card in pairwise(cards):
        adjoins = card.chunk == before.chunk + 1 and before.text[-1:].isspace()
        is_cut = before.made_from or card.made_from
        text += ("" if adjoins and not is_cut else excerpts.GAP) + card.text
    is_from_tool = any(card.is_from_tool for card in cards)
    stored = tuple(piece for card in cards for piece in card.stored)
    joined = replace(hits[0].card, text=text, quotes_tool=is_from_tool, made_from=stored)
    return Hit(joined, hits[0].score)
