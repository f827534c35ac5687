"""The texts that a model learnt from, by their hashes. Its answers to them prove nothing."""

import numpy as np
import xxhash

from metatd.core.component import Component
from metatd.core.ndarrays import Bools, Hashes, positions_in
from metatd.data.documents import Documents, identity
from metatd.io.writers import unescape_formula


def row_hashes(documents: Documents) -> Hashes:
    """Equal for texts that differ only in case and spacing. It is part of the model's format."""
    texts = documents.texts
    if texts is None:
        contents = (vector for vector in documents.identities() if isinstance(vector, bytes))
    else:
        normalised = (identity(unescape_formula(text)) for text in texts.joined())
        contents = (text.encode(errors="replace") for text in normalised)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, contents), np.uint64, len(documents))


class SeenRows(Component):
    hashes: Hashes  # Of the texts, ascending.
    fingerprints: Hashes  # Of their terms, ascending. A prediction has these at hand.

    def contains(self, documents: Documents) -> Bools:
        return positions_in(self.hashes, row_hashes(documents)) >= 0
