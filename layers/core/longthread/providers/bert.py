"""A BERT encoder in NumPy, for a model that its authors publish as safetensors."""

import json
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats = NDArray[np.float32]

_WORDS = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, config: Path, weights: Path) -> None:
        settings = json.loads(config.read_bytes())
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._epsilon: float = settings["layer_norm_eps"]
        self._file = cast(Any, safe_open(weights, "numpy"))
        # The vocabulary is most of a multilingual model. It stays on disk, shared by all workers.
        self._words = self._file.get_slice(_WORDS)
        names = set(self._file.keys()) - {_WORDS}
        self._tensors: dict[str, Floats] = {name: self._file.get_tensor(name) for name in names}

    def __call__(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Floats:
        """A vector for each token of each text."""
        words = np.array([[self._words[at : at + 1][0] for at in row] for row in ids.tolist()])
        places = self._tensors["embeddings.position_embeddings.weight"][: ids.shape[1]]
        segment = self._tensors["embeddings.token_type_embeddings.weight"][0]
        state = self._normed("embeddings", words + places + segment)
        padding = np.where(mask, 0, -np.inf).astype(np.float32)[:, None, None, :]
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._attended(f"{layer}.attention.self", state, padding)
            state = self._added(f"{layer}.attention.output", state, attended)
            widened = _gelu(self._linear(f"{layer}.intermediate.dense", state))
            state = self._added(f"{layer}.output", state, widened)
        return state

    def _attended(self, name: str, state: Floats, padding: Floats) -> Floats:
        by_head = (*state.shape[:2], self._heads, -1)
        query, key, value = (
            self._linear(f"{name}.{part}", state).reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[3] ** 0.5 + padding
        shares = np.exp(scores - scores.max(axis=3, keepdims=True))
        mixed: Floats = shares @ value / shares.sum(axis=3, keepdims=True)
        return mixed.swapaxes(1, 2).reshape(state.shape)

    def _added(self, name: str, state: Floats, update: Floats) -> Floats:
        return self._normed(name, state + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, state: Floats) -> Floats:
        rows = state.reshape(-1, state.shape[2]) @ self._tensors[f"{name}.weight"].T
        return rows.reshape(*state.shape[:2], -1) + self._tensors[f"{name}.bias"]

    def _normed(self, name: str, state: Floats) -> Floats:
        centred = state - state.mean(axis=2, keepdims=True)
        unit: Floats = centred / np.sqrt(centred.var(axis=2, keepdims=True) + self._epsilon)
        scale, shift = (self._tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return unit * scale + shift


def _gelu(x: Floats) -> Floats:
    """The usual approximation, since NumPy has no error function."""
    smooth: Floats = 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))
    return smooth
