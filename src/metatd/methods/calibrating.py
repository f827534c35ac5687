"""Probabilities for any method, from copies of it that each miss one fold of the documents."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from metatd.arrays import Rows
from metatd.candidates.candidates import Query
from metatd.meta.calibration import fit_calibration
from metatd.meta.scorers import rank
from metatd.methods.task import Task
from metatd.model.model import Model

LEAST_TEXTS = 50
_EVERY_CANDIDATE = None


def can_calibrate(task: Task) -> bool:
    labels = task.corpus.labels
    others = (labels.take(task.rows_unlike(fold)).indices for fold in task.folds)
    return task.distinct_texts >= LEAST_TEXTS and all(np.unique(rest).size > 1 for rest in others)


def calibrated(task: Task, cook: Callable[[Task], Model], model: Model) -> Model:
    options = replace(task.options, multi_label=task.multi_label)
    parts: list[Rows] = []
    for fold in task.folds:
        copy = cook(Task(task.corpus.only(task.rows_unlike(fold)), options, task.executor))

        def ask(query: Query, copy: Model = copy) -> Rows:
            return rank(copy._pipeline.finder, copy._pipeline.scorer, query, _EVERY_CANDIDATE)

        parts += task.each_batch(fold, ask)
    pipeline, scored = model._pipeline, Rows.stack(parts)
    right = scored.within(task.corpus.labels.take(np.concatenate(task.folds)))
    scorer = fit_calibration(pipeline.scorer, scored, right, not task.multi_label)
    cut = pipeline.cut.changed(threshold=scorer.threshold_for(pipeline.cut.threshold))
    record = task.track_record(scored.with_values(scorer.calibrated(scored)), cut)
    return Model(pipeline.changed(scorer=scorer, cut=cut, record=record))
