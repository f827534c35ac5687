"""How well a category or a number beside the text goes with a class and with its ancestors."""

from typing import Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats, Hashes, Indices, Offsets
from metatd.core.sparse import MAXIMUM, CsrMatrix, CsrPattern
from metatd.data.documents import Texts
from metatd.evidence.interface import Evidence, Findings, Signals, TrainingData, check_counts
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.features.centroids import class_centroids
from metatd.features.field_values import MISSING, FieldValues
from metatd.tree.candidates import Query

_RANGES = 16
_MOSTLY = 0.9
_LARGEST = 1e11
_TERMS, _LONGEST_POSTINGS = 100, 100
_SIGNALS = ("lift", "lift against the best", "lift at the top", "rows in the class", "rows in all")


class FieldCounts(Component):
    """By value of one field, how many rows lie at or below each class."""

    name: str
    values: Hashes  # Ascending. For a field that is read as a number there are none, but:
    bounds: Floats | None  # Between its ranges.
    counts: CsrMatrix

    @property
    def title(self) -> str:
        return f"{self.name}{'' if self.bounds is None else ', as a number'}"

    def places(self, given: FieldValues) -> Offsets:
        """Each cell's row of `counts`. The last one is empty, for a missing or unseen value."""
        unknown = len(self.counts) - 1
        if self.bounds is not None:
            numbers = given.numbers.clip(-_LARGEST, _LARGEST).astype(np.float32)
            return np.where(np.isnan(numbers), unknown, self.bounds.searchsorted(numbers, "right"))
        places = self.values.searchsorted(given.categories)
        return np.where(
            np.append(self.values, np.uint64(0))[places] == given.categories, places, unknown
        )

    @cached_property
    def _table(self) -> tuple[Offsets, Floats]:
        return np.append(self.counts.keys(), np.iinfo(np.int64).max), np.append(
            self.counts.values, np.float32(0)
        )

    def count(self, values: Offsets, classes: Indices) -> Floats:
        keys, counts = self._table
        places = keys.searchsorted(wanted := values * self.counts.width + classes)
        return np.where(keys[places] == wanted, counts[places], np.float32(0))

    @cached_property
    def class_sizes(self) -> Floats:
        sizes = np.bincount(self.counts.indices, self.counts.values, self.counts.width)
        return sizes.astype(np.float32)


