"""Base scores as probabilities, for the methods that multiply or compare them across nodes."""

from collections.abc import Iterator

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Doubles, Floats, Offsets
from metatd.papers.platt import fit_sigmoids
from metatd.training.tree_trainer import TreeTrainer
from metatd.training.validation_scores import ValidationScores
from metatd.tree.classifiers import Classifiers

_MOST_SCORES = 2_000_000  # At one parent.
_LEAST_SLOPE = 0.1  # A higher score must never mean a lower probability.
_Sample = tuple[Offsets, Floats, Bools]


def fit_probabilities(development: ValidationScores, executor: Executor) -> tuple[Doubles, Doubles]:
    """A slope and a shift per edge, after which the sigmoid of a score is a probability."""
    tree = development.classifiers.tree
    children = tree.children.sizes

    def sample(node: int, panels: Iterator[tuple[slice, Floats, Bools]]) -> list[_Sample]:
        samples = []
        for edges, scores, truth in panels:
            rows = slice(None, None, 1 + len(scores) * children[node] // _MOST_SCORES)
            numbers = np.tile(np.arange(edges.start, edges.stop), len(scores[rows]))
            samples.append((numbers, scores[rows].flatten(), truth[rows].flatten()))
        return samples

    samples = [part for parts in development.each_parent(sample, executor) for part in parts]
    if not samples:
        return np.ones(tree.edge_count), np.zeros(tree.edge_count)
    edges, scores, truth = map(np.concatenate, zip(*samples, strict=True))
    slopes, shifts = fit_sigmoids(edges, scores, truth, tree.edge_count)
    return np.maximum(slopes, _LEAST_SLOPE), shifts


def as_log_odds(trainer: TreeTrainer, classifiers: Classifiers) -> Classifiers:
    """With each edge's sigmoid, as fitted to the pilot's scores."""
    development, executor = trainer.development(trainer.pilot()), trainer.run.executor
    sigmoids = trainer.shared("sigmoids", lambda: fit_probabilities(development, executor))
    return classifiers.rescaled(*sigmoids)
