"""What Vector and Redis would hand to the ranking, worked out in memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.locomo import Conversation, Question
from longthread.features.history.entry import Entry, Header
from longthread.features.memories.record import Anchor, Record
from longthread.features.recall import assessment, constraints, ranking
from longthread.features.recall.card import Card
from longthread.features.recall.examples import Examples
from longthread.features.recall.proposals import BY_MEANING, KEYWORD_SHARE, REPLIES, Proposals
from longthread.features.recall.query import Query
from longthread.features.recall.traits import checksum
from longthread.formats.message import Message
from longthread.providers.embedders import Embedder
from longthread.values import clock
from longthread.values.address import digest, memory_item


@dataclass(frozen=True)
class Case:
    """A question, Vector's answer to it, and all the cards that could then be read."""

    question: Question
    query: Query
    proposals: Proposals
    cards: dict[str, Card]

    def read(self, points: Iterable[str]) -> list[Card]:
        return [self.cards[point] for point in points if point in self.cards]


class Resource:
    def __init__(self, conversation: Conversation, embedder: Embedder, *, observed: bool) -> None:
        self._embedder = embedder
        cards = list(message_cards(conversation))
        cards += list(_memories(conversation, cards)) if observed else []
        self.cards = {card.point: card for card in cards}
        assessed = assessment.assess(cards, "", Examples.embedded(embedder.embed), embedder.embed)
        self._vectors = np.array([one.dense for one in assessed], np.float32)
        self._last_at = max(card.at for card in cards)
        self._traits = {one.card.point: one.traits for one in assessed}
        self._postings: dict[str, dict[str, float]] = defaultdict(dict)
        for one in assessed:
            for term, weight in one.sparse.items():
                self._postings[term][one.card.point] = weight

    def case(self, question: Question) -> Case:
        cards = list(self.cards.values())
        asked_at = clock.parse(question.asked_on) if question.asked_on else self._last_at
        query = Query.of(question.text, asked_at.date())
        query = replace(query, speakers=ranking.speakers_named(query, cards))
        dense, dated = self._by_meaning(query, cards)
        sparse = self._by_terms(query.keywords, round(BY_MEANING * KEYWORD_SHARE))
        traits = {point: self._traits[point] for point in (*dense, *sparse)}
        memories = ((point, self.cards[point].memory) for point in traits)
        links = {
            point: [source.item for source in memory.sources]
            for point, memory in memories
            if memory
        }
        stated = self._by_terms({assessment.CONSTRAINT: 1}, constraints.ASKED)
        proposals = Proposals(
            dense,
            sparse,
            traits,
            dict(links),
            favoured=frozenset(dated),
            names=frozenset(checksum("", term) for term in query.speakers),
            constraints={point: self._traits[point] for point in stated},
        )
        return Case(question, query, proposals, self.cards)

    def _by_meaning(self, query: Query, cards: list[Card]) -> tuple[dict[str, float], list[str]]:
        cosines = self._vectors @ np.array(self._embedder.embed([query.topic])[0], np.float32)
        order = np.argsort(-cosines).tolist()
        spans = [span for period in query.periods for span in period.spans()]
        dated = [at for at in order if any(start <= cards[at].at <= end for start, end in spans)]
        said = [at for at in order if not cards[at].is_reply][:BY_MEANING]
        replies = [at for at in order if cards[at].is_reply]
        replies = replies[: BY_MEANING if query.asks_what_was_replied else REPLIES]
        dated = dated[: BY_MEANING // 2]
        dense = {cards[at].point: float(cosines[at]) for at in (*said, *replies, *dated)}
        return dense, [cards[at].point for at in dated]

    def _by_terms(self, wanted: Mapping[str, float], top: int) -> dict[str, float]:
        scores: Counter[str] = Counter()
        for term, asked in wanted.items():
            posting = self._postings[term]
            rarity = asked * math.log((len(self.cards) - len(posting) + 0.5) / (len(posting) + 0.5))
            scores.update({point: rarity * weight for point, weight in posting.items()})
        return dict(scores.most_common(top))


def message_cards(conversation: Conversation) -> Iterator[Card]:
    for thread, envelopes in conversation.threads.items():
        for seq, envelope in enumerate(envelopes, start=1):
            header = Header(digest(thread), seq, "", "", clock.parse(envelope["created_at"]), 0, 0)
            entry = Entry(header, envelope.get("id", str(seq)), Message.read(envelope["message"]))
            yield from Card.of_message(entry, thread, "default")


def _memories(conversation: Conversation, messages: list[Card]) -> Iterator[Card]:
    by_id = {card.id: card for card in messages}
    for number, (text, ids) in enumerate(conversation.observations):
        if cited := [by_id[id] for id in ids if id in by_id]:
            times = dict.fromkeys(("occurred_at", "said_at", "created_at"), cited[0].at)
            sources = [
                Anchor(thread=card.thread or "", id=card.id, item=card.item) for card in cited
            ]
            names = {"number": number, "id": str(number), "item": memory_item("0", str(number))}
            kind = {"kind": "observation", "priority": "medium", "text": text, "metadata": {}}
            place = {"thread": cited[0].thread, "thread_generation": None, "sources": sources}
            yield Card.of_memory(
                Record.model_validate(names | kind | place | times | {"agents": []})
            )
