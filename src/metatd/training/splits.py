"""Which documents train and which are held out. Those with the same terms stay together."""

from dataclasses import dataclass

import numpy as np

from metatd.core.arrays import Bools, Hashes, Indices, Lists, Offsets
from metatd.core.caching import cached_property
from metatd.core.kernels import native
from metatd.training.corpus import Corpus

HELD_OUT = 20_000
_FOLDS = 5
_MOST_TUNING_DOCUMENTS = 50_000


@dataclass(frozen=True)
class Splits:
    corpus: Corpus
    seed: int
    refit: bool

    @cached_property
    def fingerprints(self) -> Hashes:
        return native.fingerprints(self.corpus.matrix.pattern)

    @cached_property
    def _held_out(self) -> Bools:
        corpus, count = self.corpus, self.corpus.documents
        if corpus.development_size:
            return np.arange(count) >= count - corpus.development_size
        if not count:
            return np.zeros(0, bool)
        # Every third text of a class, so that a class of one or two keeps them for training.
        return np.equal(
            deal_by_class(self.fingerprints[:count], corpus.labels.section(0, count), self.seed)
            % 3,
            2,
        )

    @cached_property
    def pilot_rows(self) -> Indices:
        return np.flatnonzero(~self._held_out).astype(np.int32)

    @cached_property
    def development_rows(self) -> Indices:
        return np.flatnonzero(self._held_out).astype(np.int32)

    @cached_property
    def final_rows(self) -> Indices:
        everything = np.arange(self.corpus.documents, dtype=np.int32)
        return everything if self.refit else self.pilot_rows

    @cached_property
    def tuning_rows(self) -> Indices:
        """The development documents, or as many as a meta-classifier or a threshold has use for."""
        rows = self.development_rows
        return rows[:: 1 + len(rows) // _MOST_TUNING_DOCUMENTS]

    @cached_property
    def distinct_texts(self) -> int:
        """Among the documents that `folds` draws on."""
        return len(np.unique(self.fingerprints[self.corpus.sample_rows]))

    @cached_property
    def folds(self) -> list[Indices]:
        """Fifths of the documents, until there are enough; or the user's development set."""
        rows = self.corpus.sample_rows
        if self.corpus.development_size or not len(rows):
            return [rows]
        size = min(self.corpus.documents / _FOLDS, len(rows))
        places = deal(self.fingerprints[rows], self.seed)
        folds = places * len(rows) / (places.max() + 1) // size
        return [rows[folds == fold] for fold in range(min(_FOLDS, max(1, round(HELD_OUT / size))))]

    def rows_unlike(self, fold: Indices) -> Indices:
        """The training documents, less every one whose text is in `fold`."""
        prints = self.fingerprints
        return self.final_rows[~np.isin(prints[self.final_rows], prints[fold])]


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
