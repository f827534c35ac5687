"""Texts that belong to no class, from which a meta-classifier learns to doubt nonsense."""

import numpy as np

from metatd.data.documents import Texts

_LONGEST = 200


def gibberish_like(sample: Texts, count: int, seed: int) -> Texts:
    """Characters of the sample in random order, so that any script gets nonsense of its own."""
    rng = np.random.default_rng(seed)
    chosen = sample.take(rng.integers(0, len(sample), count))
    texts = [text[:_LONGEST] for text in chosen.joined()]
    characters = list("".join(texts)) or [" "]

    def nonsense(text: str) -> str:
        picks = rng.integers(0, len(characters), rng.integers(4, len(text) + 5))
        return "".join(characters[pick] for pick in picks)

    return Texts((tuple(map(nonsense, texts)),)).in_columns(len(sample.columns))
