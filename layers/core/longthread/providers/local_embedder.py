"""Embedding on this machine, with a model from a folder or from the Hugging Face hub."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from longthread.values import jsontext
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem

TOKENIZER, WEIGHTS = "tokenizer.json", "onnx/model.onnx"
_CONFIG, _TENSORS = "config.json", "model.safetensors"
_LONGEST_TOKENS = 256
# Texts of like length go together, in small batches, so that little work is spent on padding.
_BATCH = 8

# From tokens and their mask to a vector for each token.
_Encoder = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class LocalModel:
    """A model's files on the hub, and how to run them."""

    name: str
    repository: str
    revision: str
    files: tuple[str, ...]
    load: Callable[[Path], _Encoder]

    def folder(self, given: str | None = None) -> Path:
        """The given one, or the hub's copy, which is downloaded only if it is not here yet."""
        if not given:
            *_, tokenizer = map(self._fetched, (*self.files, TOKENIZER))
            return tokenizer.parent
        for name in (TOKENIZER, *self.files):
            if not (Path(given) / name).is_file():
                raise Problem(Fault.MISCONFIGURED, f"LONGTHREAD_EMBEDDER_DIR has no {name}.")
        return Path(given)

    def _fetched(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        path = try_to_load_from_cache(self.repository, name, revision=self.revision)
        if isinstance(path, str):
            return Path(path)
        print(f"Downloading {name} of {self.repository}, once.", file=sys.stderr)
        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:
            files = " and ".join((TOKENIZER, *self.files))
            detail = (
                f"Could not download {self.repository} ({type(error).__name__}). To work offline, "
                f"set LONGTHREAD_EMBEDDER_DIR to a folder with {files}."
            )
            raise Problem(Fault.PROVIDER_UNAVAILABLE, detail) from error


def _on_onnx_runtime(folder: Path) -> _Encoder:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Several workers share the machine, and a spinning thread would take their time.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        str(folder / WEIGHTS), options, providers=["CPUExecutionProvider"]
    )
    return lambda ids, mask: session.run(
        None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
    )[0]


def _on_numpy(folder: Path) -> _Encoder:
    from longthread.providers.bert import Bert

    return Bert(folder / _CONFIG, folder / _TENSORS)


ENGLISH = LocalModel(
    "local",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    (WEIGHTS,),
    _on_onnx_runtime,
)
MULTILINGUAL = LocalModel(
    "local:multilingual",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    (_CONFIG, _TENSORS),
    _on_numpy,
)
LOCAL_MODELS = {model.name: model for model in (ENGLISH, MULTILINGUAL)} | {"local:english": ENGLISH}


class LocalEmbedder:
    """One model, loaded when it is first needed."""

    def __init__(self, folder: str | None, model: LocalModel = ENGLISH) -> None:
        self.name = model.name
        self._folder = folder
        self._model = model

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        tokenizer, _ = self._loaded
        encoded = [
            text.ids for text in tokenizer.encode_batch(list(map(jsontext.well_formed, texts)))
        ]
        order = sorted(range(len(texts)), key=lambda at: len(encoded[at]))
        vectors: dict[int, list[float]] = {}
        for batch in batches(order, _BATCH):
            vectors |= zip(batch, self._run([encoded[at] for at in batch]), strict=True)
        return [vectors[at] for at in range(len(texts))]

    def tokens_in(self, text: str) -> int:
        """Into how many tokens the model splits the text, without the two that frame it."""
        return len(self._loaded[0].encode_batch([jsontext.well_formed(text)])[0].ids) - 2

    def _run(self, batch: list[list[int]]) -> list[list[float]]:
        import numpy as np

        ids = np.zeros((len(batch), max(map(len, batch))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, encoded in enumerate(batch):
            ids[row, : len(encoded)], mask[row, : len(encoded)] = encoded, 1
        pooled = (self._loaded[1](ids, mask) * mask[:, :, None]).sum(axis=1)
        unit = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        return list(unit.round(5).tolist())

    @cached_property
    def _loaded(self) -> tuple[Any, _Encoder]:
        try:
            from tokenizers import Tokenizer, Truncation

            folder = self._model.folder(self._folder)
            encoder = self._model.load(folder)
        except ImportError as error:
            detail = f"The local embedder needs {error.name}: install longthread[local]."
            raise Problem(Fault.MISCONFIGURED, detail) from error
        tokenizer = Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(_LONGEST_TOKENS)
        return tokenizer.compile(), encoder
