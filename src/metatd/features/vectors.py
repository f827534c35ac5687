"""Dense vectors, stored in 8 bits."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.arrays import Bools, Floats, Indices, Lists, Rows
from metatd.core.caching import cached_property
from metatd.core.kernels import native, stop_flag
from metatd.core.parts import Part


def _in_blocks(vectors: Floats) -> Floats:
    """The kernel reads whole blocks of dimensions."""
    missing = -vectors.shape[1] % native.LANES
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors


class Vectors(Part):
    """cpp/vector_search.hpp describes the fields and the methods."""

    codes: NDArray[np.int8]
    scales: Floats
    dimensions: int

    def __post_init__(self) -> None:
        _ = self._kernel

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        vectors = _in_blocks(vectors)
        scales = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) / np.float32(127)
        codes = vectors / np.maximum(scales, np.float32(1e-30))[:, None]
        return cls(codes.round(out=codes).astype(np.int8).ravel(), scales, vectors.shape[1])

    def __len__(self) -> int:
        return len(self.scales)

    @cached_property
    def _kernel(self) -> native.VectorTable:
        return native.VectorTable(self.codes, self.scales, self.dimensions)

    def embed(self, rows: Rows, slots: Indices) -> Floats:
        return self._kernel.embed(rows.matrix, slots).reshape(-1, self.dimensions)

    def dots(self, queries: Floats, pairs: Lists) -> Floats:
        return self._kernel.dots(_in_blocks(queries).ravel(), pairs.pattern)

    def nearest(
        self, queries: Floats, count: int, allowed: Bools | None, bonuses: Floats | None = None
    ) -> Rows:
        """A vector of zeros stands for none, and is never found."""
        open_ones = self.scales > 0 if allowed is None else allowed & (self.scales > 0)
        bonuses = np.where(open_ones, np.float32(0) if bonuses is None else bonuses, -np.inf)
        found = self._kernel.nearest(_in_blocks(queries).ravel(), count, bonuses, stop_flag.get())
        return Rows.from_kernel(found, len(self))
