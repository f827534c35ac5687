"""Beam search with no meta-classifier: the fastest method."""

from dataclasses import replace

from metatd.arrays import Indices, Lists, Rows
from metatd.base.classifiers import Classifiers
from metatd.base.training import Solver
from metatd.candidates.tree_search import TreeSearch
from metatd.features.centroids import class_centroids
from metatd.methods.cascade import HARDEST_PRUNING, Cascade, cascade_of, outline_for
from metatd.methods.task import Task
from metatd.model.model import Model
from metatd.tree.cluster import learn_levels
from metatd.tree.flatten import flatten
from metatd.tree.outline import Outline, without_chains

_WIDTH = 10
_THIN = 15
_CLUSTER_TERMS = 100
# A small constant feature matters: a large one ties all documents together, and descent crawls.
_FOR_LARGE = Solver(bias=0.1, max_passes=3, prune=0.1)
_FOR_SMALL = Solver(bias=0.3, cost=1.5, max_passes=8, prune=0.04)
_SMALL = 1_500_000  # Entries in the matrix. Below this, a closer fit costs next to nothing.


def reshaped_cascade(task: Task, rows: Indices, large: Solver = _FOR_LARGE) -> Cascade:
    """Thin levels flattened, and missing ones learnt from `rows`."""
    outline = task.share(
        ("reshaped", task.options.flatten, *(task.options.keep_levels or ())),
        lambda: outline_for(task, lambda given: flatten(without_chains(given), _THIN)),
    )
    if not task.options.keep_levels and task.options.flatten is None:
        given = outline
        outline = learn_levels(
            given, lambda keys: _vectors(task, rows, given, keys), task.options.seed, task.executor
        )
    small = len(task.corpus.matrix.indices) < _SMALL
    return cascade_of(task, outline, _FOR_SMALL if small else large)


def _vectors(task: Task, rows: Indices, outline: Outline, keys: list[int]) -> Rows:
    """The centroid of the documents under each key."""
    leaves = []
    for key in keys:
        below = [key]
        while any(node in outline.children for node in below):
            below = outline.below(below)
        leaves.append(below)
    corpus = task.corpus
    under = corpus.labels.to_scipy() @ Lists.of(leaves, outline.class_count).to_scipy().T
    return class_centroids(
        corpus.matrix, Rows.from_scipy(under), task.with_names(rows), _CLUSTER_TERMS, task.executor
    )


def beam_search(task: Task, classifiers: Classifiers, keep: int = TreeSearch.keep) -> TreeSearch:
    return TreeSearch(classifiers, "hinge", width=task.options.beam_width or _WIDTH, keep=keep)


def beam(task: Task) -> Model:
    cascade = reshaped_cascade(task, task.final_rows, replace(_FOR_LARGE, prune=HARDEST_PRUNING))
    # The pilot only places a threshold, for which a rougher fit will do.
    passes = cascade.solver.max_passes * 2 // 3
    rough = replace(cascade, solver=replace(cascade.solver, max_passes=passes))
    cut = task.tuned_cut(
        lambda: beam_search(task, rough.train(task.pilot_rows, cascade.pilot_costs()))
    )
    return task.model(beam_search(task, cascade.final()), cut)
