"""Vectors for terms and classes, learnt from the training rows, which capture their synonyms."""

import math
from functools import partial
from typing import ClassVar, Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Floats, Offsets
from metatd.core.sparse import MAXIMUM, CsrMatrix, CsrPattern
from metatd.encoders.encoder import unit_rows
from metatd.evidence.interface import (
    Evidence,
    EvidenceBatch,
    TrainingData,
    check_counts,
    names_with_relative,
)
from metatd.features.vectors import TermVectors, Vectors
from metatd.tree.candidates import Query

_ENSEMBLE_SIZE = 2  # Two small sets of vectors side by side do better than one large one.
# `VectorTraining` in cpp/evidence/word_vectors.hpp describes these six.
_EPOCHS = 3
_NEGATIVES = 384
_LEARNING_RATE = 0.45
_DROPOUT = 0.2
_SOFTMAX_SCALE = 14.0
_PRIOR_WEIGHT = 0.6

_MIN_TERM_FREQUENCY = 3
_MOST_ROWS = 300_000
_NAME_WEIGHT = 3.0
_ANCESTOR_LEVELS = 6
_CLUSTER_FACTOR = 2  # Times the square root of the number of classes, gives that of the clusters.
_PROBES = 6
_CLUSTER_BONUS_SHARE = 0.5  # A cluster gets this share of its members' highest size bonus.
# The vectors start from nothing. By default they need so many documents, or so many terms in all.
_LEAST_DOCUMENTS = 3000
_LEAST_ENTRIES = 2_000_000
_MANY_ENTRIES = 3_000_000  # With fewer, twice the epochs cost only seconds.


class WordVectors(Evidence):
    terms: TermVectors
    classes: Vectors
    size_bonuses: Floats  # By class: what its size adds to a cosine, in the search for proposals.
    centres: Vectors  # Of clusters of similar classes.
    probes: int  # How many of the nearest clusters the search looks into.
    members: CsrPattern  # By cluster: its classes.
    proposals: int = 10

    uses_threads: ClassVar[bool] = True

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        # Counted over all the documents, so that every fold decides alike. The names follow them.
        documents = data.names.min(initial=len(data.sqrt_tf))
        entries = data.sqrt_tf.offsets[documents]
        has_enough = documents >= _LEAST_DOCUMENTS or entries >= _LEAST_ENTRIES
        effort = data.options["effort"]
        if effort == "quick" or (effort == "auto" and not has_enough):
            return None
        stride = 1 + len(data.documents) // _MOST_ROWS
        rows = data.documents[::stride]
        class_sizes = data.labels.take(rows).column_sizes()

        warm_start = data.warm_start.pop(cls.__name__, None) if data.is_final else None
        if warm_start:
            # One more epoch, in which the rows that the fold held out come up three times.
            terms, seen_rows, initial_states = warm_start
            new_rows = np.setdiff1d(data.documents, seen_rows)[::stride]
            rows = np.concatenate([rows, new_rows, new_rows])
            epochs = 1
        else:
            terms = _common_terms(data.sqrt_tf, data.pruning.most_term_vectors)
            initial_states = [np.zeros(0, np.float32)] * _ENSEMBLE_SIZE
            epochs = _EPOCHS if entries >= _MANY_ENTRIES else 2 * _EPOCHS
            if data.pruning.has_fewer_epochs and entries >= _MANY_ENTRIES:
                epochs -= 1
        slots = np.full(data.sqrt_tf.width, -1, np.int32)
        slots[terms] = np.arange(len(terms))
        class_parts = _class_parts(data, terms)

        def train(member: int) -> Floats:
            seed = (data.options["seed"] * _ENSEMBLE_SIZE + member) % 2**64
            settings = native.VectorTraining(
                data.pruning.dimensions,
                epochs,
                _NEGATIVES,
                _LEARNING_RATE,
                _DROPOUT,
                _SOFTMAX_SCALE,
                _PRIOR_WEIGHT,
                seed,
            )
            return native.learn_vectors(
                data.sqrt_tf.matrix,
                data.labels.pattern,
                rows,
                slots,
                class_parts.matrix,
                settings,
                initial_states[member],
                stop_flag.get(),
            )

        states = list(data.executor.map(train, range(_ENSEMBLE_SIZE)))
        # On less data the folds run side by side, and any of them may end last.
        if not data.is_final and effort == "auto" and entries >= _MANY_ENTRIES:
            data.warm_start[cls.__name__] = terms, data.documents, states

        # A state holds a vector for each part, and then the optimiser's number for each.
        tables = [
            state[: -class_parts.width].reshape(-1, data.pruning.dimensions) for state in states
        ]
        sums = np.hstack(list(data.executor.map(class_parts.to_scipy().dot, tables)))
        class_vectors = unit_rows(sums) * data.known[:, None]
        log_sizes = np.log1p(class_sizes, dtype=np.float32)
        centres, members = _cluster_classes(class_vectors, data)
        return cls(
            terms=TermVectors.of([table[: len(terms)] for table in tables], slots),
            classes=Vectors.of(class_vectors, data.pruning.class_vector_bits),
            size_bonuses=log_sizes * np.float32(_PRIOR_WEIGHT / _SOFTMAX_SCALE),
            centres=centres,
            probes=_PROBES,
            members=members,
        )

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.terms.slots) == features, "a term has no place among the vectors")
        ensure(len(self.classes) == len(self.size_bonuses) == classes, "a class has no vector")
        sizes = {vectors.dimensions for vectors in (self.terms, self.classes, self.centres)}
        ensure(len(sizes) == 1, "the vectors differ in size")
        self.members.check(len(self.centres), classes)
        check_counts(self.proposals, self.probes)

    def signal_names(self) -> list[str]:
        return names_with_relative("cosine by word vectors")

    def _bonuses_within(self, allowed: Bools) -> tuple[Floats, Floats]:
        """For the classes, and for their clusters. One with minus infinity is never proposed."""
        class_bonuses = np.where(allowed & (self.classes.scales > 0), self.size_bonuses, -np.inf)
        highest = self.members.reduce(class_bonuses[self.members.indices], MAXIMUM)
        return class_bonuses, highest * np.float32(_CLUSTER_BONUS_SHARE)

    @cached_property
    def _bonuses(self) -> tuple[Floats, Floats]:
        return self._bonuses_within(np.ones(len(self.classes), bool))

    def compute(self, query: Query) -> EvidenceBatch:
        if query.allowed is None:
            class_bonuses, cluster_bonuses = self._bonuses
        else:
            class_bonuses, cluster_bonuses = self._bonuses_within(query.allowed)
        kernel = native.vector_findings(
            query.sqrt_tf.matrix,
            self.terms.kernel,
            self.classes.kernel,
            class_bonuses,
            self.proposals,
            self.centres.kernel,
            cluster_bonuses,
            self.members.pattern,
            self.probes,
            stop_flag.get(),
        )
        return EvidenceBatch(kernels=[kernel])


