"""TF-IDF over a fixed vocabulary, and the one pass over the training text that makes it."""

from collections.abc import Container, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from metatd.core.arrays import Floats, Hashes, Indices, Offsets, Rows
from metatd.core.caching import cached_property
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.kernels import native, stop_flag
from metatd.core.parts import Part, ensure
from metatd.data.documents import Content
from metatd.features.analysers import Analyser, ColumnAnalyser, TextAnalyser
from metatd.features.languages import Stems


class Scheme(Part):
    """Which terms a document has, and how they are weighed."""

    description: str
    analyser: Analyser
    idf: str  # "plain" is log(N / df); "smooth" is 1 + log((1 + N) / (1 + df)); or "none".
    sublinear: bool = False
    group_weights: tuple[float, ...] = (1.0,)
    # Whether unknown terms add to a document's length, as its rarest terms did in training.
    # New documents then look the same to a meta-classifier as held-out ones.
    weigh_unknown: bool = False

    def __post_init__(self) -> None:
        ensure(self.idf in ("plain", "smooth", "none"), "an unknown kind of IDF")
        ensure(len(self.group_weights) <= native.GROUPS, "too many groups of terms")

    def factors(self, frequencies: Offsets, documents: int) -> Floats:
        if self.idf == "plain":
            return np.log(max(documents, 1) / np.maximum(frequencies, 1)).astype(np.float32)
        if self.idf == "smooth":
            return (1 + np.log((1 + documents) / (1 + frequencies))).astype(np.float32)
        return np.ones(len(frequencies), np.float32)


class Featurizer(Part):
    scheme: Scheme
    hashes: Hashes
    factors: Floats  # One per term, and a last one for unknown terms.

    def __post_init__(self) -> None:
        ensure(len(self.factors) == len(self.hashes) + 1, "each term needs one factor")

    @property
    def width(self) -> int:
        return len(self.hashes)

    @cached_property
    def _table(self) -> native.TermTable:
        table = native.TermTable(self.width)
        table.add(self.hashes)
        return table

    @cached_property
    def _group_weights(self) -> Floats:
        weights = np.zeros(native.GROUPS, np.float32)
        weights[: len(self.scheme.group_weights)] = self.scheme.group_weights
        return weights

    @cached_property
    def groups(self) -> NDArray[np.uint8]:
        return self.scheme.analyser.groups(self.hashes)

    def damped(self, vectors: Rows) -> Rows:
        """With each count's square root. SVMs do best on counts, and cosines on these."""
        if self.scheme.idf == "none":
            return vectors
        return vectors.with_values(native.damp(vectors.matrix, self.factors[:-1], self.groups))

    def find(self, hashes: Hashes) -> Indices:
        """Each term's feature number, or -1."""
        return self._table.find(hashes)

    def transform(self, content: Content) -> Rows:
        return self.read(content)[0]

    def read(self, content: Content) -> tuple[Rows, int]:
        """The vectors, and how many entries they would have if every term were known."""
        analyser, weighing = self.scheme.analyser, (self._group_weights, self.scheme.sublinear)
        if isinstance(analyser, TextAnalyser) and not analyser.stems:
            arrays, terms = native.read_terms(
                *analyser.reading(content), self._table, self.factors, *weighing, stop_flag.get()
            )
            return Rows.from_kernel(arrays, self.width), terms
        if isinstance(analyser, ColumnAnalyser) and (by_column := self._by_column):
            given = analyser.checked(content)
            if given.width == analyser.width:
                arrays = native.weigh(given.matrix, *by_column, *weighing)
                return Rows.from_kernel(arrays, self.width), len(given.indices)
        counts, hashes, *_ = analyser.count(content)
        return self.weigh(counts, hashes, self.find(hashes)), len(counts.indices)

    @cached_property
    def _by_column(self) -> tuple[Indices, Floats, NDArray[np.uint8]] | None:
        """The features, factors and groups of a matrix's columns, unless most are not in use."""
        assert isinstance(self.scheme.analyser, ColumnAnalyser)
        if not 0 < (width := self.scheme.analyser.width or 0) <= 4 * self.width:
            return None
        features = self.find(np.arange(width, dtype=np.uint64))
        return features, self.factors[features], np.zeros(width, np.uint8)

    def weigh(self, counts: Rows, hashes: Hashes, features: Indices) -> Rows:
        arrays = native.weigh(
            counts.matrix,
            features,
            self.factors[features],
            self.scheme.analyser.groups(hashes),
            self._group_weights,
            self.scheme.sublinear,
        )
        return Rows.from_kernel(arrays, self.width)


