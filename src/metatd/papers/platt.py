"""Platt's sigmoid, fitted to many groups of scores at once."""

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Integers, Reals, sigmoid

_NEWTON_STEPS = 25
_LONGEST_STEP = 2.0


def fit_sigmoids(
    groups: Integers, scores: Reals, truth: Bools, group_count: int
) -> tuple[Doubles, Doubles]:
    """A slope and a shift per group, so that sigmoid(slope * score + shift) is a probability.

    Most classes have few held-out documents, so each group is drawn towards the fit of all.
    """
    positives, negatives = truth.sum(), (~truth).sum()
    targets = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    shared = _newton(np.zeros(len(scores), np.int64), scores, targets, np.zeros((2, 1)), 1e-3)
    fits = _newton(groups, scores, targets, np.repeat(shared, group_count, axis=1), 2.0)
    # A class too small to hold any documents out has only negatives, which say nothing of it.
    slopes, shifts = np.where(np.bincount(groups[truth], minlength=group_count) > 0, fits, shared)
    return slopes, shifts


def _newton(
    groups: Integers, scores: Reals, targets: Doubles, prior: Doubles, pull: float
) -> Doubles:
    """Minimises the log loss plus pull / 2 times the squared distance from `prior`."""
    fit = prior.copy()

    def total(values: Reals) -> Doubles:
        return np.bincount(groups, values, prior.shape[1]).astype(float)

    for attempt in range(_NEWTON_STEPS):
        probabilities = sigmoid(fit[0][groups] * scores + fit[1][groups])
        errors, spread = probabilities - targets, probabilities * (1 - probabilities)
        by_slope, by_shift = np.array([total(errors * scores), total(errors)]) + pull * (
            fit - prior
        )
        a, b, c = total(spread * scores**2) + pull, total(spread * scores), total(spread) + pull
        step = np.array([c * by_slope - b * by_shift, a * by_shift - b * by_slope]) / (
            a * c - b * b
        )
        # A shrinking bound on the step stands in for a line search.
        length = np.abs(step).max(axis=0)
        fit -= step / np.maximum(1, length / (_LONGEST_STEP * 0.9**attempt))
        if length.max(initial=0) < 1e-5:
            break
    return fit
