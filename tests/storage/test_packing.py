import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatd.core.kernels import native
from metatd.storage.packing import Packed, packed, unpacked

TYPES = [np.int8, np.uint8, np.int32, np.uint32, np.int64]


def test_the_bits_on_paper():
    # 1, 2, 3 and 0 take two bits each, which fill a byte from its low end: 00 11 10 01.
    bits = native.pack_integers(np.array([1, 2, 3, 0], np.uint8))
    assert bits.tolist() == [2, 0b00111001] + [0] * (15 + 8)
    # These rise by 1, so their differences take one bit each. Bit 6 of the first byte says so.
    assert native.pack_integers(np.arange(1, 65)).tolist() == [64 + 1] + [255] * 8 + [0] * 8


@given(st.sampled_from(TYPES), st.integers(0, 300), st.integers(0, 55), st.booleans(), st.data())
def test_integers_come_back_the_same(type, size, bits, ascending, data):
    limits = np.iinfo(type)
    random = np.random.default_rng(data.draw(st.integers(0, 2**16)))
    lowest, highest = max(limits.min, -(2**bits)), min(limits.max, 2**bits - 1)
    integers = random.integers(lowest, highest, size, type, endpoint=True)
    if ascending:
        integers.sort()
    stored = Packed(native.pack_integers(integers))
    assert unpacked(stored, integers.dtype, size).tolist() == integers.tolist()


def test_floats_with_few_values_come_back_bit_for_bit():
    floats = np.random.default_rng(0).choice(np.array([0.0, -0.0, 0.1, 7], np.float32), 5000)
    stored = packed(floats)
    assert stored.bits.nbytes < floats.nbytes / 10
    assert unpacked(stored, floats.dtype, 5000).tobytes() == floats.tobytes()


def test_an_array_that_would_not_shrink_stays_as_it_is():
    random = np.random.default_rng(0)
    assert packed(random.integers(-(2**62), 2**62, 5000)) is None
    assert packed(random.integers(256, size=5000, dtype=np.uint8)) is None
    assert packed(random.random(5000, np.float32)) is None


@given(st.binary(max_size=80), st.integers(-1, 200))
def test_any_bytes_are_refused_or_read(bits, size):
    try:
        result = unpacked(Packed(np.frombuffer(bits, np.uint8)), np.dtype(np.int32), size)
    except ValueError as error:
        assert "an array is" in str(error)
    else:
        assert len(result) == size


def test_a_forged_size_takes_no_memory():
    with pytest.raises(ValueError, match="cut short"):
        unpacked(packed(np.arange(5000)), np.dtype(np.int64), 2**50)
