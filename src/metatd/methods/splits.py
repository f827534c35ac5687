"""Dividing documents into folds. Documents with the same terms always share a fold."""

import numpy as np

from metatd.arrays import Hashes, Lists, Offsets


def deal_by_class(fingerprints: Hashes, labels: Lists, seed: int) -> Offsets:
    """Each document's place, from 0, in a shuffle of the distinct texts of its rarest class."""
    _, texts = np.unique(fingerprints, return_inverse=True)
    rarity = labels.column_sizes() * labels.width + np.arange(labels.width)
    strata = np.full(texts.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(strata, texts[labels.owners()], rarity[labels.indices])
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return places[texts]


def deal(fingerprints: Hashes, seed: int) -> Offsets:
    """Each document's place, from 0, in a shuffle of all the distinct texts."""
    distinct, texts = np.unique(fingerprints, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[texts]
