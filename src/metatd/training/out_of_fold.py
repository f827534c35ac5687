"""Probabilities for every training row, each from a model that saw no near copy of it."""

from dataclasses import replace

import numpy as np

from metatd.core.jobs.progress import progress
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Content, Texts
from metatd.model.pipeline import Pipeline
from metatd.ranking.scorers import rank
from metatd.training.cross_fitting import ask_as_new
from metatd.training.evidence_trainer import EvidenceTrainer
from metatd.training.methods import METHODS
from metatd.training.run import TrainingRun
from metatd.training.splits import Fold, deal
from metatd.tree.candidates import Query

_LEAST_FOLDS = 5


def score_out_of_fold(run: TrainingRun, pipeline: Pipeline, content: Content) -> CsrMatrix:
    """`pipeline` is the run's, and calibrated; `content` is that of the coded rows.

    Only its last stage is used again, which has too few parameters to remember a row.
    """
    corpus, rows = run.corpus, np.arange(len(content), dtype=np.int32)
    texts = content if isinstance(content, Texts) else None
    asking = replace(
        run, corpus=replace(corpus, sample=texts, sample_rows=rows, asks_for_labels=True)
    )
    units, copies = run.splits.units[: corpus.documents], corpus.copies()
    count = max(_LEAST_FOLDS, len(run.splits.folds))
    folds, method = deal(units, run.options.seed + 2) % count, pipeline.training.method
    gatherers = EvidenceTrainer(run) if method == "meta-plus" else None
    parts: list[CsrMatrix] = []
    with progress("Scoring each row out of fold", len(rows)) as advance:
        for number in np.unique(folds[rows]).tolist():
            own, others = rows[folds[rows] == number], np.flatnonzero(folds != number)
            training = others[~np.isin(copies[others], copies[own])].astype(np.int32)
            if corpus.phrases:
                training = corpus.phrases.without_borrowed_entries(training)
            if gatherers:
                copy = pipeline.replace(candidate_generator=gatherers.train(training))
            else:
                options = replace(run.options, method=method, multi_label=run.multi_label)
                copy = METHODS.load(method)(
                    TrainingRun(corpus.only(training), options, run.executor)
                )
                copy = copy.replace(scorer=pipeline.scorer.replace(scorer=copy.scorer))

            def ask(query: Query, copy: Pipeline = copy) -> CsrMatrix:
                return rank(copy.candidate_generator, copy.scorer, query, None)

            parts += ask_as_new(asking, Fold(own, own[:0], training), own, ask)
            advance(len(own))
    return CsrMatrix.stack(parts).take(np.argsort(np.argsort(folds[rows], kind="stable")))
