"""An evaluation: `Evaluator.add` takes answers a batch at a time, and `results` sums them up."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from metatd.confidence.bounds import upper_bound
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote_list
from metatd.core.ndarrays import Bools, Doubles
from metatd.core.sparse import FIRST, CsrPattern
from metatd.data.documents import Documents
from metatd.evaluation.by_precision import ByPrecision, ModelLabels
from metatd.evaluation.coverage import AcceptedLabels, Coverage
from metatd.evaluation.measures import Measures
from metatd.evaluation.mistakes import Mistakes
from metatd.evaluation.reliability import Reliability
from metatd.evaluation.samples import coded_by_people
from metatd.evaluation.sources import Sources
from metatd.labels.depth import matcher_for
from metatd.labels.filters import labelled_only
from metatd.model.pipeline import Pipeline
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor

log = get_logger(__name__)


@dataclass(frozen=True)
class _Batch:
    """Documents with the answers to them. Each list goes by document, and holds class numbers."""

    documents: Documents
    answers: PredictionBatch
    truths: list[list[int]]
    labels: list[list[int]]
    rankings: list[list[int]]
    weights: Doubles


class Evaluator:
    """Running totals for every measure."""

    def __init__(self, pipeline: Pipeline, keeps_mistakes: bool = False) -> None:
        self.taxonomy = taxonomy = pipeline.taxonomy
        self.matcher = matcher_for(taxonomy, pipeline.training.columns.path_separator)
        # By id. A true label that the taxonomy lacks gets the next free number.
        self.numbers = dict(taxonomy.numbers)

        # Of all the answers.
        self.quality = Measures(taxonomy)
        self.reliability = Reliability()
        self.mistakes = Mistakes(self.quality) if keeps_mistakes else None
        self._seen = Measures(taxonomy)  # On the texts that the model learnt from.
        self._unseen = Measures(taxonomy)
        self._unknown: Counter[int] = Counter()  # True labels that the model cannot predict.
        self._coverage = Coverage(self.quality)
        self._sources = Sources(taxonomy)

        # Of the answers that had no override, since the promise covers only those.
        self._model_labels = 0.0  # Their weight. A document with no label counts as one.
        self._accepted = AcceptedLabels()
        self._by_precision = ByPrecision()

        # Of the model that gave the latest batch. In cross-validation, each fold has another.
        self._pipeline: Pipeline | None = None
        self._predictable: Bools = np.zeros(0, bool)

    # Adding a batch.

    def add(self, documents: Documents, answers: PredictionBatch, predictor: Predictor) -> None:
        pipeline = predictor.pipeline
        if pipeline is not self._pipeline:
            self._pipeline = pipeline
            self._predictable = pipeline.known_classes()
        batch = self._batch_of(documents, answers)
        self._add_quality(batch, pipeline.has_seen(documents))
        self._add_unknown_labels(batch)
        self._add_best_answers(batch)
        self._add_coverage(batch)
        self._add_accepted_labels(batch, predictor)
        if predictor.options.rules or pipeline.index:
            self._add_sources(batch)

    def _batch_of(self, documents: Documents, answers: PredictionBatch) -> _Batch:
        def number_of(label: str) -> int:
            return self.numbers.setdefault(self.matcher.match(label) or label, len(self.numbers))

        rankings = answers.ranked.tolists()
        counts = answers.label_counts.tolist()
        weights = documents.weights
        return _Batch(
            documents=documents,
            answers=answers,
            truths=[[number_of(label) for label in labels] for labels in documents.labels],
            labels=[ranking[:count] for ranking, count in zip(rankings, counts, strict=True)],
            rankings=rankings,
            weights=np.ones(len(documents)) if weights is None else np.array(weights, float),
        )

    def _add_quality(self, batch: _Batch, seen: Bools) -> None:
        weights = batch.weights.tolist()
        rows = zip(batch.truths, batch.labels, batch.rankings, weights, seen.tolist(), strict=True)
        for truth, labels, ranking, weight, is_seen in rows:
            self.quality.add(truth, labels, ranking, weight)
            part = self._seen if is_seen else self._unseen
            part.add(truth, labels, ranking, weight)

    def _add_unknown_labels(self, batch: _Batch) -> None:
        predictable = self._predictable
        for truth, labels in zip(batch.truths, batch.labels, strict=True):
            for number in truth:
                # An override can give a class that the model cannot.
                if number not in labels and (number >= len(predictable) or not predictable[number]):
                    self._unknown[number] += 1

    def _add_best_answers(self, batch: _Batch) -> None:
        """Reliability and mistakes look only at each document's first label."""
        ranked = batch.answers.ranked
        scores = np.where(ranked.sizes > 0, ranked.reduce(ranked.values, FIRST), 0)
        is_right = [
            bool(labels) and labels[0] in truth
            for truth, labels in zip(batch.truths, batch.labels, strict=True)
        ]
        self.reliability.add(scores, np.array(is_right), batch.weights)
        if self.mistakes:
            rows = batch.documents.rows
            texts = batch.documents.joined_texts()
            documents = zip(batch.truths, batch.labels, scores.tolist(), rows, texts, strict=True)
            for truth, labels, score, row, text in documents:
                self.mistakes.add(truth, labels, score, row, text)

    def _add_coverage(self, batch: _Batch) -> None:
        acceptance = batch.answers.acceptance
        if acceptance is None:
            return
        ancestors: list[list[int]] = [[]] * len(batch.documents)
        if acceptance.ancestors is not None:
            ancestors = acceptance.ancestors.tolists()
        counts = acceptance.accepted.tolist()
        weights = batch.weights.tolist()
        rows = zip(batch.truths, batch.labels, counts, ancestors, weights, strict=True)
        for truth, labels, accepted, backed_off_to, weight in rows:
            self._coverage.add(truth, labels, accepted, backed_off_to, weight)

    def _add_accepted_labels(self, batch: _Batch, predictor: Predictor) -> None:
        answers = batch.answers
        ranked = answers.ranked
        by_model = answers.by_model()
        counts = answers.label_counts
        self._model_labels += float(batch.weights[by_model] @ np.maximum(counts[by_model], 1))

        labels = ranked.where(ranked.ranks() < ranked.per_entry(counts * by_model))
        truth = CsrPattern.of(batch.truths, len(self.numbers))
        is_right = labels.replace(width=truth.width).within(truth)
        weights = labels.per_entry(batch.weights)
        if predictor.options.with_profiles:
            model_labels = ModelLabels(labels, is_right, weights, answers.profiles_or_blanks())
            self._by_precision.add(model_labels, predictor.pipeline)
        if answers.acceptance:
            accepted = labels.ranks() < labels.per_entry(answers.acceptance.accepted)
            self._accepted.add(weights[accepted], is_right[accepted])

    def _add_sources(self, batch: _Batch) -> None:
        overrides = batch.answers.overrides or [None] * len(batch.documents)
        rows = zip(overrides, batch.truths, batch.labels, batch.weights.tolist(), strict=True)
        for override, truth, labels, weight in rows:
            self._sources.add(override, truth, labels, weight)

    # The results.

    def results(self, predictor: Predictor, quiet: bool = False) -> dict[str, Any]:
        """The measures that every evaluation gives. `quiet` is about unknown labels."""
        if not self.quality.documents:
            raise InputError("There are no labelled documents to evaluate on.")
        if self._unknown and not quiet:
            self._warn_of_unknown_labels()
        self._warn_of_broken_promise(predictor)
        return {
            **self.quality.measures(),
            "calibration_error": self.reliability.calibration_error(),
            **self._seen_and_unseen(),
            "unknown_labels": self._unknown.total(),
            **self._promise_measures(predictor),
            **self._sources.measures(self.quality.weight, self._accepted),
        }

    def _warn_of_unknown_labels(self) -> None:
        ids = list(self.numbers)
        log.warning(
            f"The model does not know {plural(self._unknown.total(), 'true label')}, which count "
            f"as misses: {quote_list(ids[number] for number in self._unknown)}. If they are "
            "another scheme's, name the right column with --label."
        )

    def _warn_of_broken_promise(self, predictor: Predictor) -> None:
        """Only if chance cannot explain the shortfall."""
        precision = predictor.options.precision
        count = self._accepted.count
        hits = (self._accepted.precision or 0) * count
        if precision is not None and upper_bound(hits, count) < precision:
            log.warning(
                f"The precision of {precision:g} does not hold on these documents: "
                f"{hits:,.0f} of {count:,} automatic answers are right."
            )

    def _seen_and_unseen(self) -> dict[str, Any]:
        """The measures for each apart, if the model learnt from any of the texts."""
        if not self._seen.documents:
            return {}
        unseen = self._unseen.measures() if self._unseen.documents else None
        return {"unseen": unseen, "seen": self._seen.measures()}

    def _promise_measures(self, predictor: Predictor) -> dict[str, Any]:
        promise = predictor.promise
        if promise is None:
            return {}
        expected = {"expected_auto_share": promise.share}
        if promise.repeats and promise.repeats.precision is not None:
            expected["expected_repeat_share"] = promise.repeats.share
            expected["expected_repeat_precision"] = promise.repeats.precision
        return expected | self._coverage.measures(predictor.options.back_off)

    def by_precision(self) -> list[dict[str, Any]]:
        """It needs answers that came `with_profiles`."""
        return self._by_precision.rows(self._model_labels)

    def by_class(self) -> list[dict[str, Any]]:
        """The commonest true classes first."""
        ids = list(self.numbers)
        names = self.taxonomy.names
        rows: list[dict[str, Any]] = [
            {
                "id": ids[number],
                "name": names[number] if number < len(names) else "",
                "true": _int_if_whole(true),
                "predicted": _int_if_whole(predicted),
                "right": _int_if_whole(hits),
                "precision": hits / predicted if predicted else None,
                "recall": hits / true if true else None,
                "f1": 2 * hits / (true + predicted),
            }
            for number, (true, predicted, hits) in self.quality.by_class().items()
        ]
        return sorted(rows, key=lambda row: -row["true"])


def _int_if_whole(weight: float) -> int | float:
    return int(weight) if weight.is_integer() else weight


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
    labelled = evaluator.matcher.resolve_test_labels(labelled_only(coded_by_people(batches)))
    tagged = ((documents.content, documents) for documents in labelled)
    with progress("Evaluating") as advance:
        for documents, answers in predictor.answer_each(tagged, executor, advance):
            evaluator.add(documents, answers, predictor)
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
