"""The training texts, which a model holds only under `--keep-examples`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Offsets, offsets_of
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.postings import PackedRows, nearest


@dataclass(frozen=True)
class Example:
    text: str
    labels: list[str]
    similarity: float


class Examples(Component):
    offsets: Offsets  # Where each text starts in `utf8`.
    utf8: NDArray[np.uint8]
    labels: CsrPattern
    postings: PackedRows

    @classmethod
    def of(cls, texts: Sequence[str], labels: CsrPattern, postings: PackedRows) -> "Examples":
        encoded = [text.encode(errors="replace") for text in texts]
        offsets = offsets_of([len(text) for text in encoded])
        return cls(offsets, np.frombuffer(b"".join(encoded), np.uint8), labels, postings)

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.offsets) == len(self.labels) + 1, "an example has no text")
        self.labels.check(self.postings.width, classes)
        self.postings.check(features, len(self.labels))

    def like(self, vector: CsrMatrix, count: int, taxonomy: Taxonomy) -> list[Example]:
        similar = nearest(vector, self.postings, count, None)
        examples = []
        for row, similarity in zip(similar.indices.tolist(), similar.values.tolist(), strict=True):
            utf8 = self.utf8[self.offsets[row] : self.offsets[row + 1]].tobytes()
            labels = [taxonomy.ids[label] for label in self.labels[row]]
            examples.append(Example(utf8.decode(errors="replace"), labels, similarity))
        return examples
