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

_STEP = 0.35  # Of a 4-bit number, in standard deviations. It rounds a normal one best.


def _in_blocks(vectors: Floats) -> Floats:
    """The kernel reads whole blocks of dimensions."""
    missing = -vectors.shape[1] % native.LANES
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors


class Vectors(Component):
    """cpp/features/vector_search.hpp describes the fields and the methods."""

    codes: NDArray[np.int8]
    scales: Floats
    dimensions: int

    def __post_init__(self) -> None:
        _ = self.kernel

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        vectors = _in_blocks(vectors)
        scales = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) / np.float32(127)
        codes = vectors / np.maximum(scales, np.float32(1e-30))[:, None]
        return cls(codes.round(out=codes).astype(np.int8).ravel(), scales, vectors.shape[1])

    def __len__(self) -> int:
        return len(self.scales)

    @cached_property
    def kernel(self) -> native.VectorTable:
        return native.VectorTable(self.codes, self.scales, self.dimensions)

    def dots(self, queries: Floats, pairs: CsrPattern) -> Floats:
        return self.kernel.dots(_in_blocks(queries).ravel(), pairs.pattern)

    def nearest(
        self, queries: Floats, count: int, allowed: Bools | None, size_bonuses: Floats | None = None
    ) -> CsrMatrix:
        """A vector of zeros stands for none, and is never found."""
        open_ones = self.scales > 0 if allowed is None else allowed & (self.scales > 0)
        size_bonuses = np.where(
            open_ones, np.float32(0) if size_bonuses is None else size_bonuses, -np.inf
        )
        found = self.kernel.nearest(
            _in_blocks(queries).ravel(), count, size_bonuses, stop_flag.get()
        )
        return CsrMatrix.from_kernel(found, len(self))


class TermVectors(Component):
    """cpp/features/vector_search.hpp describes the fields."""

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
        low, high = (
            np.rint(own := half / scales[:, None], out=own).clip(-8, 7, out=own).astype(np.int8)
            for half in halves
        )
        return cls((low & 15 | high << 4).ravel(), scales, dimensions, slots)

    @cached_property
    def kernel(self) -> native.TermVectors:
        return native.TermVectors(self.codes, self.scales, self.dimensions, self.slots)
