"""Running an `Evaluator` over labelled documents."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.data.documents import Documents
from metatd.evaluation.evaluator import Evaluator
from metatd.evaluation.samples import coded_by_people
from metatd.labels.filters import labelled_only
from metatd.model.predictor import Predictor


@dataclass(frozen=True)
class EvaluateOptions:
    """What is asked for besides the usual measures."""

    report: Callable[[Predictor, Evaluator, dict[str, Any]], None] | None = None
    per_class: bool = False
    by_precision: bool = False
    quiet: bool = False  # Whether to leave out the warning about unknown labels.


def evaluate_on(
    predictor: Predictor,
    batches: Iterable[Documents],
    executor: Executor,
    options: EvaluateOptions | None = None,
) -> dict[str, Any]:
    options = options or EvaluateOptions()
    evaluator = Evaluator(predictor.pipeline, keeps_mistakes=options.report is not None)
    labelled = evaluator.matcher.test_labels(labelled_only(coded_by_people(batches)))
    tagged = ((documents.content, documents) for documents in labelled)
    with progress("Evaluating") as advance:
        for documents, answers in predictor.answer_each(tagged, executor):
            evaluator.add(documents, answers, predictor)
            advance(len(documents))
    return measures_of(evaluator, predictor, options)


def measures_of(
    evaluator: Evaluator, predictor: Predictor, options: EvaluateOptions, **more: Any
) -> dict[str, Any]:
    """The results with `more`, and with the tables that `options` ask for. It writes any report."""
    measures = evaluator.results(predictor, options.quiet) | more
    if options.by_precision:
        if predictor.pipeline.held_out is None:
            raise InputError("--by-precision needs a calibrated model, and this one is not.")
        measures["by_precision"] = evaluator.by_precision()
    if options.per_class:
        measures["per_class"] = evaluator.by_class()
    if options.report:
        options.report(predictor, evaluator, measures)
    return measures
