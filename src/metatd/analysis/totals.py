"""Each class's count or weighted sum, from rows that nobody has coded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metatd.analysis.difference_estimator import Level, Population, Sample, estimate
from metatd.confidence.bounds import lower_bound
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote
from metatd.core.ndarrays import Bools, Doubles, Offsets
from metatd.core.sparse import SUM, CsrMatrix, CsrPattern
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.samples import coded_by_people, refuse_own_answers, refuse_training_rows
from metatd.io.documents.reading import ReadOptions
from metatd.io.predictions_table import FINAL_LABEL
from metatd.io.sources import open_rows
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor

log = get_logger(__name__)

_CANDIDATES = 64  # The classes of a row whose probabilities count.
LEAST_SAMPLE = 30
_Z_BEYOND_DOUBT = 4.0
NO_INTERVALS = (
    "Without --sample or spot checks there are no intervals. Only rows that people have coded can "
    "show how far the model's totals are off."
)


@dataclass(frozen=True)
class Totals:
    classes: list[dict[str, Any]]  # Each with its id, name, estimate, low and high.
    by_model: list[float]  # For each, what the model alone would say.
    rows: int
    sample_size: int
    depth: int


@dataclass
class _Counted:
    """What one pass over the rows to count has found."""

    population: Population
    # By text, how many more times it is in the sample than in these rows.
    unmatched_sample: Counter[object]
    has_weights: bool = False
    unanswered: int = 0
    seen_by_model: int = 0  # Counted only if there is a sample.


def totals(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    coded: Iterable[Documents] | None,
    depth: int,
    options: PredictOptions,
    executor: Executor,
) -> Totals:
    """The model's probabilities, summed over `batches` and corrected by the sample `coded`."""
    if coded is None and pipeline.held_out is None:
        raise InputError("This model is not calibrated, so its totals need a --sample.")
    population = empty_population(depth, pipeline.taxonomy)
    predictor = predictor_of(pipeline, options)
    sample_rows = None if coded is None else _read_sample(coded, pipeline)
    counted = _count(batches, sample_rows, population, predictor, executor)
    if sample_rows is not None:
        sample = _score_sample(sample_rows, counted, predictor, executor)
        return totals_of(pipeline, population, sample, population.rows, len(sample_rows))
    log.warning(NO_INTERVALS)
    if counted.unanswered:
        log.warning(
            f"Left out {plural(counted.unanswered, 'row')} for which the model has no answer."
        )
    return totals_of(pipeline, population, None, population.rows, 0)


@dataclass(frozen=True)
class ReviewedRows:
    """A batch after its review. Identical rows are one, with the sum of their weights."""

    documents: Documents  # The decided ones have their labels.
    file_rows: int
    weights: Doubles
    is_decided: Bools
    is_by_model: Bools  # Otherwise the answer is a rule's or the index's, which the file holds.
    answers: list[tuple[str, ...]]
    # By decided row, as in `Sample`. None if the spot checks are too few for an interval.
    stands_for: Doubles | None
    is_chosen: Bools


def reviewed_totals(
    pipeline: Pipeline, rows: ReviewedRows, depth: int, options: PredictOptions, executor: Executor
) -> Totals:
    """Decided rows count as themselves, and the spot checks among them correct the rest."""
    taxonomy = pipeline.taxonomy
    population = empty_population(depth, taxonomy)
    documents = rows.documents
    scored = probabilities_in(documents.batches(), predictor_of(pipeline, options), executor)
    by_model = CsrMatrix.stack([probabilities for _, probabilities, _ in scored])
    both = CsrMatrix.stack([by_model, classes_of(rows.answers, taxonomy).as_rows()])
    probabilities = both.take(np.arange(len(documents)) + len(documents) * ~rows.is_by_model)
    population.add(probabilities, rows.weights)

    decided = np.flatnonzero(rows.is_decided)
    stands_for = np.zeros(len(decided)) if rows.stands_for is None else rows.stands_for
    checks = decided[stands_for > 0]
    if len(checks):
        _refuse_if_learnt(pipeline, rows, checks)
    sample = Sample(
        probabilities=probabilities.take(decided),
        truth=classes_of(documents.take(decided).labels, taxonomy),
        weights=rows.weights[decided],
        is_part=True,
        stands_for=stands_for,
        is_chosen=rows.is_chosen,
    )
    found = totals_of(pipeline, population, sample, rows.file_rows, len(decided))
    if rows.stands_for is not None:
        return found
    classes = [row | {"low": None, "high": None} for row in found.classes]
    return replace(found, classes=classes, sample_size=0)


