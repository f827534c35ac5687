"""The texts that a model learnt from, by their hashes. Its answers to them prove nothing."""

from functools import cache

import numpy as np
import xxhash
from numpy.typing import NDArray

from metatd.core.component import Component
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Hashes, positions_in
from metatd.data.documents import Content, Documents, Texts, vector_bytes
from metatd.features.alphabet import installed_alphabet


@cache
def _lower_case() -> NDArray[np.uint16]:
    letters = installed_alphabet().table
    points = np.arange(len(letters), dtype=np.uint32)
    table = np.where(letters > 0, letters, points).astype(np.uint16)
    table[np.strings.isspace(points.view("U1"))] = 0
    table[ord("'")] = 0  # A CSV file has one before a cell that looks like a formula.
    return table


def row_hashes(content: Content) -> Hashes:
    """Equal for texts that differ only in case and spacing. It is part of the model's format."""
    if isinstance(content, Texts):
        return native.hash_texts(list(content.normal), _lower_case(), stop_flag.get())
    return np.fromiter(map(xxhash.xxh3_64_intdigest, vector_bytes(content)), np.uint64)


class SeenRows(Component):
    hashes: Hashes  # Of the texts, ascending.
    fingerprints: Hashes  # Of their terms, ascending. A prediction has these at hand.

    def contains(self, documents: Documents) -> Bools:
        return positions_in(self.hashes, row_hashes(documents.content)) >= 0
