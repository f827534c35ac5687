"""How many of a document's ranked classes become its labels."""

import numpy as np

from metatd.core.arrays import SUM, Lists, Offsets, Rows
from metatd.core.parts import Part, ensure
from metatd.metrics.cuts import best_f1_cuts


class Cut(Part):
    """The best class, and after it, up to `most` in all, those that score `threshold` or more."""

    most: int = 1
    threshold: float = 0.0

    def __post_init__(self) -> None:
        ensure(0 < self.most < 2**31, "a bad number of labels")

    def counts(self, ranked: Rows) -> Offsets:
        if self.most == 1:
            return np.minimum(ranked.sizes, 1)
        if len(ranked) == 1:  # The same, in a third of the calls.
            passes = int(np.count_nonzero(ranked.values >= np.float32(self.threshold)))
            return np.array([min(max(passes, 1), self.most, len(ranked.values))], np.int64)
        passing = ranked.reduce(ranked.values >= np.float32(self.threshold), SUM).astype(np.int64)
        return np.minimum(np.minimum(np.maximum(passing, 1), self.most), ranked.sizes)


def tune_cut(ranked: Rows, truth: Lists, most: int) -> Cut:
    """The threshold with the best micro-F1 on held-out documents."""
    right, places = ranked.within(truth), ranked.places()
    first, optional = places == 0, (places > 0) & (places < most)
    if not right[optional].any():
        return Cut(most, 0.5)
    [threshold] = best_f1_cuts(
        ranked.values[optional, None],
        right[optional, None],
        len(truth.indices),
        int(first.sum()),
        int(right[first].sum()),
    )
    return Cut(most, float(threshold))
