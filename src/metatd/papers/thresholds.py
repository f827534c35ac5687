"""Thresholds for a top-down search: one per edge (S-cut), or one per level (Sun and others)."""

from collections.abc import Iterator

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Floats, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.ranking.f1_threshold import best_f1_thresholds
from metatd.training.tree_trainer import Panel, TreeTrainer, ValidationScores
from metatd.tree.candidates import Paths
from metatd.tree.tree import Tree

_UNTUNED = 0.0  # With no held-out positives, an edge keeps its SVM's boundary.
_EXHAUSTIVE_LEVELS = 5  # A deeper tree has too many combinations of thresholds to try them all.
_CHOICES = 16  # Of threshold, for each level.
_ROUNDS = 3


def tune_edges(validation: ValidationScores, executor: Executor) -> Floats:
    """For each edge, the threshold that maximises its F1 (the paper's equation 2)."""
    thresholds = np.full(validation.classifiers.tree.edge_count, _UNTUNED, np.float32)

    def tune(node: int, panels: Iterator[Panel]) -> None:
        for edges, scores, truth in panels:
            positives = truth.sum(axis=0)
            tunable = positives > 0
            best = best_f1_thresholds(scores[:, tunable], truth[:, tunable], positives[tunable])
            thresholds[edges][tunable] = best

    validation.each_parent(tune, executor)
    return thresholds


def scut_thresholds(trainer: TreeTrainer) -> Floats:
    """By edge, as tuned on the holdout fit's scores."""
    validation = trainer.validation_scores(trainer.holdout_fit())
    return trainer.cached("thresholds", lambda: tune_edges(validation, trainer.run.executor))


def chained_scores(paths: Paths) -> CsrMatrix:
    """For each step, the log of its probability times that of the step before it."""
    steps = paths.edges
    log_probabilities = -np.logaddexp(0, -steps.values)
    before = np.where(steps.ranks() > 0, np.roll(log_probabilities, 1), 0)
    return steps.with_values(log_probabilities + before)


def tune_levels(
    tree: Tree, steps: CsrMatrix, right: Bools, positives: int, untuned: float
) -> Floats:
    """By edge, its level's threshold. The levels are tuned together (Sun and others, 2004).

    The aim is the best micro-F1 of the paths that pass every level. `steps` has a row of scores
    for each path, `right` marks the true paths, and `positives` counts all the true labels.
    """
    if not right.any():
        return np.full(tree.edge_count, untuned, np.float32)
    levels = tree.depths[tree.children.row_numbers()]
    # By level and path, its lowest score there. It is infinite where the path has no step.
    lowest = np.full((levels.max() + 1, len(steps)), np.inf, np.float32)
    np.minimum.at(lowest, (levels[steps.indices], steps.row_numbers()), steps.values)
    search = _every_combination if len(lowest) <= _EXHAUSTIVE_LEVELS else _level_by_level
    return search(lowest, right, positives, untuned)[levels]


def _choices(scores: Floats, right: Bools, untuned: float) -> Floats:
    """Thresholds just below the right paths' scores, closer together at the low end."""
    right_scores = scores[right & np.isfinite(scores)]
    if not len(right_scores):
        return np.array([untuned], np.float32)
    quantiles = np.linspace(0, 0.9, _CHOICES) ** 1.5
    marks = np.unique(np.quantile(right_scores, quantiles, method="lower"))
    distinct = np.unique(scores[np.isfinite(scores)])
    next_lower = np.append(distinct[0] - 1, distinct)[np.searchsorted(distinct, marks)]
    return np.asarray((marks + next_lower) / 2, np.float32)


def _every_combination(lowest: Floats, right: Bools, positives: int, untuned: float) -> Floats:
    choices = [_choices(scores, right, untuned) for scores in lowest]
    shape = [len(thresholds) for thresholds in choices]
    # By level and path, how many of the level's choices it passes.
    passed = np.array(
        [
            np.searchsorted(thresholds, scores, "right")
            for thresholds, scores in zip(choices, lowest, strict=True)
        ]
    )

    def passing(paths: Bools) -> Offsets:
        """For each combination of choices, how many of these paths pass it."""
        strictest = passed[:, paths & passed.all(axis=0)] - 1
        cells = np.ravel_multi_index(tuple(strictest), shape)
        counts = np.flip(np.bincount(cells, minlength=np.prod(shape)).reshape(shape))
        for axis in range(len(shape)):  # A path also passes all that is less strict.
            counts = counts.cumsum(axis)
        return np.flip(counts)

    f1 = 2 * passing(right) / (passing(np.ones_like(right)) + positives)
    best = np.unravel_index(f1.argmax(), shape)
    return np.array([choices[level][choice] for level, choice in enumerate(best)], np.float32)


def _level_by_level(lowest: Floats, right: Bools, positives: int, untuned: float) -> Floats:
    thresholds = np.array([_choices(scores, right, untuned)[0] for scores in lowest], np.float32)
    failures = (lowest < thresholds[:, None]).sum(axis=0)  # By path, the levels that stop it.
    for _ in range(_ROUNDS):
        # From the bottom up, since a level that starts too strict blocks all those below it.
        for level in reversed(range(len(lowest))):
            scores = lowest[level]
            failures -= scores < thresholds[level]
            decided_here = (failures == 0) & np.isfinite(scores)
            accepted = (failures == 0) & ~decided_here
            if right[decided_here].any():
                [thresholds[level]] = best_f1_thresholds(
                    scores[decided_here, None],
                    right[decided_here, None],
                    positives,
                    accepted=accepted.sum(),
                    right=right[accepted].sum(),
                )
            failures += scores < thresholds[level]
    return thresholds