def fit_featurizer(
    scheme: Scheme, batches: Iterable[Content], executor: Executor, ignored: Container[int] = ()
) -> tuple[Featurizer, Rows]:
    """Reads each batch once, and keeps only its counts.

    The batches with `ignored` numbers become rows too, but add nothing to the vocabulary.
    """
    counted, hashes, frequencies, stems = _count_all(scheme.analyser, batches, executor, ignored)
    documents = sum(len(counts) for n, (counts, _) in enumerate(counted) if n not in ignored)
    # A weight's key has room for only so many features; the rarest terms give way.
    kept = frequencies > 0
    if len(hashes) > native.MAX_FEATURES:
        kept[np.argsort(-frequencies, kind="stable")[native.MAX_FEATURES :]] = False
    features = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    factors = scheme.factors(np.append(frequencies[kept], 1), documents)
    factors[-1] *= scheme.weigh_unknown
    scheme = scheme.changed(analyser=scheme.analyser.remembering(stems))
    featurizer = Featurizer(scheme, hashes[kept], factors)

    def weigh(batch: tuple[Rows, Indices]) -> Rows:
        counts, terms = batch
        return featurizer.weigh(counts, hashes[terms], features[terms])

    most_entries = sum(len(counts.indices) for counts, _ in counted)
    released = (counted.pop(0) for _ in range(len(counted)))
    return featurizer, _join(executor.map(weigh, released), most_entries, featurizer.width)


def _count_all(
    analyser: Analyser, batches: Iterable[Content], executor: Executor, ignored: Container[int]
) -> tuple[list[tuple[Rows, Indices]], Hashes, Offsets, list[Stems]]:
    def count(content: Content) -> tuple[Rows, Hashes, Offsets, Stems | None]:
        counts, hashes, _, stems = analyser.count(content)
        return counts, hashes, counts.column_sizes(), stems

    table = native.TermTable()
    counted: list[tuple[Rows, Indices]] = []
    frequencies, stems = np.zeros(0, np.int64), []
    with progress("Reading documents") as advance:
        for counts, hashes, batch_frequencies, batch_stems in executor.map(count, batches):
            terms = table.add(hashes)
            if (needed := terms.max(initial=-1) + 1) > len(frequencies):
                frequencies = np.append(frequencies, np.zeros(needed, np.int64))
            if len(counted) not in ignored:
                frequencies[terms] += batch_frequencies
                stems += [batch_stems] if batch_stems else []
            counted.append((counts, terms))
            advance(len(counts))
    hashes = table.hashes()
    return counted, hashes, frequencies[: len(hashes)], stems


def _join(blocks: Iterator[Rows], most_entries: int, width: int) -> Rows:
    """Stacks blocks as they come, so that the matrix is never in memory twice."""
    indices, values = np.empty(most_entries, np.int32), np.empty(most_entries, np.float32)
    offsets, end = [np.zeros(1, np.int64)], 0
    for block in blocks:
        start, end = end, end + len(block.indices)
        indices[start:end], values[start:end] = block.indices, block.values
        offsets.append(block.offsets[1:] + start)
    return Rows(np.concatenate(offsets), indices[:end], width, values[:end])
