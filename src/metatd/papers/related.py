"""The methods that the meta-top-down paper compares with (its sections 3.5 and 4.1)."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from metatd.core.messages import get_logger
from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrMatrix
from metatd.model.pipeline import Pipeline
from metatd.papers.platt import as_log_odds
from metatd.papers.refined import RefinedJobs, RefinedSearch, edge_probabilities, hstack
from metatd.papers.thresholds import chained_scores, tune_edges, tune_levels
from metatd.papers.top_down import leaves_reached, rcut_search, scut_search, tuning_candidates
from metatd.training.cross_fitting import cross_fit, in_row_order
from metatd.training.run import TrainingRun, assemble, selector_for_paths
from metatd.training.splits import shuffle_groups
from metatd.training.tree_trainer import TreeTrainer, ValidationScores, trainer_for, tree_shape
from metatd.tree.builder import ROOT, TreeBuilder
from metatd.tree.classifiers import Classifiers
from metatd.tree.flatten import keep_levels
from metatd.tree.search import TreeSearch
from metatd.tree.svm_jobs import train_classifiers

log = get_logger(__name__)

_PATH_WIDTH = 32
_EXPERT_FOLDS = 3
_EXPERT_WIDTH = 10


# Ranking whole paths.


def min_score(run: TrainingRun) -> Pipeline:
    return _by_path_score(run, "minimum")


def product_score(run: TrainingRun) -> Pipeline:
    return _by_path_score(run, "product")


def _by_path_score(run: TrainingRun, path_score: str) -> Pipeline:
    trainer = trainer_for(run)
    width = run.options.beam_width or _PATH_WIDTH

    def search(classifiers: Classifiers) -> TreeSearch:
        return TreeSearch(as_log_odds(trainer, classifiers), path_score, width=width)

    final_search = search(trainer.final_fit())
    selector = selector_for_paths(run, lambda: search(trainer.holdout_fit()))
    return assemble(run, final_search, selector)


# Reshaping the tree.


def restricted_voting(run: TrainingRun) -> Pipeline:
    """Each parent is also linked to its grandchildren, so that they cannot be blocked so easily."""
    shape = tree_shape(run)
    links = {
        key: list(dict.fromkeys(children + shape.below(children)))
        for key, children in shape.children.items()
    }
    return _plain_top_down(run, TreeBuilder(links, shape.class_count))


def flattened(run: TrainingRun) -> Pipeline:
    """Only one inner level is kept."""
    shape = tree_shape(run, lambda whole: keep_levels(whole, [_middle_level(whole)]))
    return _plain_top_down(run, shape)


def _middle_level(shape: TreeBuilder) -> int:
    """The first level below the top with at least the square root of the leaves' number."""
    leaves = sum(key not in shape.children for key in shape.top_down())
    level = 2
    nodes = shape.below(shape.children[ROOT])
    while len(nodes) ** 2 < leaves:
        level += 1
        nodes = shape.below(nodes)
    return level


def _plain_top_down(run: TrainingRun, shape: TreeBuilder) -> Pipeline:
    _warn_if_r_is_unused(run)
    search = scut_search if run.multi_label else rcut_search
    return leaves_reached(run, search(trainer_for(run, shape)))


def _warn_if_r_is_unused(run: TrainingRun) -> None:
    if run.multi_label and run.options.r is not None:
        log.warning(
            f"--r does not apply to {run.options.method} with several labels, and is ignored."
        )


# One threshold for each level.


def threshold_reduction(run: TrainingRun) -> Pipeline:
    return _by_level_thresholds(run, chained=False)


def extended_multiplicative(run: TrainingRun) -> Pipeline:
    """The thresholds apply to a node's probability times its parent's."""
    return _by_level_thresholds(run, chained=True)


def _by_level_thresholds(run: TrainingRun, chained: bool) -> Pipeline:
    trainer = trainer_for(run)
    holdout_fit = as_log_odds(trainer, trainer.holdout_fit())
    holdout_search = TreeSearch(holdout_fit, width=_PATH_WIDTH, keep=_PATH_WIDTH)
    classes, paths, truth = tuning_candidates(run, holdout_search)
    thresholds = tune_levels(
        trainer.tree,
        steps=chained_scores(paths) if chained else paths.edges,
        right=classes.within(truth),
        positives=len(truth.indices),
        untuned=math.log(0.25) if chained else 0.0,  # Either is a probability of 0.5 per node.
    )
    final_fit = as_log_odds(trainer, trainer.final_fit())
    return leaves_reached(run, TreeSearch(final_fit, thresholds=thresholds, chained=chained))


# Two trees.


def refined_experts(run: TrainingRun) -> Pipeline:
    """The second tree's features are the terms, and the first tree's probabilities."""
    _warn_if_r_is_unused(run)
    splits = run.splits
    trainer = trainer_for(run)
    matrix = hstack(run.corpus.matrix, _out_of_fold_probabilities(trainer))

    def train_second(rows: Indices, costs: Floats | None) -> Classifiers:
        jobs = replace(trainer.jobs(rows, costs), matrix=matrix)
        return train_classifiers(RefinedJobs(**vars(jobs)), run.executor)

    final_fit = train_second(splits.final_rows, trainer.final_costs())
    if run.multi_label:
        holdout_fit = train_second(splits.holdout_fit_rows, trainer.holdout_costs())
        validation = ValidationScores(holdout_fit, matrix, trainer.members(splits.development_rows))
        second = TreeSearch(final_fit, thresholds=tune_edges(validation, run.executor))
    else:
        second = TreeSearch(final_fit, per_parent=run.options.r or 1)
    first = _first_search(trainer, trainer.final_fit())
    return leaves_reached(run, RefinedSearch(first, second))


def _first_search(trainer: TreeTrainer, classifiers: Classifiers) -> TreeSearch:
    log_odds = as_log_odds(trainer, classifiers)
    return TreeSearch(log_odds, width=_EXPERT_WIDTH, keep=2 * _EXPERT_WIDTH)


def _out_of_fold_probabilities(trainer: TreeTrainer) -> CsrMatrix:
    """For every row, those of a first tree that had not seen it, as will be so for a new text."""
    run = trainer.run
    final_rows = run.splits.final_rows
    fold_of = shuffle_groups(run.splits.split_groups, run.options.seed) % _EXPERT_FOLDS

    def score_fold(fold: int) -> list[CsrMatrix]:
        training = final_rows[fold_of[final_rows] != fold]
        first = _first_search(trainer, trainer.train(training, trainer.holdout_costs()))
        rows = np.flatnonzero(fold_of == fold).astype(np.int32)
        return run.corpus.each_batch(rows, partial(edge_probabilities, first), run.executor)

    return in_row_order(cross_fit(score_fold, range(_EXPERT_FOLDS)).by_fold, fold_of)
