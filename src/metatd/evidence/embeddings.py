"""Centroids, names and neighbours again, by the meaning that a sentence encoder gives them."""

from typing import Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.errors import ModelFileError
from metatd.core.kernels import native
from metatd.core.ndarrays import Bools, Floats, Indices
from metatd.core.sparse import MAXIMUM, CsrMatrix, CsrPattern
from metatd.data.documents import Texts
from metatd.encoders.encoder import Encoded, Encoder, unit_rows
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
from metatd.features.vectors import Vectors
from metatd.tree.candidates import Query

_MOST_NEIGHBOURS = 100_000  # Each is compared with every document.
_POWER = 12
_COSINES_AT_ONCE = 2**22


def _nearest(vectors: Floats, items: Floats, count: int, allowed: Bools | None) -> CsrMatrix:
    count, parts = min(count, len(items)), []
    for some in np.array_split(vectors, 1 + len(vectors) * len(items) // _COSINES_AT_ONCE):
        cosines = some @ items.T if allowed is None else (some @ items.T) * allowed
        best = np.argpartition(cosines, -count, axis=1)[:, -count:]
        values = np.take_along_axis(cosines, best, axis=1).ravel()
        found = CsrMatrix(
            np.arange(len(some) + 1) * count, best.astype(np.int32).ravel(), len(items), values
        )
        parts.append(found.where(values > 0).ranked())
    return CsrMatrix.stack(parts)


class Embeddings(Evidence):
    encoder: Encoder
    dimensions: int
    centroids: Floats  # Each of these three holds unit vectors, one after another.
    names: Floats
    documents: Floats
    votes: Votes
    proposals: int = 10
    wordings: Vectors | None = None  # Each name, synonym and note by itself.
    class_wordings: CsrPattern | None = None
    learnt: Vectors | None = None  # By class, if they were learnt with the encoder.

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        return cls._of(data, data.encoded, "meaning") if data.encoded else None

    @classmethod
    def _of(cls, data: TrainingData, encoded: Encoded, by: str) -> Self:
        vectors = encoded.rows

        def by_class(rows: Indices) -> Floats:
            return unit_rows(data.weighed(rows).to_scipy().T @ vectors[rows]).ravel()

        rows = data.documents
        kept = (
            rows[:: 1 + len(rows) // _MOST_NEIGHBOURS] if data.options["neighbours"] else rows[:0]
        )
        centroids, names = by_class(np.concatenate([rows, data.names])), by_class(data.names)
        named = len(data.names)
        return cls(
            encoded.encoder,
            vectors.shape[1],
            centroids,
            names,
            vectors[kept].ravel(),
            Votes.of(data, kept, by, _POWER),
            wordings=Vectors.of(vectors[data.names]) if named else None,
            class_wordings=data.labels.take(data.names).by_column(np.arange(named), named)
            if named
            else None,
            learnt=None if encoded.classes is None else Vectors.of(encoded.classes),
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
        count = len(self.wordings or ())
        ensure(
            count == len(self.class_wordings.indices if self.class_wordings else ()),
            "a name has no embedding",
        )
        if self.class_wordings:
            self.class_wordings.check(classes, count)
        for own in filter(None, (self.wordings, self.learnt)):
            ensure(
                0 <= own.dimensions - self.dimensions < native.LANES, "the vectors differ in size"
            )
        ensure(self.learnt is None or len(self.learnt) == classes, "a class has no learnt vector")

    def signal_names(self) -> list[str]:
        cosines = ["centroid cosine", "name cosine"]
        cosines += ["nearest name"] * bool(self.wordings) + ["class cosine"] * bool(self.learnt)
        named = names_with_context(*(f"{cosine} by {self.votes.by}" for cosine in cosines))
        return self.votes.signal_names() + named if self._has_votes else named

    @property
    def _has_votes(self) -> bool:
        return len(self.documents) > 0

    @cached_property
    def _wording_classes(self) -> Indices:
        assert self.class_wordings
        return self.class_wordings.row_numbers()[np.argsort(self.class_wordings.indices)].astype(
            np.int32
        )

    def _encoded(self, query: Query) -> Floats:
        if query.embeddings is not None and not self.learnt:
            return query.embeddings
        assert isinstance(query.content, Texts)
        return self.encoder.encode(query.content.joined())

    def compute(self, query: Query) -> Findings:
        vectors, count, allowed = self._encoded(query), self.proposals, query.allowed
        if vectors.shape[1] != self.dimensions:
            raise ModelFileError("The model is damaged: its embeddings do not fit its encoder.")
        centroids, names, documents = (
            x.reshape(-1, self.dimensions) for x in (self.centroids, self.names, self.documents)
        )
        found = [_nearest(vectors, x, count, allowed) for x in (centroids, names)]
        voted = []
        if self._has_votes:
            voted.append(self.votes.count(_nearest(vectors, documents, self.votes.voters, None)))
        if self.wordings:
            classes = self._wording_classes
            near = self.wordings.nearest(
                vectors, count, None if allowed is None else allowed[classes]
            )
            found.append(CsrMatrix(near.offsets, classes[near.indices], len(names), near.values))
        if self.learnt:
            found.append(self.learnt.nearest(vectors, count, allowed))

        def signals(candidates: CsrMatrix) -> Signals:
            cosines = {}
            for name, items in (("centroid cosine", centroids), ("name cosine", names)):
                each = [items[candidates[row]] @ vector for row, vector in enumerate(vectors)]
                cosines[name] = np.concatenate([np.zeros(0, np.float32), *each])
            if self.wordings and self.class_wordings:
                own = self.class_wordings.take(candidates.indices)
                pairs = CsrPattern(own.offsets[candidates.offsets], own.indices, own.width)
                cosines["nearest name"] = own.reduce(self.wordings.dots(vectors, pairs), MAXIMUM)
            if self.learnt:
                cosines["class cosine"] = self.learnt.dots(vectors, candidates)
            result: Signals = {}
            for name, values in cosines.items():
                result |= with_context(f"{name} by {self.votes.by}", values, candidates)
            return result

        return Findings(voted, found, signals)


class TunedEncoder(Embeddings):
    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        return cls._of(data, data.tuned, "tuned meaning") if data.tuned else None
