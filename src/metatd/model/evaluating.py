"""Measuring a model on labelled documents."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from metatd.core.arrays import FIRST
from metatd.core.errors import InputError, counted, some
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.data.documents import Documents, Texts
from metatd.labelling.matcher import LabelMatcher
from metatd.labelling.rows import labelled_only
from metatd.metrics.automation import Automation
from metatd.metrics.bounds import upper_bound
from metatd.metrics.evaluation import Evaluation
from metatd.metrics.mistakes import Mistakes
from metatd.metrics.reliability import Reliability
from metatd.model.answering import Answerer
from metatd.model.answers import Answers
from metatd.model.pipeline import Pipeline

log = logging.getLogger(__name__)


class Marking:
    """Compares answers with true labels, a batch at a time."""

    def __init__(self, pipeline: Pipeline, keeps_mistakes: bool = False) -> None:
        taxonomy = pipeline.taxonomy
        self.matcher = LabelMatcher(taxonomy, pipeline.training.columns.path_separator)
        self.numbers = dict(taxonomy.numbers)  # Labels outside the taxonomy are added.
        self.evaluation, self.reliability = Evaluation(taxonomy), Reliability()
        self.automation = Automation(self.evaluation)
        self.mistakes = Mistakes(self.evaluation) if keeps_mistakes else None

    def _number(self, label: str) -> int:
        return self.numbers.setdefault(self.matcher.match(label) or label, len(self.numbers))

    def add(self, batch: Documents, answers: Answers) -> None:
        truths = [[self._number(label) for label in labels] for labels in batch.labels]
        ranked, rankings = answers.ranked, answers.ranked.tolists()
        given = [own[:n] for own, n in zip(rankings, answers.label_counts.tolist(), strict=True)]
        for document in zip(truths, given, rankings, strict=True):
            self.evaluation.add(*document)
        scores = np.where(ranked.sizes > 0, ranked.reduce(ranked.values, FIRST), 0)
        right = [bool(own) and own[0] in truth for own, truth in zip(given, truths, strict=True)]
        self.reliability.add(scores, np.array(right))
        if verdicts := answers.verdicts:
            above = (
                [[]] * len(batch) if verdicts.ancestors is None else verdicts.ancestors.tolists()
            )
            for judged in zip(truths, given, verdicts.accepted.tolist(), above, strict=True):
                self.automation.add(*judged)
        if self.mistakes:
            texts = (
                batch.content.joined() if isinstance(batch.content, Texts) else [""] * len(batch)
            )
            for answered in zip(truths, given, scores.tolist(), batch.rows, texts, strict=True):
                self.mistakes.add(*answered)


def evaluate_on(
    answerer: Answerer,
    batches: Iterable[Documents],
    executor: Executor,
    report: Callable[[Pipeline, Marking, dict[str, Any]], None] | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    pipeline = answerer.pipeline
    marking = Marking(pipeline, keeps_mistakes=report is not None)
    tagged = (
        (batch.content, batch) for batch in marking.matcher.test_labels(labelled_only(batches))
    )
    with progress("Evaluating") as advance:
        for batch, answers in answerer.answer_each(tagged, executor):
            marking.add(batch, answers)
            advance(len(batch))
    if not marking.evaluation.documents:
        raise InputError("There are no labelled documents to evaluate on.")
    measures = {
        **marking.evaluation.measures(),
        "calibration_error": marking.reliability.calibration_error(),
        "unknown_labels": _unknown_labels(pipeline, marking, quiet),
        **_check_promise(answerer, marking.automation),
    }
    if report:
        report(pipeline, marking, measures)
    return measures


def _unknown_labels(pipeline: Pipeline, marking: Marking, quiet: bool) -> int:
    known, ids, true = pipeline.known_classes(), list(marking.numbers), marking.evaluation.true
    unknown = [number for number in true if number >= len(known) or not known[number]]
    misses = sum(true[number] for number in unknown)
    if misses and not quiet:
        log.warning(
            f"The model does not know {counted(misses, 'true label')}, which count as misses: "
            f"{some(ids[number] for number in unknown)}."
        )
    return misses


def _check_promise(answerer: Answerer, automation: Automation) -> dict[str, Any]:
    promise, request = answerer.promise, answerer.request
    if promise is None:
        return {}
    if upper_bound(automation.hits, automation.accepted) < request.precision:
        log.warning(
            f"The precision of {request.precision:g} does not hold on these documents: "
            f"{automation.hits:,} of {automation.accepted:,} automatic answers are right."
        )
    return {"expected_auto_share": promise.share, **automation.measures(request.back_off)}
