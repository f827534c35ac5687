"""k-fold cross-validation of a model's recipe."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural, suppress_logs
from metatd.core.ndarrays import Integers, Offsets
from metatd.data.documents import Documents
from metatd.evaluation.evaluator import EvaluateOptions, Evaluator, measures_of
from metatd.evaluation.samples import coded_by_people
from metatd.features.copies import near_copies
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.training.cross_fitting import cross_fit
from metatd.training.earlier_model import EarlierModel
from metatd.training.fitting import train_on
from metatd.training.provenance import Provenance
from metatd.training.splits import group_numbers, shuffle_groups

log = get_logger(__name__)

_FOLD_MEASURES = ("documents", "accuracy", "micro_f1", "macro_f1", "auto_share", "auto_precision")


def cross_validate(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    folds: int,
    predict_options: PredictOptions,
    executor: Executor,
    evaluate_options: EvaluateOptions,
) -> dict[str, Any]:
    """Each fold is predicted by a model like `pipeline` that has seen no near copy of its rows."""
    earlier = EarlierModel.of(pipeline)
    documents = Documents.join(_resolver(pipeline, earlier).resolve(coded_by_people(batches)))
    copies = near_copies(documents)
    fold_of = _assign_folds(documents, copies, folds, earlier.options.seed)
    overall = Evaluator(pipeline, evaluate_options.report is not None)
    predictor: Predictor | None = None  # The latest fold's. The others are not kept in memory.

    def test_fold(fold: int) -> dict[str, Any]:
        nonlocal predictor
        log.info(f"Training without fold {fold + 1} of {folds}.")
        is_tested = fold_of == fold
        training = documents.take(np.flatnonzero(~np.isin(copies, copies[is_tested])))
        # Every fold would give the same warnings.
        with suppress_logs(logging.WARNING if fold == 0 else logging.ERROR):
            copy = _train_like(pipeline, earlier, training, executor)
        evaluator = Evaluator(pipeline)
        with suppress_logs(logging.ERROR):
            predictor = Predictor(copy, predict_options)
            test = documents.take(np.flatnonzero(is_tested))
            tagged = ((batch.content, batch) for batch in test.batches())
            for batch, predictions in predictor.answer_each(tagged, executor):
                overall.add(batch, predictions, predictor)
                evaluator.add(batch, predictions, predictor)
            measures = measures_of(evaluator, predictor, EvaluateOptions(quiet=True))
        return {name: measures[name] for name in _FOLD_MEASURES if name in measures}

    by_fold = cross_fit(test_fold, range(folds)).by_fold
    assert predictor is not None
    return measures_of(overall, predictor, evaluate_options, folds=by_fold)


def _assign_folds(documents: Documents, copies: Integers, folds: int, seed: int) -> Offsets:
    """By row, its fold. A group stays together, or else a text with its near copies."""
    if documents.groups is None:
        positions = shuffle_groups(copies, seed)
        unit = "distinct text"
    else:
        positions = shuffle_groups(group_numbers(documents.groups), seed)
        unit = "group"
    count = int(positions.max()) + 1
    if not 2 <= folds <= count:
        raise InputError(
            f"--folds must be 2 or more, and there are only {plural(count, unit)} to deal out."
        )
    return positions % folds


def _resolver(pipeline: Pipeline, earlier: EarlierModel) -> LabelResolver:
    """It adds no class, so that every fold has the model's taxonomy."""
    policy = "stop" if earlier.unknown_labels == "stop" else "skip"
    return LabelResolver(
        pipeline.taxonomy, policy, earlier.columns.path_separator, uncodable=pipeline.uncodable_id
    )


def _train_like(
    pipeline: Pipeline, earlier: EarlierModel, training: Documents, executor: Executor
) -> Pipeline:
    return train_on(
        batches=training.batches(),
        development=None,
        resolver=_resolver(pipeline, earlier),
        columns=earlier.columns,
        options=earlier.options,
        executor=executor,
        inputs=Provenance(),
        index=earlier.index,
    )
