"""Beam search with no meta-classifier: the fastest method. meta-plus has the same tree."""

from dataclasses import replace
from functools import partial

from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.features.centroids import class_centroids
from metatd.model.pipeline import Pipeline
from metatd.training.corpus import Corpus
from metatd.training.run import TrainingRun, assemble, selector_for_paths
from metatd.training.tree_trainer import HARDEST_PRUNING, TreeTrainer, trainer_for, tree_shape
from metatd.tree.builder import TreeBuilder, without_chains
from metatd.tree.classifiers import Classifiers
from metatd.tree.clustering import learn_levels
from metatd.tree.flatten import flatten
from metatd.tree.search import TreeSearch
from metatd.tree.svm_jobs import SvmSettings

_WIDTH = 10
_MARGIN = 4.0
_THIN = 15  # Levels are skipped until a parent has more children than this.
# Among so many siblings, the solver stops visiting the negatives whose duals are below this.
_MANY_SIBLINGS = 100
_REST_BELOW = 0.04
_CLUSTER_TERMS = 100
# A small constant feature matters: a large one ties all documents together, and descent crawls.
_FOR_LARGE = SvmSettings(bias=0.1, max_passes=3, prune=0.1)
_FOR_SMALL = SvmSettings(bias=0.3, cost=1.5, max_passes=8, prune=0.04)
_MANY_ROWS = 5000  # From here on half those passes do as well, unless the rows have weights.


def beam(run: TrainingRun) -> Pipeline:
    svm_if_large = replace(_FOR_LARGE, prune=HARDEST_PRUNING)
    trainer = reshaped_trainer(run, run.splits.final_rows, svm_if_large)
    siblings = trainer.tree.edge_count / len(trainer.tree.parents)
    if siblings > _MANY_SIBLINGS and run.corpus.is_large:
        trainer = replace(trainer, svm=replace(trainer.svm, rest_below=_REST_BELOW))

    def holdout_search() -> TreeSearch:
        # It only places a threshold, for which a rougher fit will do.
        passes = trainer.svm.max_passes * 2 // 3
        rough = replace(trainer, svm=replace(trainer.svm, max_passes=passes))
        return beam_search(run, rough.train(run.splits.holdout_fit_rows, trainer.holdout_costs()))

    selector = selector_for_paths(run, holdout_search)
    return assemble(run, beam_search(run, trainer.final_fit()), selector)


def beam_search(
    run: TrainingRun, classifiers: Classifiers, keep: int = TreeSearch.keep
) -> TreeSearch:
    width = run.options.beam_width or _WIDTH
    return TreeSearch(classifiers, "hinge", width=width, keep=keep, margin=_MARGIN)


def flattened_taxonomy(run: TrainingRun) -> TreeBuilder:
    """Without its thin levels, unless the user chose the levels."""
    key = ("flattened taxonomy", run.options.flatten, *(run.options.keep_levels or ()))
    return run.cache.get(
        key, lambda: tree_shape(run, lambda shape: flatten(without_chains(shape), _THIN))
    )


def reshaped_trainer(
    run: TrainingRun, rows: Indices, svm_if_large: SvmSettings = _FOR_LARGE
) -> TreeTrainer:
    """Thin levels are flattened, and missing ones are learnt from `rows`."""
    shape = flattened_taxonomy(run)
    if not run.options.keep_levels and run.options.flatten is None:
        centroids = partial(_centroids, run, rows, shape)
        shape = learn_levels(shape, centroids, run.options.seed, run.executor)
    return trainer_for(run, shape, svm_settings(run.corpus, svm_if_large))


def svm_settings(corpus: Corpus, if_large: SvmSettings = _FOR_LARGE) -> SvmSettings:
    if corpus.is_large:
        return if_large
    if corpus.documents >= _MANY_ROWS and corpus.weights is None:
        return replace(_FOR_SMALL, max_passes=_FOR_SMALL.max_passes // 2)
    return _FOR_SMALL


def _centroids(run: TrainingRun, rows: Indices, shape: TreeBuilder, keys: list[int]) -> CsrMatrix:
    """For each of the tree's keys, the centroid of the rows under it."""
    leaves_by_key = []
    for key in keys:
        below = [key]
        while any(node in shape.children for node in below):
            below = shape.below(below)
        leaves_by_key.append(below)
    corpus = run.corpus
    leaves = CsrPattern.of(leaves_by_key, shape.class_count)
    keys_by_row = CsrMatrix.from_scipy(corpus.labels.to_scipy() @ leaves.to_scipy().T)
    return class_centroids(
        corpus.matrix, keys_by_row, corpus.with_names(rows), _CLUSTER_TERMS, run.executor
    )
