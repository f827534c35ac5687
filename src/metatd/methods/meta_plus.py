"""meta-plus: the paper's meta-classifier, given every kind of evidence for a candidate."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from metatd.arrays import Indices, Rows
from metatd.candidates.candidates import Query
from metatd.candidates.evidence.centroids import learn_centroids
from metatd.candidates.evidence.embeddings import learn_embeddings
from metatd.candidates.evidence.evidence import Evidence, Material
from metatd.candidates.evidence.names import learn_names
from metatd.candidates.evidence.neighbours import learn_neighbours
from metatd.candidates.evidence.priors import learn_priors
from metatd.candidates.gatherer import Gatherer
from metatd.meta.network import fit_network
from metatd.methods.beam import beam, beam_search, reshaped_cascade
from metatd.methods.calibrating import calibrated, can_calibrate
from metatd.methods.gibberish import gibberish_like
from metatd.methods.splits import deal
from metatd.methods.task import Task
from metatd.model.model import Model

log = logging.getLogger(__name__)

Learner = Callable[[Material], Evidence | None]
# Evidence of the first kind owes nothing to the labels, so one copy serves every fold.
FROM_THE_TAXONOMY: dict[str, Learner] = {"names": learn_names}
FROM_THE_LABELS: dict[str, Learner] = {
    "centroids": learn_centroids,
    "neighbours": learn_neighbours,
    "priors": learn_priors,
    "embeddings": learn_embeddings,
}

LEAST_TEXTS = 200
_BEAM_CANDIDATES = 20
_GIBBERISH_SHARE = 0.03


def _fall_back(task: Task, reason: str) -> Model:
    log.warning(f"Using beam, since {reason}.")
    task = replace(task, options=replace(task.options, method="beam"))
    return calibrated(task, beam, beam(task)) if can_calibrate(task) else beam(task)


def meta_plus(task: Task) -> Model:
    corpus, executor, prints = task.corpus, task.executor, task.fingerprints
    if task.distinct_texts < LEAST_TEXTS:
        needs = f"meta-plus needs {LEAST_TEXTS} distinct texts to learn from"
        return _fall_back(task, f"{needs}, and there are {task.distinct_texts}")
    material = Material(
        corpus.taxonomy,
        np.isin(np.arange(len(corpus.taxonomy)), task.classes),
        corpus.featurizer,
        corpus.featurizer.damped(corpus.matrix),
        corpus.labels,
        task.final_rows,
        corpus.name_rows,
        corpus.sample,
        corpus.encoder,
        corpus.embeddings,
        task.options.neighbours,
    )
    once = [cache(partial(learn, material)) for learn in FROM_THE_TAXONOMY.values()]

    def gatherer(rows: Indices, meanwhile: Callable[[], object]) -> Gatherer:
        """`meanwhile` is serial work, for a thread that the evidence would leave idle."""
        own = replace(material, documents=rows)
        anew = [partial(learn, own) for learn in FROM_THE_LABELS.values()]
        works: list[Callable[[], object]] = [meanwhile, *once, *anew]
        _, *learnt = executor.map(lambda work: work(), works)
        cascade = reshaped_cascade(task, rows)
        search = beam_search(task, cascade.train(rows, cascade.final_costs()), _BEAM_CANDIDATES)
        return Gatherer(search, tuple(each for each in learnt if isinstance(each, Evidence)))

    parts, nonsense = [], []
    for number, fold in enumerate(task.folds):
        find = gatherer(task.rows_unlike(fold), lambda: task.term_documents).find
        parts += task.as_new(fold, find)
        if corpus.sample is not None:
            count = 1 + int(_GIBBERISH_SHARE * len(fold))
            texts = gibberish_like(corpus.sample, count, task.options.seed + number)
            matrix = corpus.featurizer.transform(texts)
            nonsense.append(find(Query(matrix, texts, featurizer=corpus.featurizer)))
        del find  # Or two folds' evidence would be in memory at once.
    held_out = np.concatenate(task.folds)
    truth = corpus.labels.take(held_out)
    parts += nonsense
    candidates = Rows.stack(part.classes for part in parts)
    if (right := candidates.within(truth)).sum() < LEAST_TEXTS / 4:
        return _fall_back(
            task, "too few classes have a second document for meta-plus to learn from"
        )
    groups = deal(prints[held_out], task.options.seed + 1)
    groups = np.append(groups, np.arange(len(candidates) - len(held_out)))
    scorer, honest = fit_network(
        parts, right, groups, not task.multi_label, task.options.seed, executor
    )
    cut = task.cut_for(ranked := honest.section(0, len(held_out)).ranked(), truth)
    record = cache(partial(task.track_record, ranked, cut))
    return task.model(gatherer(task.final_rows, record), cut, scorer, record())
