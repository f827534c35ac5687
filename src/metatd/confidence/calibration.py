"""Turning any method's scores into probabilities, without changing their order."""

import numpy as np

from metatd.core.component import ensure
from metatd.core.ndarrays import Bools, Doubles, Reals, sigmoid
from metatd.core.sparse import CsrMatrix
from metatd.ranking.scorers import Reason, Scorer, log_odds, probabilities
from metatd.tree.candidates import CandidateGenerator, Candidates

# An L2 penalty pulls the fit towards the plain scores, and so keeps it finite on few documents.
_PENALTY = 0.05
_IDENTITY = (1.0, 1.0, 0.0)  # The weights that leave the scores as they are.
_BOUNDS = ((0.01, 50), (0, 50), (-50, 50))  # Slopes above zero keep the scores' order.


def _beta_features(scores: Reals) -> Doubles:
    """The features of beta calibration (Kull and others, 2017), for any score from 0 to 1."""
    precise = scores.astype(np.float32).astype(float)
    return np.array([np.log(precise + 1e-30), -np.log(1 + 1e-4 - precise), np.ones(len(scores))])


class CalibratedScorer(Scorer):
    scorer: Scorer
    weights: tuple[float, ...]  # One for each of the beta features.
    exclusive: bool  # Whether a document has one label, so that its probabilities share 1.

    def __post_init__(self) -> None:
        ensure(len(self.weights) == 3, "the calibration is cut short")

    def check_fits(self, candidate_generator: CandidateGenerator) -> None:
        self.scorer.check_fits(candidate_generator)

    def calibrated(self, scored: CsrMatrix) -> Doubles:
        features = _beta_features(scored.values)
        outputs = sum(weight * row for weight, row in zip(self.weights, features, strict=True))
        return probabilities(scored.with_values(np.asarray(outputs)), self.exclusive)

    def threshold_for(self, score: float) -> float:
        """With several labels, what a threshold on the plain scores becomes."""
        if not score:
            return 0.0
        return float(sigmoid(np.dot(self.weights, _beta_features(np.array([score]))))[0])

    def score(self, candidates: Candidates) -> Doubles:
        return self.calibrated(candidates.classes.with_values(self.scorer.score(candidates)))

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        reasons = self.scorer.reasons(candidates, chosen)
        if not reasons:
            return []
        uncalibrated = sum(reason.contribution for reason in reasons)
        change = log_odds(self.score(candidates)[chosen]) - uncalibrated
        return [*reasons, Reason("calibration", "calibration", None, change)]


def fit_calibration(
    scorer: Scorer, scored: CsrMatrix, right: Bools, exclusive: bool
) -> CalibratedScorer:
    """Minimises the log loss of held-out scores."""
    from scipy.optimize import minimize

    features = _beta_features(scored.values)
    start = np.array(_IDENTITY)
    # Entries compete in a softmax, with "none of them": a document's together, or each alone.
    softmax_of = scored.row_numbers() if exclusive else np.arange(len(right))
    # A document may have several right classes though only one is wanted.
    targets = right / np.maximum(np.bincount(softmax_of, right), 1)[softmax_of]

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        outputs = (weights[:, None] * features).sum(axis=0)
        odds = np.exp(np.minimum(outputs, 500))
        totals = 1 + np.bincount(softmax_of, odds)
        loss = np.log(totals).sum() - outputs[right] @ targets[right]
        gradient = (features * (odds / totals[softmax_of] - targets)).sum(axis=1)
        moved = weights - start
        return loss + _PENALTY * moved @ moved, gradient + 2 * _PENALTY * moved

    fit = minimize(loss_and_gradient, start, jac=True, bounds=_BOUNDS)
    return CalibratedScorer(scorer, tuple(np.round(fit.x, 5).tolist()), exclusive)
