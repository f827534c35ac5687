"""How many of a document's ranked classes become its labels."""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Offsets
from metatd.core.sparse import SUM, CsrMatrix, CsrPattern
from metatd.ranking.f1_threshold import best_f1_thresholds

_PRIOR_LABELS = 20  # So many are taken to be as often right as their probabilities say.


class LabelSelector(Component):
    """The best class, and after it, up to `most` in all, those that score `threshold` or more."""

    most: int = 1
    threshold: float = 0.0

    def __post_init__(self) -> None:
        ensure(0 < self.most < 2**31, "a bad number of labels")

    def counts(self, ranked: CsrMatrix) -> Offsets:
        if self.most == 1:
            return np.minimum(ranked.sizes, 1)
        if len(ranked) == 1:  # The same result as below, with a third of the NumPy calls.
            passes = int(np.count_nonzero(ranked.values >= np.float32(self.threshold)))
            return np.array([min(max(passes, 1), self.most, len(ranked.values))], np.int64)
        passing = ranked.reduce(ranked.values >= np.float32(self.threshold), SUM).astype(np.int64)
        return np.minimum(np.minimum(np.maximum(passing, 1), self.most), ranked.sizes)

    def following(self, ranked: CsrMatrix, truth: CsrPattern) -> "LabelSelector":
        """With a threshold for a few rows, whose probabilities may all be too high or too low.

        A label raises F1 if its chance is over half of that F1. On few rows, this is steadier than
        trying every threshold.
        """
        is_right = ranked.within(truth)
        ranks = ranked.ranks()
        is_chosen = ranks < ranked.per_entry(self.counts(ranked))
        f1 = 2 * is_right[is_chosen].sum() / (is_chosen.sum() + len(truth.indices))
        is_near = (ranks > 0) & (ranked.values > f1 / 4) & (ranked.values < f1)
        expected = ranked.values[is_near].sum()
        correction = (is_right[is_near].sum() + _PRIOR_LABELS) / (expected + _PRIOR_LABELS)
        return self.replace(threshold=float(f1 / 2 / correction)) if f1 else self


def tune_label_selector(ranked: CsrMatrix, truth: CsrPattern, most: int) -> LabelSelector:
    """The selector whose threshold has the best micro-F1 on held-out documents."""
    is_right = ranked.within(truth)
    ranks = ranked.ranks()
    is_first = ranks == 0
    is_optional = (ranks > 0) & (ranks < most)
    if not is_right[is_optional].any():
        return LabelSelector(most, 0.5)
    [threshold] = best_f1_thresholds(
        ranked.values[is_optional, None],
        is_right[is_optional, None],
        positives=len(truth.indices),
        accepted=int(is_first.sum()),
        right=int(is_right[is_first].sum()),
    )
    return LabelSelector(most, float(threshold))
