"""Similarity to centroids, names and neighbours, measured with a sentence encoder's vectors."""

from functools import partial
from typing import ClassVar, Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.errors import ModelFileError
from metatd.core.kernels import native
from metatd.core.ndarrays import Bools, Floats, Indices
from metatd.core.sparse import MAXIMUM, CsrMatrix, CsrPattern
from metatd.encoders.encoder import Encoded, Encoder, unit_rows
from metatd.evidence.class_vectors import learn_class_vectors
from metatd.evidence.interface import (
    Evidence,
    EvidenceBatch,
    Signals,
    TrainingData,
    check_counts,
    names_with_relative,
    with_relative,
)
from metatd.evidence.votes import Votes
from metatd.features.vectors import Vectors
from metatd.tree.candidates import Query

_MOST_NEIGHBOURS = 100_000  # Each is compared with every document.
_VOTE_POWER = 12
_COSINES_AT_ONCE = 2**22


def _nearest(vectors: Floats, items: Floats, count: int, allowed: Bools | None) -> CsrMatrix:
    """For each vector, the `count` items with the highest positive cosines, best first."""
    count = min(count, len(items))
    blocks = []
    for block in np.array_split(vectors, 1 + len(vectors) * len(items) // _COSINES_AT_ONCE):
        cosines = block @ items.T
        if allowed is not None:
            cosines = cosines * allowed
        best = np.argpartition(cosines, -count, axis=1)[:, -count:]
        values = np.take_along_axis(cosines, best, axis=1).ravel()
        offsets = np.arange(len(block) + 1) * count
        top = CsrMatrix(offsets, best.astype(np.int32).ravel(), len(items), values)
        blocks.append(top.where(values > 0).ranked())
    return CsrMatrix.stack(blocks)


class Embeddings(Evidence):
    encoder: Encoder
    dimensions: int
    # These three are flattened matrices of unit vectors.
    centroids: Floats  # For each class, the mean of its documents and names.
    names: Floats  # For each class, the mean of its names alone.
    documents: Floats  # For each training document that can be a neighbour.
    votes: Votes
    proposals: int = 10
    wordings: Vectors | None = None  # Each name, synonym and note by itself.
    class_wordings: CsrPattern | None = None  # Classes by wordings.
    learnt: Vectors | None = None  # For each class, a vector that sets it apart from the others.

    is_tuned: ClassVar[bool] = False

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if data.encoded is None:
            return None
        # The cold-start prior goes by this name, and trusts the two kinds differently.
        by = "multilingual meaning" if data.encoded.encoder.is_multilingual else "meaning"
        return cls._of(data, data.encoded, by)

    @classmethod
    def _of(cls, data: TrainingData, encoded: Encoded, by: str) -> Self:
        vectors = encoded.rows

        def class_means(rows: Indices) -> Floats:
            return unit_rows(data.weighted_labels(rows).to_scipy().T @ vectors[rows])

        if data.options["neighbours"]:
            neighbours = data.documents[:: 1 + len(data.documents) // _MOST_NEIGHBOURS]
        else:
            neighbours = data.documents[:0]
        wordings = None
        class_wordings = None
        if count := len(data.names):
            wordings = Vectors.of(vectors[data.names])
            class_wordings = data.labels.take(data.names).by_column(np.arange(count), count)
        rows = np.concatenate([data.documents, data.names])
        centroids = class_means(rows)
        learnt = encoded.classes
        if learnt is None:
            labels = data.weighted_labels(rows)
            learnt = learn_class_vectors(vectors[rows], labels, centroids, data.options["seed"])
        return cls(
            encoder=encoded.encoder,
            dimensions=vectors.shape[1],
            centroids=centroids.ravel(),
            names=class_means(data.names).ravel(),
            documents=vectors[neighbours].ravel(),
            votes=Votes.of(data, neighbours, by=by, power=_VOTE_POWER),
            wordings=wordings,
            class_wordings=class_wordings,
            learnt=Vectors.of(learnt),
        )

    def check_fits(self, features: int, classes: int) -> None:
        ensure(self.dimensions > 0, "the embeddings have no size")
        size = classes * self.dimensions
        ensure(len(self.centroids) == len(self.names) == size, "a class has no embedding")
        neighbours = len(self.votes.labels)
        ensure(len(self.documents) == neighbours * self.dimensions, "a document has no embedding")
        self.votes.check_fits(neighbours, classes)
        check_counts(self.proposals)

        wordings = len(self.wordings) if self.wordings else 0
        listed = len(self.class_wordings.indices) if self.class_wordings else 0
        ensure(wordings == listed, "a name has no embedding")
        if self.class_wordings:
            self.class_wordings.check(classes, wordings)
        for vectors in filter(None, (self.wordings, self.learnt)):
            padding = vectors.dimensions - self.dimensions
            ensure(0 <= padding < native.LANES, "the vectors differ in size")
        ensure(self.learnt is None or len(self.learnt) == classes, "a class has no learnt vector")

    def signal_names(self) -> list[str]:
        cosines = ["centroid cosine", "name cosine"]
        if self.wordings:
            cosines.append("nearest name")
        if self.learnt:
            cosines.append("class cosine")
        names = names_with_relative(*(f"{cosine} by {self.votes.by}" for cosine in cosines))
        return self.votes.signal_names() + names if self._has_votes else names

    @property
    def _has_votes(self) -> bool:
        return len(self.documents) > 0

    @cached_property
    def _wording_classes(self) -> Indices:
        assert self.class_wordings
        order = np.argsort(self.class_wordings.indices)
        return self.class_wordings.row_numbers()[order].astype(np.int32)

    def _unflattened(self, vectors: Floats) -> Floats:
        return vectors.reshape(-1, self.dimensions)

    def _encode(self, query: Query) -> Floats:
        # The query's embeddings are those of --embeddings, and never a tuned encoder's.
        if query.embeddings is not None and not self.is_tuned:
            return query.embeddings
        vectors = self.encoder.encode(query.texts.joined())
        return self.encoder.with_titles(vectors, query.texts.titles())

    def compute(self, query: Query) -> EvidenceBatch:
        vectors = self._encode(query)
        if vectors.shape[1] != self.dimensions:
            raise ModelFileError("The model is damaged: its embeddings do not fit its encoder.")
        kernels = []
        if self._has_votes:
            documents = self._unflattened(self.documents)
            neighbours = _nearest(vectors, documents, self.votes.voters, allowed=None)
            kernels.append(self.votes.count(neighbours))
        return EvidenceBatch(
            kernels=kernels,
            proposals=self._propose(vectors, query.allowed),
            signals=partial(self._signals, vectors),
        )

    def _propose(self, vectors: Floats, allowed: Bools | None) -> list[CsrMatrix]:
        count = self.proposals
        centroids = self._unflattened(self.centroids)
        proposals = [
            _nearest(vectors, centroids, count, allowed),
            _nearest(vectors, self._unflattened(self.names), count, allowed),
        ]
        if self.wordings:
            allowed_wordings = None if allowed is None else allowed[self._wording_classes]
            wordings = self.wordings.nearest(vectors, count, allowed_wordings)
            classes = self._wording_classes[wordings.indices]
            proposals.append(CsrMatrix(wordings.offsets, classes, len(centroids), wordings.values))
        if self.learnt:
            proposals.append(self.learnt.nearest(vectors, count, allowed))
        return proposals

    def _signals(self, vectors: Floats, candidates: CsrMatrix) -> Signals:
        cosines = {}
        for name, flattened in (("centroid cosine", self.centroids), ("name cosine", self.names)):
            by_class = self._unflattened(flattened)
            by_row = [by_class[candidates[row]] @ vector for row, vector in enumerate(vectors)]
            cosines[name] = np.concatenate([np.zeros(0, np.float32), *by_row])
        if self.wordings and self.class_wordings:
            by_candidate = self.class_wordings.take(candidates.indices)
            by_document = CsrPattern(
                by_candidate.offsets[candidates.offsets], by_candidate.indices, by_candidate.width
            )
            wording_cosines = self.wordings.dots(vectors, by_document)
            cosines["nearest name"] = by_candidate.reduce(wording_cosines, MAXIMUM)
        if self.learnt:
            cosines["class cosine"] = self.learnt.dots(vectors, candidates)

        signals: Signals = {}
        for name, values in cosines.items():
            signals |= with_relative(f"{name} by {self.votes.by}", values, candidates)
        return signals


class TunedEncoder(Embeddings):
    """The same signals, from the encoder of --fine-tune."""

    is_tuned: ClassVar[bool] = True

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        return cls._of(data, data.tuned, "tuned meaning") if data.tuned else None
