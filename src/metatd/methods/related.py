"""The methods that the meta-top-down paper compares with (its sections 3.5 and 4.1)."""

import math

import numpy as np

from metatd.arrays import Floats, Indices, Rows
from metatd.base.classifiers import Classifiers
from metatd.base.development import Development
from metatd.base.thresholds import tune_thresholds
from metatd.base.training import train_classifiers
from metatd.candidates.candidates import Candidates, Query
from metatd.candidates.level_thresholds import chained_scores, tune_levels
from metatd.candidates.refined import RefinedProblem, RefinedSearch, beside, opinions
from metatd.candidates.tree_search import TreeSearch
from metatd.methods.cascade import Cascade, cascade_of, outline_for
from metatd.methods.splits import deal
from metatd.methods.task import Task
from metatd.methods.top_down import model_of_leaves_reached, rcut_search, scut_search
from metatd.model.model import Model
from metatd.tree.flatten import keep_levels, link_grandchildren, middle_level

_PATH_WIDTH = 32
_EXPERT_FOLDS = 3
_EXPERT_WIDTH = 10


def _plain_top_down(cascade: Cascade) -> Model:
    search = scut_search if cascade.task.multi_label else rcut_search
    return model_of_leaves_reached(cascade.task, search(cascade))


def _by_path_score(task: Task, path_score: str) -> Model:
    cascade = cascade_of(task)

    def search(classifiers: Classifiers) -> TreeSearch:
        width = task.options.beam_width or _PATH_WIDTH
        return TreeSearch(classifiers.rescaled(*cascade.sigmoids()), path_score, width=width)

    return task.model(search(cascade.final()), task.tuned_cut(lambda: search(cascade.pilot())))


def min_score(task: Task) -> Model:
    return _by_path_score(task, "minimum")


def product_score(task: Task) -> Model:
    return _by_path_score(task, "product")


def restricted_voting(task: Task) -> Model:
    return _plain_top_down(cascade_of(task, link_grandchildren(outline_for(task))))


def flattened(task: Task) -> Model:
    outline = outline_for(task, lambda given: keep_levels(given, [middle_level(given)]))
    return _plain_top_down(cascade_of(task, outline))


def _by_level_thresholds(task: Task, chained: bool) -> Model:
    cascade = cascade_of(task)
    pilot = TreeSearch(
        cascade.pilot().rescaled(*cascade.sigmoids()), width=_PATH_WIDTH, keep=_PATH_WIDTH
    )
    found = Candidates.stack(task.each_batch(task.tuning_rows, pilot.find))
    assert found.paths is not None
    truth = task.corpus.labels.take(task.tuning_rows)
    thresholds = tune_levels(
        cascade.tree,
        chained_scores(found.paths) if chained else found.paths.edges,
        found.classes.within(truth),
        len(truth.indices),
        untuned=math.log(0.25) if chained else 0.0,
    )
    final = cascade.final().rescaled(*cascade.sigmoids())
    return model_of_leaves_reached(task, TreeSearch(final, thresholds=thresholds, chained=chained))


def threshold_reduction(task: Task) -> Model:
    return _by_level_thresholds(task, chained=False)


def extended_multiplicative(task: Task) -> Model:
    return _by_level_thresholds(task, chained=True)


def refined_experts(task: Task) -> Model:
    cascade = cascade_of(task)

    def first_tree(classifiers: Classifiers) -> TreeSearch:
        probabilities = classifiers.rescaled(*cascade.sigmoids())
        return TreeSearch(probabilities, width=_EXPERT_WIDTH, keep=2 * _EXPERT_WIDTH)

    # The second tree learns from opinions on documents that the first had not seen.
    folds = deal(task.fingerprints, task.options.seed) % _EXPERT_FOLDS
    heard: list[Rows] = []
    for fold in range(_EXPERT_FOLDS):
        others = task.final_rows[folds[task.final_rows] != fold]
        first = first_tree(cascade.train(others, cascade.pilot_costs()))

        def ask(query: Query, first: TreeSearch = first) -> Rows:
            return opinions(first, query)

        heard += task.each_batch(np.flatnonzero(folds == fold).astype(np.int32), ask)
    by_document = np.argsort(np.argsort(folds, kind="stable"))
    matrix = beside(task.corpus.matrix, Rows.stack(heard).take(by_document))

    def second_tree(rows: Indices, costs: Floats | None) -> Classifiers:
        problem = RefinedProblem(**{**vars(cascade.problem(rows, costs)), "matrix": matrix})
        return train_classifiers(problem, task.executor)

    final = second_tree(task.final_rows, cascade.final_costs())
    second = TreeSearch(final, per_parent=task.options.r or 1)
    if task.multi_label:
        pilot = second_tree(task.pilot_rows, cascade.pilot_costs())
        development = Development(pilot, matrix, cascade.members(task.development_rows))
        second = TreeSearch(final, thresholds=tune_thresholds(development, task.executor))
    return model_of_leaves_reached(task, RefinedSearch(first_tree(cascade.final()), second))
