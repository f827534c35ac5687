"""How often a batch's answers are right, as people have found on random rows of that very batch.

A model that has learnt a batch's hardest rows is measured on those, and its scores can be several
points off for the rest, either way. So the scores are only the prior of a logistic regression, and
the sample corrects them: all together, in each range of score, and for each age.

An answer's *age* says how long ago it was given: how often the decisions that the model has learnt
from the batch have doubled since. An old draw says less about new answers than a recent one.
"""

from dataclasses import dataclass

import numpy as np

from metatd.confidence.bounds import lower_bound
from metatd.confidence.curve import fit_logistic, running_estimates
from metatd.core.ndarrays import Doubles, sigmoid

_SUREST = 0.98  # Coders differ among themselves, so higher scores are hardly more often right.
_KNOTS = (-2, 0, 2, 4)  # In log-odds. Between them, the correction is a straight line.
_DOUBLINGS = 4  # The latest, which may each differ from the trend.
# The prior's standard deviations, in log-odds.
_OFFSET = 0.4  # For all scores together, and again at each knot.
_TREND = 0.25  # A steady change with each doubling.
_DRIFT = 0.1  # One doubling's own change.
# These two follow the design's columns. The first, the score's log-odds, counts in full.
_DEVIATIONS = np.array([1e-6, *[_OFFSET] * (1 + len(_KNOTS)), _TREND, *[_DRIFT] * _DOUBLINGS])
_PRIOR = np.eye(len(_DEVIATIONS))[0]


@dataclass(frozen=True)
class ScoredAnswers:
    """Each array is by distinct text."""

    scores: Doubles
    ages: Doubles
    weights: Doubles

    def followed_by(self, others: "ScoredAnswers") -> "ScoredAnswers":
        return ScoredAnswers(
            scores=np.concatenate([self.scores, others.scores]),
            ages=np.concatenate([self.ages, others.ages]),
            weights=np.concatenate([self.weights, others.weights]),
        )


@dataclass(frozen=True)
class Sample:
    """Answers that were drawn at random, each with a chance in proportion to its rows."""

    scores: Doubles
    ages: Doubles
    hits: Doubles  # The share of its labels that were right.


def _design(scores: Doubles, ages: Doubles) -> Doubles:
    clipped = np.clip(scores, 1 - _SUREST, _SUREST)
    log_odds = np.log(clipped / (1 - clipped))
    near_knots = [np.interp(log_odds, _KNOTS, is_knot) for is_knot in np.eye(len(_KNOTS))]
    doublings = [np.clip(ages - earlier, 0, 1) for earlier in range(_DOUBLINGS)]
    return np.column_stack([log_odds, np.ones(len(scores)), *near_knots, ages, *doublings])


def chance_variances(chances: Doubles, weights: Doubles) -> Doubles:
    """For each run of answers from the first: the variance that luck gives its precision."""
    return np.asarray((weights**2 * chances * (1 - chances)).cumsum() / weights.cumsum() ** 2)


class SampleCurve:
    """From a score and its age to the chance of being right."""

    def __init__(self, sample: Sample) -> None:
        self._drawn_scores = np.sort(sample.scores)
        self._coefficients, self._covariance = fit_logistic(
            design=_design(sample.scores, sample.ages),
            hits=sample.hits,
            weights=np.ones(len(sample.hits)),
            prior=_PRIOR,
            deviations=_DEVIATIONS,
        )

    def chances(self, answers: ScoredAnswers) -> Doubles:
        return sigmoid(_design(answers.scores, answers.ages) @ self._coefficients)

    def lower_bounds(self, answers: ScoredAnswers) -> Doubles:
        """For each run of the answers from the first: on the precision of those very answers."""
        precisions, worth = running_estimates(
            _design(answers.scores, answers.ages),
            answers.weights,
            self._coefficients,
            self._covariance,
        )
        spread = precisions * (1 - precisions)
        luck = chance_variances(self.chances(answers), answers.weights)
        rows = spread / (spread / worth + luck)
        # The curve may be wrong where it has no draws, so it never counts for more than it has.
        lowest_scores = np.minimum.accumulate(answers.scores)
        draws = len(self._drawn_scores) - self._drawn_scores.searchsorted(lowest_scores)
        rows = np.minimum(rows, draws)
        return np.asarray(lower_bound(precisions * rows, rows))
