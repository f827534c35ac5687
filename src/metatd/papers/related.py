"""The methods that the meta-top-down paper compares with (its sections 3.5 and 4.1)."""

import math

import numpy as np

from metatd.core.messages import get_logger
from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrMatrix
from metatd.model.pipeline import Pipeline
from metatd.papers.edge_probabilities import as_log_odds
from metatd.papers.edge_thresholds import tune_thresholds
from metatd.papers.level_thresholds import chained_scores, tune_levels
from metatd.papers.refined import RefinedJobs, RefinedSearch, beside, opinions
from metatd.papers.top_down import leaves_reached, rcut_search, scut_search
from metatd.training.label_cuts import cut_for_paths
from metatd.training.run import TrainingRun, assemble
from metatd.training.splits import deal
from metatd.training.tree_trainer import TreeTrainer, outline_for, trainer_for
from metatd.training.validation_scores import ValidationScores
from metatd.tree.builder import ROOT, TreeBuilder
from metatd.tree.candidates import Candidates, Query
from metatd.tree.classifiers import Classifiers
from metatd.tree.flatten import keep_levels
from metatd.tree.search import TreeSearch
from metatd.tree.svm_jobs import train_classifiers

log = get_logger(__name__)

_PATH_WIDTH = 32
_EXPERT_FOLDS = 3
_EXPERT_WIDTH = 10


def _warn_if_r_is_idle(run: TrainingRun) -> None:
    if run.multi_label and run.options.r is not None:
        log.warning(
            f"--r does not apply to {run.options.method} with several labels, and is ignored."
        )


def _plain_top_down(trainer: TreeTrainer) -> Pipeline:
    _warn_if_r_is_idle(trainer.run)
    search = scut_search if trainer.run.multi_label else rcut_search
    return leaves_reached(trainer.run, search(trainer))


def _by_path_score(run: TrainingRun, path_score: str) -> Pipeline:
    trainer = trainer_for(run)

    def search(classifiers: Classifiers) -> TreeSearch:
        width = run.options.beam_width or _PATH_WIDTH
        return TreeSearch(as_log_odds(trainer, classifiers), path_score, width=width)

    return assemble(
        run, search(trainer.final()), cut_for_paths(run, lambda: search(trainer.pilot()))
    )


def min_score(run: TrainingRun) -> Pipeline:
    return _by_path_score(run, "minimum")


def product_score(run: TrainingRun) -> Pipeline:
    return _by_path_score(run, "product")


def middle_level(outline: TreeBuilder) -> int:
    """The first level below the top with at least the square root of the leaves' number."""
    leaves = sum(key not in outline.children for key in outline.top_down())
    nodes, level = outline.below(outline.children[ROOT]), 2
    while len(nodes) ** 2 < leaves:
        nodes, level = outline.below(nodes), level + 1
    return level


def link_grandchildren(outline: TreeBuilder) -> TreeBuilder:
    children = {
        key: list(dict.fromkeys(below + outline.below(below)))
        for key, below in outline.children.items()
    }
    return TreeBuilder(children, outline.class_count)


def restricted_voting(run: TrainingRun) -> Pipeline:
    return _plain_top_down(trainer_for(run, link_grandchildren(outline_for(run))))


def flattened(run: TrainingRun) -> Pipeline:
    outline = outline_for(run, lambda given: keep_levels(given, [middle_level(given)]))
    return _plain_top_down(trainer_for(run, outline))


def _by_level_thresholds(run: TrainingRun, chained: bool) -> Pipeline:
    trainer = trainer_for(run)
    pilot = TreeSearch(as_log_odds(trainer, trainer.pilot()), width=_PATH_WIDTH, keep=_PATH_WIDTH)
    found = Candidates.stack(
        run.corpus.each_batch(run.splits.tuning_rows, pilot.find, run.executor)
    )
    assert found.paths is not None
    truth = run.corpus.labels.take(run.splits.tuning_rows)
    thresholds = tune_levels(
        trainer.tree,
        chained_scores(found.paths) if chained else found.paths.edges,
        found.classes.within(truth),
        len(truth.indices),
        untuned=math.log(0.25) if chained else 0.0,
    )
    final = as_log_odds(trainer, trainer.final())
    return leaves_reached(run, TreeSearch(final, thresholds=thresholds, chained=chained))


def threshold_reduction(run: TrainingRun) -> Pipeline:
    return _by_level_thresholds(run, chained=False)


def extended_multiplicative(run: TrainingRun) -> Pipeline:
    return _by_level_thresholds(run, chained=True)


def refined_experts(run: TrainingRun) -> Pipeline:
    _warn_if_r_is_idle(run)
    trainer = trainer_for(run)

    def first_tree(classifiers: Classifiers) -> TreeSearch:
        probabilities = as_log_odds(trainer, classifiers)
        return TreeSearch(probabilities, width=_EXPERT_WIDTH, keep=2 * _EXPERT_WIDTH)

    # The second tree learns from opinions on documents that the first had not seen.
    folds = deal(run.splits.units, run.options.seed) % _EXPERT_FOLDS
    heard: list[CsrMatrix] = []
    for fold in range(_EXPERT_FOLDS):
        others = run.splits.final_rows[folds[run.splits.final_rows] != fold]
        first = first_tree(trainer.train(others, trainer.pilot_costs()))

        def ask(query: Query, first: TreeSearch = first) -> CsrMatrix:
            return opinions(first, query)

        heard += run.corpus.each_batch(
            np.flatnonzero(folds == fold).astype(np.int32), ask, run.executor
        )
    by_document = np.argsort(np.argsort(folds, kind="stable"))
    matrix = beside(run.corpus.matrix, CsrMatrix.stack(heard).take(by_document))

    def second_tree(rows: Indices, costs: Floats | None) -> Classifiers:
        jobs = RefinedJobs(**{**vars(trainer.jobs(rows, costs)), "matrix": matrix})
        return train_classifiers(jobs, run.executor)

    final = second_tree(run.splits.final_rows, trainer.final_costs())
    second = TreeSearch(final, per_parent=run.options.r or 1)
    if run.multi_label:
        pilot = second_tree(run.splits.pilot_rows, trainer.pilot_costs())
        development = ValidationScores(pilot, matrix, trainer.members(run.splits.development_rows))
        second = TreeSearch(final, thresholds=tune_thresholds(development, run.executor))
    return leaves_reached(run, RefinedSearch(first_tree(trainer.final()), second))
