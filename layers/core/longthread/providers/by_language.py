"""The default local embedder: one model for English, and a larger one for other languages."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from longthread.language.detection import language_of
from longthread.providers.local_embedder import ENGLISH, MULTILINGUAL, LocalEmbedder
from longthread.runtime import deadline
from longthread.values.errors import Fault, Problem

# Turns the multilingual model's vectors towards the English model's: see fit_languages.py.
ROTATION = Path(__file__).with_name("multilingual_to_english.npy")
_PROSE = re.compile(r"[¿¡]?(?:(?:[^\W\d_]++|\d++)(?:[,.!?:;]* ++|['’-]|[.!?]*$)){1,20}\s*")
_LABEL = re.compile(r"^[^:\n]{1,64}: ")
_TOKENS_OF_A_STRANGE_WORD = 1.5
_LONGEST_WAIT_SECONDS = 20

log = logging.getLogger(__name__)


class ByLanguage:
    """Gives all languages vectors in the English model's space, so that they share one index.

    The multilingual model is downloaded when the first text needs it. Where it cannot be had, as
    in a Lambda function, the English model takes every text.
    """

    name = ENGLISH.name

    def __init__(self, folder: str | None) -> None:
        self._english = LocalEmbedder(folder)
        beside = Path(folder, "multilingual") if folder else None
        self._folder = str(beside) if beside and beside.is_dir() else None
        self._has_source = bool(self._folder or find_spec("huggingface_hub"))

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        others = [at for at, text in enumerate(texts) if self._is_foreign(text)]
        if not others or not (multilingual := self._multilingual()):
            return self._english.embed(texts)
        rotated = multilingual.embed([texts[at] for at in others]) @ self._rotation
        vectors = dict(zip(others, rotated.round(5).tolist(), strict=True))
        rest = [at for at in range(len(texts)) if at not in vectors]
        vectors |= zip(rest, self._english.embed([texts[at] for at in rest]), strict=True)
        return [vectors[at] for at in range(len(texts))]

    def _is_foreign(self, text: str) -> bool:
        # A stored message opens with its speaker, whose name says nothing of its language.
        said = _LABEL.sub("", text)
        language = language_of(said) if self._has_source else "english"
        if language != "perhaps_other" or not _PROSE.fullmatch(said):
            return language == "other"
        # The English model has one token for an English word, and spells out any other.
        words = re.findall(r"\w+", said)
        return self._english.tokens_in(" ".join(words)) >= _TOKENS_OF_A_STRANGE_WORD * len(words)

    def _multilingual(self) -> LocalEmbedder | None:
        wait([self._download], min(deadline.remaining() - 1, _LONGEST_WAIT_SECONDS))
        if not self._download.done():
            detail = "The model for languages other than English is being downloaded."
            raise Problem(Fault.THROTTLED, detail)
        return self._download.result()

    @cached_property
    def _download(self) -> Future[LocalEmbedder | None]:
        """It goes on after the request that began it has given up waiting."""

        def download() -> LocalEmbedder | None:
            try:
                return LocalEmbedder(str(MULTILINGUAL.folder(self._folder)), MULTILINGUAL)
            except Problem as problem:
                log.warning("Other languages are matched by their words alone: %s", problem.detail)
                return None

        return ThreadPoolExecutor(1).submit(download)

    @cached_property
    def _rotation(self) -> Any:
        import numpy as np

        return np.load(ROTATION).astype(np.float64)
