"""How often answers are right at each score, in constant memory."""

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Reals

_BUCKETS = 10_000
BINS = 10


class Reliability:
    def __init__(self) -> None:
        # Weighted sums for each narrow bucket of scores, the highest first.
        self._answers = np.zeros(_BUCKETS + 1)
        self._scores = np.zeros(_BUCKETS + 1)
        self._hits = np.zeros(_BUCKETS + 1)

    def add(self, scores: Reals, is_right: Bools, weights: Doubles | None = None) -> None:
        if weights is None:
            weights = np.ones(len(scores))
        buckets = ((1 - scores.astype(float)) * _BUCKETS).astype(np.int64)
        self._answers += np.bincount(buckets, weights, _BUCKETS + 1)
        self._scores += np.bincount(buckets, weights * scores, _BUCKETS + 1)
        self._hits += np.bincount(buckets, weights * is_right, _BUCKETS + 1)

    def _over_surest(self, sums: Doubles, shares: Doubles) -> Doubles:
        """For each share, the total of `sums` over the surest answers, divided by all answers."""
        filled = self._answers > 0
        total = self._answers[filled].sum()
        answers_so_far = np.append(0, self._answers[filled]).cumsum() / total
        sums_so_far = np.append(0, sums[filled]).cumsum() / total
        return np.asarray(np.interp(shares, answers_so_far, sums_so_far))

    def precision_at(self, shares: Doubles) -> Doubles:
        """For each share, how often the answers are right if only so many, the surest, are kept."""
        return self._over_surest(self._hits, shares) / shares

    def bins(self) -> tuple[Doubles, Doubles]:
        """The mean score and the share that is right, in bins of equal size."""
        edges = np.linspace(0, 1, BINS + 1)
        mean_scores = np.diff(self._over_surest(self._scores, edges)) * BINS
        shares_right = np.diff(self._over_surest(self._hits, edges)) * BINS
        return mean_scores, shares_right

    def calibration_error(self) -> float:
        mean_scores, shares_right = self.bins()
        return float(np.abs(mean_scores - shares_right).mean())
