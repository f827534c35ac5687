"""How far a batch's scores can be believed, with no labels. docs/methods.md has the method.

A batch is taken to be a mix of three kinds of text, each measured on held-out rows:

- usual texts, whose scores are right as they stand;
- altered texts (cut short, mistyped or padded), which are right less often than they score;
- texts of unknown classes, which are never right.

A text's *stratum* is its range of length and of known wording. What the batch has too much of in a
stratum counts as altered, the more so the lower it scores. If the scores are still lower than those
two kinds would give, unknown classes make up the difference. The mix gives a *discount*: by stratum
and range of score, the share of a score that can be believed.
"""

import math
from dataclasses import dataclass

import numpy as np

from metatd.confidence.profiles import Profiles
from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Bools, Doubles, Floats, Offsets

# A count is too high if it exceeds the expected one by this share, and by so many standard errors.
_TOLERANCE = 0.1
_STANDARD_ERRORS = 2.0
_LEAST_EXCESS = 0.01  # Of the batch. Less than this is put down to chance.
_USUAL_SEVERITY = 0.3  # Even of an excess that scores as usual, this share counts as altered.
_LEAST_FALL = 0.012  # The final model differs by so much from those that the folds measured.
_OTHER_FALLS = 0.07  # So far can a mean score fall from harmless causes.
_LARGEST_FALL = 0.18  # If it falls this much further, no text is believed.
_MOST_UNKNOWN = 0.5  # If more of the usual-looking texts had unknown classes, no mix would fit.
# For a text that is judged alone: the chances that it is altered, and that it is in any one stratum
# for a reason that was never measured.
_CHANCE_ALTERED = 0.2
_CHANCE_UNMEASURED = 0.002
_UNKNOWN_ODDS = 10  # A score clears a text only if usual texts reach it so many times as often.
_TINY = 1e-12


def has_excess(counts: Doubles, shares: Doubles, held_out: int) -> bool:
    """Whether some counts are clearly above the shares that `held_out` documents showed."""
    total = counts.sum()
    expected = total * shares
    standard_errors = np.sqrt(expected * (1 + total / held_out) + 1)
    excess = counts - expected * (1 + _TOLERANCE) - _STANDARD_ERRORS * standard_errors
    return bool(np.maximum(excess, 0).sum() > _LEAST_EXCESS * total)


class Grid(Component):
    """Sorts documents into cells: a row for each stratum, and a column for each range of score."""

    length_edges: Floats
    wording_edges: Floats
    score_edges: Floats

    @property
    def shape(self) -> tuple[int, int]:
        strata = (len(self.length_edges) + 1) * (len(self.wording_edges) + 1)
        return strata, len(self.score_edges) + 1

    def strata(self, profiles: Profiles) -> Offsets:
        lengths = self.length_edges.searchsorted(profiles["length"])
        wordings = self.wording_edges.searchsorted(profiles["wording"])
        return lengths * (len(self.wording_edges) + 1) + wordings

    def cells(self, profiles: Profiles) -> tuple[Offsets, Offsets]:
        return self.strata(profiles), self.score_edges.searchsorted(profiles["score"])

    def tally(self, profiles: Profiles, values: Doubles | None = None) -> Doubles:
        """By cell, the number of documents, or the sum of their `values`."""
        cells = np.ravel_multi_index(self.cells(profiles), self.shape)
        return np.bincount(cells, values, math.prod(self.shape)).reshape(self.shape).astype(float)


@dataclass(frozen=True)
class Mix:
    discounts: Doubles  # By cell.
    altered: float  # These two are shares of the batch.
    unknown: float