def _refuse_if_learnt(pipeline: Pipeline, rows: ReviewedRows, checks: Offsets) -> None:
    """A model that has learnt from the checks makes no errors on them."""
    is_seen = pipeline.has_seen(rows.documents) & rows.is_by_model
    share_of_rest = float(is_seen[~rows.is_decided].mean())
    if lower_bound(int(is_seen[checks].sum()), len(checks), _Z_BEYOND_DOUBT) > share_of_rest:
        raise InputError(
            "This model has learnt from the spot checks, so they cannot show its errors. Name the "
            f"model that coded {rows.documents.origin}."
        )


def empty_population(depth: int, taxonomy: Taxonomy) -> Population:
    deepest = max(taxonomy.levels)
    if not 1 <= depth <= deepest:
        raise InputError(f"--depth must be from 1, the top, to {deepest}, not {depth}.")
    return Population(Level.down_to(depth, taxonomy))


def predictor_of(pipeline: Pipeline, options: PredictOptions) -> Predictor:
    return Predictor(pipeline, replace(options, top=_CANDIDATES, pads_ranking=False))


def classes_of(labels: Iterable[Sequence[str]], taxonomy: Taxonomy) -> CsrPattern:
    return CsrPattern.of([list(map(taxonomy.number, ids)) for ids in labels], len(taxonomy))


def totals_of(
    pipeline: Pipeline, population: Population, sample: Sample | None, rows: int, sample_size: int
) -> Totals:
    taxonomy = pipeline.taxonomy
    level = population.levels[-1]
    by_model = level.pool(population.expected)

    # A class above the depth is listed only if rows can be coded to it exactly.
    is_leaf = taxonomy.links.column_sizes() == 0
    can_be_given = pipeline.known_classes() | is_leaf | (population.expected > 0)
    figures: tuple[Any, Any, Any] = by_model, None, None
    if sample is not None:
        can_be_given[sample.truth.indices] = True
        exclusive = not pipeline.training.multi_label and bool(np.all(sample.truth.sizes == 1))
        figures = estimate(population, sample, exclusive)

    listed = np.unique(level.of_class[can_be_given]).tolist()
    return Totals(
        classes=[_class_row(number, taxonomy, *figures) for number in listed],
        by_model=by_model[listed].tolist(),
        rows=rows,
        sample_size=sample_size,
        depth=len(population.levels),
    )


def _class_row(
    number: int, taxonomy: Taxonomy, estimates: Doubles, lows: Doubles | None, highs: Doubles | None
) -> dict[str, Any]:
    def figure(by_class: Doubles | None) -> float | None:
        return None if by_class is None else round(float(by_class[number]), 6)

    return {
        "id": taxonomy.ids[number],
        "name": taxonomy.names[number],
        "estimate": figure(estimates),
        "low": figure(lows),
        "high": figure(highs),
    }


def _read_sample(coded: Iterable[Documents], pipeline: Pipeline) -> Documents:
    resolver = LabelResolver(pipeline.taxonomy, "stop", pipeline.training.columns.path_separator)
    rows = Documents.join(resolver.resolve(coded_by_people(coded)))
    if len(rows) < LEAST_SAMPLE:
        raise InputError(
            f"The sample has {plural(len(rows), 'row')}, and needs {LEAST_SAMPLE} at the least."
        )
    return rows


