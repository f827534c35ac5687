"""meta-plus: the paper's meta-classifier, given every kind of evidence for a candidate."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from metatd.core.arrays import Indices, Rows
from metatd.evidence.gatherer import Gatherer
from metatd.evidence.interface import Evidence, TrainingData
from metatd.evidence.kinds import EVIDENCE
from metatd.model.pipeline import Pipeline
from metatd.scoring.network import fit_network
from metatd.training.beam import beam, beam_search, reshaped_trainer
from metatd.training.cross_fitting import ask_as_new, calibrated, can_calibrate, record_of
from metatd.training.gibberish import gibberish_like
from metatd.training.label_cuts import cut_for_scores
from metatd.training.run import TrainingRun, assemble
from metatd.training.splits import deal
from metatd.tree.candidates import Query

log = logging.getLogger(__name__)

LEAST_TEXTS = 200
_BEAM_CANDIDATES = 20
_GIBBERISH_SHARE = 0.03


def _fall_back(run: TrainingRun, reason: str) -> Pipeline:
    log.warning(f"Using beam, since {reason}.")
    run = replace(run, options=replace(run.options, method="beam"))
    run.options.warn_of_idle(["beam"], ["embeddings"])
    return calibrated(run, beam, beam(run)) if can_calibrate(run) else beam(run)


def meta_plus(run: TrainingRun) -> Pipeline:
    corpus, executor, prints = run.corpus, run.executor, run.splits.fingerprints
    if run.splits.distinct_texts < LEAST_TEXTS:
        needs = f"meta-plus needs {LEAST_TEXTS} distinct texts to learn from"
        return _fall_back(run, f"{needs}, and there are {run.splits.distinct_texts}")
    data = TrainingData(
        corpus.taxonomy,
        np.isin(np.arange(len(corpus.taxonomy)), run.classes),
        corpus.featurizer,
        corpus.featurizer.damped(corpus.matrix),
        corpus.labels,
        run.splits.final_rows,
        corpus.name_rows,
        corpus.sample,
        corpus.encoder,
        corpus.embeddings,
        vars(run.options),
    )
    kinds: list[type[Evidence]] = [EVIDENCE.load(name) for name in EVIDENCE]
    once = {kind: cache(partial(kind.learn, data)) for kind in kinds if not kind.uses_labels}

    def gatherer(rows: Indices, meanwhile: Callable[[], object]) -> Gatherer:
        """`meanwhile` is serial work, for a thread that the evidence would leave idle."""
        own = replace(data, documents=rows)
        learners = [once.get(kind) or partial(kind.learn, own) for kind in kinds]
        works: list[Callable[[], object]] = [meanwhile, *learners]
        _, *learnt = executor.map(lambda work: work(), works)
        trainer = reshaped_trainer(run, rows)
        search = beam_search(run, trainer.train(rows, trainer.final_costs()), _BEAM_CANDIDATES)
        return Gatherer(search, tuple(each for each in learnt if isinstance(each, Evidence)))

    parts, nonsense = [], []
    for number, fold in enumerate(run.splits.folds):
        find = gatherer(run.splits.rows_unlike(fold), lambda: run.corpus.term_documents).find
        parts += ask_as_new(run, fold, find)
        if corpus.sample is not None:
            count = 1 + int(_GIBBERISH_SHARE * len(fold))
            texts = gibberish_like(corpus.sample, count, run.options.seed + number)
            matrix = corpus.featurizer.transform(texts)
            nonsense.append(find(Query(matrix, texts, featurizer=corpus.featurizer)))
        del find  # Or two folds' evidence would be in memory at once.
    held_out = np.concatenate(run.splits.folds)
    truth = corpus.labels.take(held_out)
    parts += nonsense
    candidates = Rows.stack(part.classes for part in parts)
    if (right := candidates.within(truth)).sum() < LEAST_TEXTS / 4:
        return _fall_back(run, "too few classes have a second document for meta-plus to learn from")
    groups = deal(prints[held_out], run.options.seed + 1)
    groups = np.append(groups, np.arange(len(candidates) - len(held_out)))
    scorer, honest = fit_network(
        parts, right, groups, not run.multi_label, run.options.seed, executor
    )
    cut = cut_for_scores(run, ranked := honest.section(0, len(held_out)).ranked(), truth)
    record = cache(partial(record_of, run, ranked, cut))
    return assemble(run, gatherer(run.splits.final_rows, record), cut, scorer, record())