def _common_terms(matrix: CsrMatrix, most: int) -> Offsets:
    """Counted over held-out rows too, since a term's frequency says nothing of the labels."""
    frequencies = matrix.column_sizes()
    terms = np.argsort(-frequencies, kind="stable")[:most]
    return terms[frequencies[terms] >= _MIN_TERM_FREQUENCY]


def _class_parts(data: TrainingData, terms: Offsets) -> CsrMatrix:
    """For each class, the learnt vectors that add up to it: first `terms`, and then classes.

    A class is the sum of its name's terms, its own vector, and its ancestors' vectors. So one with
    few documents borrows from every class that shares a word or a branch with it.
    """
    from scipy import sparse

    class_names = data.labels.take(data.names).to_scipy().T.tocsr()
    shares = sparse.diags_array(_NAME_WEIGHT / np.maximum(class_names.sum(axis=1), 1))
    name_terms = data.sqrt_tf.take(data.names).to_scipy()[:, terms]
    parents = data.taxonomy.links.to_scipy()
    ancestors = sparse.eye_array(len(data.taxonomy), format="csr")
    lineage = ancestors
    for _ in range(_ANCESTOR_LEVELS):
        ancestors = ancestors @ parents
        lineage = lineage + ancestors
    return CsrMatrix.from_scipy(sparse.hstack([shares @ class_names @ name_terms, lineage]))


def _cluster_classes(vectors: Floats, data: TrainingData) -> tuple[Vectors, CsrPattern]:
    """The centres and members from k-means. Unless the search is pruned, there is one cluster."""
    predictable = np.flatnonzero(data.known)
    count = math.ceil(_CLUSTER_FACTOR * len(predictable) ** 0.5) if data.pruning.is_pruned else 1
    centres = vectors[predictable[:: math.ceil(len(predictable) / count)]]
    sample = predictable[:: 1 + len(predictable) // 50_000]
    rounds = [sample, sample, predictable] if count > 1 else [predictable]
    for classes in rounds:
        search = partial(Vectors.of(centres).nearest, count=1, allowed=None)
        blocks = np.array_split(classes, 2 + len(classes) // 10_000)
        nearest = CsrMatrix.stack(data.executor.map(search, (vectors[block] for block in blocks)))
        members = nearest.by_column(classes, len(vectors))
        members = members.take(np.flatnonzero(members.sizes))
        centres = unit_rows(members.to_scipy() @ vectors)
    return Vectors.of(centres), members
