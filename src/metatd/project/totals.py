"""A batch's totals: settled rows count as they stand, and spot checks correct the automatic ones.

A later version has learnt from the checks, and makes no errors on them. So each row is scored by
the version that coded it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from metatd.analysis import totals as analysis
from metatd.analysis.difference_estimator import Sample
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import plural, quote
from metatd.core.ndarrays import Bools, Doubles, Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.columns import Columns
from metatd.io.documents.reading import ReadOptions
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.project.checks import QueueChecks
from metatd.project.codings import codings_of
from metatd.project.operations import Operations
from metatd.project.standing import BLANK, UNDECIDED, Standing
from metatd.project.versions import version_numbered
from metatd.review.review_sample import weights_stood_for
from metatd.storage.project_schema import MACHINE_SOURCES, NO_LABELS

_UNTESTED = -1  # In place of a stratum.


class _Units(NamedTuple):
    """The rows to count. Those that are alike in all that matters here are one unit."""

    places: Integers  # Of each one's first row.
    weights: Doubles
    is_decided: Bools
    chances: Doubles  # Of being decided: 1 if it had to be, and 0 if somebody chose it.
    strata: Integers  # A unit's spot checks are those with the same number.


def batch_totals(
    operations: Operations, batch: str, name: str, depth: int, weight: str | None
) -> dict[str, Any]:
    workspace = operations.workspace
    standing = workspace.standing(workspace.queue_named(batch, name))
    if waiting := int(np.count_nonzero(standing.sources == UNDECIDED)):
        raise InputError(
            f"{plural(waiting, 'row')} of {quote(batch)} still await review. Finish the "
            "review first, since totals without the hardest rows would be biased."
        )
    _, pipeline = workspace.in_use(standing.facts.taxonomy.number)
    population = analysis.empty_population(depth, pipeline.taxonomy)
    weights = _weights(standing, weight)
    units = _units(standing, weights, pipeline)

    decided = []
    scores = []
    for part, probabilities in _probabilities(standing, units, pipeline, operations.executor):
        population.add(probabilities, units.weights[part])
        decided.append(part[units.is_decided[part]])
        scores.append(probabilities.take(np.flatnonzero(units.is_decided[part])))
    stands_for = weights_stood_for(units.weights, units.chances, units.is_decided, units.strata)
    places = units.places[units.is_decided]
    sample = Sample(
        probabilities=CsrMatrix.stack(scores).take(np.argsort(np.concatenate(decided))),
        truth=_classes(standing, standing.labels[places], pipeline),
        weights=units.weights[units.is_decided],
        is_part=True,
        stands_for=np.zeros(len(places)) if stands_for is None else stands_for,
        is_chosen=units.chances[units.is_decided] == 0,
    )
    classes = analysis.totals_of(pipeline, population, sample, len(weights), len(places)).classes
    if stands_for is None:
        classes = [row | {"low": None, "high": None} for row in classes]
    return {"note": _note(standing, weights, stands_for, pipeline), "classes": classes}


def _weights(standing: Standing, column: str | None) -> Doubles:
    """By place."""
    facts = standing.facts
    if column is None:
        return np.ones(len(standing.rows))
    columns = Columns(text=facts.columns.text, label=(), weight=column)
    reading = ReadOptions(columns, labelled=False, weighs_unlabelled=True, remembered=())
    batches = facts.batch.open(reading).batches
    return np.concatenate([np.array(documents.weights, float) for documents, _ in batches])


def _has_no_class(standing: Standing, pipeline: Pipeline) -> Bools:
    """By place. An uncodable row has a class only if the model has one for those."""
    is_uncodable = standing.labels == standing.label_sets.number(())
    return np.asarray((standing.sources == BLANK) | (is_uncodable & (not pipeline.uncodable_id)))


def _units(standing: Standing, weights: Doubles, pipeline: Pipeline) -> _Units:
    chances, strata = _draws(standing)
    has_no_class = _has_no_class(standing, pipeline)
    is_automatic = standing.is_automatic()
    # A row in no class counts nowhere. But if it was a check, it stands for others like it.
    is_check = ~is_automatic & (chances > 0) & (chances < 1)
    places = np.flatnonzero((weights > 0) & (~has_no_class | is_check))
    if not len(places):
        raise InputError("There are no rows to count.")

    needs_text: Bools = is_automatic | (chances < 1)
    wordings = standing.rows.wordings * needs_text
    keys = np.column_stack([wordings, standing.labels, needs_text, is_automatic])[places]
    _, firsts, numbers = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # The database gives rows by rising place.
    firsts = places[firsts[order]]
    sums = np.bincount(numbers.ravel(), weights[places]).astype(float)
    return _Units(firsts, sums[order], ~is_automatic[firsts], chances[firsts], strata[firsts])


def _draws(standing: Standing) -> tuple[Doubles, Integers]:
    """By place: the chance of being decided, and the stratum.

    Rows that passed when others failed have left the test, so theirs is that of an earlier coding.
    """
    facts = standing.facts
    database = facts.batch.database
    rows = standing.rows
    present = standing.answers[rows.firsts]
    is_left = present["is_auto"] & ~standing.is_returned[rows.firsts]  # By text, as are the next.
    chances = np.ones(len(present))
    strata = np.full(len(present), _UNTESTED)
    code_list = database.batches()[facts.number].code_list
    worked_on = rows.first_places(np.unique([one.wording for one in standing.own.values()]))

    last_of_each_test = {coding.seed: coding for coding in codings_of(database, facts.number)}
    for number, coding in enumerate(reversed(last_of_each_test.values())):
        answers = coding.answers()
        checks = QueueChecks(coding, answers, rows.wordings, code_list, share=None)
        for place in worked_on[answers["weight"][worked_on] > 0].tolist():
            outcomes = standing.outcomes.by_wording[int(rows.wordings[place])]
            checks.note(place, [one for one in outcomes if one.batch == facts.number])
        by_place = np.ones(len(rows))
        for test in checks.tests.values():
            by_place[test.planned] = test.test.chances(test.findings)
        then = answers[rows.firsts]
        is_tested = is_left & (then["weight"] > 0) & (then["coding"] == present["coding"])
        chances[is_tested] = by_place[rows.firsts][is_tested]
        strata[is_tested] = number * len(MACHINE_SOURCES) + then["source"][is_tested].astype(int)
        is_left &= ~is_tested

    came_uncoded = rows.given == NO_LABELS
    texts = rows.text_numbers()
    chances_by_place = np.ones(len(rows))
    chances_by_place[came_uncoded] = chances[texts]
    strata_by_place = np.full(len(rows), _UNTESTED)
    strata_by_place[came_uncoded] = strata[texts]
    return chances_by_place, strata_by_place


def _classes(standing: Standing, numbers: Integers, pipeline: Pipeline) -> CsrPattern:
    uncodable = (pipeline.uncodable_id,) if pipeline.uncodable_id else ()
    labels = (standing.label_sets.sets[number] or uncodable for number in numbers.tolist())
    return analysis.classes_of(labels, pipeline.taxonomy)


def _probabilities(
    standing: Standing, units: _Units, in_use: Pipeline, executor: Executor
) -> Iterator[tuple[Integers, CsrMatrix]]:
    """Some of the units at a time, with what the machine expected of them before any check."""
    facts = standing.facts
    database = facts.batch.database
    answers = standing.answers[units.places]
    is_settled = units.is_decided & (units.chances == 1)
    by_model = ~is_settled & (answers["source"] == MACHINE_SOURCES.index("model"))

    # A settled row expects itself, and one that a rule or the index coded expects that code.
    labels = standing.labels[units.places]
    if standing.coding:
        by_machine = standing.label_sets.numbers(standing.coding.label_sets)[answers["labels"]]
        labels = np.where(is_settled, labels, by_machine)
    yield np.flatnonzero(~by_model), _classes(standing, labels[~by_model], in_use).as_rows()

    versions = np.zeros(len(answers), np.int64)
    for coding in codings_of(database, facts.number):
        versions[by_model & (answers["coding"] == coding.number)] = coding.version
    with progress("Counting", int(by_model.sum())) as advance:
        for version in np.unique(versions[by_model]).tolist():
            pipeline = version_numbered(database, facts.taxonomy.number, version).load()
            assert pipeline.taxonomy.ids == in_use.taxonomy.ids
            predictor = analysis.predictor_of(pipeline, PredictOptions())
            rest = np.flatnonzero(versions == version)
            stored = facts.batch.documents(facts.columns, units.places[rest])
            batches = (replace(batch, content=facts.texts_of(batch)) for batch in stored)
            for batch, probabilities, _ in analysis.probabilities_in(batches, predictor, executor):
                yield rest[: len(batch)], probabilities
                rest = rest[len(batch) :]
                advance(len(batch))


def _note(
    standing: Standing, weights: Doubles, stands_for: Doubles | None, pipeline: Pipeline
) -> str:
    has_no_class = _has_no_class(standing, pipeline)
    counts = (weights > 0) & ~has_no_class
    automatic = int(np.count_nonzero(counts & standing.is_automatic()))
    settled = int(np.count_nonzero(counts)) - automatic
    if not automatic:
        sentences = ["No row is automatic, so these are exact."]
    elif stands_for is None:
        sentences = [
            f"The {plural(automatic, 'automatic row')} count as the model expects, with no "
            f"correction and no intervals. Those need {analysis.LEAST_SAMPLE} spot checks, with "
            "some of each source of automatic rows. Finish the checks, or raise their share in "
            "the code's settings."
        ]
    else:
        sentences = [
            f"Counted {plural(settled, 'settled row')} as they stand, and corrected "
            f"{plural(automatic, 'automatic row')} by "
            f"{plural(int(np.count_nonzero(stands_for)), 'spot check')}."
        ]
    if left_out := int(np.count_nonzero(has_no_class & (weights > 0))):
        sentences.append(f"Left out {plural(left_out, 'row')} with no text or no code.")
    return " ".join(sentences)
