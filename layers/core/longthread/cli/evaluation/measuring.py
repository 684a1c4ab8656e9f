"""Measuring recall on a resource: how much of each question's evidence reaches the note."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from statistics import mean
from typing import Literal

from longthread.cli.evaluation.questions import Question
from longthread.client import Longthread
from longthread.values import clock, markup
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model

Reason = Literal[
    "not_found", "in_part", "not_needed", "weak_match", "no_room", "outranked", "not_matched"
]

_SEARCHED = 100
_DETAILS: dict[Reason, str] = {
    "not_found": "No search finds these words: they are misquoted, not stored or not indexed yet.",
    "in_part": "The note has other sentences of this message.",
    "not_needed": "The turn seemed to need little or no memory.",
    "weak_match": "It is a skill or a tool's output, which takes a closer match.",
    "no_room": "It was among the next in line. A larger budget would take it.",
    "outranked": "A search for the question ranks it {rank}.",
    "not_matched": "A search for the question does not reach it. Another embedder may.",
}


class Miss(Model):
    passage: str
    reason: Reason
    detail: str


class Outcome(Model):
    question: str
    kind: str | None
    # The share of its evidence that is in the note.
    found: float | None
    tokens: int
    misses: list[Miss]


class Summary(Model):
    kind: str
    questions: int
    found: float | None
    tokens: int


class Evaluation:
    """It only previews and searches, so it changes nothing."""

    def __init__(
        self,
        service: Longthread,
        resource: str | None,
        agent: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        self._service = service
        self._resource = resource
        self._options: JsonObject = {
            "agent": agent,
            # In a thread of its own, nothing is in the prompt already.
            "thread": f"eval-{uuid.uuid4().hex}",
            "recall": {"max_tokens": max_tokens},
        }
        self.warnings: dict[str, JsonObject] = {}

    def ask(self, question: Question) -> Outcome:
        resource = question.resource or self._resource
        turn = {
            "created_at": clock.rfc3339(question.asked_at or clock.now()),
            "message": {"role": "user", "content": question.text},
        }
        fields = {"input": [turn], "preview": True, "explain": True, "expect": "resource"}
        context = self._service.request(
            "POST", "context", resource=resource, **self._options, **fields
        )
        self.warnings |= {warning["code"]: warning for warning in context["warnings"]}
        missed = [passage for passage in question.evidence if not holds(context["note"], passage)]
        return Outcome(
            question=question.text,
            kind=question.kind,
            found=1 - len(missed) / len(question.evidence) if question.evidence else None,
            tokens=context["tokens"]["note"],
            misses=[
                self._miss(resource, question, passage, context["explanation"])
                for passage in missed
            ],
        )

    def _miss(
        self, resource: str | None, question: Question, passage: str, explanation: JsonObject
    ) -> Miss:
        def miss(reason: Reason, rank: int = 0) -> Miss:
            return Miss(passage=passage, reason=reason, detail=_DETAILS[reason].format(rank=rank))

        holders = {
            _name(result)
            for result in self._search(resource, passage)
            if holds(result["text"], passage)
        }
        outcomes = {item["outcome"] for item in explanation["candidates"] if _name(item) in holders}
        if not holders:
            return miss("not_found")
        if outcomes & {"recalled", "recent"}:
            return miss("in_part")
        if "weak_match" in outcomes:
            return miss("weak_match")
        if explanation["search"] in ("not_needed", "no_match") or "not_needed" in outcomes:
            return miss("not_needed")
        if explanation["search"] == "no_room" or "no_room" in outcomes:
            return miss("no_room")
        for rank, result in enumerate(self._search(resource, question.text), start=1):
            if _name(result) in holders and result["score"]:
                return miss("outranked", rank)
        return miss("not_matched")

    def _search(self, resource: str | None, query: str) -> list[JsonObject]:
        fields = {"resource": resource, "query": query, "limit": _SEARCHED}
        return list(self._service.request("POST", "search", **fields)["results"])


def holds(text: str, passage: str) -> bool:
    return markup.one_line(passage) in markup.one_line(text)


def summarise(outcomes: Sequence[Outcome]) -> list[Summary]:
    """All the questions, then each kind, then the turns that need no memory."""
    questions = [outcome for outcome in outcomes if outcome.found is not None]
    kinds = defaultdict(list)
    for outcome in questions:
        if outcome.kind:
            kinds[outcome.kind].append(outcome)
    others = [outcome for outcome in outcomes if outcome.found is None]
    groups = [("all", questions), *sorted(kinds.items()), ("needs no memory", others)]
    return [_summary(kind, group) for kind, group in groups if group]


def _summary(kind: str, outcomes: Sequence[Outcome]) -> Summary:
    shares = [outcome.found for outcome in outcomes if outcome.found is not None]
    return Summary(
        kind=kind,
        questions=len(outcomes),
        found=mean(shares) if shares else None,
        tokens=round(mean(outcome.tokens for outcome in outcomes)),
    )


def _name(item: JsonObject) -> tuple[str | None, str]:
    return item["thread"], item["id"]
