"""Honest scores, from copies of a model that each miss one fold, and what is fitted to them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from metatd.confidence.calibration import fit_calibration
from metatd.confidence.held_out import (
    LEAST_INDEPENDENT,
    HeldOutPredictions,
    HeldOutResults,
    track_record,
)
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.model.pipeline import Pipeline
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.scorers import rank
from metatd.training.run import TrainingRun
from metatd.training.splits import Fold
from metatd.tree.candidates import Query

Result = TypeVar("Result")

_EVERY_CANDIDATE = None


def ask_as_new(
    run: TrainingRun, fold: Fold, rows: Indices, work: Callable[[Query], Result]
) -> list[Result]:
    """Each batch loses the terms that only held-out rows have, as a new text loses unknown ones."""
    corpus = run.corpus
    if not len(rows):
        return []
    unseen = np.delete(np.arange(corpus.documents), fold.training)
    known = corpus.term_documents > corpus.matrix.take(unseen).column_sizes()

    def ask(query: Query) -> Result:
        return work(replace(query, matrix=corpus.featurizer.knowing_only(query.matrix, known)))

    return corpus.each_batch(rows, ask, run.executor)


def held_out_rows(run: TrainingRun) -> tuple[Indices, Indices]:
    """The new rows of all the folds, and their repeats."""
    folds = run.splits.folds
    return np.concatenate([f.new for f in folds]), np.concatenate([f.repeats for f in folds])


def record_of(run: TrainingRun, ranked: CsrMatrix, cut: LabelSelector) -> HeldOutResults:
    """`ranked` starts with the out-of-fold probabilities of `held_out_rows`."""
    corpus, (new, repeats) = run.corpus, held_out_rows(run)

    def held_out(rows: Indices, start: int) -> HeldOutPredictions:
        weights, groups = corpus.weights_and_groups(rows)
        return HeldOutPredictions(
            ranked.slice_rows(start, start + len(rows)), corpus.labels.take(rows), weights, groups
        )

    # A term that only this text and its copies have would be unknown if the text were new.
    vectors = corpus.matrix.take(new)
    known = corpus.term_documents[vectors.indices] > vectors.per_entry(
        run.splits.cluster_sizes[new]
    )
    record = track_record(
        *(held_out(new, 0), held_out(repeats, len(new)), cut, corpus.taxonomy),
        "independent" if run.multi_label else "exclusive",
        vectors.where(known),
        float(known.sum() / max(len(known), 1)),
    )
    reads_fields = run.options.method == "meta-plus"
    return record.replace(field_columns=corpus.columns.field if reads_fields else ())


def can_calibrate(run: TrainingRun) -> bool:
    if len(run.splits.independent_rows) < LEAST_INDEPENDENT:
        return False
    others = (run.corpus.labels.take(fold.training).indices for fold in run.splits.folds)
    return all(len(rest) and rest.min() < rest.max() for rest in others)


def calibrated(
    run: TrainingRun, method: Callable[[TrainingRun], Pipeline], pipeline: Pipeline
) -> Pipeline:
    options = replace(run.options, multi_label=run.multi_label)
    new: list[CsrMatrix] = []
    repeats: list[CsrMatrix] = []
    for fold in run.splits.folds:
        copy = method(TrainingRun(run.corpus.only(fold.training), options, run.executor))

        def ask(query: Query, copy: Pipeline = copy) -> CsrMatrix:
            return rank(copy.candidate_generator, copy.scorer, query, _EVERY_CANDIDATE)

        new += run.corpus.each_batch(fold.new, ask, run.executor)
        repeats += (
            run.corpus.each_batch(fold.repeats, ask, run.executor) if len(fold.repeats) else []
        )
    scored = CsrMatrix.stack(new + repeats)
    right = scored.within(run.corpus.labels.take(np.concatenate(held_out_rows(run))))
    scorer = fit_calibration(pipeline.scorer, scored, right, not run.multi_label)
    cut = pipeline.label_selector.replace(
        threshold=scorer.threshold_for(pipeline.label_selector.threshold)
    )
    record = record_of(run, scored.with_values(scorer.calibrated(scored)), cut)
    return pipeline.replace(scorer=scorer, label_selector=cut, held_out=record)
