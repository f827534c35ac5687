"""Measuring a model on labelled documents."""

import logging
from collections.abc import Iterable
from typing import Any

from metatd.documents import Documents
from metatd.errors import InputError, counted, some
from metatd.io.label_matcher import LabelMatcher
from metatd.io.labels import batches_of, labelled_only
from metatd.io.python_data import as_documents
from metatd.jobs.executor import Executor
from metatd.jobs.progress import progress
from metatd.metrics.evaluation import RANKS, Evaluation
from metatd.model.model import Model
from metatd.model.pipeline import Answers, Pipeline, Request

log = logging.getLogger(__name__)


def evaluate(
    model: Model,
    texts: Any,
    labels: Any,
    *,
    max_labels: int | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """The measures of docs/measures.md, as `metatd evaluate --json` gives them."""
    pipeline = model._pipeline
    columns = pipeline.training.columns
    batches = batches_of(as_documents(texts, labels, columns), columns)
    return evaluate_on(pipeline, batches, Request(max(RANKS), max_labels), Executor(threads))


def add_answers(evaluation: Evaluation, truths: Iterable[list[int]], answers: Answers) -> None:
    counts = answers.label_counts.tolist()
    for truth, ranked, count in zip(truths, answers.ranked.tolists(), counts, strict=True):
        evaluation.add(truth, ranked[:count], ranked)


def evaluate_on(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    request: Request,
    executor: Executor,
    quiet: bool = False,
) -> dict[str, Any]:
    evaluation, numbers = Evaluation(pipeline.taxonomy), dict(pipeline.taxonomy.numbers)

    matcher = LabelMatcher(pipeline.taxonomy, pipeline.training.columns.path_separator)

    def number_of(label: str) -> int:
        return numbers.setdefault(matcher.match(label) or label, len(numbers))

    tagged = ((batch, batch) for batch in labelled_only(batches))
    with progress("Evaluating") as advance:
        for batch, answers in pipeline.answer_each(tagged, request, executor):
            truths = ([number_of(label) for label in labels] for labels in batch.labels)
            add_answers(evaluation, truths, answers)
            advance(len(batch))
    if not evaluation.documents:
        raise InputError("There are no labelled documents to evaluate on.")

    known, ids = pipeline.known_classes(), list(numbers)
    unknown = [number for number in evaluation.true if number >= len(known) or not known[number]]
    misses = sum(evaluation.true[number] for number in unknown)
    if misses and not quiet:
        log.warning(
            f"The model does not know {counted(misses, 'true label')}, which count as misses: "
            f"{some(ids[number] for number in unknown)}."
        )
    return {**evaluation.measures(), "unknown_labels": misses}
