"""Looking texts up by their wording, whatever their case, spacing and punctuation."""

import re
from collections.abc import Sequence

import numpy as np
import xxhash

from metatd.core.component import Component
from metatd.core.ndarrays import Hashes, Offsets, positions_in
from metatd.data.documents import Texts
from metatd.features.alphabet import Alphabet

_BETWEEN_DIGITS = re.compile(r" (?<=\d ) *(?=\d)")  # 1.5 is not 15.


def keys_of(plain: Sequence[str]) -> Hashes:
    """A hash for each text, which has been through `Alphabet.plain`."""
    squeezed = (_BETWEEN_DIGITS.sub(".", text).replace(" ", "") for text in plain)
    hashes = [xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in squeezed]
    return np.array(hashes, np.uint64)


class ExactMatchTable(Component):
    alphabet: Alphabet
    keys: Hashes  # Ascending.

    def find(self, texts: Texts) -> Offsets:
        """Each text's position in `keys`, or -1."""
        if not len(self.keys):  # This spares hashing the texts.
            return np.full(len(texts), -1)
        return positions_in(self.keys, keys_of(self.alphabet.plain(texts.joined())))
