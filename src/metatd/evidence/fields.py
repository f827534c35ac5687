"""How well a field, which is a category or a number beside the text, fits a class.

The measure is lift: the logarithm of how much commoner the value is in the class than overall.
"""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats, Hashes, Indices, Offsets
from metatd.core.sparse import MAXIMUM, CsrMatrix, CsrPattern
from metatd.evidence.interface import Evidence, EvidenceBatch, Signals, TrainingData, check_counts
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.features.centroids import class_centroids
from metatd.features.field_values import MISSING, FieldValues
from metatd.tree.candidates import Query

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BINS = 16  # Quantiles, for a field that is read as a number.
_MIN_NUMERIC_SHARE = 0.9  # Of a field's filled cells, for it to be read as a number too.
_LARGEST_NUMBER = 1e11
_TERMS_PER_CENTROID = 100
_LONGEST_POSTINGS = 100
_SIGNALS = ("lift", "lift against the best", "lift at the top", "rows in the class", "rows in all")


class FieldCounts(Component):
    """For each value of one field, how many training rows lie at or below each class."""

    name: str
    values: Hashes  # The categories, ascending. Empty if the field is read as a number.
    bounds: Floats | None  # The edges between the bins, if it is read as a number.
    counts: CsrMatrix  # Values by classes, with the root as the last column.

    @classmethod
    def of(
        cls,
        name: str,
        cells: FieldValues,
        ancestors: "csr_array[Any]",
        values: Hashes,
        bounds: Floats | None,
    ) -> "FieldCounts":
        """`ancestors` has a row for each cell, with its weight at its labels and above them."""
        from scipy.sparse import csr_array

        row_count, width = ancestors.shape
        value_count = len(values) if bounds is None else len(bounds) + 1
        empty = CsrMatrix.from_scipy(csr_array((value_count + 1, width), dtype=np.float32))
        table = cls(name, values, bounds, empty)
        value_rows = table.rows_for(cells)
        is_present = (value_rows < value_count).astype(np.float32)
        one_hot = csr_array(
            (is_present, (value_rows, np.arange(row_count))), shape=(value_count + 1, row_count)
        )
        counts = one_hot @ ancestors
        counts.eliminate_zeros()
        counts.sort_indices()
        return table.replace(counts=CsrMatrix.from_scipy(counts))

    def signal_names(self) -> list[str]:
        title = self.name if self.bounds is None else f"{self.name}, as a number"
        return [f"field {title}: {signal}" for signal in _SIGNALS]

    def rows_for(self, cells: FieldValues) -> Offsets:
        """Each cell's row of `counts`. The last row is empty, for a missing or unseen value."""
        unknown = len(self.counts) - 1
        if self.bounds is not None:
            numbers = cells.numbers.clip(-_LARGEST_NUMBER, _LARGEST_NUMBER).astype(np.float32)
            return np.where(np.isnan(numbers), unknown, self.bounds.searchsorted(numbers, "right"))
        rows = self.values.searchsorted(cells.categories)
        is_seen = np.append(self.values, np.uint64(0))[rows] == cells.categories
        return np.where(is_seen, rows, unknown)

    @cached_property
    def _sorted_entries(self) -> tuple[Offsets, Floats]:
        """The keys and values of `counts`, with a sentinel that keeps every search in range."""
        keys = np.append(self.counts.keys(), np.iinfo(np.int64).max)
        return keys, np.append(self.counts.values, np.float32(0))

    def count(self, value_rows: Offsets, classes: Indices) -> Floats:
        keys, counts = self._sorted_entries
        wanted = value_rows * self.counts.width + classes
        positions = keys.searchsorted(wanted)
        return np.where(keys[positions] == wanted, counts[positions], np.float32(0))

    @cached_property
    def class_sizes(self) -> Floats:
        sizes = np.bincount(self.counts.indices, self.counts.values, self.counts.width)
        return sizes.astype(np.float32)


def _bin_edges(cells: FieldValues) -> Floats | None:
    """None unless the field is mostly numbers, and has too many for each to be a category."""
    numbers = cells.numbers[~np.isnan(cells.numbers)].clip(-_LARGEST_NUMBER, _LARGEST_NUMBER)
    filled = np.count_nonzero(cells.categories)
    if len(numbers) < _MIN_NUMERIC_SHARE * filled or len(np.unique(numbers)) <= _BINS:
        return None
    return np.unique(np.quantile(numbers, np.arange(1, _BINS) / _BINS).astype(np.float32))


