"""Finding rows that are near copies of each other, as cpp/features/near_copies.hpp defines them."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Hashes, Indices, offsets_of
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Content, Documents, joined_texts
from metatd.features.alphabet import installed_alphabet
from metatd.features.analysers import TermRule, TextAnalyser

_LARGEST_INDEX = 2**31 - 1


@cache
def _alphabet() -> NDArray[np.uint16]:
    table = installed_alphabet().table.copy()
    characters = np.arange(len(table), dtype=np.uint32).view("U1")
    table[np.strings.isspace(characters)] = native.BLANK
    table[np.strings.isdigit(characters)] = native.DIGIT
    return table


def fingerprints_of(matrix: CsrMatrix) -> Hashes:
    """A hash of each row's terms. If the matrix is dense, that includes their values."""
    if 2 * len(matrix.indices) <= len(matrix) * matrix.width:
        return native.fingerprints(matrix.pattern)
    mixed = matrix.values.view(np.int32) * np.int64(31) + matrix.indices * np.int64(1_000_003)
    entries = (mixed % _LARGEST_INDEX).astype(np.int32)
    return native.fingerprints(CsrPattern(matrix.offsets, entries, _LARGEST_INDEX).pattern)


@dataclass
class Sketches:
    """The little of each text that is needed to compare it, kept as the texts stream past."""

    # Each grows in place. Pieces would have to be joined, and their memory would not come back.
    _sizes: bytearray = field(default_factory=bytearray)
    _bytes: bytearray = field(default_factory=bytearray)

    def extend(self, other: "Sketches") -> None:
        self._sizes += other._sizes
        self._bytes += other._bytes

    def add(self, content: Content) -> None:
        sizes, sketches = native.sketch_texts(joined_texts(content), _alphabet(), stop_flag.get())
        self._sizes += sizes.data
        self._bytes += sketches.data

    def clusters(self, labels: Hashes, fingerprints: Hashes) -> Indices:
        """By row, the first row of its cluster. `labels` is equal for rows with equal labels."""
        offsets = offsets_of(np.frombuffer(self._sizes, np.int64))
        sketches = np.frombuffer(self._bytes, np.uint8)
        return native.near_copies(offsets, sketches, labels, fingerprints, stop_flag.get())

    def clear(self) -> None:
        self._sizes = bytearray()
        self._bytes = bytearray()


def near_copies(documents: Documents) -> Indices:
    """By row, the first row of its cluster."""
    content = documents.content
    sketches = Sketches()
    sketches.add(content)
    if isinstance(content, CsrMatrix):
        fingerprints = fingerprints_of(content)
    else:
        words = TextAnalyser(1, (TermRule(0, "word"),)).count(content).counts
        fingerprints = native.fingerprints(words.pattern)
    label_sets: dict[frozenset[str], int] = {}
    labels = [label_sets.setdefault(frozenset(row), len(label_sets)) for row in documents.labels]
    return sketches.clusters(np.array(labels, np.uint64), fingerprints)
