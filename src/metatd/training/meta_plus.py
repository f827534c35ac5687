"""meta-plus: the paper's meta-classifier, given every kind of evidence for a candidate."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from metatd.core.arrays import Indices, Rows
from metatd.data.documents import Texts
from metatd.evidence.gatherer import Gatherer
from metatd.evidence.interface import Evidence, TrainingData
from metatd.evidence.kinds import EVIDENCE
from metatd.model.pipeline import Pipeline
from metatd.scoring.network import fit_network, unlearnt_network
from metatd.training.beam import beam_search, reshaped_trainer
from metatd.training.corpus import Corpus
from metatd.training.cross_fitting import (
    ask_as_new,
    can_calibrate,
    held_out_rows,
    record_of,
)
from metatd.training.gibberish import gibberish_like
from metatd.training.label_cuts import cut_for_scores, untuned_cut
from metatd.training.run import TrainingRun, assemble
from metatd.training.splits import Fold, deal
from metatd.tree.candidates import Candidates, Query

log = logging.getLogger(__name__)

_NO_PROMISE = "No precision can be promised: too few independent rows could be held out."
_BEAM_CANDIDATES = 20
_GIBBERISH_SHARE = 0.03
_BLANKED_ONE_IN = 4


def _can_teach(corpus: Corpus, fold: Fold) -> bool:
    classes = corpus.labels.take(corpus.with_names(fold.training)).indices
    return bool(len(fold.new) and len(fold.training) and classes.min() < classes.max())


def _found_without_fields(
    find: Callable[[Query], Candidates], seed: int, query: Query
) -> Candidates:
    """With some or all of each row's fields left empty."""
    texts, random = query.content, np.random.default_rng(seed)
    assert isinstance(texts, Texts)
    side = {
        name: tuple(cell * keep for cell, keep in zip(cells, kept.tolist(), strict=True))
        for name, cells in texts.side.items()
        for kept in [random.random(len(cells)) < 0.3 * (len(texts.side) > 1)]
    }
    return find(replace(query, content=Texts(texts.columns, side)))


def gatherers_for(run: TrainingRun) -> Callable[[Indices, Callable[[], object]], Gatherer]:
    """A function that trains the tree and the evidence on some of the documents."""
    corpus, executor = run.corpus, run.executor
    data = TrainingData(
        corpus.taxonomy,
        np.isin(np.arange(len(corpus.taxonomy)), run.classes),
        corpus.featurizer,
        corpus.featurizer.damped(corpus.matrix),
        corpus.labels,
        run.splits.final_rows,
        corpus.names_for(run.splits.final_rows),
        corpus.sample,
        corpus.encoded,
        vars(run.options),
        corpus.row_weights,
        corpus.fields,
        corpus.phrases,
    )
    kinds: list[type[Evidence]] = [EVIDENCE.load(name) for name in EVIDENCE]
    once = {kind: cache(partial(kind.learn, data)) for kind in kinds if not kind.uses_labels}

    def gatherer(rows: Indices, meanwhile: Callable[[], object]) -> Gatherer:
        """`meanwhile` is serial work, for a thread that the evidence would leave idle."""
        own = replace(data, documents=rows, names=corpus.names_for(rows))
        if corpus.tuner:
            tuned = corpus.tuner.learn(corpus.texts, corpus.labels, rows, own.names, executor)
            own = replace(own, tuned=tuned)
        learners = [once.get(kind) or partial(kind.learn, own) for kind in kinds]
        works: list[Callable[[], object]] = [meanwhile, *learners]
        _, *learnt = executor.map(lambda work: work(), works)
        trainer = reshaped_trainer(run, rows)
        search = beam_search(run, trainer.train(rows, trainer.final_costs()), _BEAM_CANDIDATES)
        return Gatherer(search, tuple(each for each in learnt if isinstance(each, Evidence)))

    return gatherer


def meta_plus(run: TrainingRun) -> Pipeline:
    corpus, executor, seed = run.corpus, run.executor, run.options.seed
    gatherer, folds = gatherers_for(run), run.splits.folds
    if not all(_can_teach(corpus, fold) for fold in folds):
        if corpus.documents:
            log.info(_NO_PROMISE)
        finder = gatherer(run.splits.final_rows, lambda: None)
        scorer = unlearnt_network(finder.signal_kinds, not run.multi_label)
        return assemble(run, finder, untuned_cut(run), scorer)
    # The networks also learn from repeats, from rows with fields missing, and from nonsense.
    new, repeats, blanked, nonsense = (list[Candidates]() for _ in range(4))
    blanked_rows = []
    for number, fold in enumerate(folds):
        find = gatherer(fold.training, lambda: run.corpus.term_documents).find
        new += ask_as_new(run, fold, fold.new, find)
        repeats += ask_as_new(run, fold, fold.repeats, find)
        if corpus.fields:
            blanked_rows.append(rows := fold.new[::_BLANKED_ONE_IN])
            blanked += ask_as_new(run, fold, rows, partial(_found_without_fields, find, seed))
        if corpus.sample is not None:
            texts = gibberish_like(
                corpus.sample, 1 + int(_GIBBERISH_SHARE * len(fold.new)), seed + number
            )
            matrix = corpus.featurizer.transform(texts)
            nonsense.append(find(Query(matrix, texts, featurizer=corpus.featurizer)))
        del find  # Or two folds' evidence would be in memory at once.
    new_rows, repeated_rows = held_out_rows(run)
    held_out = np.concatenate([new_rows, repeated_rows, *blanked_rows])
    truth = corpus.labels.take(held_out)
    parts = [*new, *repeats, *blanked, *nonsense]
    del new, repeats, blanked, nonsense  # `fit_network` frees each part as it goes.
    candidates = Rows.stack(part.classes for part in parts)
    right = candidates.within(truth)
    others = len(candidates) - len(held_out)
    groups = np.append(deal(run.splits.units[held_out], seed + 1), np.arange(others))
    weights = None
    if corpus.weights is not None:
        weights = np.pad(corpus.weights[held_out], (0, others), "mean")
    scorer, honest = fit_network(parts, right, groups, not run.multi_label, seed, executor, weights)
    ranked = honest.section(0, len(held_out)).ranked()
    cut = cut_for_scores(run, ranked.section(0, len(new_rows)), truth.section(0, len(new_rows)))
    if not (promises := can_calibrate(run)):
        log.info(_NO_PROMISE)
    record = cache(lambda: record_of(run, ranked, cut) if promises else None)
    return assemble(run, gatherer(run.splits.final_rows, record), cut, scorer, record())
