"""Beam search with no meta-classifier: the fastest method."""

from dataclasses import replace

from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.features.centroids import class_centroids
from metatd.model.pipeline import Pipeline
from metatd.training.label_cuts import cut_for_paths
from metatd.training.run import TrainingRun, assemble
from metatd.training.tree_trainer import (
    HARDEST_PRUNING,
    TreeTrainer,
    outline_for,
    trainer_for,
)
from metatd.tree.builder import TreeBuilder, without_chains
from metatd.tree.classifiers import Classifiers
from metatd.tree.clustering import learn_levels
from metatd.tree.flatten import flatten
from metatd.tree.search import TreeSearch
from metatd.tree.svm_jobs import SvmSettings

_WIDTH = 10
_MARGIN = 4.0
_THIN = 15
_MANY_SIBLINGS, _REST = 100, 0.04
_CLUSTER_TERMS = 100
# A small constant feature matters: a large one ties all documents together, and descent crawls.
_FOR_LARGE = SvmSettings(bias=0.1, max_passes=3, prune=0.1)
_FOR_SMALL = SvmSettings(bias=0.3, cost=1.5, max_passes=8, prune=0.04)
_MANY_ROWS = 5000  # From here on half those passes do as well, unless weights make rows pull apart.


def given_outline(run: TrainingRun) -> TreeBuilder:
    """With thin levels flattened."""
    return run.shared.get(
        ("reshaped", run.options.flatten, *(run.options.keep_levels or ())),
        lambda: outline_for(run, lambda given: flatten(without_chains(given), _THIN)),
    )


def reshaped_trainer(
    run: TrainingRun, rows: Indices, large: SvmSettings = _FOR_LARGE
) -> TreeTrainer:
    """Thin levels flattened, and missing ones learnt from `rows`."""
    outline = given_outline(run)
    if not run.options.keep_levels and run.options.flatten is None:
        given = outline
        outline = learn_levels(
            given, lambda keys: _vectors(run, rows, given, keys), run.options.seed, run.executor
        )
    corpus, svm = run.corpus, _FOR_SMALL
    if corpus.is_large:
        svm = large
    elif corpus.documents >= _MANY_ROWS and corpus.weights is None:
        svm = replace(svm, max_passes=svm.max_passes // 2)
    return trainer_for(run, outline, svm)


def _vectors(run: TrainingRun, rows: Indices, outline: TreeBuilder, keys: list[int]) -> CsrMatrix:
    """The centroid of the documents under each key."""
    leaves = []
    for key in keys:
        below = [key]
        while any(node in outline.children for node in below):
            below = outline.below(below)
        leaves.append(below)
    corpus = run.corpus
    under = corpus.labels.to_scipy() @ CsrPattern.of(leaves, outline.class_count).to_scipy().T
    return class_centroids(
        corpus.matrix,
        CsrMatrix.from_scipy(under),
        run.corpus.with_names(rows),
        _CLUSTER_TERMS,
        run.executor,
    )


def beam_search(
    run: TrainingRun, classifiers: Classifiers, keep: int = TreeSearch.keep
) -> TreeSearch:
    return TreeSearch(
        classifiers, "hinge", width=run.options.beam_width or _WIDTH, keep=keep, margin=_MARGIN
    )


def beam(run: TrainingRun) -> Pipeline:
    trainer = reshaped_trainer(
        run, run.splits.final_rows, replace(_FOR_LARGE, prune=HARDEST_PRUNING)
    )
    siblings = trainer.tree.edge_count / len(trainer.tree.parents)
    if siblings > _MANY_SIBLINGS and run.corpus.is_large:
        trainer = replace(trainer, svm=replace(trainer.svm, rest_below=_REST))
    # The pilot only places a threshold, for which a rougher fit will do.
    passes = trainer.svm.max_passes * 2 // 3
    rough = replace(trainer, svm=replace(trainer.svm, max_passes=passes))
    cut = cut_for_paths(
        run, lambda: beam_search(run, rough.train(run.splits.pilot_rows, trainer.pilot_costs()))
    )
    return assemble(run, beam_search(run, trainer.final()), cut)