class Fields(Evidence):
    tables: tuple[FieldCounts, ...]
    lineages: CsrPattern  # By class: the root, and the way down to it by first parents.
    postings: PackedRows  # Of the classes' centroids.
    smoothing: float = 2.0  # A class starts with so many rows' worth of its parent's mix of values.
    shortlist: int = 100  # Of the classes most like the text, of which those that fit are proposed.
    proposals: int = 5

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if not data.fields:
            return None
        from scipy.sparse import csr_array

        root, rows, paths = len(data.taxonomy), data.documents, list[list[int]]()
        for number, parents in enumerate(data.taxonomy.parent_lists):
            paths.append([*(paths[parents[0]] if parents else [root]), number])
        lineages = CsrPattern.of(paths, root + 1)
        under = data.weighed(rows).to_scipy() @ lineages.to_scipy()

        def counted(
            name: str, own: FieldValues, values: Hashes, bounds: Floats | None
        ) -> FieldCounts:
            height = 1 + (len(values) if bounds is None else len(bounds) + 1)
            empty = CsrMatrix.from_scipy(csr_array((height, root + 1), dtype=np.float32))
            field = FieldCounts(name, values, bounds, empty)
            places = field.places(own)
            cells = (places < height - 1).astype(np.float32), (places, np.arange(len(rows)))
            counts = csr_array(cells, shape=(height, len(rows))) @ under
            counts.eliminate_zeros()
            counts.sort_indices()
            return field.replace(counts=CsrMatrix.from_scipy(counts))

        fields = []
        for name, every in data.fields.items():
            own = FieldValues(every.categories[rows], every.numbers[rows])
            fields.append(
                counted(name, own, np.unique(own.categories[own.categories != MISSING]), None)
            )
            # Judged on all the documents, so that every fold has the same signals.
            numbers = every.numbers[~np.isnan(every.numbers)].clip(-_LARGEST, _LARGEST)
            filled = np.count_nonzero(every.categories)
            if len(numbers) >= _MOSTLY * filled and len(np.unique(numbers)) > _RANGES:
                bounds = np.quantile(numbers, np.arange(1, _RANGES) / _RANGES).astype(np.float32)
                fields.append(counted(name, own, own.categories[:0], np.unique(bounds)))
        known = np.concatenate([rows, data.names])
        centroids = class_centroids(data.sqrt_tf, data.labels, known, _TERMS, Executor(1))
        return cls(tuple(fields), lineages, postings_of(centroids, _LONGEST_POSTINGS))

    def check_fits(self, features: int, classes: int) -> None:
        self.lineages.check(classes, classes + 1)
        self.postings.check(features, classes)
        ensure(self.smoothing > 0 and self.lineages.sizes.min() > 1, "a class has no lineage")
        check_counts(self.shortlist, self.proposals)
        for field in self.tables:
            values = len(field.values) if field.bounds is None else len(field.bounds) + 1
            field.counts.check(values + 1, classes + 1)

    def signal_names(self) -> list[str]:
        return [f"field {field.title}: {signal}" for field in self.tables for signal in _SIGNALS]

    def _lifts(
        self, field: FieldCounts, values: Offsets, classes: Indices
    ) -> tuple[Floats, Floats]:
        """The logarithm of how much commoner the value is in the class, and in its top ancestor."""
        starts, depths = self.lineages.offsets[classes], self.lineages.sizes[classes]
        roots = self.lineages.indices[starts]
        usual = (field.count(values, roots) + 1e-6) / (field.class_sizes[roots] + 1)
        share, at_top = usual.copy(), usual
        for depth in range(1, depths.max(initial=0)):
            on = np.flatnonzero(depths > depth)
            nodes = self.lineages.indices[starts[on] + depth]
            found = field.count(values[on], nodes) + self.smoothing * share[on]
            share[on] = found / (field.class_sizes[nodes] + self.smoothing)
            at_top = share.copy() if depth == 1 else at_top
        known = values < len(field.counts) - 1
        own, top = (np.log(np.maximum(x / usual, 1e-4)) * known for x in (share, at_top))
        return own, top

    def compute(self, query: Query) -> Findings:
        assert isinstance(query.content, Texts)
        places = [f.places(FieldValues.of(query.content.extra_column(f.name))) for f in self.tables]
        near = nearest(query.sqrt_tf, self.postings, self.shortlist, query.allowed)
        fit = near.values**3
        for field, own in zip(self.tables, places, strict=True):
            fit *= np.exp(
                self._lifts(field, near.per_entry(own), near.indices)[0] / len(self.tables)
            )
        best = native.largest_entries(near.with_values(fit).matrix, self.proposals)

        def signals(candidates: CsrMatrix) -> Signals:
            found: Signals = {}
            for field, own in zip(self.tables, places, strict=True):
                values, root = (
                    candidates.per_entry(own),
                    np.full(len(own), len(self.lineages), np.int32),
                )
                lift, at_top = self._lifts(field, values, candidates.indices)
                columns = (
                    lift,
                    lift - candidates.per_entry(candidates.reduce(lift, MAXIMUM)),
                    at_top,
                    np.log1p(field.count(values, candidates.indices)),
                    candidates.per_entry(np.log1p(field.count(own, root))),
                )
                found |= {
                    f"field {field.title}: {s}": x for s, x in zip(_SIGNALS, columns, strict=True)
                }
            return found

        return Findings((), [CsrMatrix.from_kernel(best, near.width).ranked()], signals)
