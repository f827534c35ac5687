"""Answering the easy texts without the sentence encoder, which costs far more than all else."""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Bools
from metatd.core.sparse import MAXIMUM, CsrMatrix
from metatd.evidence.candidate_featurizer import CandidateFeaturizer
from metatd.evidence.embeddings import Embeddings
from metatd.ranking.scorers import Scorer
from metatd.tree.candidates import CandidateGenerator

_MOST_LOSS = 0.0015  # Of accuracy.
_LEAST_SURE = 0.5
_LEAST_SHARE = 0.1  # If fewer texts are easy, the first stage costs about what it saves.


class FirstStage(Component):
    scorer: Scorer  # Of the signals that need no encoder.
    sure_from: float  # Its answer stands from this probability on.

    def __post_init__(self) -> None:
        ensure(0 < self.sure_from <= 1, "a bad threshold")

    def is_sure(self, ranked: CsrMatrix) -> Bools:
        """By row of the first stage's scores."""
        return np.asarray(ranked.reduce(ranked.values, MAXIMUM) >= self.sure_from)

    def routed(self, first: CsrMatrix, full: CsrMatrix) -> CsrMatrix:
        """From both stages' scores for all the rows, those that `predict` would give."""
        rows = np.arange(len(first))
        positions = np.where(self.is_sure(first), rows, len(first) + rows)
        return CsrMatrix.stack([first, full]).take(positions)


def without_encoders(generator: CandidateGenerator) -> CandidateFeaturizer:
    assert isinstance(generator, CandidateFeaturizer)
    others = tuple(one for one in generator.evidence if not isinstance(one, Embeddings))
    return generator.replace(evidence=others)


def fit_first_stage(scorer: Scorer, first: CsrMatrix, full: CsrMatrix) -> FirstStage | None:
    """From both stages' probabilities for the same held-out rows, best first.

    The loss is what the full model expects of it, which is far less noisy than a count of errors.
    """
    firsts_answers = first.where(first.ranks() == 0)
    kept = full.reduce(full.values * full.within(firsts_answers), MAXIMUM)
    losses = full.reduce(full.values, MAXIMUM) - kept
    scores = first.reduce(first.values, MAXIMUM)
    order = np.argsort(-scores, kind="stable")
    is_affordable = losses[order].cumsum() <= _MOST_LOSS * len(order)
    easy = scores[order][is_affordable & (scores[order] >= _LEAST_SURE)]
    if len(easy) < _LEAST_SHARE * len(order):
        return None
    return FirstStage(scorer, float(easy[-1]))
