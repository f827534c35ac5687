"""One threshold per level, with the levels tuned together (Sun and others, 2004)."""

import numpy as np

from metatd.core.ndarrays import Bools, Floats, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.ranking.f1_threshold import best_f1_cuts
from metatd.tree.candidates import Paths
from metatd.tree.tree import Tree

EXHAUSTIVE_LEVELS = 5
_CHOICES = 16
_ROUNDS = 3


def chained_scores(paths: Paths) -> CsrMatrix:
    """For each step, the log of its probability times that of the step before it."""
    steps = paths.edges
    own = -np.logaddexp(0, -steps.values)
    return steps.with_values(own + np.where(steps.ranks() > 0, np.roll(own, 1), 0))


def tune_levels(
    tree: Tree, steps: CsrMatrix, right: Bools, positives: int, untuned: float
) -> Floats:
    """By edge, its level's threshold, for the best micro-F1 of the paths that pass them all."""
    levels = tree.depths[tree.children.row_numbers()]
    if not right.any():
        return np.full(tree.edge_count, untuned, np.float32)
    lowest = np.full((levels.max() + 1, len(steps)), np.inf, np.float32)
    np.minimum.at(lowest, (levels[steps.indices], steps.row_numbers()), steps.values)
    search = _every_combination if len(lowest) <= EXHAUSTIVE_LEVELS else _level_by_level
    return search(lowest, right, positives, untuned)[levels]


def _choices(scores: Floats, right: Bools, untuned: float) -> Floats:
    """Thresholds just below the right paths' scores, closer together at the low end."""
    own, finite = scores[right & np.isfinite(scores)], np.unique(scores[np.isfinite(scores)])
    if not len(own):
        return np.array([untuned], np.float32)
    marks = np.unique(np.quantile(own, np.linspace(0, 0.9, _CHOICES) ** 1.5, method="lower"))
    below = np.append(finite[0] - 1, finite)[np.searchsorted(finite, marks)]
    return np.asarray((marks + below) / 2, np.float32)


def _every_combination(lowest: Floats, right: Bools, positives: int, untuned: float) -> Floats:
    choices = [_choices(scores, right, untuned) for scores in lowest]
    shape = [len(level) for level in choices]
    passed = np.array(
        [np.searchsorted(c, s, "right") for c, s in zip(choices, lowest, strict=True)]
    )

    def passing(paths: Bools) -> Offsets:
        """For each combination of choices, how many of these paths pass it."""
        cells = np.ravel_multi_index(tuple(passed[:, paths & passed.all(axis=0)] - 1), shape)
        counts = np.flip(np.bincount(cells, minlength=np.prod(shape)).reshape(shape))
        for axis in range(len(shape)):
            counts = counts.cumsum(axis)
        return np.flip(counts)

    f1 = 2 * passing(right) / (passing(np.ones_like(right)) + positives)
    best = np.unravel_index(f1.argmax(), shape)
    return np.array([level[index] for level, index in zip(choices, best, strict=True)], np.float32)


def _level_by_level(lowest: Floats, right: Bools, positives: int, untuned: float) -> Floats:
    thresholds = np.array([_choices(scores, right, untuned)[0] for scores in lowest], np.float32)
    failures = (lowest < thresholds[:, None]).sum(axis=0)
    # From the bottom up, since a level that starts too strict blocks all those below it.
    for level in [*reversed(range(len(lowest)))] * _ROUNDS:
        scores = lowest[level]
        failures -= scores < thresholds[level]
        here = (failures == 0) & np.isfinite(scores)
        settled = (failures == 0) & ~here
        if right[here].any():
            [thresholds[level]] = best_f1_cuts(
                scores[here, None],
                right[here, None],
                positives,
                settled.sum(),
                right[settled].sum(),
            )
        failures += scores < thresholds[level]
    return thresholds
