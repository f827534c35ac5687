"""meta-plus: the paper's meta-classifier, given every kind of evidence for a candidate."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from metatd.core.messages import get_logger
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Texts
from metatd.evidence.candidate_featurizer import CandidateFeaturizer
from metatd.model.pipeline import Pipeline
from metatd.ranking.meta_classifier import fit_network, unlearnt_network
from metatd.training.corpus import Corpus
from metatd.training.cross_fitting import (
    ask_as_new,
    can_calibrate,
    held_out_rows,
    record_of,
)
from metatd.training.evidence_trainer import EvidenceTrainer, Work
from metatd.training.label_cuts import cut_for_scores, untuned_cut
from metatd.training.noise_negatives import gibberish_like
from metatd.training.run import TrainingRun, assemble
from metatd.training.splits import Fold, deal
from metatd.tree.candidates import Candidates, Query

log = get_logger(__name__)

_NO_PROMISE = "No precision can be promised: too few independent rows could be held out."
_GIBBERISH_SHARE = 0.03
_BLANKED_ONE_IN = 4
# The networks' epochs grow with the matrix. Beside a small one they would be most of the training.
_ENTRIES_PER_EPOCH, _LEAST_EPOCHS, _MOST_EPOCHS = 100_000, 8, 20


class _Scored(NamedTuple):
    """The networks also learn from repeats, from rows with fields missing, and from nonsense."""

    new: list[Candidates]
    repeats: list[Candidates]
    blanked: list[Candidates]
    nonsense: list[Candidates]


def _can_teach(corpus: Corpus, fold: Fold) -> bool:
    classes = corpus.labels.take(corpus.with_names(fold.training)).indices
    return bool(len(fold.new) and len(fold.training) and classes.min() < classes.max())


def _tabulated(gatherer: CandidateFeaturizer, query: Query) -> Candidates:
    return gatherer.find(query).tabulated()


def _found_without_fields(
    find: Callable[[Query], Candidates], seed: int, query: Query
) -> Candidates:
    """With some or all of each row's fields left empty."""
    texts, random = query.content, np.random.default_rng(seed)
    assert isinstance(texts, Texts)
    extra_columns = {
        name: tuple(cell * keep for cell, keep in zip(cells, kept.tolist(), strict=True))
        for name, cells in texts.extra_columns.items()
        for kept in [random.random(len(cells)) < 0.3 * (len(texts.extra_columns) > 1)]
    }
    return find(replace(query, content=Texts(texts.columns, extra_columns)))


def meta_plus(run: TrainingRun) -> Pipeline:
    corpus, executor, seed = run.corpus, run.executor, run.options.seed
    gatherers, alone = EvidenceTrainer(run), corpus.tuner or corpus.encoded or not executor.is_local
    if side_by_side := not (corpus.is_large or alone):
        executor.call(lambda: run.splits.folds, *gatherers.shared_work())
    folds, final_rows = run.splits.folds, run.splits.final_rows
    if not all(_can_teach(corpus, fold) for fold in folds):
        if corpus.documents:
            log.info(_NO_PROMISE)
        candidate_generator = gatherers.train(final_rows)
        scorer = unlearnt_network(candidate_generator.signal_kinds, not run.multi_label)
        return assemble(run, candidate_generator, untuned_cut(run), scorer)

    def score(number: int) -> _Scored:
        fold = folds[number]
        find = partial(_tabulated, gatherers.train(fold.training, lambda: corpus.term_documents))
        new, repeats = (ask_as_new(run, fold, rows, find) for rows in (fold.new, fold.repeats))
        blanked, nonsense = [], []
        if corpus.fields:
            without_fields = partial(_found_without_fields, find, seed)
            blanked = ask_as_new(run, fold, fold.new[::_BLANKED_ONE_IN], without_fields)
        if corpus.sample is not None:
            count = 1 + int(_GIBBERISH_SHARE * len(fold.new))
            texts = gibberish_like(corpus.sample, count, seed + number)
            matrix = corpus.featurizer.transform(texts)
            nonsense = [find(Query(matrix, texts, featurizer=corpus.featurizer))]
        return _Scored(new, repeats, blanked, nonsense)

    works: list[Work] = [partial(score, number) for number in range(len(folds))]
    if side_by_side and len(works) % executor.threads:  # The final fit takes the idle thread.
        *scored, final = executor.call(*works, partial(gatherers.train, final_rows))
    else:
        final, scored = None, executor.call(*works) if side_by_side else [work() for work in works]
    new_rows, repeated_rows = held_out_rows(run)
    blanked_rows = [fold.new[::_BLANKED_ONE_IN] for fold in folds if corpus.fields]
    held_out = np.concatenate([new_rows, repeated_rows, *blanked_rows])
    truth = corpus.labels.take(held_out)
    parts = [part for kind in zip(*scored, strict=True) for own in kind for part in own]
    del scored
    candidates = CsrMatrix.stack(part.classes for part in parts)
    right = candidates.within(truth)
    gibberish = len(candidates) - len(held_out)
    groups = np.append(deal(run.splits.units[held_out], seed + 1), np.arange(gibberish))
    weights = None
    if corpus.weights is not None:
        weights = np.pad(corpus.weights[held_out], (0, gibberish), "mean")
    epochs = min(max(len(corpus.matrix.indices) // _ENTRIES_PER_EPOCH, _LEAST_EPOCHS), _MOST_EPOCHS)
    epochs = _MOST_EPOCHS if gatherers.wants_all or run.weighs_the_unlikely else epochs
    scorer, honest = fit_network(
        parts, right, groups, not run.multi_label, epochs, seed, executor, weights
    )
    ranked = honest.slice_rows(0, len(held_out)).ranked()
    cut = cut_for_scores(
        run, ranked.slice_rows(0, len(new_rows)), truth.slice_rows(0, len(new_rows))
    )
    if not (promises := can_calibrate(run)):
        log.info(_NO_PROMISE)
    record = cache(lambda: record_of(run, ranked, cut) if promises else None)
    candidate_generator = final or gatherers.train(final_rows, record, final=True)
    return assemble(run, candidate_generator, cut, scorer, record())
