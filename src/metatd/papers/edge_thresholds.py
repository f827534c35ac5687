"""S-cut: a threshold for each edge that maximises its F1 (the paper's equation 2)."""

from collections.abc import Iterator

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Floats
from metatd.ranking.f1_threshold import best_f1_cuts
from metatd.training.tree_trainer import TreeTrainer
from metatd.training.validation_scores import ValidationScores

UNTUNED = 0.0  # With no held-out positives, an edge keeps its SVM's own boundary.


def tune_thresholds(development: ValidationScores, executor: Executor) -> Floats:
    thresholds = np.full(development.classifiers.tree.edge_count, UNTUNED, np.float32)

    def tune(node: int, panels: Iterator[tuple[slice, Floats, Bools]]) -> None:
        for edges, scores, truth in panels:
            positives = truth.sum(axis=0)
            tunable = positives > 0
            cuts = best_f1_cuts(scores[:, tunable], truth[:, tunable], positives[tunable])
            thresholds[edges][tunable] = cuts

    development.each_parent(tune, executor)
    return thresholds


def pilot_thresholds(trainer: TreeTrainer) -> Floats:
    development, executor = trainer.development(trainer.pilot()), trainer.run.executor
    return trainer.shared("thresholds", lambda: tune_thresholds(development, executor))