class Fields(Evidence):
    tables: tuple[FieldCounts, ...]
    lineages: CsrPattern  # By class: the root, and the way down to it by first parents.
    postings: PackedRows  # Of the classes' centroids.
    smoothing: float = 2.0  # A class starts with so many rows' worth of its parent's mix of values.
    # Of the `shortlist` classes most like the text, the few that fit its fields best are proposed.
    shortlist: int = 100
    proposals: int = 5

    used_if_quick: ClassVar[bool] = True

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if not data.fields:
            return None
        root = len(data.taxonomy)
        paths: list[list[int]] = []
        for class_number, parents in enumerate(data.taxonomy.parent_lists):
            above = paths[parents[0]] if parents else [root]
            paths.append([*above, class_number])
        lineages = CsrPattern.of(paths, root + 1)
        rows = data.documents
        ancestors = data.weighted_labels(rows).to_scipy() @ lineages.to_scipy()

        tables = []
        for name, all_cells in data.fields.items():
            cells = FieldValues(all_cells.categories[rows], all_cells.numbers[rows])
            categories = np.unique(cells.categories[cells.categories != MISSING])
            tables.append(FieldCounts.of(name, cells, ancestors, values=categories, bounds=None))
            # Judged on all the documents, so that every fold has the same signals.
            bounds = _bin_edges(all_cells)
            if bounds is not None:
                tables.append(
                    FieldCounts.of(name, cells, ancestors, values=categories[:0], bounds=bounds)
                )

        rows_and_names = np.concatenate([rows, data.names])
        centroids = class_centroids(
            data.sqrt_tf, data.labels, rows_and_names, _TERMS_PER_CENTROID, Executor(1)
        )
        return cls(tuple(tables), lineages, postings_of(centroids, _LONGEST_POSTINGS))

    def check_fits(self, features: int, classes: int) -> None:
        self.lineages.check(classes, classes + 1)
        self.postings.check(features, classes)
        ensure(self.smoothing > 0 and self.lineages.sizes.min() > 1, "a class has no lineage")
        check_counts(self.shortlist, self.proposals)
        for table in self.tables:
            value_count = len(table.values) if table.bounds is None else len(table.bounds) + 1
            table.counts.check(value_count + 1, classes + 1)

    def signal_names(self) -> list[str]:
        return [name for table in self.tables for name in table.signal_names()]

    def compute(self, query: Query) -> EvidenceBatch:
        value_rows = [
            table.rows_for(FieldValues.of(query.texts.extra_column(table.name)))
            for table in self.tables
        ]
        return EvidenceBatch(
            proposals=[self._propose(query, value_rows)],
            signals=partial(self._signals, value_rows),
        )

    def _propose(self, query: Query, value_rows: list[Offsets]) -> CsrMatrix:
        similar = nearest(query.sqrt_tf, self.postings, self.shortlist, query.allowed)
        fit = similar.values**3
        for table, rows in zip(self.tables, value_rows, strict=True):
            lift, _ = self._lifts(table, similar.per_entry(rows), similar.indices)
            fit *= np.exp(lift / len(self.tables))
        best = native.largest_entries(similar.with_values(fit).matrix, self.proposals)
        return CsrMatrix.from_kernel(best, similar.width).ranked()

    def _signals(self, value_rows: list[Offsets], candidates: CsrMatrix) -> Signals:
        roots = np.full(len(candidates), len(self.lineages), np.int32)
        signals: Signals = {}
        for table, rows in zip(self.tables, value_rows, strict=True):
            candidate_rows = candidates.per_entry(rows)
            lift, top_lift = self._lifts(table, candidate_rows, candidates.indices)
            columns = (  # In the order of _SIGNALS.
                lift,
                lift - candidates.per_entry(candidates.reduce(lift, MAXIMUM)),
                top_lift,
                np.log1p(table.count(candidate_rows, candidates.indices)),
                candidates.per_entry(np.log1p(table.count(rows, roots))),
            )
            signals.update(zip(table.signal_names(), columns, strict=True))
        return signals

    def _lifts(
        self, table: FieldCounts, value_rows: Offsets, classes: Indices
    ) -> tuple[Floats, Floats]:
        """Each value's lift in its class, and in that class's top ancestor.

        Going down from the root, the value's share in each node is smoothed towards its parent's.
        """
        starts = self.lineages.offsets[classes]
        depths = self.lineages.sizes[classes]
        roots = self.lineages.indices[starts]
        overall_share = (table.count(value_rows, roots) + 1e-6) / (table.class_sizes[roots] + 1)
        share = overall_share.copy()
        top_share = overall_share
        for depth in range(1, depths.max(initial=0)):
            deeper = np.flatnonzero(depths > depth)
            nodes = self.lineages.indices[starts[deeper] + depth]
            smoothed = table.count(value_rows[deeper], nodes) + self.smoothing * share[deeper]
            share[deeper] = smoothed / (table.class_sizes[nodes] + self.smoothing)
            if depth == 1:
                top_share = share.copy()
        is_seen = value_rows < len(table.counts) - 1
        lift = np.log(np.maximum(share / overall_share, 1e-4)) * is_seen
        top_lift = np.log(np.maximum(top_share / overall_share, 1e-4)) * is_seen
        return lift, top_lift
