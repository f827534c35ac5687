"""Vectors for terms and classes, learnt from the task's own rows. They know its synonyms."""

import math
from functools import partial
from typing import ClassVar, Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Floats
from metatd.core.sparse import MAXIMUM, CsrMatrix, CsrPattern
from metatd.encoders.encoder import unit_rows
from metatd.evidence.interface import (
    Evidence,
    Findings,
    TrainingData,
    check_counts,
    names_with_context,
)
from metatd.features.vectors import TermVectors, Vectors
from metatd.tree.candidates import Query

_MEMBERS, _DIMENSIONS = 2, 64  # Two small sets side by side do better than one large one.
_EPOCHS, _RIVALS, _RATE, _DROPOUT, _SCALE, _PRIOR = 3, 384, 0.45, 0.2, 14.0, 0.6
_LEAST_USES, _MOST_TERMS = 3, 150_000
_MOST_ROWS = 300_000
_NAME_WEIGHT = 3.0
_ANCESTORS = 6
_GROUPS, _PROBES = 2, 10  # The groups number twice the root of the classes.
_CENTRE = 0.5  # The share of its best bonus that a group gets.
# The vectors start from nothing. With less text than this, in terms, they learn too little to pay.
_LEAST_ENTRIES = {"quick": math.inf, "auto": 2_000_000, "thorough": 1}


class WordVectors(Evidence):
    terms: TermVectors
    classes: Vectors
    size_bonuses: Floats  # By class: what its size adds to a cosine, in the search for proposals.
    centres: Vectors  # Of groups of similar classes. The search looks into only so many:
    probes: int
    members: CsrPattern
    proposals: int = 10

    uses_threads: ClassVar[bool] = True

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        from scipy import sparse

        # Of all the documents, so that every fold decides alike. The names come after them.
        entries = data.sqrt_tf.offsets[data.names.min(initial=len(data.sqrt_tf))]
        if entries < _LEAST_ENTRIES[data.options["effort"]]:
            return None
        rows = data.documents[:: 1 + len(data.documents) // _MOST_ROWS]
        names, sizes = data.sqrt_tf.take(data.names), data.labels.take(rows).column_sizes()
        starts, epochs = [np.zeros(0, np.float32)] * _MEMBERS, _EPOCHS
        if data.is_final and (earlier := data.carried.pop(cls.__name__, None)):
            kept, seen, starts = earlier
            fresh = np.setdiff1d(data.documents, seen)[:: 1 + len(data.documents) // _MOST_ROWS]
            rows, epochs = np.concatenate([rows, fresh, fresh]), 1
        else:
            uses = data.sqrt_tf.column_sizes()  # Which terms are common says nothing of the labels.
            kept = np.argsort(-uses, kind="stable")[:_MOST_TERMS]
            kept = kept[uses[kept] >= _LEAST_USES]
        slots = np.full(data.sqrt_tf.width, -1, np.int32)
        slots[kept] = np.arange(len(kept))

        # A class is the sum of its name's terms, a vector of its own, and those of its ancestors.
        # So one with few documents borrows from all that share a word or a branch with it.
        named = data.labels.take(data.names).to_scipy().T.tocsr()
        shares = sparse.diags_array(_NAME_WEIGHT / np.maximum(named.sum(axis=1), 1))
        lineage = step = sparse.eye_array(len(data.taxonomy), format="csr")
        for _ in range(_ANCESTORS):
            lineage = lineage + (step := step @ data.taxonomy.links.to_scipy())
        parts = CsrMatrix.from_scipy(
            sparse.hstack([shares @ named @ names.to_scipy()[:, kept], lineage])
        )

        def member(number: int) -> Floats:
            seed = (data.options["seed"] * _MEMBERS + number) % 2**64
            training = native.VectorTraining(
                _DIMENSIONS, epochs, _RIVALS, _RATE, _DROPOUT, _SCALE, _PRIOR, seed
            )
            return native.learn_vectors(
                *(data.sqrt_tf.matrix, data.labels.pattern, rows, slots),
                *(parts.matrix, training, starts[number], stop_flag.get()),
            )

        states = list(data.executor.map(member, range(_MEMBERS)))
        if not data.is_final and data.options["effort"] != "thorough":
            data.carried[cls.__name__] = kept, data.documents, states
        tables = [own[: -parts.width].reshape(-1, _DIMENSIONS) for own in states]
        sums = np.hstack(list(data.executor.map(parts.to_scipy().dot, tables)))
        classes = unit_rows(sums) * data.known[:, None]
        size_bonuses = np.log1p(sizes, dtype=np.float32) * np.float32(_PRIOR / _SCALE)
        centres, members = _groups(classes, data)
        terms = TermVectors.of([table[: len(kept)] for table in tables], slots)
        return cls(terms, Vectors.of(classes), size_bonuses, centres, _PROBES, members)

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.terms.slots) == features, "a term has no place among the vectors")
        ensure(len(self.classes) == len(self.size_bonuses) == classes, "a class has no vector")
        sizes = {own.dimensions for own in (self.terms, self.classes, self.centres)}
        ensure(len(sizes) == 1, "the vectors differ in size")
        self.members.check(len(self.centres), classes)
        check_counts(self.proposals, self.probes)

    def signal_names(self) -> list[str]:
        return names_with_context("cosine by word vectors")

    def _bonuses_within(self, allowed: Bools) -> tuple[Floats, Floats]:
        """Of the classes, and of their groups. One of minus infinity is never found."""
        own = np.where(allowed & (self.classes.scales > 0), self.size_bonuses, -np.inf)
        best = self.members.reduce(own[self.members.indices], MAXIMUM)
        return own, best * np.float32(_CENTRE)

    @cached_property
    def _bonuses(self) -> tuple[Floats, Floats]:
        return self._bonuses_within(np.ones(len(self.classes), bool))

    def compute(self, query: Query) -> Findings:
        allowed = query.allowed
        own, of_groups = self._bonuses if allowed is None else self._bonuses_within(allowed)
        found = native.vector_findings(
            *(query.sqrt_tf.matrix, self.terms.kernel, self.classes.kernel, own, self.proposals),
            *(self.centres.kernel, of_groups, self.members.pattern, self.probes, stop_flag.get()),
        )
        return Findings([found])


def _groups(vectors: Floats, data: TrainingData) -> tuple[Vectors, CsrPattern]:
    """By k-means, whose first rounds see only a sample. Unless sparing, there is one group."""
    known = np.flatnonzero(data.known)
    count = math.ceil(_GROUPS * len(known) ** 0.5) if data.is_sparing else 1
    centres, sample = (
        vectors[known[:: math.ceil(len(known) / count)]],
        known[:: 1 + len(known) // 50_000],
    )
    for classes in (sample, sample, known) if count > 1 else (known,):
        search = partial(Vectors.of(centres).nearest, count=1, allowed=None)
        parts = np.array_split(classes, 2 + len(classes) // 10_000)
        nearest = CsrMatrix.stack(data.executor.map(search, (vectors[own] for own in parts)))
        members = nearest.by_column(classes, len(vectors))
        members = members.take(np.flatnonzero(members.sizes))
        centres = unit_rows(members.to_scipy() @ vectors)
    return Vectors.of(centres), members
