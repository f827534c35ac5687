"""Centroids, names and neighbours again, by the meaning that a sentence encoder gives them."""

from typing import Self

import numpy as np

from metatd.core.arrays import Bools, Floats, Indices, Lists, Rows
from metatd.core.errors import ModelFileError
from metatd.core.parts import ensure
from metatd.data.documents import Texts
from metatd.evidence.interface import (
    Evidence,
    Findings,
    Signals,
    TrainingData,
    check_counts,
    names_with_context,
    with_context,
)
from metatd.evidence.votes import Votes
from metatd.features.encoder import Encoder, unit_rows
from metatd.tree.candidates import Query

_MOST_NEIGHBOURS = 100_000  # Each is compared with every document.
_POWER = 12
_COSINES_AT_ONCE = 2**22


def _nearest(vectors: Floats, items: Floats, count: int, allowed: Bools | None) -> Rows:
    count, parts = min(count, len(items)), []
    for some in np.array_split(vectors, 1 + len(vectors) * len(items) // _COSINES_AT_ONCE):
        cosines = some @ items.T if allowed is None else (some @ items.T) * allowed
        best = np.argpartition(cosines, -count, axis=1)[:, -count:]
        values = np.take_along_axis(cosines, best, axis=1).ravel()
        found = Rows(
            np.arange(len(some) + 1) * count, best.astype(np.int32).ravel(), len(items), values
        )
        parts.append(found.where(values > 0).ranked())
    return Rows.stack(parts)


class Embeddings(Evidence):
    encoder: Encoder
    dimensions: int
    centroids: Floats  # Each of these three holds unit vectors, one after another.
    names: Floats
    documents: Floats
    votes: Votes
    proposals: int = 10

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        encoder, vectors = data.encoder, data.embeddings
        if encoder is None or vectors is None:
            return None

        def by_class(rows: Indices) -> Floats:
            return unit_rows(data.weighed(rows).to_scipy().T @ vectors[rows]).ravel()

        rows = data.documents
        kept = (
            rows[:: 1 + len(rows) // _MOST_NEIGHBOURS] if data.options["neighbours"] else rows[:0]
        )
        centroids, names = by_class(np.concatenate([rows, data.names])), by_class(data.names)
        return cls(
            encoder,
            vectors.shape[1],
            centroids,
            names,
            vectors[kept].ravel(),
            Votes.of(data, kept, "meaning", _POWER),
        )

    def check_fits(self, features: int, classes: int) -> None:
        ensure(self.dimensions > 0, "the embeddings have no size")
        ensure(
            len(self.centroids) == len(self.names) == classes * self.dimensions,
            "a class has no embedding",
        )
        ensure(
            len(self.documents) == len(self.votes.labels) * self.dimensions,
            "a document has no embedding",
        )
        self.votes.check_fits(len(self.votes.labels), classes)
        check_counts(self.proposals)

    def signal_names(self) -> list[str]:
        voted = self.votes.signal_names() if len(self.documents) else []
        return voted + names_with_context("centroid cosine by meaning", "name cosine by meaning")

    def examine(self, query: Query) -> Findings:
        vectors = query.embeddings
        if vectors is None:
            assert isinstance(query.content, Texts)
            vectors = self.encoder.encode(query.content.joined())
        if vectors.shape[1] != self.dimensions:
            raise ModelFileError("The model is damaged: its embeddings do not fit its encoder.")
        centroids, names, documents = (
            x.reshape(-1, self.dimensions) for x in (self.centroids, self.names, self.documents)
        )
        found: list[Lists] = [
            _nearest(vectors, items, self.proposals, query.allowed) for items in (centroids, names)
        ]
        voted = (
            self.votes.count(_nearest(vectors, documents, self.votes.voters, None))
            if len(documents)
            else None
        )
        found += voted.proposals if voted else []

        def signals(candidates: Rows) -> Signals:
            result = voted.signals(candidates) if voted else {}
            for name, items in (("centroid", centroids), ("name", names)):
                cosines = [items[candidates[row]] @ vector for row, vector in enumerate(vectors)]
                result |= with_context(
                    f"{name} cosine by meaning",
                    np.concatenate([np.zeros(0, np.float32), *cosines]),
                    candidates,
                )
            return result

        return Findings(found, signals)
