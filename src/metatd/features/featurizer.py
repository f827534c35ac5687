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
        """Each term's IDF, from the number of documents that have it."""
        if self.idf == "plain":
            return np.log(max(documents, 1) / np.maximum(frequencies, 1)).astype(np.float32)
        if self.idf == "smooth":
            return (1 + np.log((1 + documents) / (1 + frequencies))).astype(np.float32)
        return np.ones(len(frequencies), np.float32)


class Featurizer(Component):
    config: FeatureConfig
    hashes: Hashes  # The vocabulary. A term's position here is its feature number.
    factors: Floats  # Each term's IDF, and a last one for unknown terms.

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
        """The same vectors with square-rooted counts. Cosines do best on these, SVMs on counts."""
        if self.config.idf == "none":
            return vectors
        return vectors.with_values(native.damp(vectors.matrix, self.factors[:-1], self.groups))

    def knowing_only(self, vectors: CsrMatrix, known: Bools) -> CsrMatrix:
        """The vectors as they would be if the vocabulary had only the `known` features."""
        is_kept = known[vectors.indices]
        kept = vectors.where(is_kept)
        if not self.config.weigh_unknown:
            return kept

        # Each group of a row's terms is scaled to a fixed length. The dropped terms now have the
        # highest IDF, and so take up more of it.
        dropped = vectors.where(~is_kept)
        as_unknown = dropped.values * self.factors[-1] / self.factors[dropped.indices]
        kept_groups = kept.row_numbers() * native.GROUPS + self.groups[kept.indices]
        dropped_groups = dropped.row_numbers() * native.GROUPS + self.groups[dropped.indices]
        size = len(vectors) * native.GROUPS
        kept_squares = np.bincount(kept_groups, kept.values**2, size) + 1e-20
        before = kept_squares + np.bincount(dropped_groups, dropped.values**2, size)
        after = kept_squares + np.bincount(dropped_groups, as_unknown**2, size)
        return kept.with_values(kept.values * np.sqrt(before / after)[kept_groups])

    def find(self, hashes: Hashes) -> Indices:
        """Each term's feature number, or -1."""
        return self._table.find(hashes)

    def transform(self, content: Content) -> CsrMatrix:
        return self.read(content)[0]

    def read(self, content: Content) -> tuple[CsrMatrix, int]:
        """The vectors, and how many entries they would have if every term were known."""
        analyser = self.config.analyser
        # The two commonest cases each have a shortcut that takes a single kernel call.
        if isinstance(analyser, TextAnalyser) and not analyser.stems:
            arrays, terms = native.read_terms(
                *analyser.kernel_inputs(content),
                self._table,
                self.factors,
                self._group_weights,
                self.config.sublinear,
                stop_flag.get(),
            )
            return CsrMatrix.from_kernel(arrays, self.width), terms
        if isinstance(analyser, ColumnAnalyser) and self._by_column:
            matrix = analyser.checked(content)
            if matrix.width == analyser.width:
                arrays = native.weigh(
                    matrix.matrix, *self._by_column, self._group_weights, self.config.sublinear
                )
                return CsrMatrix.from_kernel(arrays, self.width), len(matrix.indices)
        counts, hashes, *_ = analyser.count(content)
        return self.weigh(counts, hashes, self.find(hashes)), len(counts.indices)

    @cached_property
    def _by_column(self) -> tuple[Indices, Floats, NDArray[np.uint8]] | None:
        """The features, factors and groups of a matrix's columns, unless most are not in use."""
        assert isinstance(self.config.analyser, ColumnAnalyser)
        width = self.config.analyser.width or 0
        if not 0 < width <= 4 * self.width:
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
