"""meta-plus: the paper's meta-classifier, given every kind of evidence for a candidate.

A tree of SVMs and the evidence propose some classes for a text, and describe each with signals.
The meta-classifier turns those into a probability. It must learn from signals like those of a new
text, so it learns from the candidates of held-out rows.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from metatd.confidence.held_out import HeldOutResults, MeasuredOn
from metatd.core.messages import get_logger
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Texts
from metatd.model.first_stage import fit_first_stage, without_encoders
from metatd.model.pipeline import Pipeline
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.meta_classifier import fit_network, untrained_network
from metatd.ranking.scorers import Scorer
from metatd.training.corpus import Corpus
from metatd.training.cross_fitting import (
    cross_fit,
    fold_executor,
    held_out_rows,
    prepare_folds,
    query_as_unseen,
)
from metatd.training.evidence_trainer import EvidenceTrainer
from metatd.training.held_out_results import (
    FoldAnswers,
    answer_fold,
    can_calibrate,
    held_out_results,
)
from metatd.training.reuse import measured_on
from metatd.training.run import TrainingRun, assemble, selector_for_scores, untuned_selector
from metatd.training.splits import Fold, shuffle_groups
from metatd.tree.candidates import CandidateGenerator, Candidates, Query

log = get_logger(__name__)

_NO_PROMISE = "No precision can be promised: too few independent rows could be held out."
_FIELD_DROPOUT_ONE_IN = 4  # Of the new rows.
_FIELD_KEPT = 0.3  # The chance for each of such a row's fields, if it has several.
_NOISE_SHARE = 0.03
_LONGEST_NOISE = 200
_EPOCHS = 20
_QUICK_EPOCHS = 8
_FEWER_EPOCHS = 12
_ROWS_FOR_FIRST_STAGE = 1000
_LATEST_ONE_IN = 5
_LEAST_LATEST = 1000
_SURE_CHANGE = 4  # Standard errors.


def meta_plus(run: TrainingRun) -> Pipeline:
    trainer = EvidenceTrainer(run)
    trained_on = measured_on(run)
    if pipeline := _with_earlier_meta_classifier(run, trainer, trained_on):
        return pipeline
    folds = prepare_folds(run, trainer.shared_work())
    if not all(_is_usable(run.corpus, fold) for fold in folds):
        return _without_cross_fitting(run, trainer)
    train_on_all = partial(trainer.train, run.splits.final_rows)

    # 1. For each fold, train the tree and the evidence, and find the held-out rows' candidates.
    fits = cross_fit(partial(_fold_stages, run, trainer), folds, fold_executor(run), train_on_all)
    by_fold = [stages[0] for stages in fits.by_fold]

    # 2. Train the meta-classifier to tell the right candidates from the wrong ones.
    scorer, ranked = _fit_meta_classifier(run, by_fold)

    # 3. Beside an encoder, train another without its signals, to spare it the easy texts.
    new, _ = held_out_rows(run)
    first_stage = None
    if _wants_first_stage(run):
        first_by_fold = [stages[1] for stages in fits.by_fold]
        first_scorer, first_ranked = _fit_meta_classifier(run, first_by_fold)
        first_stage = fit_first_stage(
            first_scorer, first_ranked.slice_rows(0, len(new)), ranked.slice_rows(0, len(new))
        )
        ranked = first_stage.routed(first_ranked, ranked) if first_stage else ranked

    # 4. From the out-of-fold probabilities, settle how many labels to give...
    selector = _label_selector(run, ranked.slice_rows(0, len(new)), new)

    # 5. ...and measure the precision that each probability gives. It is worked out during step 6.
    can_measure = can_calibrate(run)
    if not can_measure:
        log.info(_NO_PROMISE)

    @cache
    def measure() -> HeldOutResults | None:
        if not can_measure:
            return None
        altered = _rank_altered(scorer, by_fold)
        if first_stage:
            first_altered = _rank_altered(first_stage.scorer, first_by_fold)
            altered = list(map(first_stage.routed, first_altered, altered))
        answers = [fold.answers for fold in by_fold]
        results = held_out_results(run, answers, ranked, altered, selector)
        return results.replace(measured_on=trained_on)

    # 6. Train the tree and the evidence on all the rows, unless step 1 had time for that.
    candidate_generator = fits.final or train_on_all(meanwhile=measure, final=True)
    pipeline = assemble(run, candidate_generator, selector, scorer, measure())
    return pipeline.replace(first_stage=first_stage)


def _with_earlier_meta_classifier(
    run: TrainingRun, trainer: EvidenceTrainer, trained_on: MeasuredOn | None
) -> Pipeline | None:
    earlier = run.reusable
    if earlier is None or not earlier.suits(trained_on):
        return None
    generator = trainer.train(run.splits.final_rows, final=True)
    try:
        earlier.scorer.check_fits(generator)
    except ValueError:  # The few new rows were enough for another kind of evidence.
        return None
    log.info("Few rows have changed, so it keeps the earlier meta-classifier and its promise.")
    return assemble(run, generator, earlier.label_selector, earlier.scorer, earlier.held_out)


def _wants_first_stage(run: TrainingRun) -> bool:
    """With several labels, hardly any text is sure of them all."""
    has_encoder = bool(run.corpus.encoded or run.corpus.tuner)
    has_rows = len(held_out_rows(run)[0]) >= _ROWS_FOR_FIRST_STAGE
    return has_encoder and has_rows and not (run.options.is_thorough or run.multi_label)


def _label_selector(run: TrainingRun, ranked: CsrMatrix, rows: Indices) -> LabelSelector:
    """It follows the latest held-out rows, since offices change how many labels they give."""
    truth = run.corpus.labels.take(rows)
    selector = selector_for_scores(run, ranked, truth)
    dates = run.corpus.dates
    count = max(len(rows) // _LATEST_ONE_IN, _LEAST_LATEST)
    if dates is None or not run.multi_label or np.count_nonzero(dates[rows]) < 2 * count:
        return selector
    first_date = np.sort(dates[rows])[-count]
    latest = np.flatnonzero(dates[rows] > first_date)
    if 2 * len(latest) < count:  # Many rows share that date, as when only years are known.
        latest = np.flatnonzero(dates[rows] >= first_date)
    sizes = truth.sizes
    change = sizes[latest].mean() - sizes.mean()
    if abs(change) <= _SURE_CHANGE * sizes.std() / len(latest) ** 0.5:
        return selector
    log.info(
        f"By their dates, the latest rows have {sizes[latest].mean():.2f} labels each, and all of "
        f"them {sizes.mean():.2f}. The model follows the latest."
    )
    return selector.following(ranked.take(latest), truth.take(latest))


def _is_usable(corpus: Corpus, fold: Fold) -> bool:
    classes = corpus.labels.take(corpus.with_names(fold.training)).indices
    return bool(len(fold.new) and len(fold.training) and classes.min() < classes.max())


def _without_cross_fitting(run: TrainingRun, trainer: EvidenceTrainer) -> Pipeline:
    """With too few rows to hold any out, the meta-classifier is its cold-start prior alone."""
    if run.corpus.documents:
        log.info(_NO_PROMISE)
    candidate_generator = trainer.train(run.splits.final_rows)
    scorer = untrained_network(candidate_generator.signal_kinds, not run.multi_label)
    return assemble(run, candidate_generator, untuned_selector(run), scorer)


@dataclass(frozen=True)
class _FoldCandidates:
    """What one fold gives the meta-classifier to learn from, in batches."""

    # It learns from the new rows and the repeats. The altered texts only measure it.
    answers: FoldAnswers[Candidates]
    field_dropout: list[Candidates]  # Of some new rows again, with fields left empty.
    noise: list[Candidates]  # Of texts that belong to no class, so that it doubts nonsense.


def _fold_stages(run: TrainingRun, trainer: EvidenceTrainer, fold: Fold) -> list[_FoldCandidates]:
    """Those of the whole model, and then those of any first stage."""
    generator = trainer.train(fold.training, meanwhile=lambda: run.corpus.document_frequencies)
    stages = [generator, without_encoders(generator)] if _wants_first_stage(run) else [generator]
    return [_fold_candidates(run, stage, fold) for stage in stages]


def _rank_altered(scorer: Scorer, by_fold: list[_FoldCandidates]) -> list[CsrMatrix]:
    batches = (batch for fold in by_fold for batch in fold.answers.altered.batches)
    return [batch.classes.with_values(scorer.score(batch)).ranked() for batch in batches]


def _fold_candidates(
    run: TrainingRun, generator: CandidateGenerator, fold: Fold
) -> _FoldCandidates:
    corpus = run.corpus
    seed = run.options.seed

    def find(query: Query) -> Candidates:
        # As a table, the signals do not keep this fold's evidence in memory.
        return generator.find(query).tabulated()

    def find_with_dropout(query: Query) -> Candidates:
        return find(replace(query, content=_with_field_dropout(query.texts, seed)))

    answers = answer_fold(run, fold, find)
    field_dropout = query_as_unseen(run, fold, _field_dropout_rows(corpus, fold), find_with_dropout)
    noise = []
    if corpus.sample.texts is not None:
        count = 1 + int(_NOISE_SHARE * len(fold.new))
        texts = _noise_negatives(corpus.sample.texts, count, seed + fold.number)
        matrix = corpus.featurizer.transform(texts)
        noise.append(find(Query(matrix, texts, featurizer=corpus.featurizer)))
    return _FoldCandidates(answers, field_dropout, noise)


def _field_dropout_rows(corpus: Corpus, fold: Fold) -> Indices:
    return fold.new[::_FIELD_DROPOUT_ONE_IN] if corpus.fields else fold.new[:0]


def _with_field_dropout(texts: Texts, seed: int) -> Texts:
    """With some or all of each row's fields left empty."""
    random = np.random.default_rng(seed)
    chance = _FIELD_KEPT if len(texts.extra_columns) > 1 else 0.0
    extra_columns = {}
    for name, cells in texts.extra_columns.items():
        kept = (random.random(len(cells)) < chance).tolist()
        extra_columns[name] = tuple(
            cell if is_kept else "" for cell, is_kept in zip(cells, kept, strict=True)
        )
    return Texts(texts.columns, extra_columns)


