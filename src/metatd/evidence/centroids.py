"""The cosine between a document and the mean of each class's documents."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.component import ensure
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.evidence.interface import (
    Evidence,
    EvidenceBatch,
    TrainingData,
    check_counts,
    names_with_relative,
)
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.features.centroids import class_centroids
from metatd.tree.candidates import Query

_LONGEST_POSTINGS = 100


class Centroids(Evidence):
    centroids: PackedRows
    # An inverted index of the centroids, for proposing classes. A pruned search has none: with
    # many training rows, other evidence proposes the same classes.
    postings: PackedRows | None
    groups: NDArray[np.uint8]  # For each feature, its group of terms: words, pairs and so on.
    group_count: int
    proposals: int = 10

    used_if_quick: ClassVar[bool] = True

    @classmethod
    def learn(cls, data: TrainingData) -> Self:
        rows = np.concatenate([data.documents, data.names])
        vectors = data.sqrt_tf
        if data.weights is not None:
            vectors = vectors.with_values(vectors.values * vectors.per_entry(data.weights))
        pruning = data.pruning
        centroids = class_centroids(vectors, data.labels, rows, pruning.centroid_terms, Executor(1))
        groups = data.featurizer.groups
        return cls(
            centroids=PackedRows.of(centroids, pruning.bits),
            postings=None if pruning.is_pruned else postings_of(centroids, _LONGEST_POSTINGS),
            groups=groups,
            group_count=int(groups.max(initial=0)) + 1,
        )

    def check_fits(self, features: int, classes: int) -> None:
        self.centroids.check(classes, features)
        if self.postings is not None:
            self.postings.check(features, classes)
        ensure(len(self.groups) == features and 0 < self.group_count <= 16, "bad groups of terms")
        check_counts(self.proposals)

    def signal_names(self) -> list[str]:
        by_group = [f"centroid cosine in term group {g}" for g in range(self.group_count)]
        return names_with_relative("centroid cosine", "text found in the class") + by_group

    def compute(self, query: Query) -> EvidenceBatch:
        kernel = native.centroid_findings(
            query.sqrt_tf.matrix, self.centroids.kernel, self.groups, self.group_count
        )
        if self.postings is None:
            return EvidenceBatch(kernels=[kernel])
        proposed = nearest(query.sqrt_tf, self.postings, self.proposals, query.allowed)
        return EvidenceBatch(kernels=[kernel], proposals=[proposed])
