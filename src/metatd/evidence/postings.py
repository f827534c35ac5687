"""Sparse vectors that can be searched, and compared with a document."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.arrays import Bools, Floats, Indices, Lists, Rows
from metatd.core.kernels import native, stop_flag

_ALL_OPEN = np.zeros(0, np.uint8)


class Overlaps(NamedTuple):
    """Each is groups by pairs. cpp/retrieval.hpp describes them."""

    dots: Floats
    item_masses: Floats
    query_masses: Floats
    places: Floats
    totals: Floats  # The four above, each summed over the groups.


def postings_of(items: Rows, longest: int, rows: Indices | None = None) -> Rows:
    """By feature, the items that weigh it most. The cut bounds the cost of a common term."""
    rows = np.arange(len(items), dtype=np.int32) if rows is None else rows
    return Rows.from_kernel(
        native.postings(items.matrix, rows, longest, stop_flag.get()), len(rows)
    )


def nearest(queries: Rows, postings: Rows, count: int, allowed: Bools | None) -> Rows:
    open_items = _ALL_OPEN if allowed is None else allowed.view(np.uint8)
    found = native.top_k(queries.matrix, postings.matrix, count, open_items, stop_flag.get())
    return Rows.from_kernel(found, postings.width)


def overlaps(
    queries: Rows, pairs: Lists, items: Rows, groups: NDArray[np.uint8], count: int
) -> Overlaps:
    flat = native.overlaps(
        queries.matrix, pairs.pattern, items.matrix, groups, count, stop_flag.get()
    )
    layers = np.ascontiguousarray(flat.reshape(-1, count, 4).T)
    return Overlaps(layers[0], layers[1], layers[2], layers[3], np.add.reduce(layers, axis=1))
