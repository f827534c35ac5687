"""Held-out scores with their outcomes, and the lowest threshold that they show to be safe."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.confidence.bounds import lower_bound
from metatd.confidence.curve import CalibrationCurve
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Bools, Doubles, Floats

_TINY = 1e-30  # Keeps a divisor above zero.
_LEAST_ANSWERS_FOR_CURVE = 15


class Threshold(NamedTuple):
    threshold: float  # The lowest score to accept. Infinite if no score is safe.
    answers: float  # How many of the held-out answers reach it, by weight.
    precision: float  # How many of those were right.
    bound: float  # The lower confidence bound on that.
    best_precision: float  # The most that any threshold could promise.


class Outcomes(Component):
    """Held-out scores, each with what changes when a falling threshold passes it.

    A label adds one answer, and one hit if it is right. An ancestor may instead replace an answer:
    see `HeldOutPredictions.ancestor_outcomes`.
    """

    scores: Floats
    answers: NDArray[np.int8]  # The change in the number of accepted answers: 0 or 1.
    hits: NDArray[np.int8]  # The change in the number of right ones: -1, 0 or 1.
    weights: Floats | None = None  # Each score's document's. None if all count the same.

    def __post_init__(self) -> None:
        size = len(self.scores)
        ensure(len(self.answers) == len(self.hits) == size, "a score has no outcome")
        ensure(self.weights is None or len(self.weights) == size, "a score has no weight")

    @property
    def weights_or_ones(self) -> Doubles:
        return np.ones(len(self.scores)) if self.weights is None else self.weights.astype(float)

    def where(self, kept: Bools) -> "Outcomes":
        weights = None if self.weights is None else self.weights[kept]
        return Outcomes(self.scores[kept], self.answers[kept], self.hits[kept], weights)

    def precision_from(self, threshold: float) -> float | None:
        """The share of hits among the labels that reach it. None if none does."""
        accepted = self.weights_or_ones * (self.scores >= threshold)
        return float(accepted @ self.hits / accepted.sum()) if accepted.any() else None

    def mean_score_from(self, threshold: float) -> float:
        """Of the labels that reach it."""
        accepted = self.weights_or_ones * (self.scores >= threshold)
        return float(accepted @ self.scores / accepted.sum()) if accepted.any() else threshold

    def lowest_safe_threshold(
        self,
        precision: float,
        z: float,
        inflation: float = 1.0,
        least_score: float = 0.0,
        curve: CalibrationCurve | None = None,
    ) -> Threshold:
        """The lowest score from which the precision's lower confidence bound reaches `precision`.

        The other arguments are as in `HeldOutResults`.
        """
        order = np.argsort(-self.scores)
        scores = self.scores[order]
        weights = self.weights_or_ones[order]
        # Each distinct score is a possible threshold. It accepts all the scores that equal it.
        is_threshold = (np.diff(scores, append=-1) < 0) & (scores >= least_score)
        thresholds = scores[is_threshold]

        def accepted_sums(values: Doubles) -> Doubles:
            """By threshold, the sum over all the scores that it accepts."""
            return values.cumsum()[is_threshold]

        answers = accepted_sums(self.answers[order] * weights)
        hits = accepted_sums(self.hits[order] * weights)
        squared_weights = accepted_sums(self.answers[order] * weights**2)
        # Kish's effective sample size: how many independent, equal rows a unit of weight is worth.
        rows_per_weight = np.maximum(answers, 0) / np.maximum(squared_weights, _TINY) / inflation
        rows = answers * rows_per_weight
        precisions = hits / np.maximum(answers, _TINY)
        bounds = lower_bound(precisions * rows, rows, z)
        if curve:
            expected, worth = curve.estimates(scores, weights)
            lent_rows = np.clip(worth[is_threshold] / inflation - rows, 0, curve.most_rows)
            pooled_hits = precisions * rows + expected[is_threshold] * lent_rows
            # The curve may narrow the bound, but the accepted rows themselves must reach it.
            with_curve = lower_bound(pooled_hits, rows + lent_rows, z + curve.extra_z)
            with_curve = np.minimum(with_curve, precisions)
            with_curve[rows < _LEAST_ANSWERS_FOR_CURVE] = 0
            bounds = np.maximum(bounds, with_curve)

        best_precision = float(bounds.max(initial=0))
        safe = np.flatnonzero(bounds >= precision)
        if not len(safe):
            return Threshold(
                math.inf, answers=0, precision=0, bound=0, best_precision=best_precision
            )
        lowest = safe[-1]
        return Threshold(
            threshold=float(thresholds[lowest]),
            answers=float(answers[lowest]),
            precision=float(precisions[lowest]),
            bound=float(bounds[lowest]),
            best_precision=best_precision,
        )
