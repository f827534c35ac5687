"""k-fold cross-validation of a model's recipe."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural, suppress_logs
from metatd.data.documents import Documents
from metatd.evaluation.evaluating import EvaluateOptions, measures_of
from metatd.evaluation.evaluator import Evaluator
from metatd.evaluation.samples import coded_by_people
from metatd.features.copies import near_copies
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.training.earlier_model import EarlierModel
from metatd.training.fitting import train_on
from metatd.training.provenance import Provenance
from metatd.training.splits import deal, group_numbers

log = get_logger(__name__)


def cross_validate(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    folds: int,
    request: PredictOptions,
    executor: Executor,
    extras: EvaluateOptions,
) -> dict[str, Any]:
    """Each fold is answered by a model like `pipeline` that has seen no near copy of its rows."""
    recipe, taxonomy = EarlierModel.of(pipeline), pipeline.taxonomy
    columns, options = recipe.columns, recipe.options
    policy = "stop" if recipe.unknown_labels == "stop" else "skip"

    def resolver() -> LabelResolver:
        return LabelResolver(
            taxonomy, policy, columns.path_separator, uncodable=pipeline.uncodable_id
        )

    documents = Documents.join(resolver().resolve(coded_by_people(batches)))
    copies = near_copies(documents)
    places = deal(
        copies if documents.groups is None else group_numbers(documents.groups), options.seed
    )
    if not 2 <= folds <= places.max() + 1:
        units = plural(
            int(places.max()) + 1, "distinct text" if documents.groups is None else "group"
        )
        raise InputError(f"--folds must be 2 or more, and there are only {units} to deal out.")
    marking, each = Evaluator(pipeline, extras.report is not None), []
    for fold in range(folds):
        log.info(f"Training without fold {fold + 1} of {folds}.")
        tested = places % folds == fold
        training = documents.take(np.flatnonzero(~np.isin(copies, copies[tested])))
        own = Evaluator(pipeline)
        with suppress_logs(logging.WARNING if fold == 0 else logging.ERROR):
            copy = train_on(
                training.batches(),
                None,
                resolver(),
                columns,
                options,
                executor,
                Provenance(),
                recipe.index,
            )
        with suppress_logs(logging.ERROR):
            predictor = Predictor(copy, request)
            tagged = ((b.content, b) for b in documents.take(np.flatnonzero(tested)).batches())
            for batch, answers in predictor.answer_each(tagged, executor):
                marking.add(batch, answers, predictor)
                own.add(batch, answers, predictor)
            found = measures_of(own, predictor, EvaluateOptions(quiet=True))
        names = ("documents", "accuracy", "micro_f1", "macro_f1", "auto_share", "auto_precision")
        each.append({name: found[name] for name in names if name in found})
    return measures_of(marking, predictor, extras, folds=each)
