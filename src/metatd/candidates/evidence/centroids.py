"""How like a document is to the mean of a class's documents."""

import numpy as np
from numpy.typing import NDArray

from metatd.arrays import Rows
from metatd.candidates.candidates import Query
from metatd.candidates.evidence.evidence import Evidence, Findings, Material, Signals, with_context
from metatd.candidates.evidence.index import nearest, overlaps, postings_of
from metatd.features.centroids import class_centroids
from metatd.jobs.executor import Executor
from metatd.parts import ensure

_TERMS = 300
_LONGEST_POSTINGS = 100
_PROPOSALS = 10


class Centroids(Evidence, kind="centroids"):
    centroids: Rows
    postings: Rows
    groups: NDArray[np.uint8]  # Of each feature.
    group_count: int

    def check_fits(self, features: int, classes: int) -> None:
        self.centroids.check(classes, features)
        self.postings.check(features, classes)
        ensure(len(self.groups) == features and 0 < self.group_count <= 16, "bad groups of terms")

    def examine(self, query: Query) -> Findings:
        def signals(candidates: Rows) -> Signals:
            found = overlaps(
                query.damped, candidates, self.centroids, self.groups, self.group_count
            )
            return {
                **with_context("centroid cosine", found.totals[0], candidates),
                **with_context("text found in the class", found.totals[2], candidates),
                **{
                    f"centroid cosine in term group {g}": found.dots[g]
                    for g in range(self.group_count)
                },
            }

        return Findings([nearest(query.damped, self.postings, _PROPOSALS, query.allowed)], signals)


def learn_centroids(material: Material) -> Centroids:
    rows = np.concatenate([material.documents, material.names])
    centroids = class_centroids(material.damped, material.labels, rows, _TERMS, Executor(1))
    groups = material.featurizer.groups
    return Centroids(
        centroids, postings_of(centroids, _LONGEST_POSTINGS), groups, int(groups.max(initial=0)) + 1
    )
