"""Which documents train and which are held out.

A cluster is a text with its near copies. Clusters stay together, and so do the user's groups.
There are two kinds of split. The holdout split sets one third aside, or the development set, to
tune thresholds on. The folds hold out one share after another, for cross-fitting.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from metatd.confidence.held_out import LEAST_INDEPENDENT
from metatd.core.caching import cached_property
from metatd.core.ndarrays import Bools, Doubles, Indices, Integers, Offsets
from metatd.core.sparse import CsrPattern
from metatd.io.cells import column_key
from metatd.training.corpus import Corpus
from metatd.training.row_roles import is_in, rows_in

# The folds stop once they hold out about so many rows.
HELD_OUT = 20_000  # If the effort is thorough.
_USUALLY_HELD_OUT = 15_000
_HELD_OUT_IF_QUICK = 1500
# A model that misses only a tenth of the rows is more like the final one, so its precision is
# estimated less timidly. That takes twice as many fits, which is cheap up to so many rows times
# classes.
_FOLDS = 5
_FOLDS_IF_CHEAP = 10
_CHEAP = 8_000_000
_CHEAP_IF_THOROUGH = 100_000_000
_NEW_PER_REPEAT = 4
_LEAST_REPEATS = 2000  # If there are so many. Data with few distinct texts depends on them.
_LEAST_COPIED = 100
_MOST_TUNING_DOCUMENTS = 50_000


@dataclass(frozen=True)
class Fold:
    number: int
    training: Indices
    new: Indices  # Held out: one row of each of some clusters, of which none is in `training`.
    repeats: Indices  # Held out too, but each has a near copy in `training`.
    cache: dict[str, Bools] = field(default_factory=dict)


@dataclass(frozen=True)
class Splits:
    corpus: Corpus
    seed: int
    refit: bool
    is_thorough: bool = False
    is_quick: bool = False

    @cached_property
    def split_groups(self) -> Integers:
        """By row, a number for what it must stay with: its group, or else its cluster."""
        corpus = self.corpus
        of_documents = corpus.copies().view(np.int64) if corpus.groups is None else corpus.groups
        each_alone = rows_in(corpus.roles.from_taxonomy) + np.int64(2**40)
        return np.concatenate([of_documents, each_alone])

    @cached_property
    def final_rows(self) -> Indices:
        """What the finished model is trained on."""
        return rows_in(self.corpus.roles.documents) if self.refit else self.holdout_fit_rows

    # The holdout split.

    @cached_property
    def _is_held_out(self) -> Bools:
        corpus = self.corpus
        if corpus.roles.development:
            return is_in(rows_in(corpus.roles.documents), corpus.roles.development)
        if not corpus.documents:
            return np.zeros(0, bool)
        if corpus.groups is not None:
            return np.equal(shuffle_groups(corpus.groups, self.seed) % 3, 2)
        # Every third text of a class, so that a class of one or two keeps them for training.
        labels = corpus.labels.slice_rows(0, corpus.documents)
        return np.equal(shuffle_within_classes(corpus.copies(), labels, self.seed) % 3, 2)

    @cached_property
    def holdout_fit_rows(self) -> Indices:
        """What the holdout fit is trained on."""
        return np.flatnonzero(~self._is_held_out).astype(np.int32)

    @cached_property
    def development_rows(self) -> Indices:
        """What the holdout fit is tried on."""
        corpus = self.corpus
        rows = np.flatnonzero(self._is_held_out).astype(np.int32)
        if corpus.groups is None or corpus.roles.development:
            return rows
        copies = corpus.copies()  # A cluster may reach across groups.
        return rows[~np.isin(copies[rows], copies[self.holdout_fit_rows])]

    @cached_property
    def tuning_rows(self) -> Indices:
        """The development rows, or as many as a meta-classifier or a threshold has use for."""
        rows = self.development_rows
        return rows[:: 1 + len(rows) // _MOST_TUNING_DOCUMENTS]

    # The folds.

    @cached_property
    def independent_rows(self) -> Indices:
        """One row of each cluster in the corpus's sample, taken at random."""
        rows = np.random.default_rng(self.seed).permutation(self.corpus.sample.rows)
        _, firsts = np.unique(self.corpus.copies()[rows], return_index=True)
        return np.sort(rows[firsts])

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
        corpus = self.corpus
        independent = self.independent_rows
        if corpus.roles.development or not len(independent):
            return [self._fold(0, independent, corpus.sample.rows, repeats=independent[:0])]
        share_count = self._share_count()
        share_of = self._shares(share_count)
        repeatable, repeat_shares = self._repeatable_rows(share_of, share_count)
        copies = corpus.copies()
        folds: list[Fold] = []
        for share in np.unique(share_of[independent]).tolist():
            if self._are_enough(folds):
                break
            new = independent[share_of[independent] == share]
            held_out = new if corpus.groups is None else np.flatnonzero(share_of == share)
            can_repeat = (repeat_shares == share) & ~np.isin(copies[repeatable], copies[new])
            most_repeats = max(len(new) // _NEW_PER_REPEAT, _LEAST_REPEATS // share_count)
            repeats = np.sort(repeatable[can_repeat][:most_repeats])
            folds.append(self._fold(len(folds), new, held_out, repeats))
        return folds

    def _share_count(self) -> int:
        corpus = self.corpus
        classes = np.count_nonzero(corpus.labels.column_sizes())
        limit = _CHEAP_IF_THOROUGH if self.is_thorough else _CHEAP
        is_cheap = corpus.documents <= HELD_OUT and len(corpus.matrix) * classes <= limit
        return _FOLDS_IF_CHEAP if is_cheap and not (corpus.tuner or self.is_quick) else _FOLDS

    def _shares(self, count: int) -> Doubles:
        """By document, which of `count` equal shares it is in.

        The split groups are laid end to end in random order, each as long as its number of
        distinct texts, and that line is divided evenly.
        """
        corpus = self.corpus
        positions = shuffle_groups(self.split_groups[: corpus.documents], self.seed)
        can_be_held_out = np.ones(corpus.documents)
        can_be_held_out[list(corpus.machine_rows)] = 0
        if not is_in(corpus.sample.rows, corpus.roles.index).any():
            # Or a large index would make one fold of most coded rows.
            can_be_held_out[rows_in(corpus.roles.index)] = 0
        lengths = np.bincount(positions, can_be_held_out / self.cluster_sizes)
        share_length = lengths.sum() / count
        if corpus.groups is None:  # Then a cluster that was not sampled can stay for training.
            lengths *= np.bincount(positions[self.independent_rows], minlength=len(lengths))
        midpoints = lengths.cumsum() - lengths / 2
        return np.asarray((midpoints // share_length)[positions])

    def _repeatable_rows(self, share_of: Doubles, count: int) -> tuple[Indices, Doubles | Offsets]:
        """The sampled rows that have near copies, shuffled, and where each may be a repeat."""
        random = np.random.default_rng([self.seed, 1])
        shares: Doubles | Offsets = share_of
        if self.corpus.groups is None:  # Then any share will do that has no other use for it.
            shares = random.integers(count, size=len(share_of))
        sampled = self.corpus.sample.rows
        rows = random.permutation(sampled[self.cluster_sizes[sampled] > 1])
        if len(rows) < _LEAST_COPIED:  # A few odd ones would teach that a copy's label is wrong.
            rows = rows[:0]
        return rows, shares[rows]

    def _are_enough(self, folds: Sequence[Fold]) -> bool:
        """Whether the rows held out are nearer to the number wanted than with one more fold."""
        if not folds:
            return False
        if self.corpus.tuner:  # Each further fold would be another tuning.
            wanted = 2 * LEAST_INDEPENDENT
        elif self.is_thorough:
            wanted = HELD_OUT
        elif self.is_quick:
            wanted = _HELD_OUT_IF_QUICK
        else:
            wanted = _USUALLY_HELD_OUT
        return sum(len(fold.new) for fold in folds) + len(folds[0].new) / 2 > wanted

    def _fold(self, number: int, new: Indices, held_out: Integers, repeats: Indices) -> Fold:
        """It trains on nothing that must stay with `held_out`, and on no near copy of `new`."""
        corpus = self.corpus
        copies = corpus.copies()
        training = self.final_rows
        training = training[~np.isin(self.split_groups[training], self.split_groups[held_out])]
        training = training[~np.isin(copies[training], copies[new])]
        # A repeat leaves the training rows, unless it weighs 2 or more and so is its own copy.
        leaving = repeats if corpus.weights is None else repeats[corpus.weights[repeats] < 2]
        # It is no repeat, and stays, if all of its copies would leave with it.
        clusters_left = copies[np.setdiff1d(training, leaving, assume_unique=True)]
        repeats = repeats[np.isin(copies[repeats], clusters_left)]
        leaving = leaving[np.isin(copies[leaving], clusters_left)]
        training = np.setdiff1d(training, leaving, assume_unique=True)
        if corpus.phrases:
            training = corpus.phrases.without_leaking_entries(training)
        return Fold(number, training, new, repeats)


def shuffle_groups(groups: Integers, seed: int) -> Offsets:
    """By row, its group's position, from 0, in a shuffle of all the groups."""
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[group_of_row]


def shuffle_within_classes(clusters: Integers, labels: CsrPattern, seed: int) -> Offsets:
    """By row, its cluster's position, from 0, in a shuffle of those with the same rarest class."""
    _, cluster_of_row = np.unique(clusters, return_inverse=True)
    # By class: a key that orders them by size, and that no two share.
    class_keys = labels.column_sizes() * labels.width + np.arange(labels.width)
    strata = np.full(cluster_of_row.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(strata, cluster_of_row[labels.row_numbers()], class_keys[labels.indices])
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    positions = np.empty(len(order), np.int64)
    positions[order] = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return positions[cluster_of_row]


def group_numbers(groups: Sequence[str]) -> Offsets:
    """A row without a group is alone in one."""
    numbers: dict[str | int, int] = {}
    keys = (column_key(group) or row for row, group in enumerate(groups))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
