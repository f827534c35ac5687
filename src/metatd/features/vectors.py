"""Dense vectors, stored in 8 bits or in 4."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Floats, Indices
from metatd.core.sparse import CsrMatrix, CsrPattern

_STEP = 0.35  # Between 4-bit values, in standard deviations. It suits a normal distribution best.


def _padded(vectors: Floats) -> Floats:
    """The kernel reads whole blocks of dimensions."""
    missing = -vectors.shape[1] % native.LANES
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors


class Vectors(Component):
    """8-bit vectors. cpp/features/vector_search.hpp describes the fields and the methods."""

    codes: NDArray[np.int8]
    scales: Floats
    dimensions: int

    def __post_init__(self) -> None:
        _ = self.kernel

    @classmethod
    def of(cls, vectors: Floats, bits: int = 8) -> Self:
        """A model file stores only the `bits` that are in use."""
        vectors = _padded(vectors)
        largest_code = np.float32(2 ** (bits - 1) - 1)
        scales = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) / largest_code
        codes = vectors / np.maximum(scales, np.float32(1e-30))[:, None]
        return cls(codes.round(out=codes).astype(np.int8).ravel(), scales, vectors.shape[1])

    def __len__(self) -> int:
        return len(self.scales)

    @cached_property
    def kernel(self) -> native.VectorTable:
        return native.VectorTable(self.codes, self.scales, self.dimensions)

    def dots(self, queries: Floats, pairs: CsrPattern) -> Floats:
        return self.kernel.dots(_padded(queries).ravel(), pairs.pattern)

    def nearest(
        self, queries: Floats, count: int, allowed: Bools | None, bonuses: Floats | None = None
    ) -> CsrMatrix:
        """The best by dot product plus bonus. A vector of zeros is missing, and is never found."""
        eligible = self.scales > 0
        if allowed is not None:
            eligible &= allowed
        bonuses = np.where(eligible, np.float32(0) if bonuses is None else bonuses, -np.inf)
        arrays = self.kernel.nearest(_padded(queries).ravel(), count, bonuses, stop_flag.get())
        return CsrMatrix.from_kernel(arrays, len(self))


class TermVectors(Component):
    """4-bit vectors for terms. cpp/features/vector_search.hpp describes the fields."""

    codes: NDArray[np.int8]
    scales: Floats
    dimensions: int
    slots: Indices  # By feature: the number of its vector, or -1.

    def __post_init__(self) -> None:
        _ = self.kernel

    @classmethod
    def of(cls, halves: Sequence[Floats], slots: Indices) -> Self:
        """From the first and the second half of each vector."""
        dimensions = 2 * halves[0].shape[1]
        squares = np.sum([np.einsum("ij,ij->i", half, half) for half in halves], axis=0)
        scales = np.sqrt(squares / dimensions) * np.float32(_STEP) + np.float32(1e-20)

        def quantised(half: Floats) -> NDArray[np.int8]:
            steps: Floats = half / scales[:, None]
            np.rint(steps, out=steps)
            return steps.clip(-8, 7, out=steps).astype(np.int8)

        low, high = map(quantised, halves)
        return cls((low & 15 | high << 4).ravel(), scales, dimensions, slots)

    @cached_property
    def kernel(self) -> native.TermVectors:
        return native.TermVectors(self.codes, self.scales, self.dimensions, self.slots)
