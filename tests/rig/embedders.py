"""Hosted embedders and rerankers on loopback, holding callers to their documented limits."""

import zlib
from collections.abc import Callable

from longthread.local.web import Request, Response, Server
from longthread.providers.embedders import Embedder
from longthread.runtime import tokens

_DIMENSION = 256


class HostedSearchModels:
    """A vector is a hashed bag of words. A text's rerank score is its length."""

    def __init__(self) -> None:
        self.batches: list[int] = []
        self.failure: Response | None = None
        # Sees each batch of texts, and may answer in the embedder's place.
        self.on_texts: Callable[[list[str]], Response | None] = lambda _: None
        self.server = Server(self._serve)

    def variables(self) -> dict[str, str]:
        services = ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL_BEDROCK_AGENT_RUNTIME")
        urls = dict.fromkeys((*services, "LONGTHREAD_EMBEDDER_URL"), self.server.url)
        return {**urls, "LONGTHREAD_RERANKER_URL": self.server.url + "/v2/rerank"}

    def _serve(self, request: Request) -> Response:
        if self.failure:
            return self.failure
        body = request.json()
        if request.target == "/rerank":
            texts = [it["inlineDocumentSource"]["textDocument"]["text"] for it in body["sources"]]
            return _reranked(texts, "relevanceScore")
        if request.target == "/v2/rerank":
            return _reranked(body["documents"], "relevance_score")
        texts = body["input"] if request.target == "/embeddings" else [body["inputText"]]
        if answer := self.on_texts(texts):
            return answer
        sizes = [tokens.count(text) for text in texts]
        if min(sizes) == 0 or max(sizes) > 8_192 or sum(sizes) > 300_000 or len(texts) > 2_048:
            return Response.of(400, {"error": {"type": "invalid_request_error"}})
        self.batches.append(len(texts))
        if request.target != "/embeddings":
            return Response.of(
                200, {"embedding": _vector(texts[0]), "inputTextTokenCount": sizes[0]}
            )
        data = [{"index": at, "embedding": _vector(text)} for at, text in enumerate(texts)]
        return Response.of(200, {"data": data[::-1]})


def serving(embedder: Embedder) -> dict[str, str]:
    """The settings for a stack that is to use this embedder, from another process."""

    def embed(request: Request) -> Response:
        vectors = embedder.embed(request.json()["input"])
        return Response.of(200, {"data": [{"embedding": vector} for vector in vectors]})

    return {"LONGTHREAD_EMBEDDER": "openai:served", "LONGTHREAD_EMBEDDER_URL": Server(embed).url}


def _vector(text: str) -> list[float]:
    vector = [0.0] * _DIMENSION
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % _DIMENSION] += 1
    return vector


def _reranked(texts: list[str], field: str) -> Response:
    order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
    return Response.of(200, {"results": [{"index": at, field: len(texts[at])} for at in order]})
