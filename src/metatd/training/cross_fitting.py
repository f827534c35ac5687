"""Cross-fitting: scoring rows with copies of a model that were trained without them.

`cross_fit` is the one loop over folds, and this module alone decides which fits share the threads.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from metatd.confidence.calibration import fit_calibration
from metatd.confidence.held_out import (
    LEAST_INDEPENDENT,
    HeldOutPredictions,
    HeldOutResults,
    summarise_held_out,
)
from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Indices, Integers
from metatd.core.sparse import CsrMatrix
from metatd.model.pipeline import Pipeline
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.scorers import rank
from metatd.training.methods import METHODS
from metatd.training.run import TrainingRun
from metatd.training.splits import Fold
from metatd.tree.candidates import CandidateGenerator, Query

AnyFold = TypeVar("AnyFold")  # A `Fold`, or just its number.
Result = TypeVar("Result")


@dataclass(frozen=True)
class CrossFit(Generic[Result]):
    by_fold: list[Result]
    final: CandidateGenerator | None = None  # What `final_fit` gave, if a thread was idle for it.


def cross_fit(
    work: Callable[[AnyFold], Result],
    folds: Iterable[AnyFold],
    executor: Executor | None = None,
    final_fit: Callable[[], CandidateGenerator] | None = None,
) -> CrossFit[Result]:
    """Runs `work` on each fold.

    Without an `executor` the folds run in turn, and each can use all the threads. With one they
    run side by side, a thread each. If the last of them would then leave a thread idle,
    `final_fit` takes it. Otherwise that is left to the caller, and can use all the threads.
    """
    if executor is None:
        return CrossFit([work(fold) for fold in folds])
    jobs: list[Callable[[], Any]] = [partial(work, fold) for fold in folds]
    if final_fit is None or len(jobs) % executor.threads == 0:
        return CrossFit(executor.call(*jobs))
    jobs.append(final_fit)
    *by_fold, final = executor.call(*jobs)
    return CrossFit(by_fold, final)


def fold_executor(run: TrainingRun) -> Executor | None:
    """For `cross_fit`. None if one fit keeps all the threads, or a cluster, busy by itself."""
    corpus = run.corpus
    if corpus.is_large or corpus.tuner or corpus.encoded or not run.executor.is_local:
        return None
    return run.executor


def prepare_folds(run: TrainingRun, shared_work: Iterable[Callable[[], object]]) -> list[Fold]:
    """The run's folds. `shared_work` fills caches, which folds side by side would each fill."""
    if executor := fold_executor(run):
        executor.call(lambda: run.splits.folds, *shared_work)
    return run.splits.folds


def train_copy(run: TrainingRun, rows: Indices) -> Pipeline:
    """The run's method, trained from the start on some of the documents."""
    options = replace(run.options, multi_label=run.multi_label)
    method = METHODS[options.method].load()
    pipeline: Pipeline = method(TrainingRun(run.corpus.only(rows), options, run.executor))
    return pipeline


def rank_all(pipeline: Pipeline, query: Query) -> CsrMatrix:
    """Every candidate with its score, best first."""
    return rank(pipeline.candidate_generator, pipeline.scorer, query, None)


def query_as_unseen(
    run: TrainingRun, fold: Fold, rows: Indices, work: Callable[[Query], Result]
) -> list[Result]:
    """Runs `work` on each batch of `rows`, less the terms that the fold was not trained on.

    A new text loses its unknown terms in the same way.
    """
    if not len(rows):
        return []
    corpus = run.corpus
    held_out = np.delete(np.arange(corpus.documents), fold.training)
    is_known = corpus.document_frequencies > corpus.matrix.take(held_out).column_sizes()

    def on_known_terms(query: Query) -> Result:
        return work(replace(query, matrix=corpus.featurizer.knowing_only(query.matrix, is_known)))

    return corpus.each_batch(rows, on_known_terms, run.executor)


