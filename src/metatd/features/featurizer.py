"""TF-IDF over a fixed vocabulary."""

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.errors import ModelFileError
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Floats, Hashes, Indices, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Content
from metatd.features.analysers import Analyser, ColumnAnalyser, TextAnalyser


class FeatureConfig(Component):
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


class Featurizer(Component):
    config: FeatureConfig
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
        if table.add(self.hashes).max(initial=-1) + 1 != self.width:
            raise ModelFileError("The model is damaged: it has a term twice. Train it again.")
        return table

    @cached_property
    def _group_weights(self) -> Floats:
        weights = np.zeros(native.GROUPS, np.float32)
        weights[: len(self.config.group_weights)] = self.config.group_weights
        return weights

    @cached_property
    def groups(self) -> NDArray[np.uint8]:
        return self.config.analyser.groups(self.hashes)

    def sqrt_tf(self, vectors: CsrMatrix) -> CsrMatrix:
        """With each count's square root. SVMs do best on counts, and cosines on these."""
        if self.config.idf == "none":
            return vectors
        return vectors.with_values(native.damp(vectors.matrix, self.factors[:-1], self.groups))

    def knowing_only(self, vectors: CsrMatrix, known: Bools) -> CsrMatrix:
        """As if the other features' terms were unknown, and so as rare as any can be."""
        kept = known[vectors.indices]
        if not self.config.weigh_unknown:
            return vectors.where(kept)
        lost, left = vectors.where(~kept), vectors.where(kept)

        rarer = lost.values * self.factors[-1] / self.factors[lost.indices]
        # Each group of a row's terms keeps its length, of which the unknown now take more.
        gone, staying = (
            x.row_numbers() * native.GROUPS + self.groups[x.indices] for x in (lost, left)
        )
        size = len(vectors) * native.GROUPS
        rest = np.bincount(staying, left.values**2, size) + 1e-20
        before, after = (rest + np.bincount(gone, own**2, size) for own in (lost.values, rarer))
        return left.with_values(left.values * np.sqrt(before / after)[staying])

    def find(self, hashes: Hashes) -> Indices:
        """Each term's feature number, or -1."""
        return self._table.find(hashes)

    def transform(self, content: Content) -> CsrMatrix:
        return self.read(content)[0]

    def read(self, content: Content) -> tuple[CsrMatrix, int]:
        """The vectors, and how many entries they would have if every term were known."""
        analyser, weighing = self.config.analyser, (self._group_weights, self.config.sublinear)
        if isinstance(analyser, TextAnalyser) and not analyser.stems:
            arrays, terms = native.read_terms(
                *analyser.reading(content), self._table, self.factors, *weighing, stop_flag.get()
            )
            return CsrMatrix.from_kernel(arrays, self.width), terms
        if isinstance(analyser, ColumnAnalyser) and (by_column := self._by_column):
            given = analyser.checked(content)
            if given.width == analyser.width:
                arrays = native.weigh(given.matrix, *by_column, *weighing)
                return CsrMatrix.from_kernel(arrays, self.width), len(given.indices)
        counts, hashes, *_ = analyser.count(content)
        return self.weigh(counts, hashes, self.find(hashes)), len(counts.indices)

    @cached_property
    def _by_column(self) -> tuple[Indices, Floats, NDArray[np.uint8]] | None:
        """The features, factors and groups of a matrix's columns, unless most are not in use."""
        assert isinstance(self.config.analyser, ColumnAnalyser)
        if not 0 < (width := self.config.analyser.width or 0) <= 4 * self.width:
            return None
        features = self.find(np.arange(width, dtype=np.uint64))
        return features, self.factors[features], np.zeros(width, np.uint8)

    def weigh(self, counts: CsrMatrix, hashes: Hashes, features: Indices) -> CsrMatrix:
        arrays = native.weigh(
            counts.matrix,
            features,
            self.factors[features],
            self.config.analyser.groups(hashes),
            self._group_weights,
            self.config.sublinear,
        )
        return CsrMatrix.from_kernel(arrays, self.width)
