"""The types of NumPy arrays, and a few small functions on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Integers = NDArray[np.integer[Any]]
Reals = NDArray[np.floating[Any]]

_NO_FLAGS = np.zeros(0, np.uint8)


def offsets_of(sizes: Integers | Sequence[int]) -> Offsets:
    """The running totals of `sizes`, starting with 0."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: Integers, sizes: Integers) -> Offsets:
    """The concatenation of range(start, start + size) over all pairs."""
    offsets = offsets_of(sizes)
    shifts: Offsets = (starts - offsets[:-1]).repeat(sizes)
    return np.arange(offsets[-1]) + shifts


def flags_of(allowed: Bools | None) -> NDArray[np.uint8]:
    """A mask as the kernels take it. To them, an empty one allows everything."""
    return _NO_FLAGS if allowed is None else allowed.view(np.uint8)


def sigmoid(scores: Reals) -> Doubles:
    return 0.5 + 0.5 * np.tanh(0.5 * scores.astype(np.float64))


def positions_in(ascending: Integers, wanted: Integers) -> Offsets:
    """The position of each of `wanted` in `ascending`, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    positions = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return np.where(ascending[positions] == wanted, positions, -1)
