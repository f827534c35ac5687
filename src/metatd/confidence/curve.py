"""A smooth curve from a score to its chance of being right, for a small sample to lean on.

Of 500 rows, perhaps 50 reach a threshold, and those alone prove little. But a model's scores rise
with its precision in a known way, so the other 450 also say something about the 50.
"""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Doubles, Reals, sigmoid

# The prior is the model's own curve, on which a score is its chance: an intercept and a slope on
# the log-odds. It is weak, since the scores have just been fitted to the same sample.
_PRIOR = np.array([0.0, 1.0])
_PRIOR_DEVIATIONS = np.array([2.0, 1.0])
_NEWTON_STEPS = 30


def _design(scores: Reals) -> Doubles:
    clipped = np.clip(scores.astype(float), 1e-3, 1 - 1e-3)
    return np.column_stack([np.ones(len(scores)), np.log(clipped / (1 - clipped))])


class CalibrationCurve(Component):
    """A Bayesian logistic regression, in Laplace's approximation."""

    coefficients: tuple[float, ...]
    covariance: tuple[float, ...]  # Stored flat.
    most_rows: int = 100  # It never counts for more than so many, in case its shape is wrong.
    extra_z: float = 0.4  # For the same reason, a bound that leans on it is this much stricter.

    def __post_init__(self) -> None:
        ensure((len(self.coefficients), len(self.covariance)) == (2, 4), "a curve is cut short")

    @classmethod
    def fit(cls, scores: Reals, hits: Doubles, weights: Doubles) -> "CalibrationCurve":
        # Scaled so that they add up to Kish's effective sample size.
        weights = weights * weights.sum() / max(weights @ weights, 1e-30)
        coefficients, covariance = fit_logistic(
            _design(scores), hits, weights, _PRIOR, _PRIOR_DEVIATIONS
        )
        return cls(tuple(coefficients.tolist()), tuple(covariance.ravel().tolist()))

    def estimates(self, scores: Reals, weights: Doubles) -> tuple[Doubles, Doubles]:
        """As `running_estimates`."""
        covariance = np.reshape(self.covariance, (2, 2))
        return running_estimates(_design(scores), weights, np.array(self.coefficients), covariance)


def fit_logistic(
    design: Doubles, hits: Doubles, weights: Doubles, prior: Doubles, deviations: Doubles
) -> tuple[Doubles, Doubles]:
    """The likeliest coefficients under a normal prior, and their covariance."""
    prior_precision = np.diag(deviations**-2)
    coefficients = prior
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(design @ coefficients)
        gradient = design.T @ (weights * (hits - chances))
        gradient -= prior_precision @ (coefficients - prior)
        hessian = (design.T * (weights * chances * (1 - chances))) @ design + prior_precision
        # A full step can overshoot where the chances are near 0 or 1.
        coefficients = coefficients + np.clip(np.linalg.solve(hessian, gradient), -0.5, 0.5)
    return coefficients, np.asarray(np.linalg.inv(hessian), float)


def running_estimates(
    design: Doubles, weights: Doubles, coefficients: Doubles, covariance: Doubles
) -> tuple[Doubles, Doubles]:
    """For each run of the rows from the first: its precision, and its worth in rows.

    An estimate is worth as many rows as would measure the precision with the same variance.
    """
    chances = sigmoid(design @ coefficients)
    totals = weights.cumsum()
    precisions = (weights * chances).cumsum() / totals
    slopes = design * (weights * chances * (1 - chances))[:, None]
    gradients = slopes.cumsum(axis=0) / totals[:, None]
    variances = ((gradients @ covariance) * gradients).sum(axis=1)
    return precisions, precisions * (1 - precisions) / np.maximum(variances, 1e-30)
