"""Turning any method's scores into probabilities, without changing their order."""

import numpy as np

from metatd.core.component import ensure
from metatd.core.ndarrays import Bools, Doubles, Reals, sigmoid
from metatd.core.sparse import CsrMatrix
from metatd.ranking.scorers import Reason, Scorer, log_odds, probabilities
from metatd.tree.candidates import CandidateGenerator, Candidates

_PULL = 0.05  # Towards the scores as they are, which keeps a fit to few documents finite.


def _inputs(scores: Reals) -> Doubles:
    """Those of beta calibration (Kull and others, 2017), which suit any score from 0 to 1."""
    precise = scores.astype(np.float32).astype(float)
    return np.array([np.log(precise + 1e-30), -np.log(1 + 1e-4 - precise), np.ones(len(scores))])


class CalibratedScorer(Scorer):
    scorer: Scorer
    weights: tuple[float, ...]
    exclusive: bool

    def __post_init__(self) -> None:
        ensure(len(self.weights) == 3, "the calibration is cut short")

    def check_fits(self, candidate_generator: CandidateGenerator) -> None:
        self.scorer.check_fits(candidate_generator)

    def calibrated(self, scored: CsrMatrix) -> Doubles:
        outputs = sum(w * x for w, x in zip(self.weights, _inputs(scored.values), strict=True))
        return probabilities(scored.with_values(np.asarray(outputs)), self.exclusive)

    def threshold_for(self, score: float) -> float:
        """With several labels, what a threshold on the plain scores becomes."""
        return float(sigmoid(np.dot(self.weights, _inputs(np.array([score]))))[0]) if score else 0.0

    def score(self, candidates: Candidates) -> Doubles:
        return self.calibrated(candidates.classes.with_values(self.scorer.score(candidates)))

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        if not (reasons := self.scorer.reasons(candidates, chosen)):
            return []
        change = log_odds(self.score(candidates)[chosen]) - sum(r.contribution for r in reasons)
        return [*reasons, Reason("calibration", "calibration", None, change)]


def fit_calibration(
    scorer: Scorer, scored: CsrMatrix, right: Bools, exclusive: bool
) -> CalibratedScorer:
    """Minimises the log loss of held-out scores."""
    from scipy.optimize import minimize

    inputs, start = _inputs(scored.values), np.array([1.0, 1.0, 0.0])
    owners = scored.row_numbers() if exclusive else np.arange(len(right))
    # A document may have several right classes though only one is wanted.
    targets = right / np.maximum(np.bincount(owners, right), 1)[owners]

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        outputs = (weights[:, None] * inputs).sum(axis=0)
        odds = np.exp(np.minimum(outputs, 500))
        totals = 1 + np.bincount(owners, odds)
        value = np.log(totals).sum() - outputs[right] @ targets[right]
        slope = (inputs * (odds / totals[owners] - targets)).sum(axis=1)
        away = weights - start
        return value + _PULL * away @ away, slope + 2 * _PULL * away

    fit = minimize(loss, start, jac=True, bounds=[(0.01, 50), (0, 50), (-50, 50)])
    return CalibratedScorer(scorer, tuple(np.round(fit.x, 5).tolist()), exclusive)
