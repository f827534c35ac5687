"""Bounds on a share that hold however often they are looked at, and whenever the drawing stops.

Rows are drawn without replacement, each with a chance in proportion to its weight. To test that at
most some share of the weight is right, one bets on each draw at the odds that this share implies.
If it were true, the capital would ever reach 1 / risk with a chance of at most `risk` (Ville's
inequality). This is a confidence sequence by betting, with the capital split over a few stakes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metatd.core.ndarrays import Doubles

# The part of the capital that is staked on each draw. Wrong answers are rare and pay well, so the
# stakes on them are smaller.
_STAKES_ON_RIGHT = np.array([0.15, 0.35, 0.55, 0.8])
_STAKES_ON_WRONG = np.array([0.03, 0.08, 0.16, 0.35])
_HALVINGS = 14  # They find a bound to 4 decimals.


@dataclass(frozen=True)
class Draws:
    """Rows in the order in which they were drawn.

    An outcome is the share of a row that is right. One that is not known, NaN, counts against
    whatever is being tested, so leaving hard rows unanswered proves nothing.
    """

    outcomes: Doubles
    weights: Doubles
    total_weight: float  # Of all the rows, drawn or not.

    def first(self, count: int) -> "Draws":
        return Draws(self.outcomes[:count], self.weights[:count], self.total_weight)

    def show_above(self, share: float, risk: float) -> bool:
        """Whether more than this share of all the weight is right."""
        return self._wins(np.nan_to_num(self.outcomes), share, _STAKES_ON_RIGHT, risk)

    def show_below(self, share: float, risk: float) -> bool:
        return self._wins(np.nan_to_num(1 - self.outcomes), 1 - share, _STAKES_ON_WRONG, risk)

    def lower_bound(self, risk: float) -> float:
        return _highest(lambda share: self.show_above(share, risk))

    def upper_bound(self, risk: float) -> float:
        return 1 - _highest(lambda share: self.show_below(1 - share, risk))

    def _wins(self, hits: Doubles, share: float, stakes: Doubles, risk: float) -> bool:
        """Whether bets on `hits` refute that they make up at most `share` of the weight."""
        found = self.weights * hits
        allowed = share * self.total_weight
        if found.sum() > allowed + 1e-9 * self.total_weight:
            return True
        weight_left = self.total_weight - (self.weights.cumsum() - self.weights)
        hits_left = allowed - (found.cumsum() - found)
        chances = np.clip(hits_left / weight_left, 1e-12, 1)
        growth = np.log1p(stakes[:, None] * (hits / chances - 1)).cumsum(axis=1)
        capital = np.exp(np.minimum(growth, 100)).mean(axis=0)
        return bool(capital.max(initial=1) >= 1 / risk)


def _highest(is_shown: Callable[[float], bool]) -> float:
    """The highest share that is shown. All lower ones are shown too."""
    low = 0.0
    high = 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if is_shown(middle):
            low = middle
        else:
            high = middle
    return low
