"""Measuring a model on labelled documents."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from metatd.confidence.bounds import upper_bound
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote_list
from metatd.data.documents import Documents
from metatd.evaluation.evaluator import Evaluator
from metatd.evaluation.samples import coded_by_people
from metatd.labels.filters import labelled_only
from metatd.model.predictor import Predictor

log = get_logger(__name__)


@dataclass(frozen=True)
class EvaluateOptions:
    """What is asked for besides the usual measures."""

    report: Callable[[Predictor, Evaluator, dict[str, Any]], None] | None = None
    per_class: bool = False
    by_precision: bool = False
    quiet: bool = False


def evaluate_on(
    predictor: Predictor,
    batches: Iterable[Documents],
    executor: Executor,
    extras: EvaluateOptions | None = None,
) -> dict[str, Any]:
    extras = extras or EvaluateOptions()
    marking = Evaluator(predictor.pipeline, keeps_mistakes=extras.report is not None)
    rows = labelled_only(coded_by_people(batches))
    tagged = ((b.content, b) for b in marking.matcher.test_labels(rows))
    with progress("Evaluating") as advance:
        for batch, answers in predictor.answer_each(tagged, executor):
            marking.add(batch, answers, predictor)
            advance(len(batch))
    return measures_of(marking, predictor, extras)


def measures_of(
    marking: Evaluator, predictor: Predictor, extras: EvaluateOptions, **more: Any
) -> dict[str, Any]:
    if not marking.evaluation.documents:
        raise InputError("There are no labelled documents to evaluate on.")
    misses, ids = sum(marking.unknown.values()), list(marking.numbers)
    if misses and not extras.quiet:
        log.warning(
            f"The model does not know {plural(misses, 'true label')}, which count as misses: "
            f"{quote_list(ids[number] for number in marking.unknown)}. If they are another "
            "scheme's, "
            "name the right column with --label."
        )
    measures = {
        **marking.evaluation.measures(),
        "calibration_error": marking.reliability.calibration_error(),
        **marking.seen_and_unseen(),
        "unknown_labels": misses,
        **_check_promise(predictor, marking),
        **marking.by_source(),
        **more,
    }
    if extras.by_precision:
        if predictor.pipeline.held_out is None:
            raise InputError("--by-precision needs a calibrated model, and this one is not.")
        measures["by_precision"] = marking.by_precision()
    if extras.per_class:
        measures["per_class"] = marking.by_class()
    if extras.report:
        extras.report(predictor, marking, measures)
    return measures


def _check_promise(predictor: Predictor, marking: Evaluator) -> dict[str, Any]:
    promise, request, taken = predictor.promise, predictor.request, marking.promised
    if promise is None:
        return {}
    if upper_bound(hits := (taken.precision or 0) * taken.count, taken.count) < request.precision:
        log.warning(
            f"The precision of {request.precision:g} does not hold on these documents: "
            f"{hits:,.0f} of {taken.count:,} automatic answers are right."
        )
    expected = {"expected_auto_share": promise.share}
    if promise.repeats and promise.repeats.precision is not None:
        expected["expected_repeat_share"] = promise.repeats.share
        expected["expected_repeat_precision"] = promise.repeats.precision
    return expected | marking.automation.measures(request.back_off)
