"""Measuring a model on each fold's held-out rows, and calibrating the methods that need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from metatd.confidence.calibration import fit_calibration
from metatd.confidence.held_out import LEAST_INDEPENDENT, HeldOutResults
from metatd.confidence.profiles import PROFILE, Profiles, profiles_of
from metatd.confidence.summary import HeldOutPredictions, summarise_held_out
from metatd.core.ndarrays import Bools, Indices
from metatd.core.sparse import CsrMatrix
from metatd.features.copies import fingerprints_of
from metatd.model.pipeline import Pipeline
from metatd.ranking.label_selection import LabelSelector
from metatd.training.alterations import altered_count, altered_texts
from metatd.training.cross_fitting import (
    cross_fit,
    held_out_rows,
    known_terms,
    query_as_unseen,
    rank_all,
    train_copy,
)
from metatd.training.methods import METHODS
from metatd.training.run import TrainingRun
from metatd.training.splits import Fold
from metatd.tree.candidates import Query

Result = TypeVar("Result")


@dataclass(frozen=True)
class Answered(Generic[Result]):
    """Some held-out rows, with what a fold's model made of them."""

    rows: Indices
    profiles: Profiles
    batches: list[Result]


@dataclass(frozen=True)
class FoldAnswers(Generic[Result]):
    new: Answered[Result]
    repeats: Answered[Result]  # Each has a near copy among the fold's training rows.
    altered: Answered[Result]  # Some of the new rows again, with their texts changed.


def answer_fold(
    run: TrainingRun, fold: Fold, work: Callable[[Query], Result]
) -> FoldAnswers[Result]:
    """Runs `work`, which stands for the fold's model, on all that the promise is measured on."""
    corpus = run.corpus

    def answer(rows: Indices) -> Answered[Result]:
        pairs = query_as_unseen(run, fold, rows, lambda q: (profiles_of(q.matrix), work(q)))
        profiles = np.concatenate([np.zeros(0, PROFILE), *(profiles for profiles, _ in pairs)])
        return Answered(rows, profiles, [result for _, result in pairs])

    new = answer(fold.new)
    repeats = answer(fold.repeats)
    if len(fold.repeats):
        trained_on = fingerprints_of(corpus.matrix.take(fold.training))
        repeats.profiles["is_seen"] = np.isin(repeats.profiles["fingerprint"], trained_on)

    if corpus.sample.texts is None or not len(fold.new):
        return FoldAnswers(new, repeats, altered=answer(fold.new[:0]))
    held_out = len(held_out_rows(run)[0])
    count = 1 + altered_count(held_out) * len(fold.new) // held_out
    texts = corpus.sample.texts.take(np.searchsorted(corpus.sample.rows, fold.new))
    sources, texts = altered_texts(texts, count, run.options.seed + fold.number)
    featurizer = corpus.featurizer
    is_known = known_terms(run, fold)

    def answer_altered(rows: Indices) -> tuple[Profiles, Result]:
        part = texts.take(rows)
        matrix = featurizer.knowing_only(featurizer.transform(part), is_known)
        return profiles_of(matrix), work(Query(matrix, part, featurizer=featurizer))

    halves = np.array_split(np.arange(count, dtype=np.int32), min(count, 2))
    profiles, batches = zip(*run.executor.map(answer_altered, halves), strict=True)
    altered = Answered(fold.new[sources], np.concatenate(profiles), list(batches))
    return FoldAnswers(new, repeats, altered)


def can_calibrate(run: TrainingRun) -> bool:
    if len(run.splits.independent_rows) < LEAST_INDEPENDENT:
        return False
    labels_by_fold = (run.corpus.labels.take(fold.training).indices for fold in run.splits.folds)
    return all(len(labels) and labels.min() < labels.max() for labels in labels_by_fold)


def held_out_results(
    run: TrainingRun,
    by_fold: Sequence[FoldAnswers[Result]],
    ranked: CsrMatrix,
    altered_ranked: Sequence[CsrMatrix],
    label_selector: LabelSelector,
) -> HeldOutResults:
    """`ranked` starts with the out-of-fold probabilities of `held_out_rows`.

    `altered_ranked` has those of the altered texts, in batches.
    """
    corpus = run.corpus

    def predictions(parts: list[Answered[Result]], ranked: CsrMatrix) -> HeldOutPredictions:
        rows = np.concatenate([part.rows for part in parts])
        return HeldOutPredictions(
            ranked=ranked.slice_rows(0, len(rows)),
            truth=corpus.labels.take(rows),
            profiles=np.concatenate([part.profiles for part in parts]),
            weights=corpus.weights_of(rows),
            groups=corpus.groups_of(rows),
        )

    new = predictions([fold.new for fold in by_fold], ranked)
    after_new = ranked.slice_rows(len(new.ranked), len(ranked))
    altered = CsrMatrix.stack([ranked.slice_rows(0, 0), *altered_ranked])
    results = summarise_held_out(
        new=new,
        altered=predictions([fold.altered for fold in by_fold], altered),
        repeats=predictions([fold.repeats for fold in by_fold], after_new),
        selector=label_selector,
        taxonomy=corpus.taxonomy,
        pooling="independent" if run.multi_label else "exclusive",
    )
    uses_fields = METHODS[run.options.method].uses_fields
    return results.replace(field_columns=corpus.columns.field if uses_fields else ())


def with_calibration(
    pipeline: Pipeline, scored: CsrMatrix, right: Bools
) -> tuple[Pipeline, Callable[[CsrMatrix], CsrMatrix]]:
    """The pipeline with its scores fitted to those held-out ones, and what that does to scores."""
    scorer = fit_calibration(pipeline.scorer, scored, right, not pipeline.training.multi_label)
    selector = pipeline.label_selector
    selector = selector.replace(threshold=scorer.threshold_for(selector.threshold))

    def as_probabilities(scores: CsrMatrix) -> CsrMatrix:
        return scores.with_values(scorer.calibrated(scores))

    return pipeline.replace(scorer=scorer, label_selector=selector), as_probabilities


def calibrated(run: TrainingRun, pipeline: Pipeline) -> Pipeline:
    """`--calibrate`, for a method whose scores are not probabilities."""

    def score_fold(fold: Fold) -> FoldAnswers[CsrMatrix]:
        return answer_fold(run, fold, partial(rank_all, train_copy(run, fold.training)))

    by_fold = cross_fit(score_fold, run.splits.folds).by_fold
    batches = [batch for fold in by_fold for batch in fold.new.batches]
    batches += [batch for fold in by_fold for batch in fold.repeats.batches]
    scored = CsrMatrix.stack(batches)
    truth = run.corpus.labels.take(np.concatenate(held_out_rows(run)))
    pipeline, as_probabilities = with_calibration(pipeline, scored, scored.within(truth))
    altered = [as_probabilities(batch) for fold in by_fold for batch in fold.altered.batches]
    results = held_out_results(
        run, by_fold, as_probabilities(scored), altered, pipeline.label_selector
    )
    return pipeline.replace(held_out=results)
