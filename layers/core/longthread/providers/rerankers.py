"""A second opinion on the order of search hits."""

from collections.abc import Sequence
from typing import Protocol

from longthread.providers import hosted
from longthread.runtime import aws
from longthread.runtime.environment import Environment
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json

TIMEOUT_SECONDS = 2
# Bedrock's limit. Cohere shortens a text itself.
_LONGEST_CHARACTERS = 32_000


class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> list[float]: ...


def reranker_for(environment: Environment) -> Reranker | None:
    if not (setting := environment.longthread_reranker):
        return None
    provider, model = hosted.split_setting("LONGTHREAD_RERANKER", setting, ("bedrock", "cohere"))
    return BedrockReranker(model) if provider == "bedrock" else CohereReranker(model, environment)


class BedrockReranker:
    def __init__(self, model: str) -> None:
        self._model = model

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        documents = [
            {"type": "TEXT", "textDocument": {"text": _acceptable(text)}} for text in texts
        ]
        with aws.calling("The reranker", Fault.PROVIDER_UNAVAILABLE):
            bedrock = aws.client("bedrock-agent-runtime", TIMEOUT_SECONDS)
            meta, arn = bedrock.meta, self._model
            if not arn.startswith("arn:"):
                arn = f"arn:{meta.partition}:bedrock:{meta.region_name}::foundation-model/{arn}"
            pages = bedrock.get_paginator("rerank").paginate(
                queries=[{"type": "TEXT", "textQuery": {"text": _acceptable(query)}}],
                sources=[{"type": "INLINE", "inlineDocumentSource": one} for one in documents],
                rerankingConfiguration={
                    "type": "BEDROCK_RERANKING_MODEL",
                    "bedrockRerankingConfiguration": {
                        "modelConfiguration": {"modelArn": arn},
                        "numberOfResults": len(texts),
                    },
                },
            )
            return _scores(pages.build_full_result(), "relevanceScore", len(texts))


class CohereReranker:
    def __init__(self, model: str, environment: Environment) -> None:
        self._model = model
        url = environment.longthread_reranker_url or "https://api.cohere.com/v2/rerank"
        headers = hosted.bearer(environment.longthread_reranker_api_key)
        self._endpoint = hosted.Endpoint("reranker", url, headers, TIMEOUT_SECONDS)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        query, *texts = map(_acceptable, (query, *texts))
        body = {"model": self._model, "query": query, "documents": texts, "top_n": len(texts)}
        return _scores(self._endpoint.post(body), "relevance_score", len(texts))


def _acceptable(text: str) -> str:
    return hosted.acceptable(text, _LONGEST_CHARACTERS)


def _scores(reply: Json, field: str, count: int) -> list[float]:
    try:
        scores = {result["index"]: float(result[field]) for result in reply["results"]}
        return [scores[at] for at in range(count)]
    except (LookupError, TypeError, ValueError):
        detail = "The reranker did not answer a score for each text."
        raise Problem(Fault.PROVIDER_UNAVAILABLE, detail) from None
