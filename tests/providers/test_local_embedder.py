"""The models that run on this machine."""

import os
import threading

import numpy as np
import pytest

from longthread.providers.by_language import ByLanguage
from longthread.providers.local_embedder import MULTILINGUAL, LocalEmbedder, LocalModel
from longthread.runtime import deadline
from longthread.values.errors import Fault, Problem

FOLDER = os.environ.get("LONGTHREAD_EMBEDDER_DIR")
GERMAN = "Ich arbeite als Krankenschwester."


def test_the_numpy_encoder_gives_the_vectors_that_onnx_runtime_gives():
    # The English model is published in both forms, and has the multilingual one's design.
    tensors = LocalModel(
        "reference",
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        MULTILINGUAL.files,
        MULTILINGUAL.load,
    )
    texts = ["dog bites man", "man bites dog", "?", "The ferry leaves at noon. " * 60]
    ours, reference = LocalEmbedder(None, tensors).embed(texts), LocalEmbedder(FOLDER).embed(texts)
    assert np.array(ours) == pytest.approx(np.array(reference), abs=1e-3)


def test_english_and_code_need_no_second_model():
    texts = [
        "We had crème brûlée at a café in Zürich.",
        "import os",
        "im gonna die",
        "zebrafish",
        "Los Angeles",
        "kubectl rollout undo deploy/api",
        "Fix flaky pytest fixtures.",
        "Let α = 0.05",
        "What does 谢谢 mean, and when would you say it?",
        "Søren Ødegård: thanks",
    ]
    embedder = ByLanguage(FOLDER)
    assert embedder.embed(texts) == LocalEmbedder(FOLDER).embed(texts)


def test_a_request_does_not_wait_out_the_download_and_a_failed_one_stops_nothing(monkeypatch):
    english, failed = LocalEmbedder(FOLDER).embed([GERMAN]), threading.Event()
    embedder = ByLanguage(FOLDER)
    embedder.embed(["Hello there"])

    def download(*_):
        failed.wait()
        raise Problem(Fault.PROVIDER_UNAVAILABLE, "No network.")

    monkeypatch.setattr(LocalModel, "folder", download)
    try:
        with deadline.within(1.01), pytest.raises(Problem, match="being downloaded"):
            embedder.embed([GERMAN])
    finally:
        failed.set()
    assert embedder.embed([GERMAN]) == english


def test_a_folder_without_the_model_is_refused():
    with pytest.raises(Problem, match="LONGTHREAD_EMBEDDER_DIR has no"):
        LocalEmbedder("/nowhere", MULTILINGUAL).embed(["hola"])
