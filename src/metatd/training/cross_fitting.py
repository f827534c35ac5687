"""Cross-fitting: scoring rows with copies of a model that were trained without them.

`cross_fit` is the one loop over folds, and this module alone decides which fits share the threads.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Indices, Integers
from metatd.core.sparse import CsrMatrix
from metatd.model.pipeline import Pipeline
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
    """The run's folds. `shared_work` runs beside finding them, and fills caches that all need."""
    run.executor.call(*shared_work, lambda: run.splits.folds)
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


def known_terms(run: TrainingRun, fold: Fold) -> Bools:
    """By term: whether the fold is trained on a row that has it."""
    if "is_known" not in fold.cache:
        fold.cache["is_known"] = run.corpus.frequencies_among(fold.training) > 0
    return fold.cache["is_known"]


def query_as_unseen(
    run: TrainingRun, fold: Fold, rows: Indices, work: Callable[[Query], Result]
) -> list[Result]:
    """Runs `work` on each batch of `rows`, less the terms that the fold was not trained on.

    A new text loses its unknown terms in the same way.
    """
    if not len(rows):
        return []
    corpus = run.corpus
    is_known = known_terms(run, fold)

    def on_known_terms(query: Query) -> Result:
        return work(replace(query, matrix=corpus.featurizer.knowing_only(query.matrix, is_known)))

    return corpus.each_batch(rows, on_known_terms, run.executor)


def in_row_order(by_fold: Sequence[Sequence[CsrMatrix]], fold_of_row: Integers) -> CsrMatrix:
    """Joins the folds' batches, which between them have each row once."""
    stacked = CsrMatrix.stack(batch for batches in by_fold for batch in batches)
    return stacked.take(np.argsort(np.argsort(fold_of_row, kind="stable")))


def held_out_rows(run: TrainingRun) -> tuple[Indices, Indices]:
    """The new rows of all the folds, and their repeats."""
    folds = run.splits.folds
    new = np.concatenate([fold.new for fold in folds])
    repeats = np.concatenate([fold.repeats for fold in folds])
    return new, repeats
