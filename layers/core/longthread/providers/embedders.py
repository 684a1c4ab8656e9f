"""Texts to vectors, each service batched as it allows."""

import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Protocol

from longthread.providers import hosted
from longthread.providers.by_language import ByLanguage
from longthread.providers.local_embedder import ENGLISH, LOCAL_MODELS, LocalEmbedder
from longthread.runtime import deadline
from longthread.runtime.environment import Environment
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem, Refusal

# At four tokens a character, the worst case, this is inside every service's 8,192 tokens.
LONGEST_CHARACTERS = 2_000
_TIMEOUT_SECONDS = 30
_BEDROCK = hosted.bedrock("embedder", _TIMEOUT_SECONDS)


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> list[list[float]]: ...


def embedder_for(environment: Environment) -> Embedder:
    setting = environment.longthread_embedder
    if setting == ENGLISH.name:
        return ByLanguage(environment.longthread_embedder_dir)
    if setting in LOCAL_MODELS:
        return LocalEmbedder(environment.longthread_embedder_dir, LOCAL_MODELS[setting])
    provider, model = hosted.split_setting(
        "LONGTHREAD_EMBEDDER, if not a local one,",
        setting,
        ("bedrock", "openai"),
    )
    return TitanEmbedder(model) if provider == "bedrock" else OpenAIEmbedder(model, environment)


class TitanEmbedder:
    """Titan takes one text a call, so calls run side by side."""

    _PARALLEL_CALLS = 8
    _PAUSE_SECONDS = (0.25, 1, 2)

    def __init__(self, model: str) -> None:
        self.name = f"bedrock:{model}"
        self._model = model

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        if len(texts) == 1:
            return [self._embed_one(texts[0])]
        pool = ThreadPoolExecutor(self._PARALLEL_CALLS)
        try:
            calls = [pool.submit(copy_context().run, self._embed_patiently, text) for text in texts]
            return [call.result() for call in calls]
        finally:
            pool.shutdown(cancel_futures=True)

    def _embed_patiently(self, text: str) -> list[float]:
        """The quota counts calls, so a batch that began anew when throttled might never end."""
        for longest in self._PAUSE_SECONDS:
            try:
                return self._embed_one(text)
            except Problem as problem:
                pause = problem.facts.get("retry_after_seconds") or random.uniform(0, longest)
                if problem.fault is not Fault.THROTTLED or pause > deadline.remaining() / 2:
                    raise
            time.sleep(pause)
        return self._embed_one(text)

    def _embed_one(self, text: str) -> list[float]:
        path = hosted.bedrock_path(self._model, "invoke")
        return list(_BEDROCK.post(path, {"inputText": _acceptable(text)})["embedding"])


class OpenAIEmbedder:
    # OpenAI takes 2,048 texts and 300,000 tokens a request. A token is at least one byte.
    _BATCH_TEXTS, _BATCH_BYTES = 2_048, 300_000

    def __init__(self, model: str, environment: Environment) -> None:
        self.name = f"openai:{model}"
        self._model = model
        own_url, own_key = (
            environment.longthread_embedder_url,
            environment.longthread_embedder_api_key,
        )
        # The model's key is never sent to another server.
        key = own_key or (None if own_url else environment.openai_api_key)
        url = (own_url or environment.openai_base_url).rstrip("/") + "/embeddings"
        self._endpoint = hosted.Endpoint("embedder", url, hosted.bearer(key), _TIMEOUT_SECONDS)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        sendable = map(_acceptable, texts)
        split = batches(
            sendable, self._BATCH_TEXTS, lambda text: len(text.encode()), self._BATCH_BYTES
        )
        return [vector for batch in split for vector in self._embed_batch(batch)]

    def _embed_batch(self, texts: list[str]) -> list[list[float]]:
        try:
            reply = self._endpoint.post({"model": self._model, "input": texts})
        except Refusal:
            # Other servers of this protocol take smaller batches, and none says how small.
            if not (half := len(texts) // 2):
                raise
            return self._embed_batch(texts[:half]) + self._embed_batch(texts[half:])
        try:
            entries = enumerate(reply["data"])
            vectors = {entry.get("index", at): list(entry["embedding"]) for at, entry in entries}
            return [vectors[at] for at in range(len(texts))]
        except (AttributeError, LookupError, TypeError):
            raise self._endpoint.failure("did not answer a vector for each text") from None


def _acceptable(text: str) -> str:
    return hosted.acceptable(text, LONGEST_CHARACTERS)
