"""Measuring a model on labelled documents."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from metatd.core.errors import InputError, counted, some
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.data.documents import Documents
from metatd.labelling.rows import labelled_only
from metatd.metrics.bounds import upper_bound
from metatd.model.answering import Answerer
from metatd.model.marking import Marking
from metatd.model.samples import coded_by_people

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extras:
    """What is asked for besides the usual measures."""

    report: Callable[[Answerer, Marking, dict[str, Any]], None] | None = None
    per_class: bool = False
    by_precision: bool = False
    quiet: bool = False


def evaluate_on(
    answerer: Answerer,
    batches: Iterable[Documents],
    executor: Executor,
    extras: Extras | None = None,
) -> dict[str, Any]:
    extras = extras or Extras()
    marking = Marking(answerer.pipeline, keeps_mistakes=extras.report is not None)
    rows = labelled_only(coded_by_people(batches))
    tagged = ((b.content, b) for b in marking.matcher.test_labels(rows))
    with progress("Evaluating") as advance:
        for batch, answers in answerer.answer_each(tagged, executor):
            marking.add(batch, answers, answerer)
            advance(len(batch))
    return measures_of(marking, answerer, extras)


def measures_of(
    marking: Marking, answerer: Answerer, extras: Extras, **more: Any
) -> dict[str, Any]:
    if not marking.evaluation.documents:
        raise InputError("There are no labelled documents to evaluate on.")
    misses, ids = sum(marking.unknown.values()), list(marking.numbers)
    if misses and not extras.quiet:
        log.warning(
            f"The model does not know {counted(misses, 'true label')}, which count as misses: "
            f"{some(ids[number] for number in marking.unknown)}. If they are another scheme's, "
            "name the right column with --label."
        )
    measures = {
        **marking.evaluation.measures(),
        "calibration_error": marking.reliability.calibration_error(),
        **marking.seen_and_unseen(),
        "unknown_labels": misses,
        **_check_promise(answerer, marking),
        **marking.by_source(),
        **more,
    }
    if extras.by_precision:
        if answerer.pipeline.record is None:
            raise InputError("--by-precision needs a calibrated model, and this one is not.")
        measures["by_precision"] = marking.by_precision()
    if extras.per_class:
        measures["per_class"] = marking.by_class()
    if extras.report:
        extras.report(answerer, marking, measures)
    return measures


def _check_promise(answerer: Answerer, marking: Marking) -> dict[str, Any]:
    promise, request, taken = answerer.promise, answerer.request, marking.promised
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
