"""Asking the index, the embedder and the background model where a fact is told in other words."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from longthread.features.agents.store import parse_settings
from longthread.features.forgetting import working_memory
from longthread.features.forgetting.clauses import Clause, sentences, text_of
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.target import Source, Target, identity_of
from longthread.features.observation.model_work import ModelWork
from longthread.features.observation.replies import json_in
from longthread.features.recall.card import Card
from longthread.features.recall.filters import Filters
from longthread.features.recall.finding import Finder
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Searcher
from longthread.features.redaction import secrets
from longthread.providers.embedders import Embedder
from longthread.providers.models import BadReply, LanguageModel, Prompt
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock, markup
from longthread.values.address import Place, agent_digest, split_item
from longthread.values.batching import batches
from longthread.values.jsontext import Json, JsonObject

_MOST_FACTS, _MOST_QUERIES, _HITS_PER_QUERY = 20, 3, 30
# Of the hits, and of working memory. Together they fit a small model's window.
_MOST_SENTENCES, _MOST_CHARACTERS = 60, 6_000
# An echo is at least so like its fact, and by a margin more so than the sentence of this rank. A
# user who often speaks of a topic has many sentences about as close, and those tell no one fact.
_LEAST_LIKENESS, _CROWD_RANK, _MARGIN = 0.35, 8, 0.1


def _strict(**properties: Json) -> JsonObject:
    fixed = {"type": "object", "required": list(properties), "additionalProperties": False}
    return {**fixed, "properties": properties}


_TELLING = _strict(number={"type": "integer"}, words={"type": "string"})
_SCHEMA = _strict(telling={"type": "array", "items": _TELLING})


class _Telling(BaseModel):
    number: int
    words: str = ""


class _Verdict(BaseModel):
    telling: Sequence[_Telling] = ()


class Echo(NamedTuple):
    """A sentence that may tell a fact: of a card or, with none, of working memory."""

    text: str
    clauses: list[Clause]
    card: Card | None


@dataclass(frozen=True)
class Echoes:
    """The index proposes places, and word rules, the embedder and a model choose among them."""

    redis: Redis
    searcher: Callable[[], Searcher]
    embedder: Callable[[], Embedder]
    # None without a background model.
    model: Callable[[], LanguageModel] | None
    # On Bedrock only the function that does jobs may call the model.
    judges_in_requests: bool

    def nearest(self, place: Place, facts: Sequence[str]) -> list[Card]:
        cards: dict[str, Card] = {}
        for some in batches(facts, math.ceil(len(facts) / _MOST_QUERIES) or 1):
            query, filters = Query.of(" ".join(some), clock.now().date()), Filters(secrets_of=True)
            found = Finder(self.searcher(), filters, None, _HITS_PER_QUERY).find(place, query)
            cards |= {hit.card.point: hit.card for hit in found.packed.hits}
        return list(cards.values())

    def likeness(self, texts: Sequence[str], others: Sequence[str]) -> list[float]:
        """The cosine of each of the others to the closest of the texts."""
        vectors = self.embedder().embed([secrets.masked(text) for text in (*texts, *others)])
        own, rest = vectors[: len(texts)], vectors[len(texts) :]
        return [max(_cosine(vector, other) for vector in own) for other in rest]

    def alike(self, facts: Facts, in_clear: Sequence[str], cards: Sequence[Card]) -> list[Echo]:
        """The clauses that name a particular of a fact and are close to it.

        Closeness alone would also take other facts of the same sort, as "I take insulin" is close
        to "Takes methadone".
        """
        naming = [
            one._replace(clauses=facts.may_echo(one.clauses, one.card.text if one.card else ""))
            for one in _candidates(facts, [(card.text, card) for card in cards])
        ]
        if not any(one.clauses for one in naming):
            return []
        scores = self.likeness(in_clear[:_MOST_FACTS], [one.text for one in naming])
        crowd = sorted(scores, reverse=True)[_CROWD_RANK - 1 :][:1]
        least = max([_LEAST_LIKENESS, *(score + _MARGIN for score in crowd)])
        return [one for one, s in zip(naming, scores, strict=True) if one.clauses and s >= least]

    def judged(
        self, place: Place, target: Target, facts: Facts, cards: Sequence[Card]
    ) -> list[Echo]:
        """The clauses, of the cards and of working memory, that the model takes to tell a fact.

        May raise BadReply.
        """
        if not self.model:
            return []
        stored = working_memory.read(self.redis, working_memory.of(self.redis, place, target))
        notes = {
            agent_digest(one.agent): one.value for one in stored if not target.hides(one.agent)
        }
        unread = self._unobserved(place, sorted(set(notes).union(*(c.agents for c in cards))))
        noted = (line for agent in notes if agent not in unread for line in _lines(notes[agent]))
        candidates = [
            *_candidates(facts, [(c.text, c) for c in cards if unread.isdisjoint(c.agents)]),
            *_candidates(facts, [(line, None) for line in noted]),
        ]
        if not candidates:
            return []
        work = ModelWork(self.redis, self.model, place, {})
        completion = work.ask(_prompt(target.unjudged, candidates))
        try:
            verdict = _Verdict.model_validate(json_in(completion))
        except ValidationError:
            raise BadReply("it is not a list of sentences") from None
        chosen = (one for one in verdict.telling if 1 <= one.number <= len(candidates))
        return [_quoted(candidates[one.number - 1], one.words) for one in chosen]

    def _unobserved(self, place: Place, agents: Sequence[str]) -> set[str]:
        """Those whose threads no model may read."""
        stored = self.redis.read("HMGET", keys.of(place)["agents"], *agents) if agents else []
        settings = zip(agents, map(parse_settings, stored), strict=True)
        return {agent for agent, own in settings if not own.observation.enabled}


def source_of(place: Place, card: Card) -> Source:
    """For the card of a message."""
    thread, seq = place.in_thread(card.thread or "").thread, split_item(card.item)[1] or 0
    return Source(thread=thread, seq=seq, identity=identity_of(card.id, card.at))


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    product: float = sum(map(operator.mul, one, other))
    return product / (math.hypot(*one) * math.hypot(*other) or 1)


def _candidates(facts: Facts, texts: Sequence[tuple[str, Card | None]]) -> list[Echo]:
    """The first sentences that word rules do not withhold already."""
    found: dict[str, Echo] = {}
    for text, card in texts:
        spans = facts.passages(text, is_note=not card)
        for sentence in sentences(text):
            if not any(
                sentence[0].start < end and start < sentence[-1].end for start, end in spans
            ):
                said = text_of(sentence, text)
                found.setdefault(said, Echo(said, sentence, card))
    pages = batches(found.values(), _MOST_SENTENCES, lambda one: len(one.text), _MOST_CHARACTERS)
    return next(iter(pages), [])


def _lines(value: Json, field: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        yield from (line for name, child in value.items() for line in _lines(child, name))
    elif isinstance(value, list):
        yield from (line for child in value for line in _lines(child, field))
    elif isinstance(value, str):
        yield f"{field}: {value}" if field else value


def _prompt(facts: Sequence[str], candidates: Sequence[Echo]) -> Prompt:
    def who(card: Card | None) -> str:
        return markup.name((card.speaker or "memory") if card else "note")

    numbered = (
        markup.entry(f"[{number}] {who(one.card)}: ", one.text)
        for number, one in enumerate(candidates, start=1)
    )
    user = markup.lines(
        "The facts: " + markup.json_line([fact[:500] for fact in facts[:_MOST_FACTS]]),
        markup.frame("numbered", markup.lines(*numbered)),
    )
    instructions = Path(__file__).with_name("judge.md").read_text(encoding="utf-8")
    return Prompt("forget", instructions, user, (_SCHEMA,))


def _quoted(echo: Echo, words: str) -> Echo:
    """With only the clauses that the words are from. If that is not plain, with all."""
    own = [c for c in echo.clauses if words.strip() and (words in c.text or c.text in words)]
    return echo._replace(clauses=own or echo.clauses)
