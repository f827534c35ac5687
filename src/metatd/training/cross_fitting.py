"""Honest scores, from copies of a model that each miss one fold, and what is fitted to them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from metatd.core.arrays import Indices, Rows
from metatd.model.pipeline import Pipeline
from metatd.scoring.ancestors import Pooling
from metatd.scoring.calibration import fit_calibration
from metatd.scoring.cut import Cut
from metatd.scoring.scorers import rank
from metatd.scoring.track_record import TrackRecord, track_record
from metatd.training.run import TrainingRun
from metatd.tree.candidates import Query

Result = TypeVar("Result")

LEAST_TEXTS = 50
_EVERY_CANDIDATE = None


def ask_as_new(run: TrainingRun, fold: Indices, work: Callable[[Query], Result]) -> list[Result]:
    """Each batch loses the terms that only this fold has, as a new text loses its unknown ones."""
    corpus = run.corpus
    every = np.arange(corpus.documents, dtype=np.int32)
    unseen = np.setdiff1d(every, run.splits.rows_unlike(fold), assume_unique=True)
    known = corpus.term_documents > corpus.matrix.take(unseen).column_sizes()

    def ask(query: Query) -> Result:
        return work(replace(query, matrix=query.matrix.where(known[query.matrix.indices])))

    return corpus.each_batch(fold, ask, run.executor)


def record_of(run: TrainingRun, ranked: Rows, cut: Cut) -> TrackRecord:
    """`ranked` holds the out-of-fold probabilities of the folds' documents."""
    corpus, splits = run.corpus, run.splits
    rows, prints = np.concatenate(splits.folds), np.sort(splits.fingerprints)
    held_out, own = corpus.matrix.take(rows), splits.fingerprints[rows]
    # A term that only this text has would be unknown if the text were new.
    copies = held_out.spread(prints.searchsorted(own, "right") - prints.searchsorted(own))
    known = np.sum(corpus.term_documents[held_out.indices] > copies) / max(len(copies), 1)
    pooling: Pooling = "independent" if run.multi_label else "exclusive"
    truth = corpus.labels.take(rows)
    return track_record(ranked, truth, cut, corpus.taxonomy, pooling, float(known))


def can_calibrate(run: TrainingRun) -> bool:
    labels = run.corpus.labels
    others = (labels.take(run.splits.rows_unlike(fold)).indices for fold in run.splits.folds)
    return run.splits.distinct_texts >= LEAST_TEXTS and all(
        np.unique(rest).size > 1 for rest in others
    )


def calibrated(
    run: TrainingRun, method: Callable[[TrainingRun], Pipeline], pipeline: Pipeline
) -> Pipeline:
    options = replace(run.options, multi_label=run.multi_label)
    parts: list[Rows] = []
    for fold in run.splits.folds:
        copy = method(
            TrainingRun(run.corpus.only(run.splits.rows_unlike(fold)), options, run.executor)
        )

        def ask(query: Query, copy: Pipeline = copy) -> Rows:
            return rank(copy.finder, copy.scorer, query, _EVERY_CANDIDATE)

        parts += run.corpus.each_batch(fold, ask, run.executor)
    scored = Rows.stack(parts)
    right = scored.within(run.corpus.labels.take(np.concatenate(run.splits.folds)))
    scorer = fit_calibration(pipeline.scorer, scored, right, not run.multi_label)
    cut = pipeline.cut.changed(threshold=scorer.threshold_for(pipeline.cut.threshold))
    record = record_of(run, scored.with_values(scorer.calibrated(scored)), cut)
    return pipeline.changed(scorer=scorer, cut=cut, record=record)