def _count(
    batches: Iterable[Documents],
    sample_rows: Documents | None,
    population: Population,
    predictor: Predictor,
    executor: Executor,
) -> _Counted:
    pipeline = predictor.pipeline
    unmatched = Counter(() if sample_rows is None else sample_rows.identities())
    counted = _Counted(population, unmatched)
    scored = probabilities_in(_without_empty_rows(batches), predictor, executor)
    with progress("Predicting") as advance:
        for batch, probabilities, weights in scored:
            population.add(probabilities, weights)
            counted.unanswered += int(np.count_nonzero(probabilities.sizes == 0))
            counted.has_weights = batch.weights is not None
            if sample_rows is not None:
                counted.seen_by_model += int(pipeline.has_seen(batch).sum())
                unmatched.subtract(key for key in batch.identities() if key in unmatched)
            advance(len(batch))
    if not population.weight:
        raise InputError("There are no rows to count.")
    return counted


def _score_sample(
    rows: Documents, counted: _Counted, predictor: Predictor, executor: Executor
) -> Sample:
    """It refuses rows that cannot be a random sample that people have coded."""
    pipeline = predictor.pipeline
    taxonomy = pipeline.taxonomy
    if counted.has_weights != (rows.weights is not None):
        column = quote(pipeline.training.columns.weight)
        raise InputError(f"Only one of the data and the sample has the weights in {column}.")
    _, probabilities, weights = zip(
        *probabilities_in(rows.batches(), predictor, executor), strict=True
    )
    sample = Sample(
        probabilities=CsrMatrix.stack(probabilities),
        truth=classes_of(rows.labels, taxonomy),
        weights=np.concatenate(weights),
        is_part=all(count <= 0 for count in counted.unmatched_sample.values()),
    )
    refuse_training_rows(
        rows.origin,
        seen=int(pipeline.has_seen(rows).sum()),
        size=len(rows),
        share_in_all_rows=counted.seen_by_model / counted.population.rows,
    )
    if pipeline.held_out:
        refuse_own_answers(rows.origin, sample.probabilities, sample.truth)
    if sample.is_part:
        how = "part of these rows"
    else:
        how = "drawn as these rows were, though not from them"
    log.info(f"Took the {plural(len(rows), 'coded row')} as a random sample, {how}.")
    return sample


def probabilities_in(
    batches: Iterable[Documents], predictor: Predictor, executor: Executor
) -> Iterator[tuple[Documents, CsrMatrix, Doubles]]:
    """Each batch with its rows' probabilities and weights.

    With one label, a row's probabilities add up to 1, if it has any.
    """
    pipeline = predictor.pipeline
    tagged = ((batch.content, batch) for batch in batches)
    for batch, answers in predictor.answer_each(tagged, executor):
        ranked = answers.ranked
        if pipeline.held_out is None:  # Its scores only rank, so each label counts as certain.
            labels = ranked.where(ranked.ranks() < ranked.per_entry(answers.label_counts))
            probabilities = labels.with_values(np.ones(len(labels.indices)))
        elif pipeline.training.multi_label:
            probabilities = ranked
        else:
            sums = np.maximum(ranked.reduce(ranked.values, SUM), 1e-30)
            probabilities = ranked.with_values(ranked.values / ranked.per_entry(sums))
        weights = np.ones(len(batch)) if batch.weights is None else np.array(batch.weights, float)
        yield batch, probabilities, weights


def _without_empty_rows(batches: Iterable[Documents]) -> Iterator[Documents]:
    """A row with no text counts only if it has an id or a weight."""
    for batch in batches:
        if batch.texts is not None:
            blanks = [""] * len(batch)
            ids = batch.ids or blanks
            weights = batch.weights or blanks
            cells = zip(batch.joined_texts(), ids, weights, strict=True)
            kept = [bool(text.strip() or id or weight) for text, id, weight in cells]
            if not all(kept):
                batch = batch.take(np.flatnonzero(kept))
        if len(batch):
            yield batch


def rows_to_count(sources: Iterable[Any], reading: ReadOptions) -> Iterator[Documents]:
    """From files or frames, with their weights and without their labels."""
    for source in sources:
        opened = open_rows(source, replace(reading, labelled=False, weighs_unlabelled=True))
        log.info(f"Reading {opened.table.origin}: {opened.table.form}.")
        if opened.table.find(FINAL_LABEL) is not None:
            log.warning(
                f"The totals come from the texts, and {FINAL_LABEL} is not used. People's codes "
                "count through --ledger, or as a random --sample."
            )
        yield from (batch for batch, _ in opened.batches)
