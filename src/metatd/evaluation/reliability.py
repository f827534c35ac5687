"""How often answers are right at each score, in constant memory."""

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Reals

_BUCKETS = 10_000
BINS = 10


class Reliability:
    def __init__(self) -> None:
        self._sums = np.zeros((3, _BUCKETS + 1))  # Answers, scores and hits; the surest first.

    def add(self, scores: Reals, right: Bools, weights: Doubles | None = None) -> None:
        buckets = ((1 - scores.astype(float)) * _BUCKETS).astype(np.int64)
        weights = np.ones(len(scores)) if weights is None else weights
        for sums, values in zip(
            self._sums, (np.ones(len(scores)), scores, right.astype(float)), strict=True
        ):
            sums += np.bincount(buckets, weights * values, len(sums))

    def surest(self, shares: Doubles) -> Doubles:
        """The sums of scores and of hits over each share of the answers, per answer in all."""
        filled = self._sums[:, self._sums[0] > 0]
        counts, *totals = np.pad(filled, ((0, 0), (1, 0))).cumsum(axis=1) / filled[0].sum()
        return np.array([np.interp(shares, counts, total) for total in totals])

    def bins(self) -> Doubles:
        """The mean score and the share right in bins of equal size."""
        return np.diff(self.surest(np.linspace(0, 1, BINS + 1))) * BINS

    def calibration_error(self) -> float:
        scores, hits = self.bins()
        return float(np.abs(scores - hits).mean())
