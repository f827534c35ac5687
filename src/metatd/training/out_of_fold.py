"""For an audit: probabilities for every coded row, from a model that saw no near copy of it."""

from dataclasses import replace
from functools import partial

import numpy as np

from metatd.core.jobs.progress import progress
from metatd.core.ndarrays import Integers
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Content, texts_of
from metatd.model.pipeline import Pipeline
from metatd.training.corpus import Corpus
from metatd.training.corpus_builder import Sample
from metatd.training.cross_fitting import (
    cross_fit,
    in_row_order,
    query_as_unseen,
    rank_all,
    train_copy,
)
from metatd.training.evidence_trainer import EvidenceTrainer
from metatd.training.methods import METHODS
from metatd.training.row_roles import rows_in
from metatd.training.run import TrainingRun
from metatd.training.splits import Fold, shuffle_groups

_LEAST_FOLDS = 5


def score_out_of_fold(run: TrainingRun, pipeline: Pipeline, content: Content) -> CsrMatrix:
    """`pipeline` is the run's, and calibrated. `content` is that of the coded rows.

    Only the pipeline's last stage is used again, which has too few parameters to remember a row.
    """
    corpus = run.corpus
    rows = rows_in(corpus.roles.coded)
    fold_count = max(_LEAST_FOLDS, len(run.splits.folds))
    split_groups = run.splits.split_groups[rows_in(corpus.roles.documents)]
    fold_of = shuffle_groups(split_groups, run.options.seed + 2) % fold_count
    folds = (_fold(corpus, fold_of, number) for number in np.unique(fold_of[rows]).tolist())
    # Its queries have every row's text, and get a probability for the row's label too.
    querying = replace(
        run, corpus=replace(corpus, sample=Sample(rows, texts_of(content)), asks_for_labels=True)
    )
    trainer = EvidenceTrainer(run) if METHODS[run.options.method].uses_evidence else None

    def trained_without(fold: Fold) -> Pipeline:
        if trainer:  # The last stage is the meta-classifier.
            return pipeline.replace(candidate_generator=trainer.train(fold.training))
        copy = train_copy(run, fold.training)  # The last stage is the calibration of its scores.
        return copy.replace(scorer=pipeline.scorer.replace(scorer=copy.scorer))

    with progress("Scoring each row out of fold", len(rows)) as advance:

        def score_fold(fold: Fold) -> list[CsrMatrix]:
            score = partial(rank_all, trained_without(fold))
            batches = query_as_unseen(querying, fold, fold.new, score)
            advance(len(fold.new))
            return batches

        by_fold = cross_fit(score_fold, folds).by_fold
    return in_row_order(by_fold, fold_of[rows])


def _fold(corpus: Corpus, fold_of: Integers, number: int) -> Fold:
    """Unlike the run's folds, it scores all of its coded rows, and not one of each cluster."""
    coded = rows_in(corpus.roles.coded)
    scored = coded[fold_of[coded] == number]
    others = np.flatnonzero(fold_of != number)
    copies = corpus.copies()
    training = others[~np.isin(copies[others], copies[scored])].astype(np.int32)
    if corpus.phrases:
        training = corpus.phrases.without_leaking_entries(training)
    return Fold(number, training, new=scored, repeats=scored[:0])
