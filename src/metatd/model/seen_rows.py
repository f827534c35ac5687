"""The texts that a model learnt from, by their hashes. Its answers to them prove nothing."""

import numpy as np
import xxhash

from metatd.core.component import Component
from metatd.core.ndarrays import Bools, Hashes
from metatd.data.documents import Documents, Texts, identity
from metatd.io.writers import unescape_formula


def row_hashes(documents: Documents) -> Hashes:
    """Equal for texts that differ only in case and spacing. It is part of the model's format."""
    if isinstance(documents.content, Texts):
        texts = (identity(unescape_formula(text)) for text in documents.content.joined())
        contents = (text.encode(errors="replace") for text in texts)
    else:
        contents = (vector for vector in documents.identities() if isinstance(vector, bytes))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, contents), np.uint64, len(documents))


class SeenRows(Component):
    hashes: Hashes  # Ascending.

    def contains(self, documents: Documents) -> Bools:
        wanted = row_hashes(documents)
        if not len(self.hashes):
            return np.zeros(len(wanted), bool)
        places = np.minimum(self.hashes.searchsorted(wanted), len(self.hashes) - 1)
        return np.asarray(self.hashes[places] == wanted)