def in_row_order(by_fold: Sequence[Sequence[CsrMatrix]], fold_of_row: Integers) -> CsrMatrix:
    """Joins the folds' batches, which between them have each row once."""
    stacked = CsrMatrix.stack(batch for batches in by_fold for batch in batches)
    return stacked.take(np.argsort(np.argsort(fold_of_row, kind="stable")))


# What is fitted to the out-of-fold scores.


def held_out_rows(run: TrainingRun) -> tuple[Indices, Indices]:
    """The new rows of all the folds, and their repeats."""
    folds = run.splits.folds
    new = np.concatenate([fold.new for fold in folds])
    repeats = np.concatenate([fold.repeats for fold in folds])
    return new, repeats


def can_calibrate(run: TrainingRun) -> bool:
    if len(run.splits.independent_rows) < LEAST_INDEPENDENT:
        return False
    labels_by_fold = (run.corpus.labels.take(fold.training).indices for fold in run.splits.folds)
    return all(len(labels) and labels.min() < labels.max() for labels in labels_by_fold)


def held_out_results(
    run: TrainingRun, ranked: CsrMatrix, label_selector: LabelSelector
) -> HeldOutResults:
    """`ranked` starts with the out-of-fold probabilities of `held_out_rows`."""
    corpus = run.corpus
    new, repeats = held_out_rows(run)

    def predictions(rows: Indices, start: int) -> HeldOutPredictions:
        return HeldOutPredictions(
            ranked=ranked.slice_rows(start, start + len(rows)),
            truth=corpus.labels.take(rows),
            weights=corpus.weights_of(rows),
            groups=corpus.groups_of(rows),
        )

    # A term that only this text and its copies have would be unknown if the text were new.
    vectors = corpus.matrix.take(new)
    cluster_sizes = vectors.per_entry(run.splits.cluster_sizes[new])
    is_known = corpus.document_frequencies[vectors.indices] > cluster_sizes
    known_share = float(is_known.sum() / max(len(is_known), 1))
    results = summarise_held_out(
        predictions(new, 0),
        predictions(repeats, len(new)),
        label_selector,
        corpus.taxonomy,
        "independent" if run.multi_label else "exclusive",
        vectors.where(is_known),
        known_share,
    )
    uses_fields = METHODS[run.options.method].uses_fields
    return results.replace(field_columns=corpus.columns.field if uses_fields else ())


def with_calibration(
    pipeline: Pipeline, scored: CsrMatrix, right: Bools
) -> tuple[Pipeline, CsrMatrix]:
    """The pipeline with its scores fitted to those held-out ones, and those as probabilities."""
    scorer = fit_calibration(pipeline.scorer, scored, right, not pipeline.training.multi_label)
    selector = pipeline.label_selector
    selector = selector.replace(threshold=scorer.threshold_for(selector.threshold))
    probabilities = scored.with_values(scorer.calibrated(scored))
    return pipeline.replace(scorer=scorer, label_selector=selector), probabilities


def calibrated(run: TrainingRun, pipeline: Pipeline) -> Pipeline:
    """`--calibrate`, for a method whose scores are not probabilities."""
    corpus = run.corpus

    def score_fold(fold: Fold) -> tuple[list[CsrMatrix], list[CsrMatrix]]:
        score = partial(rank_all, train_copy(run, fold.training))
        new = corpus.each_batch(fold.new, score, run.executor)
        repeats = corpus.each_batch(fold.repeats, score, run.executor) if len(fold.repeats) else []
        return new, repeats

    by_fold = cross_fit(score_fold, run.splits.folds).by_fold
    batches = [batch for new, _ in by_fold for batch in new]
    batches += [batch for _, repeats in by_fold for batch in repeats]
    scored = CsrMatrix.stack(batches)
    truth = corpus.labels.take(np.concatenate(held_out_rows(run)))
    pipeline, probabilities = with_calibration(pipeline, scored, scored.within(truth))
    return pipeline.replace(held_out=held_out_results(run, probabilities, pipeline.label_selector))
