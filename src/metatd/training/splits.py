"""Which documents train and which are held out. Near copies stay together, and so do groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metatd.confidence.held_out import LEAST_INDEPENDENT
from metatd.core.caching import cached_property
from metatd.core.ndarrays import Bools, Indices, Integers, Offsets
from metatd.core.sparse import CsrPattern
from metatd.io.cells import column_key
from metatd.training.corpus import Corpus

HELD_OUT = 20_000
_ENOUGH = 15_000  # Held-out rows, unless the effort is thorough.
# A model that misses only a tenth of the rows is more like the final one, so its promise is less
# timid. That takes twice as many trainings, which is little up to so many documents times classes.
_FOLDS, _FOLDS_IF_CHEAP, _CHEAP, _CHEAP_IF_THOROUGH = 5, 10, 8_000_000, 100_000_000
_NEW_PER_REPEAT = 4
_LEAST_COPIED = 100
_MOST_TUNING_DOCUMENTS = 50_000


@dataclass(frozen=True)
class Fold:
    new: Indices  # One row of each of some clusters, of which none is left in `training`.
    repeats: Indices  # Rows that have a near copy in `training`.
    training: Indices


@dataclass(frozen=True)
class Splits:
    corpus: Corpus
    seed: int
    refit: bool
    effort: str = "auto"

    @cached_property
    def units(self) -> Integers:
        """By row: what it is dealt with. That is its group, or else its cluster of near copies."""
        corpus = self.corpus
        own = corpus.copies().view(np.int64) if corpus.groups is None else corpus.groups
        return np.concatenate([own, corpus.name_rows + np.int64(2**40)])

    @cached_property
    def _held_out(self) -> Bools:
        corpus, count = self.corpus, self.corpus.documents
        if corpus.development_size:
            return np.arange(count) >= count - corpus.development_size
        if not count:
            return np.zeros(0, bool)
        if corpus.groups is not None:
            return np.equal(deal(corpus.groups, self.seed) % 3, 2)
        # Every third text of a class, so that a class of one or two keeps them for training.
        places = deal_by_class(corpus.copies(), corpus.labels.slice_rows(0, count), self.seed)
        return np.equal(places % 3, 2)

    @cached_property
    def pilot_rows(self) -> Indices:
        return np.flatnonzero(~self._held_out).astype(np.int32)

    @cached_property
    def development_rows(self) -> Indices:
        rows, corpus = np.flatnonzero(self._held_out).astype(np.int32), self.corpus
        if corpus.groups is None or corpus.development_size:
            return rows
        return rows[~np.isin(corpus.copies()[rows], corpus.copies()[self.pilot_rows])]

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
    def independent_rows(self) -> Indices:
        """Among the documents that `folds` draws on, one of each cluster, taken at random."""
        rows = np.random.default_rng(self.seed).permutation(self.corpus.sample_rows)
        return np.sort(rows[np.unique(self.corpus.copies()[rows], return_index=True)[1]])

    @cached_property
    def cluster_sizes(self) -> Offsets:
        """By document."""
        _, clusters, sizes = np.unique(
            self.corpus.copies(), return_inverse=True, return_counts=True
        )
        return np.asarray(sizes[clusters], np.int64)

    @cached_property
    def folds(self) -> list[Fold]:
        """Fifths or tenths of the documents, until there are enough; or the development set."""
        corpus, new = self.corpus, self.independent_rows
        sampled, copies = corpus.sample_rows, corpus.copies()
        if corpus.development_size or not len(new):
            return [self._fold(new, sampled, new[:0])]
        # The units lie end to end in random order, each a step long per distinct text.
        units = self.units[: corpus.documents]
        places = deal(units, self.seed)
        drawn_on = np.ones(corpus.documents)
        if not np.isin(corpus.entry_rows, sampled).any():
            drawn_on[corpus.entry_rows] = 0  # Or a large index would make one fold of most rows.
        drawn_on[list(corpus.machine_rows)] = 0
        lengths = np.bincount(places, drawn_on / self.cluster_sizes)
        classes = np.count_nonzero(corpus.labels.column_sizes())
        thorough = self.effort == "thorough"
        is_cheap = (
            corpus.documents <= HELD_OUT
            and len(corpus.matrix) * classes <= (_CHEAP_IF_THOROUGH if thorough else _CHEAP)
            and not corpus.tuner
        )
        fold_length = lengths.sum() / (count := _FOLDS_IF_CHEAP if is_cheap else _FOLDS)
        if corpus.groups is None:  # Then a cluster that was not sampled can stay for training.
            lengths *= np.bincount(places[new], minlength=len(lengths))
        numbers = ((lengths.cumsum() - lengths / 2) // fold_length)[places]
        # A row may be a repeat in any fold that has no other use for its cluster.
        random = np.random.default_rng([self.seed, 1])
        turns = numbers if corpus.groups is not None else random.integers(count, size=len(units))
        copied = random.permutation(sampled[self.cluster_sizes[sampled] > 1])
        if len(copied) < _LEAST_COPIED:  # A few odd ones would teach that a copy's label is wrong.
            copied = copied[:0]
        folds: list[Fold] = []
        # With a tuner, each further fold would be another tuning.
        enough = 2 * LEAST_INDEPENDENT if corpus.tuner else HELD_OUT if thorough else _ENOUGH
        for number in np.unique(numbers[new]).tolist():
            own = new[numbers[new] == number]
            if folds and sum(len(fold.new) for fold in folds) + len(folds[0].new) / 2 > enough:
                break
            repeats = copied[(turns[copied] == number) & ~np.isin(copies[copied], copies[own])]
            held_out = own if corpus.groups is None else np.flatnonzero(numbers == number)
            folds.append(self._fold(own, held_out, np.sort(repeats[: len(own) // _NEW_PER_REPEAT])))
        return folds

    def _fold(self, new: Indices, held_out: Integers, repeats: Indices) -> Fold:
        rows, copies, units = self.final_rows, self.corpus.copies(), self.units
        rows = rows[~np.isin(units[rows], units[held_out]) & ~np.isin(copies[rows], copies[new])]
        # A row that counts several times is its own copy, and so stays.
        weights = self.corpus.weights
        leaving = repeats if weights is None else repeats[weights[repeats] < 2]
        # A repeat whose copies are all held out with it goes back to them.
        copied = copies[np.setdiff1d(rows, leaving, assume_unique=True)]
        repeats, leaving = (own[np.isin(copies[own], copied)] for own in (repeats, leaving))
        rows, phrases = np.setdiff1d(rows, leaving, assume_unique=True), self.corpus.phrases
        return Fold(new, repeats, phrases.without_borrowed_entries(rows) if phrases else rows)


def deal_by_class(clusters: Integers, labels: CsrPattern, seed: int) -> Offsets:
    """Each document's place, from 0, in a shuffle of the distinct texts of its rarest class."""
    _, texts = np.unique(clusters, return_inverse=True)
    rarity = labels.column_sizes() * labels.width + np.arange(labels.width)
    strata = np.full(texts.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(strata, texts[labels.row_numbers()], rarity[labels.indices])
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return places[texts]


def deal(clusters: Integers, seed: int) -> Offsets:
    """Each document's place, from 0, in a shuffle of all the distinct texts."""
    distinct, texts = np.unique(clusters, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[texts]


def group_numbers(groups: Sequence[str]) -> Offsets:
    """A row without a group has one of its own."""
    numbers: dict[str | int, int] = {}
    keys = (column_key(group) or row for row, group in enumerate(groups))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
