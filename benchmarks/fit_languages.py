"""Fit the rotation between the two local models, and write it: `fit_languages.py SET...`.

Both models embed the same English messages. The rotation brings the multilingual model's vectors
as near as possible to the English model's, and changes no angle between them.
"""

import random
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from benchmarks import recall_sets
from benchmarks.candidates import message_cards
from benchmarks.embedding_cache import FOLDER, CachedEmbedder
from longthread.providers.by_language import ROTATION
from longthread.providers.local_embedder import ENGLISH, MULTILINGUAL

_TEXTS, _KEPT_APART = 3_000, 200
_LONGEST_CHARACTERS = 160


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--cache", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    conversations = [one for each in recall_sets.read(arguments.sets).values() for one in each]
    said = {card.embedded for one in conversations for card in message_cards(one)}
    asked = {question.text for one in conversations for question in one.questions}
    short = sorted(text for text in said | asked if len(text) <= _LONGEST_CHARACTERS)
    texts = random.Random(1).sample(short, min(_TEXTS, len(short)))
    source, target = (
        np.array(CachedEmbedder(model.name, arguments.cache).embed(texts))
        for model in (MULTILINGUAL, ENGLISH)
    )
    left, _, right = np.linalg.svd(source[_KEPT_APART:].T @ target[_KEPT_APART:])
    cosines = (source[:_KEPT_APART] @ left @ right * target[:_KEPT_APART]).sum(axis=1)
    print(f"On texts kept apart, the two models' vectors have a cosine of {cosines.mean():.3f}.")
    np.save(ROTATION, (left @ right).astype(np.float16))


if __name__ == "__main__":
    main()
