"""Finding rows that are near copies of each other. cpp/features/near_copies.hpp says which those are."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Hashes, Indices, offsets_of
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Content, Documents, Texts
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
    """Equal for rows with the same terms. In a dense matrix all have those, so the values count."""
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

    def add(self, content: Content) -> None:
        texts = content.joined() if isinstance(content, Texts) else ("",) * len(content)
        sizes, sketches = native.sketch_texts(texts, _alphabet(), stop_flag.get())
        self._sizes += sizes.data
        self._bytes += sketches.data

    def clusters(self, labels: Hashes, fingerprints: Hashes) -> Indices:
        """By row, the first row of its cluster. `labels` is equal for rows with equal labels."""
        offsets = offsets_of(np.frombuffer(self._sizes, np.int64))
        sketches = np.frombuffer(self._bytes, np.uint8)
        return native.near_copies(offsets, sketches, labels, fingerprints, stop_flag.get())

    def clear(self) -> None:
        self._sizes, self._bytes = bytearray(), bytearray()


def near_copies(documents: Documents) -> Indices:
    """By row, the first row of its cluster."""
    (sketches := Sketches()).add(content := documents.content)
    if isinstance(content, Texts):
        content = TextAnalyser(1, (TermRule(0, "word"),)).count(content).counts
        fingerprints = native.fingerprints(content.pattern)
    else:
        fingerprints = fingerprints_of(content)
    numbers: dict[frozenset[str], int] = {}
    labels = [numbers.setdefault(frozenset(own), len(numbers)) for own in documents.labels]
    return sketches.clusters(np.array(labels, np.uint64), fingerprints)
