"""Sparse vectors in the form that a model stores, and the search among them."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Floats, Indices, flags_of
from metatd.core.sparse import CsrMatrix

_WIDEST_PACKED = 2**24  # Beyond this, an entry would have under 8 bits left for its value.


class PackedRows(Component):
    """cpp/evidence/packed_rows.hpp describes the fields."""

    offsets: NDArray[np.uint32]
    entries: Indices
    width: int
    step: float
    exact: Floats

    @classmethod
    def of(cls, rows: CsrMatrix) -> Self:
        offsets = rows.offsets.astype(np.uint32)
        if rows.width > _WIDEST_PACKED:
            return cls(offsets, rows.indices, rows.width, 0.0, rows.values)
        entries, step = native.pack_rows(rows.matrix)
        return cls(offsets, entries, rows.width, step, np.zeros(0, np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def kernel(self) -> native.PackedRows:
        return native.PackedRows(self.offsets, self.entries, self.width, self.step, self.exact)

    def check(self, height: int, width: int) -> None:
        ensure((len(self), self.width) == (height, width), "two of its parts do not fit each other")
        ensure(0 <= self.step < 1e-3, "a number is out of range")
        _ = self.kernel


def postings_of(
    items: CsrMatrix, longest: int, rows: Indices | None = None, min_relative_weight: float = 0.0
) -> PackedRows:
    """By feature, the items that weigh it most. The cut bounds the cost of a common term.

    An item leaves out its terms below the `min_relative_weight` share of its heaviest.
    """
    rows = np.arange(len(items), dtype=np.int32) if rows is None else rows
    found = native.postings(items.matrix, rows, longest, min_relative_weight, stop_flag.get())
    return PackedRows.of(CsrMatrix.from_kernel(found, len(rows)))


def nearest(
    queries: CsrMatrix,
    postings: PackedRows,
    count: int,
    allowed: Bools | None,
    min_relative_weight: float = 0.0,
) -> CsrMatrix:
    """Products below the `min_relative_weight` share of a query's largest are left out."""
    lookup = postings.kernel, count, min_relative_weight, flags_of(allowed)
    return CsrMatrix.from_kernel(
        native.top_k(queries.matrix, *lookup, stop_flag.get()), postings.width
    )
