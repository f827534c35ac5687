"""S-cut: a threshold for each edge that maximises its F1 (the paper's equation 2)."""

from collections.abc import Iterator

import numpy as np

from metatd.arrays import Bools, Floats
from metatd.base.development import Development
from metatd.jobs.executor import Executor
from metatd.metrics.cuts import best_f1_cuts

UNTUNED = 0.0  # With no held-out positives, an edge keeps its SVM's own boundary.


def tune_thresholds(development: Development, executor: Executor) -> Floats:
    thresholds = np.full(development.classifiers.tree.edge_count, UNTUNED, np.float32)

    def tune(node: int, panels: Iterator[tuple[slice, Floats, Bools]]) -> None:
        for edges, scores, truth in panels:
            positives = truth.sum(axis=0)
            tunable = positives > 0
            cuts = best_f1_cuts(scores[:, tunable], truth[:, tunable], positives[tunable])
            thresholds[edges][tunable] = cuts

    development.each_parent(tune, executor)
    return thresholds
