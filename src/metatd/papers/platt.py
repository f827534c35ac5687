"""Platt's sigmoid, for the methods that multiply scores or compare them across nodes."""

from collections.abc import Iterator

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Doubles, Floats, Integers, Offsets, Reals, sigmoid
from metatd.training.tree_trainer import Panel, TreeTrainer, ValidationScores
from metatd.tree.classifiers import Classifiers

_MOST_SCORES = 2_000_000  # At one parent.
_LEAST_SLOPE = 0.1  # A higher score must never mean a lower probability.
_NEWTON_STEPS = 25
_LONGEST_STEP = 2.0


def as_log_odds(trainer: TreeTrainer, classifiers: Classifiers) -> Classifiers:
    """Rescaled by each edge's sigmoid, as fitted to the holdout fit's scores."""
    validation = trainer.validation_scores(trainer.holdout_fit())
    slopes, shifts = trainer.cached(
        "sigmoids", lambda: _fit_edge_sigmoids(validation, trainer.run.executor)
    )
    return classifiers.rescaled(slopes, shifts)


def _fit_edge_sigmoids(validation: ValidationScores, executor: Executor) -> tuple[Doubles, Doubles]:
    tree = validation.classifiers.tree
    child_counts = tree.children.sizes

    def sample(node: int, panels: Iterator[Panel]) -> list[tuple[Offsets, Floats, Bools]]:
        """For each panel, some of its scores, each with its edge and its truth."""
        samples = []
        for edges, scores, truth in panels:
            rows = slice(None, None, 1 + len(scores) * child_counts[node] // _MOST_SCORES)
            edge_numbers = np.tile(np.arange(edges.start, edges.stop), len(scores[rows]))
            samples.append((edge_numbers, scores[rows].flatten(), truth[rows].flatten()))
        return samples

    samples = [part for parts in validation.each_parent(sample, executor) for part in parts]
    if not samples:
        return np.ones(tree.edge_count), np.zeros(tree.edge_count)
    edges, scores, truth = map(np.concatenate, zip(*samples, strict=True))
    slopes, shifts = fit_sigmoids(edges, scores, truth, tree.edge_count)
    return np.maximum(slopes, _LEAST_SLOPE), shifts


def fit_sigmoids(
    groups: Integers, scores: Reals, truth: Bools, group_count: int
) -> tuple[Doubles, Doubles]:
    """A slope and a shift per group, so that sigmoid(slope * score + shift) is a probability.

    Most classes have few held-out documents, so each group is drawn towards the fit of all.
    """
    positives = truth.sum()
    negatives = (~truth).sum()
    targets = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    one_group = np.zeros(len(scores), np.int64)
    overall = _newton(one_group, scores, targets, prior=np.zeros((2, 1)), penalty=1e-3)
    prior = np.repeat(overall, group_count, axis=1)
    by_group = _newton(groups, scores, targets, prior=prior, penalty=2.0)
    # A class too small to hold any documents out has only negatives, which say nothing of it.
    has_positives = np.bincount(groups[truth], minlength=group_count) > 0
    slopes, shifts = np.where(has_positives, by_group, overall)
    return slopes, shifts


def _newton(
    groups: Integers, scores: Reals, targets: Doubles, prior: Doubles, penalty: float
) -> Doubles:
    """Minimises the log loss plus penalty / 2 times the squared distance from `prior`.

    `prior` and the result have a row of slopes and a row of shifts, with a column for each group.
    """
    fit = prior.copy()

    def total(values: Reals) -> Doubles:
        return np.bincount(groups, values, prior.shape[1]).astype(float)

    for iteration in range(_NEWTON_STEPS):
        probabilities = sigmoid(fit[0][groups] * scores + fit[1][groups])
        errors = probabilities - targets
        gradient = np.array([total(errors * scores), total(errors)]) + penalty * (fit - prior)
        by_slope, by_shift = gradient
        # The Hessian is [[a, b], [b, c]].
        variances = probabilities * (1 - probabilities)
        a = total(variances * scores**2) + penalty
        b = total(variances * scores)
        c = total(variances) + penalty
        determinant = a * c - b * b
        step = np.array([c * by_slope - b * by_shift, a * by_shift - b * by_slope]) / determinant
        # A shrinking bound on the step takes the place of a line search.
        length = np.abs(step).max(axis=0)
        fit -= step / np.maximum(1, length / (_LONGEST_STEP * 0.9**iteration))
        if length.max(initial=0) < 1e-5:
            break
    return fit