class ShiftReference(Component):
    """What each kind of text looks like. The tables go by cell, and are stored flat."""

    grid: Grid
    documents: int  # The held-out ones.
    best_scores: Floats  # Evenly spaced quantiles of their best scores, ascending.
    usual: Floats  # The share of the usual texts in each cell.
    altered: Floats
    altered_discounts: Floats  # Their hits over their scores; 0 where too few were measured.
    unknown: Floats  # By range of score alone.

    def __post_init__(self) -> None:
        strata, ranges = self.grid.shape
        sizes = {len(self.usual), len(self.altered), len(self.altered_discounts)}
        is_whole = sizes == {strata * ranges} and len(self.unknown) == ranges
        ensure(is_whole and len(self.best_scores) and self.documents > 0, "a table is cut short")

    def _table(self, flat: Floats) -> Doubles:
        return np.asarray(flat.astype(float).reshape(self.grid.shape) + _TINY)

    @cached_property
    def _typical_scores(self) -> Doubles:
        """The middle of each range of score."""
        edges = np.concatenate([[0], self.grid.score_edges, [1]])
        return np.asarray((edges[:-1] + edges[1:]) / 2, float)

    def mean_score_from(self, threshold: float) -> float:
        """Of the usual texts whose best scores reach the threshold."""
        accepted = self.best_scores[self.best_scores >= threshold]
        return float(accepted.mean()) if len(accepted) else threshold

    def mix_of(self, texts: Profiles) -> Mix | None:
        """For distinct texts. None if no mix explains them."""
        counts = self.grid.tally(texts)
        sizes = counts.sum(axis=1)
        excess = self._excess_shares(sizes)
        # These three are mean scores, by stratum.
        if_usual, if_altered = (shares @ self._typical_scores for shares in self._scores_by_stratum)
        actual = counts @ self._typical_scores / np.maximum(sizes, 1)

        # Each part of the batch is judged mostly in the strata where it is nearly alone.
        plain_weights = (1 - excess) ** 2
        excess_weights = excess**2
        altered = excess * self._severity(sizes * excess_weights, if_altered, actual)
        expected = (1 - altered) * if_usual + altered * if_altered
        among_usual = self._unknown_share(sizes, plain_weights, expected, actual)
        among_altered = self._unknown_share(sizes, excess_weights, expected, actual)
        among_altered = max(among_altered, among_usual)
        if among_usual > _MOST_UNKNOWN:
            return None

        usual = (1 - altered) * (1 - among_usual)
        altered = altered * (1 - among_altered)
        total = max(len(texts), 1)
        return Mix(
            discounts=self._discounts(usual, altered),
            altered=float(sizes @ altered / total),
            unknown=float(sizes @ (1 - usual - altered) / total),
        )

    @cached_property
    def _scores_by_stratum(self) -> tuple[Doubles, Doubles]:
        """Of usual texts, and of altered ones: the share of a stratum in each range of score."""
        usual = self._table(self.usual)
        altered = self._table(self.altered)
        return usual / usual.sum(axis=1)[:, None], altered / altered.sum(axis=1)[:, None]

    def _excess_shares(self, sizes: Doubles) -> Doubles:
        """By stratum, the share of its texts that the usual ones cannot account for."""
        shares = self._table(self.usual).sum(axis=1)
        if not has_excess(sizes, shares, self.documents):
            return np.zeros(len(sizes))
        # The strata with no excess show how many usual texts there are. Each round drops some.
        is_plain = np.ones(len(sizes), bool)
        while True:
            expected = shares * sizes[is_plain].sum() / shares[is_plain].sum()
            has_too_many = sizes > expected * (1 + _TOLERANCE) + np.sqrt(expected + 1)
            if not (has_too_many & is_plain).any():
                return np.where(is_plain, 0, 1 - expected / np.maximum(sizes, 1))
            is_plain &= ~has_too_many

    def _severity(self, weights: Doubles, if_altered: Doubles, actual: Doubles) -> float:
        """The share of the excess that counts as altered. Texts that score well are less so."""
        total = weights.sum()
        if total < 1:
            return 1.0
        usual_mean = float(self.best_scores.mean())
        standard_error = float(self.best_scores.std()) / math.sqrt(total)
        fall = usual_mean - float(weights @ actual / total) + _STANDARD_ERRORS * standard_error
        fall_if_all_altered = max(usual_mean - float(weights @ if_altered / total), 0.1)
        return min(max(_USUAL_SEVERITY + fall / fall_if_all_altered, 0.0), 1.0)

    def _unknown_share(
        self, sizes: Doubles, weights: Doubles, expected: Doubles, actual: Doubles
    ) -> float:
        """The share of unknown classes that would lower the mean score as far as it has fallen.

        The arguments go by stratum.
        """
        total = weights @ sizes
        if total < 1:
            return 0.0
        expected_mean = (weights * sizes) @ expected / total
        fall = expected_mean - (weights * sizes) @ actual / total
        variance = self.best_scores.var() * (weights**2 @ sizes / total**2 + 1 / self.documents)
        if fall <= max(_STANDARD_ERRORS * math.sqrt(variance), _LEAST_FALL):
            return 0.0
        # Where unknown classes would hardly lower the scores, a small fall has other causes.
        if_all_unknown = max(float(expected_mean - self.unknown @ self._typical_scores), 0)
        share = float(fall) * if_all_unknown / (if_all_unknown**2 + _OTHER_FALLS**2)
        least_share = (float(fall) - _OTHER_FALLS) / _LARGEST_FALL
        return min(max(share, least_share), 1.0)

    def _discounts(self, usual: Doubles, altered: Doubles) -> Doubles:
        """By cell, from each stratum's shares of usual and altered texts. The rest is unknown."""
        usual_scores, altered_scores = self._scores_by_stratum
        from_usual = usual[:, None] * usual_scores
        from_altered = altered[:, None] * altered_scores
        from_unknown = np.outer(1 - usual - altered, self.unknown)
        believed = from_usual + from_altered * self._table(self.altered_discounts)
        return np.asarray(believed / np.maximum(from_usual + from_altered + from_unknown, _TINY))

    def chances_of_unknown(self, profiles: Profiles) -> Doubles:
        """By document: 1, or less where unknown classes hardly ever score as it does."""
        usual = self._table(self.usual).sum(axis=0)
        chances = np.minimum(_UNKNOWN_ODDS * self.unknown / usual, 1)
        return np.asarray(chances[self.grid.score_edges.searchsorted(profiles["score"])])

    @cached_property
    def odd_strata(self) -> tuple[Bools, Doubles]:
        """For a text alone: by stratum whether it is probably altered, and by cell its discount."""
        if_usual = (1 - _CHANCE_ALTERED) * self._table(self.usual).sum(axis=1)
        if_altered = _CHANCE_ALTERED * self._table(self.altered).sum(axis=1) + _CHANCE_UNMEASURED
        altered = if_altered / (if_usual + if_altered)
        return altered > 0.5, self._discounts(1 - altered, altered)
