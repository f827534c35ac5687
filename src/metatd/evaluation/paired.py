"""The difference between two models' accuracies on the same rows, with its 95% interval.

The interval is the usual one for a weighted mean with clusters, but for one change. A sample's
variance cannot show a change that the sample has missed, and few rows change between two models.
So each end is computed with one more row, as heavy as the heaviest, that changed in that end's
direction. Fay and Feuer (1997) do the same for weighted rates.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from metatd.core.errors import InputError
from metatd.core.ndarrays import Doubles

Labels = tuple[str, ...]
Verdict = Literal["better", "worse", "same"]


@dataclass(frozen=True)
class PairedDifference:
    rows: int
    before: float
    after: float
    difference: float  # After minus before. Its interval is from `low` to `high`.
    low: float
    high: float
    changed: int  # The rows whose answers differ, whether or not either is right.
    verdict: Verdict  # "same" means only that these rows cannot tell the two apart.


def row_f1(true: Labels, answer: Labels) -> float:
    """With one label each, it is 1 for a right answer and 0 for a wrong one."""
    if not true and not answer:
        return 1.0
    return 2 * len(set(true) & set(answer)) / (len(set(true)) + len(set(answer)))


def paired_difference(
    true: Sequence[Labels],
    before: Sequence[Labels],
    after: Sequence[Labels],
    weights: Sequence[float] | Doubles | None = None,
    groups: Sequence[Hashable] | None = None,
) -> PairedDifference:
    """Compares the mean F1 of a row, which with one label is the accuracy.

    `weights` say how many rows each one stands for. Rows with the same value in `groups` are not
    independent, and count as one draw.
    """
    row_weights = np.ones(len(true)) if weights is None else np.asarray(weights, float)
    if not np.all(np.isfinite(row_weights) & (row_weights >= 0)):
        raise InputError("A row's weight must be a number that is not negative.")
    if not row_weights.sum():
        raise InputError("There are no rows to compare on.")
    row_weights = row_weights / row_weights.max()  # Their squares must not overflow.
    scores_before = np.array([row_f1(*pair) for pair in zip(true, before, strict=True)])
    scores_after = np.array([row_f1(*pair) for pair in zip(true, after, strict=True)])
    gains = scores_after - scores_before

    group_numbers = _numbered(range(len(true)) if groups is None else groups)
    group_weights = np.bincount(group_numbers, row_weights).astype(float)
    group_gains = np.bincount(group_numbers, row_weights * gains).astype(float)
    # The rows of a group that are alike in everything would change as one.
    alike = _numbered(list(zip(group_numbers, true, before, after, strict=True)))
    heaviest = float(np.bincount(alike, row_weights).max())

    difference = float(np.average(gains, weights=row_weights))
    low = _end(group_gains, group_weights, heaviest, direction=-1)
    high = _end(group_gains, group_weights, heaviest, direction=1)
    return PairedDifference(
        rows=len(true),
        before=float(np.average(scores_before, weights=row_weights)),
        after=float(np.average(scores_after, weights=row_weights)),
        difference=difference,
        low=low,
        high=high,
        changed=sum(set(old) != set(new) for old, new in zip(before, after, strict=True)),
        verdict="better" if low > 0 else "worse" if high < 0 else "same",
    )


def _numbered(values: Sequence[Hashable]) -> list[int]:
    numbers: defaultdict[Hashable, int] = defaultdict(lambda: len(numbers))
    return [numbers[value] for value in values]


def _end(gains: Doubles, weights: Doubles, heaviest: float, direction: int) -> float:
    """One end of the interval. `gains` and `weights` are each group's sums."""
    from scipy.special import stdtrit

    if np.count_nonzero(weights) < 2:  # One draw says nothing about the next.
        return float(direction)
    gains = np.append(gains, direction * heaviest)
    weights = np.append(weights, heaviest)
    shares = weights / weights.sum()
    mean = gains.sum() / weights.sum()
    residuals = gains / weights.sum() - mean * shares
    # A heavy group pulls the mean towards itself, which shrinks its residual by this factor.
    variance = np.sum(residuals**2 / (1 - shares))
    effective_size = 1 / np.sum(shares**2)  # Kish's.
    quantile = stdtrit(effective_size - 1, 0.975)
    return float(np.clip(mean + direction * quantile * np.sqrt(variance), -1, 1))
