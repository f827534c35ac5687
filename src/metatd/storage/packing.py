"""Arrays in fewer bytes, with no loss. cpp/core/bit_packing.hpp describes the bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.component import ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats

_INTEGERS = (np.int8, np.uint8, np.int32, np.uint32, np.int64)
_LEAST_SIZE = 2048
# Unpacking takes time, and processes cannot share the result. So it must save a fair part.
_MOST_SHARE = 0.8
_SAMPLE_SIZE = 1024


class Packed(NamedTuple):
    bits: NDArray[np.uint8]
    levels: Floats | None = None  # For floats, the distinct ones. `bits` has their positions.


def packed(array: NDArray[Any]) -> Packed | None:
    """None if the array is better stored as it is."""
    if array.size < _LEAST_SIZE:
        return None
    levels = None
    integers = np.ascontiguousarray(array)
    if array.dtype == np.float32 and _has_many_repeats(array):
        levels, integers = _by_frequency(integers)
    if integers.dtype not in _INTEGERS:
        return None
    bits = native.pack_integers(integers)
    size = bits.nbytes + (0 if levels is None else levels.nbytes)
    return Packed(bits, levels) if len(bits) and size <= _MOST_SHARE * array.nbytes else None


def _has_many_repeats(floats: Floats) -> bool:
    sample = floats[:: len(floats) // _SAMPLE_SIZE]
    return 2 * len(set(sample.tolist())) < len(sample)


def _by_frequency(floats: Floats) -> tuple[Floats, NDArray[np.int32]]:
    """The distinct floats, and each one's position. The commonest come first, to need few bits."""
    distinct, positions, counts = np.unique(
        floats.view(np.uint32), return_inverse=True, return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    return distinct[order].view(np.float32), np.argsort(order).astype(np.int32)[positions]


def unpacked(stored: Packed, dtype: np.dtype[Any], size: int) -> NDArray[Any]:
    ensure(0 <= size <= 8 * len(stored.bits), "an array is cut short")
    has_right_type = dtype in _INTEGERS if stored.levels is None else dtype == np.float32
    ensure(has_right_type, "an array has the wrong type")
    integers = np.empty(size, dtype if stored.levels is None else np.int32)
    native.unpack_integers(stored.bits, integers)
    return integers if stored.levels is None else stored.levels.take(integers)
