"""Each class's count or weighted sum, from rows that nobody has coded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metatd.analysis.difference_estimator import Level, Population, Sample, estimate
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote
from metatd.core.ndarrays import Doubles
from metatd.core.sparse import SUM, CsrMatrix, CsrPattern
from metatd.data.documents import Documents, Texts
from metatd.evaluation.samples import coded_by_people, refuse_own_answers, refuse_training_rows
from metatd.io.documents.reading import ReadOptions
from metatd.io.predictions_table import FINAL_LABEL
from metatd.io.sources import open_rows
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor

log = get_logger(__name__)

_CANDIDATES = 64
_LEAST_SAMPLE = 30
LEFT_OUT = (
    "Without --sample there are no intervals. Only rows that people have coded can show how far "
    "the model's totals are off."
)


@dataclass(frozen=True)
class Totals:
    classes: list[dict[str, Any]]
    by_model: list[float]  # For each, what the model alone would say.
    rows: int
    sample_size: int
    depth: int


def chances_in(
    batches: Iterable[Documents], predictor: Predictor, executor: Executor
) -> Iterator[tuple[Documents, CsrMatrix, Doubles]]:
    """With each row's weight. With one label, a row's probabilities add up to 1, if it has any."""
    pipeline = predictor.pipeline
    for batch, answers in predictor.answer_each(((b.content, b) for b in batches), executor):
        chances = answers.ranked
        if pipeline.held_out is None:  # Its scores only rank.
            chances = chances.where(chances.ranks() < chances.per_entry(answers.label_counts))
            chances = chances.with_values(np.ones(len(chances.indices)))
        elif not pipeline.training.multi_label:
            sums = np.maximum(chances.reduce(chances.values, SUM), 1e-30)
            chances = chances.with_values(chances.values / chances.per_entry(sums))
        yield (
            batch,
            chances,
            np.ones(len(batch)) if batch.weights is None else np.array(batch.weights, float),
        )


def _without_empty_rows(batches: Iterable[Documents]) -> Iterator[Documents]:
    """A row with no text counts only if it has an id or a weight."""
    for batch in batches:
        if isinstance(batch.content, Texts):
            nothing = [""] * len(batch)
            cells = zip(
                batch.content.joined(), batch.ids or nothing, batch.weights or nothing, strict=True
            )
            kept = [bool(text.strip() or id or weight) for text, id, weight in cells]
            batch = batch if all(kept) else batch.take(np.flatnonzero(kept))
        if len(batch):
            yield batch


def totals(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    coded: Iterable[Documents] | None,
    depth: int,
    asked: PredictOptions,
    executor: Executor,
) -> Totals:
    taxonomy, exclusive = pipeline.taxonomy, not pipeline.training.multi_label
    if not 1 <= depth <= max(taxonomy.levels):
        raise InputError(
            f"--depth must be from 1, the top, to {max(taxonomy.levels)}, not {depth}."
        )
    if coded is None and pipeline.held_out is None:
        raise InputError("This model is not calibrated, so its totals need a --sample.")
    predictor = Predictor(pipeline, replace(asked, top=_CANDIDATES, lengthens=False))
    people, unfound = None, Counter[object]()
    if coded is not None:
        resolver = LabelResolver(taxonomy, "stop", pipeline.training.columns.path_separator)
        people = Documents.join(resolver.resolve(coded_by_people(coded)))
        if len(people) < _LEAST_SAMPLE:
            raise InputError(
                f"The sample has {plural(len(people), 'row')}, and needs {_LEAST_SAMPLE} at the "
                "least."
            )
        unfound.update(people.identities())
    population, unanswered, weighed = Population(Level.down_to(depth, taxonomy)), 0, False
    seen_rows = 0
    with progress("Predicting") as advance:
        for batch, chances, weights in chances_in(
            _without_empty_rows(batches), predictor, executor
        ):
            population.add(chances, weights)
            unanswered, weighed = (
                unanswered + int(np.count_nonzero(chances.sizes == 0)),
                batch.weights is not None,
            )
            if unfound:
                seen_rows += int(pipeline.has_seen(batch).sum())
                unfound.subtract(key for key in batch.identities() if key in unfound)
            advance(len(batch))
    if not population.weight:
        raise InputError("There are no rows to count.")
    sample = None
    if people is None:
        log.warning(LEFT_OUT)
        if unanswered:
            log.warning(f"Left out {plural(unanswered, 'row')} for which the model has no answer.")
    else:
        if weighed != (people.weights is not None):
            column = quote(pipeline.training.columns.weight)
            raise InputError(f"Only one of the data and the sample has the weights in {column}.")
        _, parts, each = zip(*chances_in(people.batches(), predictor, executor), strict=True)
        truth = CsrPattern.of(
            [list(map(taxonomy.number, own)) for own in people.labels], len(taxonomy)
        )
        sample = Sample(CsrMatrix.stack(parts), truth, np.concatenate(each), not (+unfound).total())
        seen = int(pipeline.has_seen(people).sum())
        refuse_training_rows(people.origin, seen, len(people), seen_rows / population.rows)
        if pipeline.held_out:
            refuse_own_answers(people.origin, sample.chances, truth)
        exclusive &= bool(truth.sizes.max() == 1)
        drawn = (
            "part of these rows"
            if sample.is_part
            else "drawn as these rows were, though not from them"
        )
        log.info(f"Took the {plural(len(people), 'coded row')} as a random sample, {drawn}.")
    level = population.levels[-1]
    by_model = np.bincount(level.of_class, population.expected, len(taxonomy))
    # A class above the depth is listed only if rows can be coded to it exactly.
    possible = (
        pipeline.known_classes() | (taxonomy.links.column_sizes() == 0) | (population.expected > 0)
    )
    if sample:
        possible[sample.truth.indices] = True
    listed = np.unique(level.of_class[possible]).tolist()
    figures = estimate(population, sample, exclusive) if sample else (by_model, None, None)
    classes = [
        {"id": taxonomy.ids[n], "name": taxonomy.names[n]}
        | {
            name: None if values is None else round(float(values[n]), 6)
            for name, values in zip(("estimate", "low", "high"), figures, strict=True)
        }
        for n in listed
    ]
    return Totals(classes, by_model[listed].tolist(), population.rows, len(people or ()), depth)


def rows_to_count(sources: Iterable[Any], reading: ReadOptions) -> Iterator[Documents]:
    """From files or frames, with their weights and without their labels."""
    for source in sources:
        opened = open_rows(source, replace(reading, labelled=False, weighs_unlabelled=True))
        log.info(f"Reading {opened.table.origin}: {opened.table.form}.")
        if opened.table.find(FINAL_LABEL) is not None:
            log.warning(
                f"The totals come from the texts, and {FINAL_LABEL} is not used. People's codes "
                "count only as a random --sample."
            )
        yield from (batch for batch, _ in opened.batches)
