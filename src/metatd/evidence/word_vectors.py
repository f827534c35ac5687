"""Vectors for terms and classes, learnt from the task's own rows. They know its synonyms."""

import math
from typing import Self

import numpy as np

from metatd.core.arrays import Floats, Indices, Rows
from metatd.core.kernels import native, stop_flag
from metatd.core.parts import ensure
from metatd.evidence.interface import (
    Evidence,
    Findings,
    Signals,
    TrainingData,
    check_counts,
    names_with_context,
    with_context,
)
from metatd.features.encoder import unit_rows
from metatd.features.vectors import Vectors
from metatd.tree.candidates import Query

_MEMBERS, _DIMENSIONS = 2, 64  # Two small sets side by side do better than one large one.
_EPOCHS, _RIVALS, _RATE, _DROPOUT, _SCALE, _PRIOR = 3, 512, 0.45, 0.2, 14.0, 0.6
_LEAST_USES, _MOST_TERMS = 3, 150_000
_MOST_ROWS = 300_000
_NAME_WEIGHT = 3.0
_ANCESTORS = 6
# The vectors start from nothing. With less text than this, in terms, they learn too little to pay.
_LEAST_ENTRIES = {"quick": math.inf, "auto": 2_000_000, "thorough": 1}


class WordVectors(Evidence):
    slots: Indices  # By feature: its place in `terms`, or -1.
    terms: Vectors
    classes: Vectors
    bonuses: Floats  # By class: what its size adds to a cosine, in the search for proposals.
    proposals: int = 10

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        from scipy import sparse

        # Of all the documents, so that every fold decides alike. The names come after them.
        entries = data.damped.offsets[data.names.min(initial=len(data.damped))]
        if entries < _LEAST_ENTRIES[data.options["effort"]]:
            return None
        rows = data.documents[:: 1 + len(data.documents) // _MOST_ROWS]
        names = data.damped.take(data.names)
        uses = data.damped.take(rows).column_sizes() + names.column_sizes()
        kept = np.argsort(-uses, kind="stable")[:_MOST_TERMS]
        kept = kept[uses[kept] >= _LEAST_USES]
        slots = np.full(data.damped.width, -1, np.int32)
        slots[kept] = np.arange(len(kept))

        # A class is the sum of its name's terms, a vector of its own, and those of its ancestors.
        # So one with few documents borrows from all that share a word or a branch with it.
        named = data.labels.take(data.names).to_scipy().T.tocsr()
        shares = sparse.diags_array(_NAME_WEIGHT / np.maximum(named.sum(axis=1), 1))
        lineage = step = sparse.eye_array(len(data.taxonomy), format="csr")
        for _ in range(_ANCESTORS):
            lineage = lineage + (step := step @ data.taxonomy.links.to_scipy())
        parts = Rows.from_scipy(
            sparse.hstack([shares @ named @ names.to_scipy()[:, kept], lineage])
        )

        def member(number: int) -> Floats:
            seed = (data.options["seed"] * _MEMBERS + number) % 2**64
            training = native.VectorTraining(
                _DIMENSIONS, _EPOCHS, _RIVALS, _RATE, _DROPOUT, _SCALE, _PRIOR, seed
            )
            return native.learn_vectors(
                *(data.damped.matrix, data.labels.pattern, rows, slots),
                *(parts.matrix, training, stop_flag.get()),
            ).reshape(-1, _DIMENSIONS)

        table = np.hstack([member(number) for number in range(_MEMBERS)])
        classes = unit_rows(parts.to_scipy() @ table) * data.known[:, None]
        sizes = data.labels.take(rows).column_sizes()
        bonuses = np.log1p(sizes, dtype=np.float32) * np.float32(_PRIOR / _SCALE)
        return cls(slots, Vectors.of(table[: len(kept)]), Vectors.of(classes), bonuses)

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.slots) == features, "a term has no place among the vectors")
        ensure(len(self.classes) == len(self.bonuses) == classes, "a class has no vector")
        ensure(self.terms.dimensions == self.classes.dimensions, "the vectors differ in size")
        check_counts(self.proposals)

    def signal_names(self) -> list[str]:
        return names_with_context("cosine by word vectors")

    def examine(self, query: Query) -> Findings:
        vectors = self.terms.embed(query.damped, self.slots)

        def signals(candidates: Rows) -> Signals:
            cosines = self.classes.dots(vectors, candidates)
            return with_context("cosine by word vectors", cosines, candidates)

        near = self.classes.nearest(vectors, self.proposals, query.allowed, self.bonuses)
        return Findings([near], signals)
