"""A second opinion on the order of search hits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from longthread.providers import hosted
from longthread.runtime.environment import Environment
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject

TIMEOUT_SECONDS = 2
# Bedrock's limit. Cohere shortens a text itself.
_LONGEST_CHARACTERS = 32_000
_BEDROCK = replace(
    hosted.bedrock("reranker", TIMEOUT_SECONDS),
    host="bedrock-agent-runtime",
    setting="BEDROCK_AGENT_RUNTIME",
    key_variable="",
)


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
        request: JsonObject = {
            "queries": [{"type": "TEXT", "textQuery": {"text": _acceptable(query)}}],
            "sources": [{"type": "INLINE", "inlineDocumentSource": one} for one in documents],
            "rerankingConfiguration": {
                "type": "BEDROCK_RERANKING_MODEL",
                "bedrockRerankingConfiguration": {
                    "modelConfiguration": {"modelArn": self._arn()},
                    "numberOfResults": len(texts),
                },
            },
        }
        pages = [_BEDROCK.post("/rerank", request)]
        while (token := pages[-1].get("nextToken")) and len(pages) < len(texts):
            pages.append(_BEDROCK.post("/rerank", {**request, "nextToken": token}))
        results = [result for page in pages for result in page.get("results", ())]
        return _scores({"results": results}, "relevanceScore", len(texts))

    def _arn(self) -> str:
        if self._model.startswith("arn:"):
            return self._model
        region = _BEDROCK.region
        partition = next(
            (f"aws-{area}" for area in ("cn", "us-gov") if region.startswith(area)), "aws"
        )
        return f"arn:{partition}:bedrock:{region}::foundation-model/{self._model}"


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
