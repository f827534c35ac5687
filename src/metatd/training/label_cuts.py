"""Settling how many labels a model gives, on held-out documents."""

from collections.abc import Callable

import numpy as np

from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.ranking.label_selection import LabelSelector, tune_cut
from metatd.ranking.scorers import PathScorer, rank
from metatd.training.run import TrainingRun
from metatd.tree.candidates import CandidateGenerator

_DOCUMENTS_FOR_A_CUT = 5000
_LEAST_LABEL_ROOM = 10


def _most_labels(run: TrainingRun) -> int:
    return max(_LEAST_LABEL_ROOM, int(np.quantile(run.corpus.labels.sizes, 0.99)))


def untuned_cut(run: TrainingRun) -> LabelSelector:
    return LabelSelector(_most_labels(run), 0.5) if run.multi_label else LabelSelector()


def cut_for_scores(run: TrainingRun, ranked: CsrMatrix, truth: CsrPattern) -> LabelSelector:
    return tune_cut(ranked, truth, _most_labels(run)) if run.multi_label else LabelSelector()


def cut_for_paths(run: TrainingRun, pilot: Callable[[], CandidateGenerator]) -> LabelSelector:
    """For a model that ranks by path score. Only several labels need the pilot to be trained."""
    if not (run.multi_label and len(rows := run.splits.development_rows)):
        return untuned_cut(run)
    most = _most_labels(run)
    candidate_generator, rows = pilot(), rows[:: 1 + len(rows) // _DOCUMENTS_FOR_A_CUT]
    parts = run.corpus.each_batch(
        rows, lambda query: rank(candidate_generator, PathScorer(), query, most), run.executor
    )
    return tune_cut(CsrMatrix.stack(parts), run.corpus.labels.take(rows), most)
