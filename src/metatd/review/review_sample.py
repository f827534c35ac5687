"""A reviewed batch as a sample for `totals`: what each decided row stands for."""

from dataclasses import replace
from typing import Any

import numpy as np

from metatd.analysis.totals import LEAST_SAMPLE, ReviewedRows
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import get_logger, plural
from metatd.core.ndarrays import Bools, Doubles, Integers
from metatd.data.columns import Columns
from metatd.io.documents.reading import ReadOptions
from metatd.model.pipeline import Pipeline
from metatd.review.ledger import BatchKind
from metatd.review.merging import ReviewedFile, read_reviewed, why_undecided
from metatd.review.queue_file import NO_KEY
from metatd.storage.code_list import CodeList

log = get_logger(__name__)


def reviewed_rows(
    source: Any, reading: ReadOptions, ledger: FilePath, pipeline: Pipeline, batch: str | None
) -> ReviewedRows:
    reading = replace(reading, weighs_unlabelled=True)
    reviewed = read_reviewed(source, reading, ledger, CodeList.of_model(pipeline), batch)
    file = reviewed.file
    if file.kind != BatchKind.PREDICTIONS:
        raise InputError(f"--ledger takes a file from predict, and {file.table.origin} is not one.")
    weights = np.array(file.documents.weights or np.ones(len(file)), float)
    is_empty = file.keys(Columns(text=file.text_columns, id=file.id_column)) == NO_KEY
    if file.documents.weights and (lost := int(np.count_nonzero(weights[is_empty]))):
        log.warning(f"Left out {plural(lost, 'row')} with a weight, but with no text and no id.")
    counts = (weights > 0) & ~is_empty

    labels = _settled_labels(reviewed, counts, pipeline.uncodable_id)
    # A row in no class counts nowhere. But if it was a check, it stands for others like it.
    chances = reviewed.checks.chances()
    counts &= np.array([ids != () for ids in labels], bool) | ((chances > 0) & (chances < 1))
    if not counts.any():
        raise InputError("There are no rows to count.")
    rows = np.flatnonzero(counts)
    keys = reviewed.checks.units()[rows]
    _, firsts, units = np.unique(keys, return_index=True, return_inverse=True)
    firsts = rows[firsts]
    weights = np.bincount(units, weights[rows]).astype(float)
    is_decided = np.array([labels[row] is not None for row in firsts], bool)

    checkable = reviewed.checks.rows
    sources = checkable.sources[firsts]
    stands_for = weights_stood_for(weights, chances[firsts], is_decided, sources)
    if stands_for is None:
        log.warning(
            f"There are no intervals. They need {LEAST_SAMPLE} spot checks, with some of each "
            "source of automatic rows. Serve the file again, with a larger --check-share."
        )
    else:
        log.info(
            f"Counted {plural(int(is_decided[units].sum()), 'settled row')} as they stand, and "
            f"corrected the rest by {plural(int(np.sum(stands_for > 0)), 'spot check')}."
        )
    is_overridden = [
        file.predictions[row].source != "model" and checkable.is_auto[row] for row in firsts
    ]
    return ReviewedRows(
        documents=replace(file.documents.take(firsts), labels=[labels[n] or () for n in firsts]),
        file_rows=len(rows),
        weights=weights,
        is_decided=is_decided,
        is_by_model=~np.array(is_overridden, bool),
        answers=[checkable.label_sets[number] for number in checkable.answers[firsts]],
        stands_for=stands_for,
        is_chosen=chances[firsts][is_decided] == 0,
    )


def _settled_labels(
    reviewed: ReviewedFile, counts: Bools, uncodable: str | None
) -> list[tuple[str, ...] | None]:
    """By row. None for an automatic one, whose class is left to the estimate."""
    no_class = (uncodable,) if uncodable else ()
    labels: list[tuple[str, ...] | None] = []
    waiting = 0
    for (history, row), is_counted in zip(reviewed.rows(), counts.tolist(), strict=True):
        if history.final:
            labels.append(history.final.labels or no_class)
        elif why_undecided(history, row) is None:
            labels.append(no_class if row and row.status == "uncodable" else None)
        else:
            labels.append(None)
            waiting += is_counted
    if waiting:
        raise InputError(
            f"{plural(waiting, 'row')} of {reviewed.file.table.origin} still await review. People "
            "did not take the others at random, so those cannot stand for them. Finish the review, "
            "or give a random --sample in place of --ledger."
        )
    return labels


def weights_stood_for(
    weights: Doubles, chances: Doubles, is_decided: Bools, sources: Integers
) -> Doubles | None:
    """By decided row, the weight of automatic rows that it stands for. None if checks are too few.

    A row that was drawn with a chance of 1 in 20 stands for 19 others. That is then scaled, so that
    a source's checks stand for exactly its undecided rows.
    """
    is_check = is_decided & (chances > 0) & (chances < 1)
    stands_for = np.zeros(len(weights))
    stands_for[is_check] = weights[is_check] * (1 / chances[is_check] - 1)
    for source in np.unique(sources).tolist():
        of_source = sources == source
        undecided = weights[of_source & ~is_decided].sum()
        if stands_for[of_source].any():
            stands_for[of_source] *= undecided / stands_for[of_source].sum()
        elif undecided:
            return None
    if not is_decided.all() and np.count_nonzero(stands_for) < LEAST_SAMPLE:
        return None
    return np.asarray(stands_for[is_decided])