def _noise_negatives(sample: Texts, count: int, seed: int) -> Texts:
    """Characters of the sample in random order, so that the noise is in the data's script."""
    random = np.random.default_rng(seed)
    chosen = sample.take(random.integers(0, len(sample), count))
    texts = [text[:_LONGEST_NOISE] for text in chosen.joined()]
    characters = list("".join(texts)) or [" "]
    noise = []
    for text in texts:
        picks = random.integers(0, len(characters), random.integers(4, len(text) + 5))
        noise.append("".join(characters[pick] for pick in picks))
    return Texts((tuple(noise),)).in_columns(len(sample.columns))


def _fit_meta_classifier(
    run: TrainingRun, by_fold: list[_FoldCandidates]
) -> tuple[Scorer, CsrMatrix]:
    """Also returns out-of-fold probabilities, best first, which start with `held_out_rows`.

    It takes the batches that it learns from out of `by_fold`, so that their memory can be freed.
    """
    corpus = run.corpus
    seed = run.options.seed
    dropout_rows = [_field_dropout_rows(corpus, fold) for fold in run.splits.folds]
    rows = np.concatenate([*held_out_rows(run), *dropout_rows])
    # In the order of `rows`. The noise comes last, and has no right candidates.
    parts = [fold.answers.new.batches for fold in by_fold]
    parts += [fold.answers.repeats.batches for fold in by_fold]
    parts += [fold.field_dropout for fold in by_fold]
    parts += [fold.noise for fold in by_fold]
    batches = [batch for part in parts for batch in part]
    for part in parts:
        part.clear()

    candidates = CsrMatrix.stack(batch.classes for batch in batches)
    right = candidates.within(corpus.labels.take(rows))
    noise_count = len(candidates) - len(rows)
    groups = shuffle_groups(run.splits.split_groups[rows], seed + 1)
    groups = np.append(groups, np.arange(noise_count))
    weights = corpus.weights_of(rows)
    if weights is not None:
        weights = np.pad(weights, (0, noise_count), "mean")
    scorer, probabilities = fit_network(
        batches,
        right,
        groups,
        exclusive=not run.multi_label,
        epochs=_epochs(run),
        seed=seed,
        executor=run.executor,
        weights=weights,
    )
    return scorer, probabilities.slice_rows(0, len(rows)).ranked()


def _epochs(run: TrainingRun) -> int:
    if run.full_epochs:
        return _EPOCHS
    if run.options.effort == "quick":
        return _QUICK_EPOCHS
    return _FEWER_EPOCHS if run.pruning.has_fewer_epochs else _EPOCHS
